import json
import random

import pytest

import hf_kg
from benchmarks.chat_grounding import FAULT_RATES, measure_grounding
from hf_kg import Document, Entity, Relation
from hf_kg.inference.annotator import AnnotationError
from hf_kg.inference.zero_shot.chat.answers import Answer, parse_reply
from hf_kg.inference.zero_shot.chat.grounding import ground_answer
from hf_kg.inference.zero_shot.labels import FlatSchema
from hf_kg.schema import Schema

SCHEMA = FlatSchema(Schema.parse({"person": {"works for": {"$tail": "company"}, "born": []}, "company": []}))


def ground_mentions(text, mentions, relations=()):
    """A mention is `(text, label)` or `(text, label, context)`, and its id is its index."""
    entities = [dict(zip(("text", "label", "context"), item), id=index) for index, item in enumerate(mentions)]  # noqa: B905
    relations = [{"head": head, "label": label, "tail": tail} for head, label, tail in relations]
    return ground_answer(text, Answer(entities=entities, relations=relations), SCHEMA)


@pytest.mark.parametrize(
    ("text", "mentions", "expected"),
    [
        ("Ida  Marsh left", [("ida marsh", "")], "[Ida  Marsh] left"),
        ("O’Neil , Jr. left", [("O'Neil, Jr.", "")], "[O’Neil , Jr.] left"),
        ("🙂岑澜加入ＡＢＣ公司", [("岑 澜", ""), ("abc公司", "")], "🙂[岑澜]加入[ＡＢＣ公司]"),
        ("Straße İlk Ann", [("STRASSE", ""), ("Ann", "")], "[Straße] İlk [Ann]"),
        ("他写了远山一书", [("《远山》", "")], "他写了[远山]一书"),
        ("Annual leave for Ann", [("Ann", "")], "Annual leave for [Ann]"),
        ("Annual leave in 2013", [("Ann", ""), ("13", ""), ("", ""), ("Annuel", "")], "Annual leave in 2013"),
        ("Lee met Lee and Lee", [("Lee", "met Lee and")], "Lee met [Lee] and Lee"),
        ("Lee won. Then Lee lost.", [("Lee", "and then Lee has lost")], "Lee won. Then [Lee] lost."),
        ("岑澜说，岑澜不是岑澜", [("岑澜", "不是岑澜")], "岑澜说，岑澜不是[岑澜]"),
        ("Lee, Kim, Lee, Lee", [("Kim", ""), ("Lee", ""), ("Lee", "")], "Lee, [Kim], [Lee], [Lee]"),
        ("雾岭银行在雾岭，雾岭多雨", [("雾岭", ""), ("雾岭银行", "")], "[雾岭银行]在[雾岭]，[雾岭]多雨"),
        ("US told us, US said", [("US", ""), ("US", "")], "[US] told us, [US] said"),
    ],
)
def test_mentions_get_their_offsets(text, mentions, expected):
    document, _ = ground_mentions(text, [(name, "person", context) for name, context in mentions])
    for entity in sorted(document.entities, key=lambda entity: -entity.start):
        text = f"{text[: entity.start]}[{entity.text}]{text[entity.end :]}"
    assert text == expected


@pytest.mark.parametrize(("head", "tail"), [(0, 1), ("0", "1"), ("ida", "Acme")])
def test_relation_of_a_name_without_context_uses_the_nearest_occurrence(head, tail):
    mentions = [("Ida", "Person"), ("Acme", "company")]
    document, _ = ground_mentions("Ida was late. Today Ida joined Acme.", mentions, [(head, "Works_For", tail)])
    [relation] = document.relations
    assert (document.entities[relation.head].start, relation.label, relation.score) == (20, "works for", 1.0)


def test_items_outside_the_text_or_the_schema_are_dropped_and_counted():
    mentions = [("Ida", "person"), ("Acme", "company"), ("Zed", "person"), ("Oslo", "city"), ("1990", "year")]
    relations = [(2, "works for", 1), (0, "works for", 9), (1, "works for", 0), (0, "owns", 1), (0, "born", 4)]
    document, dropped_counts = ground_mentions("Ida, born 1990, of Acme in Oslo", mentions, relations)
    assert document.entities_by_type() == {"person": ["Ida"], "company": ["Acme"], "born": ["1990"]}
    assert [relation.label for relation in document.relations] == ["born"]
    assert dropped_counts == {
        "mentions that are not in the text": 1,
        "relations without two mentions": 2,
        "annotations that are not in the schema": 3,
    }


@pytest.mark.parametrize("template", ["```json\n%s\n```", "Sure {here}: %s Done.", '<think>{"entities": []}</think>%s'])
def test_answer_is_found_in_prose(template):
    reply = template % json.dumps({"entities": [{"text": 1990, "label": "born"}], "relations": []})
    assert [entity.text for entity in parse_reply(reply, SCHEMA).entities] == ["1990"]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot help with that.",
        "{}",
        "[]",
        '{"error": "unsafe"}',
        '{"entities": "none"}',
        '{"entities": [{"text": "Ida", "label": "person"}], "relat',
        '{"entities": [{"text": "Ida", "label": "person"}]}',
    ],
)
def test_unreadable_reply_is_an_error(reply):
    with pytest.raises(AnnotationError, match="not the requested JSON"):
        parse_reply(reply, SCHEMA)


def make_documents(count):
    """Return invented sentences in which a name occurs twice as a company, and once inside another name."""
    rng, documents = random.Random(0), []
    for index in range(count):
        if index % 2:
            person, company = rng.choice(["Ida Marsh", "Tom O 'Neil"]), rng.choice(["Quill", "Norvik Lines"])
            pieces = [f"In week {index} , ", company, " sued ", f"{company} Bank", " , and then ", person, " joined "]
            pieces += [company, " as the new chief engineer of its northern fleet ."]
        else:
            person, company = rng.choice(["岑澜", "欧阳远"]), rng.choice(["雾岭", "青禾AI"])
            pieces = [f"第{index}周，", company, "起诉了", f"{company}银行", "，随后", person, "加入", company, "。"]
        entities = [
            Entity(len("".join(pieces[:position])), len("".join(pieces[: position + 1])), label)
            for position, label in [(1, "company"), (3, "company"), (5, "person"), (7, "company")]
        ]
        documents.append(Document("".join(pieces), entities, [Relation(2, 3, "works for")]))
    return documents


def assert_accurate_grounding(counts):
    assert all(counts[f"fault: {fault}"] for fault in FAULT_RATES)
    assert counts["mentions with correct offsets"] >= 0.98 * counts["gold mentions"]
    assert counts["relations with correct offsets"] >= 0.95 * counts["gold relations"]
    assert counts["invented mentions"] == 0


def test_faulty_answers_are_grounded():
    assert_accurate_grounding(measure_grounding(make_documents(160)))


@pytest.mark.filterwarnings("ignore::hf_kg.errors.InputWarning")
@pytest.mark.parametrize("path", ["conll04/conll04_train.json", "duie-sample/dev.json.gz"])
def test_faulty_answers_are_grounded_in_real_corpora(corpora, path):
    assert_accurate_grounding(measure_grounding(hf_kg.read(corpora / path)[:400]))
