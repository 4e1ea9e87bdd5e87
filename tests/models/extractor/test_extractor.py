import pytest

import hf_kg
from hf_kg import Document, Entity, InputWarning, Relation
from hf_kg.models.extractor.schema_inference import infer_schema
from tests import toy


def get_annotations(documents):
    return [(toy.get_spans(document), toy.get_triples(document)) for document in documents]


@pytest.fixture(scope="module")
def pipeline(toy_extractor):
    return hf_kg.pipeline(model=toy_extractor)


@pytest.fixture
def train_pipeline(tmp_path, tiny_encoder):
    def train(*corpora, epochs=80, **settings):
        files = [toy.save_documents(documents, tmp_path / f"{index}.jsonl") for index, documents in enumerate(corpora)]
        settings = toy.FAST_SETTINGS | {"encoder": tiny_encoder, "validation_share": 0} | settings
        hf_kg.train(train=files, output=tmp_path / "model", epochs=epochs, **settings)
        return hf_kg.pipeline(model=tmp_path / "model")

    return train


def test_predictions_match_toy_training_set(pipeline):
    gold = toy.make_documents()
    assert get_annotations(pipeline(gold)) == get_annotations(gold)


def test_long_text_is_fully_annotated_within_batch_token_limit(pipeline):
    text, token_counts = "  " + "岑澜任职于青禾堂。" * 700 + "\n\n如今邵屿住在石港。", []
    hook = pipeline.model.encoder.register_forward_hook(
        lambda _, __, output: token_counts.append(output[0][..., 0].numel())
    )
    predicted = pipeline(text)
    hook.remove()
    assert len(predicted.relations) == 701
    assert [(entity.start, entity.text) for entity in predicted.entities[-2:]] == [(6306, "邵屿"), (6310, "石港")]
    assert max(token_counts) <= pipeline.tokens_per_batch


def test_batch_size_does_not_change_order_or_scores(pipeline):
    texts = ["石港有一家长风社。" * 130, "", "岑澜任职于青禾堂。"]
    results = [pipeline(texts, batch_size=batch_size, exact=True) for batch_size in (1, 2, 7)]
    assert [[len(document.relations) for document in result] for result in results] == [[130, 0, 1]] * 3
    scores = [[relation.score for document in result for relation in document.relations] for result in results]
    assert scores[1] == pytest.approx(scores[0], abs=1e-5) and scores[2] == pytest.approx(scores[0], abs=1e-5)


def test_schema_filters_predictions_in_one_encoder_pass(pipeline):
    calls = []
    hook = pipeline.model.encoder.register_forward_hook(lambda *_: calls.append(1))
    predicted = pipeline("岑澜任职于青禾堂。如今邵屿住在石港。", schema=[{"人物": ["居住"]}, "地点"])
    hook.remove()
    assert toy.get_triples(predicted) == {("邵屿", "居住", "石港")}
    assert [entity.text for entity in predicted.entities] == ["岑澜", "邵屿", "石港"]
    assert len(calls) == 1


def test_learns_nested_entities_parallel_relations_and_repeated_strings(train_pipeline):
    people_and_companies = [("岑澜", "人物"), ("青禾堂", "机构"), ("邵屿", "人物"), ("沙湾行", "机构")]
    gold = [
        toy.make_document("雾岭大学医院", [("雾岭大学", "机构"), ("雾岭大学医院", "机构")]),
        toy.make_document("岑澜任职于青禾堂，邵屿任职于沙湾行", people_and_companies, [(0, "任职", 1), (2, "任职", 3)]),
        toy.make_document("岑澜见了岑澜之", [("岑澜", "人物")]),
    ]
    assert get_annotations(train_pipeline(gold)(gold)) == get_annotations(gold)


def test_learns_text_and_span_classes(train_pipeline):
    gold = []
    for aspect in ("服务", "价格"):
        for opinion, polarity in (("很好", "正向"), ("太差", "负向")):
            entities = [(aspect, "评价维度"), (opinion, "观点")]
            gold.append(toy.make_document(aspect + opinion, entities, [(0, "观点词", 1)], classes=[polarity]))
            gold[-1].entities[0].classes = [polarity]
    predicted = train_pipeline(gold)(gold)
    assert [
        (document.classes, document.entities[0].classes, document.entities[1].classes) for document in predicted
    ] == [(document.classes, document.classes, []) for document in gold]


def test_each_file_supervises_only_its_own_labels(train_pipeline):
    text = "岑澜住在雾岭"
    pipeline = train_pipeline(
        [toy.make_document(text, [("岑澜", "人物")])], [toy.make_document(text, [("雾岭", "地点")])]
    )
    assert [(entity.text, entity.score > 0.9) for entity in pipeline(text).entities] == [("岑澜", True), ("雾岭", True)]


def test_cluster_relation_is_learnt_from_any_mention_pair(train_pipeline):
    entities = [Entity(0, 2, "人物", cluster=0), Entity(5, 7, "人物", cluster=0), Entity(9, 11, "地点", cluster=1)]
    gold = Document("岑澜来了，岑澜住在雾岭", entities, [Relation(0, 2, "居住", between="clusters")])
    assert toy.get_triples(train_pipeline([gold])(gold)) == {("岑澜", "居住", "雾岭")}


def test_init_with_new_labels_keeps_existing_weights(train_pipeline, toy_extractor):
    gold = toy.make_document(
        "岑澜任职于青禾堂。", [("岑澜", "人物"), ("青禾堂", "机构"), ("任职", "动作")], [(0, "任职", 1)]
    )
    pipeline = train_pipeline([gold], init=toy_extractor, epochs=0)
    assert pipeline.labels.entities == ["人物", "动作", "机构"]
    assert toy.get_triples(pipeline("邵屿任职于沙湾行。")) == {("邵屿", "任职", "沙湾行")}


def test_annotations_exceeding_window_warn_and_stay_in_support(train_pipeline, tmp_path):
    clause = "条款" * 40
    gold = toy.make_document(
        f"岑澜{clause}青禾堂", [("岑澜", "人物"), (clause, "条款"), ("青禾堂", "机构")], [(0, "任职", 2)]
    )
    with pytest.warns(InputWarning) as caught:
        train_pipeline([gold], epochs=1, options={"window": 32})
    messages = " ".join(str(warning.message) for warning in caught)
    assert "1 entities cannot be learnt" in messages and "1 relations cannot be learnt" in messages
    support = hf_kg.evaluate(tmp_path / "model", tmp_path / "0.jsonl")["support"]
    assert (support["entity"], support["relation"]) == (3, 1)


def test_whitespace_is_stripped_from_training_spans(train_pipeline):
    gold = toy.make_document("by Orla Venn today", [(" Orla Venn ", "PER")])
    assert toy.get_spans(train_pipeline([gold])(gold)) == {(3, 12, "PER")}


@pytest.mark.filterwarnings("error::hf_kg.errors.InputWarning")
def test_span_in_two_clusters_gets_relations_of_both(train_pipeline):
    spans = [(0, 2, "人物"), (0, 2, "人物"), (3, 5, "地点"), (6, 9, "机构")]
    entities = [Entity(*span, cluster=cluster) for cluster, span in enumerate(spans)]
    relations = [Relation(0, 2, "居住", between="clusters"), Relation(1, 3, "任职", between="clusters")]
    gold = Document("岑澜在雾岭的青禾堂", entities, relations)
    assert toy.get_triples(train_pipeline([gold])(gold)) == toy.get_triples(gold)


@pytest.mark.parametrize(("between", "head_offsets"), [("clusters", [5]), ("mentions", [0, 5])])
def test_only_cluster_relations_are_deduplicated_to_nearest_mentions(train_pipeline, between, head_offsets):
    entities = [Entity(0, 2, "人物", cluster=0), Entity(5, 7, "人物", cluster=0), Entity(9, 11, "地点", cluster=1)]
    gold = Document("岑澜来了，岑澜住在雾岭", entities, [Relation(1, 2, "居住", between=between)])
    pipeline = train_pipeline([gold])
    pipeline.model.config.thresholds["relation"] = 0
    predicted = pipeline(gold)
    assert [predicted.entities[relation.head].start for relation in predicted.relations] == head_offsets


@pytest.mark.parametrize(("separator", "by_paragraph"), [(" ", True), ("\n", True), ("\n\n", False)])
def test_by_paragraph_is_inferred_from_blank_lines(separator, by_paragraph):
    assert infer_schema([Document(f"Orla left.{separator}Tom came.\n\n")])["by_paragraph"] is by_paragraph
