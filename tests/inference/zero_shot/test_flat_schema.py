from hf_kg import Document, Entity
from hf_kg.inference.zero_shot.labels import FlatSchema
from hf_kg.schema import Schema


def test_classes_from_documents_are_options_of_one_prompt():
    documents = [
        Document("Tea", [Entity(0, 3, "aspect", classes=[span_class])], classes=[text_class])
        for span_class, text_class in [("positive", "food, drink"), ("negative", "service")]
    ]
    schema = FlatSchema(Schema.from_documents(documents))
    assert [node.options for node in schema.text_classes] == [["food, drink", "service"]]
    assert [label.node.options for label in schema.span_classes] == [["positive", "negative"]]


def test_prompts_with_other_prefixes_or_several_options_are_not_merged():
    schema = FlatSchema(Schema.parse(["topic[job,sport]", "topic[news]", "tone[rude]"]))
    assert [node.name for node in schema.text_classes] == ["topic[job,sport]", "topic[news]", "tone[rude]"]
