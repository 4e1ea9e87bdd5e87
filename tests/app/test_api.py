"""Tests of the endpoints that extract, score relations and audit annotations."""

import json
import re
import socket
from pathlib import Path

import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError

import hf_kg
from hf_kg.app import examples, limits
from hf_kg.app.models import STARTER
from hf_kg.app.progress import ProgressAnnotator
from hf_kg.app.sessions import SESSION_GRAPH
from hf_kg.hub import locations
from tests import toy
from tests.app.helpers import EXAMPLE_GRAPH, MARKED_TEXT, TEXT, get_session, make_uploads, strip_html


def test_extract_annotates_text_and_files(call_endpoint, text_files):
    page, records, download = call_endpoint("extract", TEXT, make_uploads(text_files[1]), STARTER, "")
    assert "岑澜 任职 → 青禾堂" in strip_html(page) and "home.txt" in page
    documents = hf_kg.read(download["value"])
    assert list(map(toy.get_triples, documents)) == [{("岑澜", "任职", "青禾堂")}, {("岑澜", "居住", "雾岭")}]
    assert [record["text"] for record in json.loads(records)] == [document.text for document in documents]


def test_label_list_sets_schema_and_filters_results(call_endpoint, text_files):
    schema, entities, relations = call_endpoint("labels", "", make_uploads(text_files[0]), STARTER)
    assert schema == "人物, 地点, 机构, 任职, 居住, 位于" == ", ".join(entities["value"] + relations["value"])
    for text, expected_entities, relation_count in [
        (schema, ["岑澜", "青禾堂"], 1),
        ("人物\n机构", ["岑澜", "青禾堂"], 0),
        ('["机构"]', ["青禾堂"], 0),
        ("人物:\n  $description: 人名\n  任职:", ["岑澜", "青禾堂"], 1),
    ]:
        [result] = json.loads(call_endpoint("extract", TEXT, None, STARTER, text)[1])
        assert [entity["text"] for entity in result["entities"]] == expected_entities
        assert len(result["relations"]) == relation_count


def test_labels_use_starter_for_upload_language(call_endpoint, text_files, monkeypatch):
    monkeypatch.setattr(locations, "STARTERS", {"zh": locations.STARTERS["zh"]})
    assert "人物" in call_endpoint("labels", "", make_uploads(*text_files), STARTER)[0]
    with pytest.raises(AppError, match="No starter"):
        call_endpoint("labels", "English text", None, STARTER)


def test_file_in_unsupported_language_is_skipped(call_endpoint, text_files, tmp_path, toasts):
    (russian_file := tmp_path / "novosti.txt").write_text("Анна живёт в Казани.", encoding="utf-8")
    records = json.loads(call_endpoint("extract", "", make_uploads(russian_file, text_files[0]), STARTER, "")[1])
    assert [record["text"] for record in records] == [TEXT]
    [warning] = toasts
    assert warning.startswith("Skipped novosti.txt") and "--" not in warning


def test_preview_is_truncated_and_download_is_complete(call_endpoint, toy_file):
    page, _, download = call_endpoint("extract", "", make_uploads(toy_file), STARTER, "")
    assert "The first 20 are shown" in page and len(hf_kg.read(download["value"])) == len(toy.make_documents())


@pytest.mark.parametrize(
    ("endpoint", "values", "message"),
    [
        ("extract", (" ", None, STARTER, ""), "input is empty"),
        ("extract", (TEXT, None, STARTER, '["<i>人</i>"]'), "&lt;i&gt;人"),
        ("extract", (TEXT, None, STARTER, '{"人物": '), "schema"),
        ("extract", ("Привет, мир", None, STARTER, ""), "No starter"),
        ("extract", ("字" * (limits.MAX_CHARACTERS + 1), None, STARTER, ""), "longer than 500,000"),
        ("extract", (TEXT, None, STARTER, "人物, 机构名"), "Did you mean &#x27;机构&#x27;"),
        ("extract", (TEXT, None, STARTER, "x" * (limits.MAX_SCHEMA_LENGTH + 1)), "Schema is longer than 10,000"),
        ("extract", (TEXT, None, STARTER, "人物:\n  - 任职\n 地点:"), "schema:3: .* not valid YAML"),
        ("extract", (TEXT, None, STARTER, f"a: &x\n  $description: {'x' * 6000}\nb: *x"), "descriptions exceed"),
        ("context", (EXAMPLE_GRAPH, " "), "Question is empty"),
        ("path", (EXAMPLE_GRAPH, "Leeds", "Corc"), "Did you mean &#x27;Cork&#x27;"),
        ("mentions", (SESSION_GRAPH, "Leeds"), "no graph yet"),
        ("labels", ("", None, STARTER), "Enter or upload"),
        ("decide", (EXAMPLE_GRAPH, "accept", "e0", ""), "Open an edge in the graph"),
        ("suggest", (EXAMPLE_GRAPH, "", "lives in", "Leedz"), "Did you mean &#x27;Leeds&#x27;"),
        ("build", (None, STARTER, "", False), "No file is uploaded"),
        ("export", (SESSION_GRAPH, "triples"), "no graph yet"),
        ("decide", (EXAMPLE_GRAPH, "merge", "Leeds", ""), "incomplete"),
        ("decide", (EXAMPLE_GRAPH, "undo", "9" * 30, ""), "decision"),
        ("relate", (TEXT, STARTER), "does not mark one pair"),
        ("suggest", (EXAMPLE_GRAPH, "Nobody", "", ""), "Nobody"),
        ("suggest", ("model:distmult", "Nobody", "", ""), "Unknown entity"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_raises_error_with_message(call_endpoint, endpoint, values, message):
    with pytest.raises(AppError, match=message):
        call_endpoint(endpoint, *values)


def test_models_are_offered_by_task_type(call_endpoint):
    endpoints = call_endpoint.client.view_api(return_format="dict")["named_endpoints"]

    def get_model_choices(endpoint):
        return next(field["type"]["enum"] for field in endpoints[endpoint]["parameters"] if field["label"] == "Model")

    annotators = ["bilstm-crf", "uie", "bilstm-crf + cnn", STARTER]
    assert get_model_choices("/extract") == get_model_choices("/build") == annotators
    assert get_model_choices("/relate") == ["cnn", "uie", STARTER]
    assert "岑澜 任职 → 青禾堂" in strip_html(call_endpoint("extract", TEXT, None, "bilstm-crf + cnn", "")[0])
    for annotator in annotators:
        schema = call_endpoint("labels", TEXT, None, annotator)[0]
        assert "人物" in schema and TEXT in call_endpoint("extract", TEXT, None, annotator, schema)[1]
    assert "The model" in call_endpoint("relate", MARKED_TEXT, "uie")
    assert re.search(
        "岑澜 居住 → .* Connected by", strip_html(call_endpoint("suggest", "model:distmult", "岑澜", "居住", ""))
    )


@pytest.mark.parametrize("model", [STARTER, "cnn"])
def test_correct_relation_of_marked_pair_ranks_first(call_endpoint, model):
    assert strip_html(call_endpoint("relate", MARKED_TEXT, model)).startswith(
        "岑澜 任职于 青禾堂 。 岑澜 任职 → 青禾堂"
    )


def test_marked_span_without_predicted_entity_is_reported(call_endpoint):
    assert "predicts no entity at “任职”" in call_endpoint("relate", "岑澜<e1>任职</e1>于<e2>青禾堂</e2>。", STARTER)


def test_audit_reports_problems_and_conversion_matches_cli(call_endpoint, cli, tmp_path):
    file = examples.write_doccano_exports()["A staff directory"]
    page, task, *_ = call_endpoint("audit", handle_file(file))
    assert "export-en.jsonl:8 persons" in strip_html(page) and "hf-kg-" not in page and task == "ext"
    _, downloads = call_endpoint("convert", handle_file(file))
    cli("doccano", "--doccano_file", file, "--save_dir", tmp_path / "cli", "--schema_lang", "en")
    contents = {Path(path).name: Path(path).read_bytes() for path in downloads["value"]}
    assert contents == {path.name: path.read_bytes() for path in (tmp_path / "cli").glob("[!.]*")}


def test_disabled_relations_are_scored_but_not_preselected(call_endpoint, monkeypatch):
    call_endpoint("extract", TEXT, None, STARTER, "")
    config = get_session(call_endpoint).models.load_pipeline("zh").model.config
    # A threshold of None disables the label.
    monkeypatch.setattr(config, "label_thresholds", {"任职": None, "居住": 0.99})
    monkeypatch.setattr(config, "equivalent_relations", [["居住", "任职"]])
    original_config = config.to_dict()
    assert "岑澜 任职 → 青禾堂" in strip_html(call_endpoint("relate", MARKED_TEXT, STARTER))
    assert "岑澜 居住 → 雾岭" in strip_html(call_endpoint("relate", "如今<e1>岑澜</e1>住在<e2>雾岭</e2>。", STARTER))
    assert config.to_dict() == original_config
    assert not json.loads(call_endpoint("extract", TEXT, None, STARTER, "")[1])[0]["relations"]
    schema, _, relations = call_endpoint("labels", TEXT, None, STARTER)
    assert "任职" not in schema and "任职" not in relations["value"] and ["任职", "任职"] in relations["choices"]


def test_audit_reports_empty_file_and_lists_unreadable_lines_first(call_endpoint, tmp_path):
    for content in ("", "\n", "[]"):
        (file := tmp_path / "export.jsonl").write_text(content, encoding="utf-8")
        assert "The file is empty" in call_endpoint("audit", handle_file(file))[0]
    lines = ['{"text": "Leeds", "label": [[0, 5, "LOC"]]}', '{"text": "None", "label": []}', '{"text": "Cork", "la']
    file.write_text("\n".join([*lines, lines[0]]), encoding="utf-8")
    report = strip_html(call_endpoint("audit", handle_file(file))[0])
    assert re.search("Problems Unreadable · 1 export.jsonl:3 .* Unlabelled", report)


def test_empty_train_split_warns(call_endpoint, toasts):
    call_endpoint("convert", handle_file(examples.write_doccano_exports()["A staff directory"]), "ext", "auto", 50, 50)
    assert "leave no record for train.txt" in toasts[0]


def test_audit_selects_classification_task_for_class_labels(call_endpoint, tmp_path):
    (file := tmp_path / "classes.jsonl").write_text('{"text": "Good", "label": ["pleased"]}\n', encoding="utf-8")
    assert call_endpoint("audit", handle_file(file))[1] == "cls"
    with pytest.raises(AppError, match=r"^classes\.jsonl: .* use the task “Text classes”"):
        call_endpoint("convert", handle_file(file), "ext")


def test_progress_is_reported_after_each_batch(monkeypatch, toy_extractor):
    fractions = []
    monkeypatch.setattr("gradio.Progress", lambda: lambda fraction, desc: fractions.append(fraction))
    monkeypatch.setattr("hf_kg.app.progress.CHARACTERS_PER_BATCH", 2 * len(TEXT))
    documents = [hf_kg.Document(TEXT, id=number) for number in range(5)]
    results = ProgressAnnotator(hf_kg.pipeline, [toy_extractor], None, 5 * len(TEXT)).annotate(documents)
    assert [result.id for result in results] == list(range(5)) and fractions == [0, 0.4, 0.8]


def test_demo_command_reports_missing_graph_and_port_in_use(cli, tmp_path):
    assert "no graph.db" in cli("demo", tmp_path).err
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "Pass a free port as --port" in cli("demo", "--port", listener.getsockname()[1]).err
