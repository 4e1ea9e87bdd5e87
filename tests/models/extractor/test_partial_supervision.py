import pytest

import hf_kg
from hf_kg import Document, Entity, InputError, Relation
from hf_kg.document import ANY_RELATION, UNKNOWN_TYPE, PartialSupervision
from hf_kg.models.extractor.configuration import ExtractorConfig
from hf_kg.models.extractor.processing import ExampleBuilder
from hf_kg.models.extractor.schema_inference import infer_schema
from hf_kg.nn.encoders import load_tokenizer
from hf_kg.nn.tokenization.windows import split_windows
from hf_kg.schema import Labels
from hf_kg.training.supervision import filter_supervised
from tests import toy

TEXT = "岑澜和邵屿都到过雾岭"
ENTITIES = [("岑澜", "人物"), ("邵屿", "人物"), ("雾岭", "地点")]
LABELS = Labels(["人物", "地点"], ["到访", "居住"])


def make_example(encoder, partial):
    signatures = [["人物", label, "地点"] for label in LABELS.relations]
    config = ExtractorConfig(entity_labels=LABELS.entities, relation_labels=LABELS.relations, signatures=signatures)
    document = toy.make_document(TEXT, ENTITIES, [(0, "到访", 2)], partial=partial)
    return ExampleBuilder(config, LABELS).build_examples(
        document, split_windows(load_tokenizer(encoder), [TEXT], 64)[0]
    )[0]


@pytest.mark.parametrize(
    ("partial", "entity_targets", "relation_targets"),
    [
        (None, [0, 0], [[1, 0], [0, 0]]),
        (PartialSupervision(), [-1, -1], [[1, -1], [-1, -1]]),
        (PartialSupervision([Relation(1, 2, "居住")]), [-1, -1], [[1, -1], [-1, 0]]),
        (PartialSupervision([Relation(0, 2, ANY_RELATION)]), [-1, -1], [[1, 0], [-1, -1]]),
        (PartialSupervision([], ["地点"], ["到访"]), [-1, 0], [[1, -1], [0, -1]]),
    ],
)
def test_only_reviewed_annotations_become_targets(tiny_encoder, partial, entity_targets, relation_targets):
    example = make_example(tiny_encoder, partial)
    assert example.entities.tolist() == [entity_targets]
    assert example.relations.tolist() == relation_targets


def test_partial_document_round_trips_as_format_version_2(tmp_path):
    document = toy.make_document(
        TEXT, ENTITIES, id=1, partial=PartialSupervision([Relation(1, 2, "居住")], ["人物"], ["到访"])
    )
    hf_kg.write([document], tmp_path / "partial.jsonl")
    assert hf_kg.read(tmp_path / "partial.jsonl") == [document]
    assert (document.to_dict()["format_version"], Document(TEXT).to_dict()["format_version"]) == (2, 1)


def test_removing_an_entity_renumbers_negatives():
    document = toy.make_document(
        TEXT, ENTITIES, partial=PartialSupervision([Relation(0, 2, "居住"), Relation(1, 2, "居住")])
    )
    assert document.replace_entities([None, *document.entities[1:]]).partial.negatives == [Relation(0, 1, "居住")]


def test_unreviewed_predictions_are_not_scored():
    entities = [("岑澜", UNKNOWN_TYPE), ("雾岭", UNKNOWN_TYPE)]
    gold = toy.make_document(TEXT, entities, partial=PartialSupervision([Relation(0, 1, "居住")]))
    predicted = toy.make_document(TEXT, ENTITIES, [(0, "到访", 2), (0, "居住", 2), (1, "居住", 2)])
    filtered = filter_supervised(gold, predicted, LABELS)
    assert (toy.get_spans(filtered), toy.get_triples(filtered)) == (toy.get_spans(gold), {("岑澜", "居住", "雾岭")})


def test_relation_is_learnt_from_untyped_entities(tmp_path, tiny_encoder):
    def make_partial_document(person, town, verb):
        document = toy.make_document(f"{person}{verb}{town}。", [(person, UNKNOWN_TYPE), (town, UNKNOWN_TYPE)])
        relations = [Relation(0, 1, "到访")]
        document.relations = relations if verb == "去过" else []
        document.partial = PartialSupervision([] if document.relations else relations)
        return document

    judged = [
        make_partial_document(person, town, verb)
        for person in toy.PEOPLE
        for town in toy.TOWNS
        for verb in ("去过", "想去")
    ]
    files = [
        toy.save_documents(toy.make_documents(), tmp_path / "typed.jsonl"),
        toy.save_documents(judged, tmp_path / "judged.jsonl"),
    ]
    hf_kg.train(train=files, output=tmp_path / "model", encoder=tiny_encoder, epochs=40, **toy.FAST_SETTINGS)
    pipeline = hf_kg.pipeline(tmp_path / "model")
    assert pipeline.labels.entities == ["人物", "地点", "机构"]
    positive, negative = pipeline(["岑澜去过石港。", "岑澜想去石港。"])
    assert ("岑澜", "到访", "石港") in toy.get_triples(positive) - toy.get_triples(negative)


def test_unknown_type_is_a_label_if_no_entity_is_typed():
    document = Document(TEXT, [Entity(0, 2, UNKNOWN_TYPE), Entity(8, 10, UNKNOWN_TYPE)], [Relation(0, 1, "到访")])
    assert infer_schema([document])["signatures"] == [[UNKNOWN_TYPE, "到访", UNKNOWN_TYPE]]


def test_other_architectures_reject_partial_documents(tmp_path, tiny_encoder):
    path = toy.save_documents(
        [toy.make_document(TEXT, ENTITIES, partial=PartialSupervision())], tmp_path / "partial.jsonl"
    )
    with pytest.raises(InputError, match="--architecture extractor"):
        hf_kg.train(train=path, output=tmp_path / "model", architecture="encoder-crf", encoder=tiny_encoder)
