import json
import subprocess
import sys
from pathlib import Path

import pytest

import hf_kg
from hf_kg.hub import locations
from tests import toy


@pytest.fixture
def texts(tmp_path):
    path = tmp_path / "texts.jsonl"
    records = [
        {"id": "a", "text": "岑澜任职于青禾堂。"},
        {"id": "b", "text": ""},
        {"id": "c", "text": "如今邵屿住在石港。"},
    ]
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_help_does_not_import_torch():
    script = "import sys; from hf_kg.cli import app; app(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "build" in words and not {"torch", "transformers", "datasets", "gradio"} & set(words)


def test_train_flags_override_the_recipe(cli, tmp_path, tiny_encoder, toy_file):
    (tmp_path / "recipe.yaml").write_text(f"encoder: {tiny_encoder}\nepochs: 50\noptions: {{window: 40}}")
    flags = ["--train", toy_file, "-o", tmp_path / "model", "--epochs", 2, "--set", "pair_size=16"]
    result = cli("train", tmp_path / "recipe.yaml", *flags)
    assert result.code == 0 and "Epoch 2 of 2" in result.err and "relation_f1" in result.out
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert (config["window"], config["pair_size"]) == (40, 16)


def test_evaluate_prints_metrics_as_json_and_as_a_table(cli, toy_extractor, toy_file):
    report = json.loads(cli("evaluate", toy_extractor, toy_file, "--json").out)
    assert (report["entity_f1"], report["relation_f1"]) == (1, 1) and "strict" in report["protocol"]
    table_rows = [line.split() for line in cli("evaluate", toy_extractor, toy_file).out.splitlines()]
    assert ["任职", "1.0000", "1.0000", "1.0000", "12"] in table_rows


def test_extract_writes_one_line_per_document(cli, toy_extractor, texts):
    records = parse_json_lines(cli("extract", texts, "--model", toy_extractor).out)
    assert [(record["id"], [relation["label"] for relation in record["relations"]]) for record in records] == [
        ("a", ["任职"]),
        ("b", []),
        ("c", ["居住"]),
    ]
    assert all(0.5 < entity["score"] <= 1 for entity in records[0]["entities"])


def test_extract_writes_uie_results(cli, toy_extractor, texts):
    records = parse_json_lines(
        cli("extract", texts, "--model", toy_extractor, "--to", "uie", "--schema", '{"人物": ["任职"]}').out
    )
    assert [list(record) for record in records] == [["人物"], [], ["人物"]]
    assert records[0]["人物"][0]["relations"]["任职"][0]["text"] == "青禾堂"
    assert "relations" not in records[2]["人物"][0]


def test_extract_writes_uncertain_documents_as_doccano(cli, toy_extractor, texts, tmp_path):
    cli("extract", texts, "--model", toy_extractor, "--to", "doccano", "--uncertain", 2, "-o", tmp_path / "out.jsonl")
    documents = hf_kg.read(tmp_path / "out.jsonl")
    assert set().union(*map(toy.get_triples, documents)) == {("岑澜", "任职", "青禾堂"), ("邵屿", "居住", "石港")}
    assert len(documents) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("extract {texts} --model {model} --schema 歌手 -o {directory}/out", "人物, 地点, 机构"),
        ("extract {texts} --model {directory}", "Not a model directory"),
        ("extract {texts} --model {encoder}", "--encoder"),
        ("extract {texts} --model {model} --model {model}", "a tagger and a relation classifier"),
        ("extract {texts} --model {model} -o {texts}", "replace an input"),
        ("extract {texts} --model {model} --precision 0.9", "validation data"),
        ("extract {directory}/absent.txt --model {model}", "absent.txt"),
        ("evaluate {model} {data} --raw", "does not apply"),
        ("train --train {data} -o {directory}/out --architecture extracter", "extractor"),
        ("train --train {data}", "-o DIR"),
        ("train --train {texts} -o {directory}/out", "annotat"),
        ("train --train {data} -o {texts}", "The output path is a file"),
        ("train --train {data} -o {directory}/out --encoder {encoder} --set window=9999", "from 4 to 508"),
    ],
)
def test_invalid_arguments_raise_an_error_and_write_nothing(
    cli, tmp_path, texts, toy_extractor, toy_file, tiny_encoder, arguments, message
):
    paths = {"texts": texts, "model": toy_extractor, "directory": tmp_path, "data": toy_file, "encoder": tiny_encoder}
    result = cli(*(argument.format(**paths) for argument in arguments.split()))
    assert result.code == 1 and message in result.err
    assert list(tmp_path.iterdir()) == [texts]


def test_text_without_words_loads_no_starter(cli, monkeypatch, toy_extractor, tmp_path):
    monkeypatch.setitem(locations.STARTERS, "zh", Path(toy_extractor))
    monkeypatch.setitem(locations.STARTERS, "en", tmp_path / "missing")
    hf_kg.write(map(hf_kg.Document, ["", "岑澜任职于青禾堂。", "……"]), source := tmp_path / "texts.jsonl")
    result = cli("extract", source)
    assert [len(record["entities"]) for record in parse_json_lines(result.out)] == [0, 2, 0]
    assert "model en" not in result.err
