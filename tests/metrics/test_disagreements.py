import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_kg import Document, Entity, Relation
from hf_kg.metrics.disagreements import analyze_errors
from hf_kg.metrics.documents import score_documents
from hf_kg.metrics.error_report import write_error_report
from tests.toy import make_document

TEXT = "It rained. Orla Venn founded Quillmark in Leeds. It grew."
ENTITIES = [("Orla Venn", "PER"), ("Quillmark", "ORG"), ("Leeds", "LOC")]
GOLD = make_document(TEXT, ENTITIES, [(0, "founded", 1)])


def get_causes(predicted, **options):
    return [(item["kind"], item["cause"]) for item in analyze_errors([GOLD], [predicted], **options).disagreements]


@pytest.mark.parametrize(
    ("entities", "relations", "expected"),
    [
        (ENTITIES, [(0, "founded", 1)], []),
        (ENTITIES, [(1, "founded", 0)], [("relation", "direction")]),
        (ENTITIES, [(0, "owns", 1)], [("relation", "type")]),
        (ENTITIES, [(0, "founded", 2)], [("relation", "missed"), ("relation", "false")]),
        ([*ENTITIES[:2], ("Leeds", "ORG")], [(0, "founded", 1)], [("entity", "type")]),
        ([*ENTITIES[:2], ("in Leeds", "ORG")], [(0, "founded", 1)], [("entity", "boundary_and_type")]),
        ([("Venn", "PER"), *ENTITIES[1:]], [(0, "founded", 1)], [("entity", "boundary"), ("relation", "missing_end")]),
        (ENTITIES[1:], [], [("entity", "missed"), ("relation", "missing_end")]),
        (
            [*ENTITIES, ("It", "PER")],
            [(0, "founded", 1), (3, "owns", 1)],
            [("entity", "false"), ("relation", "false_end")],
        ),
    ],
)
def test_each_cause_is_identified(entities, relations, expected):
    assert get_causes(make_document(TEXT, entities, relations)) == expected


def test_symmetric_relation_has_no_direction_error():
    assert get_causes(make_document(TEXT, ENTITIES, [(1, "founded", 0)]), symmetric=["founded"]) == []


def test_order_quote_and_confusion_matrix():
    predicted = make_document(TEXT, [("Orla Venn", "ORG"), ("Quillmark", "ORG"), ("grew", "LOC")])
    predicted.entities[0].score, predicted.entities[2].score = 0.6, 0.9
    disagreements, confusion = analyze_errors([GOLD], [predicted])
    assert [item["score"] for item in disagreements] == [0.9, 0.6, None, None]
    assert (disagreements[1]["quote"], disagreements[1]["quote_start"]) == ("Orla Venn founded Quillmark in Leeds.", 11)
    assert confusion["entity"] == {("ORG", "ORG"): 1, ("PER", "ORG"): 1, ("LOC", None): 1, (None, "LOC"): 1}


@st.composite
def generate_document(draw):
    labels, indices = st.sampled_from("ab"), st.integers(0, 3)
    rows = draw(st.lists(st.tuples(indices, st.integers(1, 2), labels, st.sets(labels)), min_size=4, max_size=4))
    entities = [Entity(start, start + size, label, classes=list(names)) for start, size, label, names in rows]
    for entity in entities:
        entity.cluster = draw(st.none() | st.integers(0, 1))
    between = st.just(draw(st.sampled_from(["mentions", "clusters"])))
    relations = draw(st.lists(st.builds(Relation, indices, indices, labels, between=between), max_size=5))
    return Document("x. Y z", entities, relations, classes=list(draw(st.sets(labels))))


@given(generate_document(), generate_document(), st.sets(st.sampled_from("ab")))
def test_disagreements_account_for_the_scores(gold, predicted, symmetric):
    report = score_documents([gold], [predicted], symmetric=symmetric)
    disagreements, confusion = analyze_errors([gold], [predicted], symmetric=symmetric)
    for kind in confusion.keys() & report["support"].keys():
        correct_count = sum(count for (first, second), count in confusion[kind].items() if first == second)
        missed_count, false_count = (
            sum(item["kind"] == kind and item[side] is not None for item in disagreements)
            for side in ("gold", "predicted")
        )
        assert correct_count + missed_count == report["support"][kind]
        assert 2 * correct_count / (2 * correct_count + missed_count + false_count) == report[f"{kind}_f1"]


def test_reports_keep_markup_as_text(tmp_path):
    markup = '<img src="a.png"> & {{ 1 }}'
    gold = make_document(f"{markup} \ud800 岑澜", [(markup, markup)], id=markup, source=markup, classes=[markup])
    analysis = analyze_errors([gold], [make_document(gold.text, [("img", markup)])])
    for name in ("errors.html", "errors.jsonl"):
        write_error_report(analysis, tmp_path / name, markup)
    assert list(map(json.loads, (tmp_path / "errors.jsonl").read_text("utf-8").splitlines())) == analysis.disagreements

    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((tmp_path / "errors.html").read_text("utf-8"))
    assert "mark" in tags and "img" not in tags and f"{markup} \\ud800 岑澜" in "".join(texts)
