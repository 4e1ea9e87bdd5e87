"""Files from and for doccano, Label Studio, Prodigy, spaCy, GLiNER and brat."""

import json
import zipfile

import pytest

from hf_kg import Document, Entity, InputError, InputWarning, Relation, read, write
from hf_kg.document import PartialSupervision
from hf_kg.formats import read_annotated
from hf_kg.schema import Schema

pytestmark = pytest.mark.filterwarnings("error::hf_kg.InputWarning")

TEXT = "Ida Marsh joined Fernway"
ENTITIES = [("Ida Marsh", "PER"), ("Fernway", "ORG")]
RELATIONS = [("Ida Marsh", "works_at", "Fernway")]
SPANS = [{"start": 0, "end": 9, "label": "PER"}, {"start": 17, "end": 24, "label": "ORG"}]
REGIONS = [
    {"start": 0, "end": 9, "text": "Ida Marsh", "labels": ["PER"]},
    {"start": 17, "end": 24, "text": "Fernway", "labels": ["ORG"]},
]
ANNOTATION = {"result": [{"id": str(index), "type": "labels", "value": value} for index, value in enumerate(REGIONS)]}
SPACY_PAIR = [TEXT, {"entities": [[0, 9, "PER"], [17, 24, "ORG"]]}]


def write_member_export(path, labels_by_member):
    with zipfile.ZipFile(path, "w") as archive:
        for member, labels in labels_by_member.items():
            records = [{"id": index, "text": f"Ida {index}", "label": spans} for index, spans in enumerate(labels)]
            archive.writestr(f"{member}.jsonl", "\n".join(map(json.dumps, records)))
    return path


def test_doccano_member_files_yield_each_example_once(tmp_path):
    spans = [[0, 3, "PER"]]
    path = write_member_export(tmp_path / "a.zip", {"ana": [spans, [], spans, []], "bo": [[], spans, spans, []]})
    assert sorted((document.id, len(document.entities)) for document in read(path)) == [(0, 1), (1, 1), (2, 1), (3, 0)]


def test_doccano_member_copy_with_only_the_imported_class_is_skipped(tmp_path):
    path = write_member_export(tmp_path / "a.zip", {"ana": [["news"]], "bo": [["news", [0, 3, "PER"]]]})
    assert [(document.classes, len(document.entities)) for document in read(path)] == [(["news"], 1)]


def test_doccano_conflicting_member_annotations_are_reported(tmp_path):
    path = write_member_export(tmp_path / "a.zip", {"ana": [[[0, 3, "PER"]]], "bo": [[[0, 3, "LOC"]]]})
    with pytest.warns(InputWarning, match=r"(?s)several annotators.*bo.jsonl:1"):
        assert [document.entities[0].label for document in read(path)] == ["PER", "LOC"]


def test_doccano_output_has_uniform_keys_and_utf16_offsets(tmp_path):
    documents = [
        Document("🙂🙂岑澜来了", [Entity(2, 4, "人物")], id="a", classes=["新闻"], meta={"rank": float("nan")}),
        Document("没有人"),
    ]
    write(documents, path := tmp_path / "out.jsonl", "doccano")
    first, second = map(json.loads, path.read_text("ascii").splitlines())
    assert first.keys() == second.keys() and (first["meta"], second["id"]) == ({"rank": None}, 1)
    assert (first["entities"][0]["start_offset"], first["entities"][0]["end_offset"]) == (4, 6)
    assert read(path)[0].entities == documents[0].entities


def test_unjudged_label_studio_tasks_are_not_negative_examples(write_file, tmp_path):
    tasks = [
        {"data": {"text": TEXT}, "annotations": [ANNOTATION]},
        {"data": {"text": "Skipped by Ida"}, "annotations": [{"result": [], "was_cancelled": True}]},
        {"data": {"text": "Unseen by Ida"}, "annotations": []},
        {"data": {"text": "Nothing here"}, "annotations": [{"result": []}]},
    ]
    documents = read(path := write_file(json.dumps(tasks), "export.json"))
    assert len(documents) == 4
    with pytest.warns(InputWarning, match=r"unjudged document \(2\)"):
        assert [document.text for document in read_annotated(path)] == [TEXT, "Nothing here"]
    with pytest.warns(InputWarning):
        write(documents, tmp_path / "out.txt", "bio")
    assert [document.text for document in read(tmp_path / "out.txt")] == [TEXT, "Nothing here"]


@pytest.mark.parametrize("url", ["/data/upload/1/minutes-of-the-meeting.txt", "s3://bucket/minutes-of-the-meeting.txt"])
def test_label_studio_task_with_a_url_as_text_is_rejected(write_file, url):
    with pytest.raises(InputError, match="contains the URL"):
        read(write_file([{"data": {"text": url}, "annotations": [ANNOTATION]}]))


def test_label_studio_json_min_accepts_custom_names(write_file, get_summary):
    metadata = {"annotator": 1, "annotation_id": 4, "lead_time": 2.5}
    annotated = {"site": "wire", "Body": TEXT, "id": 1, "who": REGIONS, "desk": "jobs"} | metadata
    unannotated = {"site": "wire", "Body": "Ida stayed at home", "id": 2, "annotator": "", "annotation_id": None}
    first, second = read(write_file([annotated, unannotated]))
    assert (get_summary(first), first.classes, first.meta) == ((TEXT, ENTITIES, []), ["jobs"], {"site": "wire"})
    assert (first.partial, second.partial) == (None, PartialSupervision())


@pytest.mark.parametrize(("score", "expected_field"), [(0.9, "predictions"), (None, "annotations")])
def test_label_studio_output_separates_predictions(tmp_path, score, expected_field):
    documents = [Document("Before"), Document(TEXT, [Entity(0, 9, "PER", score=score)]), Document("After")]
    write(documents, path := tmp_path / "out.json", "label-studio")
    tasks = json.loads(path.read_text())
    assert [list(task) for task in tasks] == [["id", "data", expected_field]] * 3
    assert [len(task[expected_field][0]["result"]) for task in tasks] == [0, 1, 0]


def test_label_studio_output_has_no_annotations_for_raw_texts(tmp_path):
    write([Document(TEXT, id=1)], path := tmp_path / "out.json", "label-studio")
    assert json.loads(path.read_text()) == [{"id": 1, "data": {"text": TEXT}}]


def test_prodigy_reads_only_accepted_answers_as_annotations(write_file, get_summary):
    relation = {"head_span": SPANS[0], "child_span": SPANS[1], "label": "works_at"}
    task = {"text": TEXT, "_task_hash": 1, "spans": SPANS, "relations": [relation]}
    path = write_file([task | {"answer": answer} for answer in ("reject", "accept", "ignore")])
    with pytest.warns(InputWarning):
        (document,) = read_annotated(path)
    assert (get_summary(document), document.line) == ((TEXT, ENTITIES, RELATIONS), 2)


def test_prodigy_reads_classes_and_marks_binary_spans_as_partial(write_file):
    tasks = [{"label": "jobs"}, {"accept": ["jobs", "news"]}, {"spans": SPANS[:1], "_view_id": "ner"}]
    documents = read(write_file([{"text": TEXT, "answer": "accept"} | task for task in tasks]))
    assert [document.classes for document in documents] == [["jobs"], ["jobs", "news"], []]
    assert [document.partial for document in documents] == [None, None, PartialSupervision()]


def test_gliner_ends_are_inclusive(write_file, get_summary):
    record = {"tokenized_text": TEXT.split(), "ner": [[0, 1, "PER"], [3, 3, "ORG"]], "relations": [[0, 1, "works_at"]]}
    assert list(map(get_summary, read(write_file([record])))) == [(TEXT, ENTITIES, RELATIONS)]


@pytest.mark.parametrize(
    "content",
    [
        [SPACY_PAIR, SPACY_PAIR],
        json.dumps([SPACY_PAIR, SPACY_PAIR], indent=1),
        json.dumps({"classes": ["PER", "ORG"], "annotations": [SPACY_PAIR, None, SPACY_PAIR]}),
    ],
    ids=["lines", "array", "object"],
)
def test_spacy_pairs_are_read_from_every_container(write_file, get_summary, content):
    assert list(map(get_summary, read(write_file(content, "a.json")))) == [(TEXT, ENTITIES, [])] * 2


def test_spacy_categories_above_the_threshold_are_classes(write_file):
    assert read(write_file([[TEXT, {"cats": {"jobs": 1.0, "sport": 0.0}}]]))[0].classes == ["jobs"]


@pytest.mark.parametrize("separator", "\f\v\x1c\x85\u2028")
def test_brat_span_with_a_line_separator_stays_on_one_line(tmp_path, separator):
    document = Document(f"Ida{separator}Marsh left", [Entity(0, 9, "PER")], id="a")
    write([document], tmp_path / "out", "brat")
    assert (tmp_path / "out/a.ann").read_text().splitlines() == ["T1\tPER 0 3;4 9\tIda Marsh"]
    assert read(tmp_path / "out")[0].entities == document.entities


def test_loss_of_partial_supervision_is_reported(tmp_path):
    partial = PartialSupervision([Relation(0, 1, "owns")])
    document = Document(TEXT, [Entity(**span) for span in SPANS], id=0, partial=partial)
    write([document], tmp_path / "kept.jsonl")
    assert read(tmp_path / "kept.jsonl") == [document]
    with pytest.warns(InputWarning, match="doccano cannot hold partial annotations"):
        write([document], tmp_path / "lost.jsonl", "doccano")


@pytest.mark.parametrize("name", ["Arts, culture", "艺术，文化", "Top [10]", '"Live", on air', '12" vinyl'])
def test_uie_output_preserves_a_class_name_with_punctuation(name):
    document = Document(TEXT, classes=[name])
    assert list(Schema.from_documents([document]).to_uie(document).values()) == [[{"text": name, "probability": 1.0}]]


def test_schema_option_may_be_quoted():
    assert Schema('topic["Arts, culture", Sport，News]').options == ["Arts, culture", "Sport", "News"]
