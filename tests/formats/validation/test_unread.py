"""Annotations in an unsupported form are rejected or reported, and never read as raw text."""

import csv
import io
import json

import pytest

from hf_kg import InputError, InputWarning, read
from hf_kg.formats.inspection import inspect

pytestmark = pytest.mark.filterwarnings("error::hf_kg.InputWarning")

TEXT = "Ida Marsh joined Fernway."
SPAN = {"start": 0, "end": 9, "text": "Ida Marsh", "labels": ["PER"]}


def build_csv(*rows):
    csv.writer(buffer := io.StringIO()).writerows(rows)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "fields",
    [
        {"marks": [[0, 9, "PER"]]},
        {"gold": {"items": [{"begin": 0, "end": 9, "type": "PER"}]}},
        {"ents": [{"start": 0, "end": 9, "label": "PER"}]},
        {"sequence": ["B-PER", "I-PER", "O", "B-ORG"]},
        {"output": "[[0, 9, 'PER']]"},
        {"triples": [["Ida Marsh", "works_at", "Fernway"]]},
        {"relations": [{"subject": "Ida Marsh", "object": "Fernway", "type": "works_at"}]},
        {"head": "Ida Marsh", "tail": "Fernway", "relation": "works_at"},
        {"entities": [{"word": "Ida Marsh", "label": "PER"}]},
        {"entities": ["Ida Marsh", "Fernway"]},
        {"labels": ["B-PER", "I-PER", "O", "B-ORG"]},
    ],
    ids=json.dumps,
)
def test_record_with_unsupported_annotations_is_rejected(write_file, fields):
    path = write_file([{"text": "A plain record."}, {"text": TEXT} | fields])
    with pytest.raises(InputError, match=r"data.jsonl:2: .*--format jsonl"):
        read(path)
    assert "unreadable" in [problem["kind"] for problem in inspect(path)["problems"]]
    with pytest.warns(InputWarning, match="annotation not read"):
        assert [document.text for document in read(path, format="jsonl")] == ["A plain record.", TEXT]


@pytest.mark.parametrize(
    "fields",
    [
        {"tags": ["business", "O"], "category": "news"},
        {"authors": [{"name": "Ida Marsh", "type": "person"}]},
        {"sections": [{"start": 0, "end": 9}], "size": [640, 480]},
        {"ner": [], "triples": None, "note": "[1] see B-52"},
    ],
    ids=json.dumps,
)
def test_metadata_is_not_mistaken_for_annotations(write_file, fields):
    (document,) = read(write_file([{"text": TEXT} | fields]))
    assert document.meta == fields


@pytest.mark.parametrize(
    ("content", "name", "expected_message"),
    [
        ([{"text": TEXT, "label": [[0, 9, "PER"]], "events": [[10, 16, "Hire"]]}], "a.jsonl", "'events'"),
        ("Fernway B-ORG B-LOC\nBank I-ORG O\nopened O O\n", "a.conll", "column 3"),
        (f"head,tail,text,verdict\nIda Marsh,Fernway,{TEXT},works_at\n", "a.csv", "verdict"),
    ],
)
def test_unread_part_of_a_supported_format_is_a_problem(write_file, content, name, expected_message):
    (problem,) = inspect(write_file(content, name))["problems"]
    assert problem["kind"] == "annotation not read" and expected_message in problem["message"]


@pytest.mark.parametrize(
    ("content", "name", "expected_message"),
    [
        ([{"sentence": TEXT, "entities": [{"word": "Fernway", "label": "ORG"}]}], "a.json", "DeepKE"),
        ([{"token": ["Ida", "left"], "subj_start": 0, "relation": "none"}], "a.json", "TACRED"),
        (
            build_csv(["annotation_id", "label", "lead_time", "text"], [1, json.dumps([SPAN]), 2.5, TEXT]),
            "a.csv",
            "Label Studio's CSV",
        ),
        (build_csv(["annotation_id", "topic", "lead_time", "text"], [1, "jobs", 2.5, TEXT]), "a.csv", "Label Studio"),
        (build_csv(["text", "labels"], [TEXT, "B-PER I-PER O B-ORG"]), "a.csv", "'label' contains annotations"),
        (build_csv(["text", "marks"], [TEXT, [(0, 9, "PER")]]), "a.csv", "'marks' contains annotations"),
        (f"7|t|{TEXT}\n7|a|She left.\n7\t0\t9\tIda Marsh\tPerson\n", "a.txt", "PubTator"),
        (f"__label__jobs {TEXT}\n", "a.txt", "fastText"),
        ("Ida/B-PER Marsh/I-PER left/O ./O\n", "a.txt", "word/TAG"),
        ("# text = Ida\n1\tIda\tIda\tPROPN\t_\t_\t0\troot\t_\t_\n", "a.txt", "CoNLL-U"),
        (f'DATA = [\n  ("{TEXT}", {{"entities": [(0, 9, "PER")]}}),\n]\n', "a.txt", "spaCy"),
    ],
)
def test_unsupported_format_is_rejected_by_name(write_file, content, name, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read(write_file(content, name))


@pytest.mark.parametrize("score", [float("nan"), float("inf"), "-Infinity"])
@pytest.mark.parametrize("annotation_type", ["entity", "relation", "class"])
def test_non_finite_score_is_rejected(write_file, annotation_type, score):
    scores = dict.fromkeys(["entity", "relation", "class"], 0.5) | {annotation_type: score}
    record = {
        "text": TEXT,
        "entities": [{"start": 0, "end": 9, "label": "PER", "score": scores["entity"]}],
        "relations": [{"head": 0, "tail": 0, "label": "is", "score": scores["relation"]}],
        "class_scores": {"jobs": scores["class"]},
    }
    with pytest.raises(InputError, match=r"data.jsonl:1: score=.* is not a finite number"):
        read(write_file([record]))
