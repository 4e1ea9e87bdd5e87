"""``hf-kg inspect`` and ``hf-kg convert``."""

import json
import subprocess
import sys

import pytest

from hf_kg import read, read_triples
from hf_kg.formats.triples import read_triple_splits

ENTITIES = [{"start": 0, "end": 4, "label": "PER"}, {"start": 12, "end": 17, "label": "ORG"}]
RECORD = {"text": "Orla joined Quill", "entities": ENTITIES, "relations": [{"head": 0, "tail": 1, "label": "works_at"}]}
TRIPLES = "orla\tworks_at\tquill\nida\tworks_at\tquill\n"


def run_inspect(cli, *arguments):
    result = cli("inspect", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)


def get_problem_kinds(report):
    return [(problem["kind"], problem["line"]) for problem in report["problems"]]


def test_valid_file_has_counts_and_no_problems(cli, write_file):
    report = run_inspect(cli, write_file([RECORD] * 2))
    assert report.items() >= {"format": "documents", "documents": 2, "entities": 4, "relations": 2}.items()
    assert (report["labels"]["entities"], report["problems"]) == ({"PER": 2, "ORG": 2}, [])
    assert "No problems" in cli("inspect", write_file([RECORD])).out


def test_invalid_spans_are_counted_and_reported(cli, write_file):
    invalid_records = [
        {"text": "Ida", "label": [[0, 9, "PER"]]},
        {"text": "Ida"},
        RECORD | {"relations": [{"head": 0, "tail": 5, "label": "knows"}]},
        {"text": "🙂🙂岑澜来了", "label": [[4, 6, "per"]]},
    ]
    report = run_inspect(cli, path := write_file([*invalid_records, *[RECORD] * 10]))
    assert (report["documents"], report["problems"][0]["file"]) == (14, str(path))
    assert get_problem_kinds(report) == [
        ("span outside the text", 1),
        ("dangling relation", 3),
        ("possible UTF-16 drift", 4),
        ("unlabelled record", 2),
        ("rare label", 4),
        ("label in two spellings", 4),
    ]
    assert f"{path}:1: PER [0,9) is outside" in cli("inspect", path).out
    assert ("possible UTF-16 drift", 4) not in get_problem_kinds(run_inspect(cli, path, "--unit", "utf16"))


def test_unreadable_record_exits_with_1_after_the_report(cli, write_file):
    result = cli("inspect", write_file([RECORD, {"label": []}, RECORD]))
    assert (result.code, "2 documents" in result.out, "data.jsonl:2" in result.err) == (1, True, True)


def test_schema_relation_without_examples_is_reported(cli, write_file):
    report = run_inspect(cli, write_file([RECORD | {"relations": []}] * 2), "--schema", '{"PER": ["works_at"]}')
    assert [problem["message"] for problem in report["problems"]] == ["the schema's works_at has 0 examples"]


def test_text_in_two_splits_is_reported(cli, write_file, tmp_path):
    write_file([RECORD], "train.jsonl"), write_file([RECORD | {"text": "Ines joined Quill"}, RECORD], "test.jsonl")
    report = run_inspect(cli, tmp_path)
    assert (report["splits"]["test"]["documents"], get_problem_kinds(report)) == (
        2,
        [("text shared between train and test", 2)],
    )


def test_triples_are_counted_and_leakage_is_reported(cli, write_file, tmp_path):
    report = run_inspect(cli, write_file(TRIPLES, "train.txt"))
    assert report.items() >= {"triples": 2, "entities": 3, "relations": 1, "problems": []}.items()
    write_file("orla\tworks_at\tquill\ntam\tworks_at\tquill\n", "test.txt")
    problem_kinds = [kind for kind, _ in get_problem_kinds(run_inspect(cli, tmp_path))]
    assert problem_kinds == ["test triple with an entity unseen in train", "triple shared between train and test"]


def test_three_columns_with_tags_are_detected_as_conll(cli, write_file):
    assert run_inspect(cli, write_file("Orla\tNNP\tB-PER\nsang\tVBD\tO\n", "a.tsv"))["format"] == "conll"


def test_convert_writes_one_file_per_split_to_a_directory(cli, write_file, tmp_path):
    write_file([RECORD] * 2, "in/train.jsonl"), write_file([RECORD], "in/dev.jsonl")
    assert cli("convert", tmp_path / "in", "--to", "spert", "-o", tmp_path / "out").code == 0
    assert [len(read(tmp_path / "out" / f"{split}.json")) for split in ("train", "validation")] == [2, 1]
    assert "are merged" in cli("convert", tmp_path / "in", "--to", "spert", "-o", tmp_path / "all.json").err


def test_convert_writes_triples_from_documents_and_from_triples(cli, write_file, tmp_path):
    cli("convert", write_file([RECORD] * 2), "--to", "triples", "-o", tmp_path / "a.tsv")
    cli("convert", tmp_path / "a.tsv", "--to", "turtle", "-o", tmp_path / "a.ttl")
    assert read_triples(tmp_path / "a.ttl") == [("Orla", "works_at", "Quill")]


def test_openke_splits_use_common_ids(cli, write_file, tmp_path):
    write_file(TRIPLES, "in/train.txt"), write_file("ida\tknows\torla\n", "in/valid.txt")
    cli("convert", tmp_path / "in", "--to", "openke", "-o", tmp_path / "out")
    assert read_triple_splits(tmp_path / "out") == read_triple_splits(tmp_path / "in")


def test_convert_reports_losses_and_prints_without_an_output(cli, write_file):
    result = cli("convert", write_file([RECORD]), "--to", "bio")
    assert result.out == "Orla\tB-PER\njoined\tO\nQuill\tB-ORG\n\n" and "cannot hold relations" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect absent.jsonl", "absent.jsonl: cannot be read"),
        ("inspect data.jsonl --format nope", "not a format"),
        ("convert data.jsonl --to pdf -o out", "read but not written"),
        ("convert data.jsonl --to bio -o data.jsonl", "replace the input"),
        ("convert graph.tsv --to bio -o out", "no text"),
    ],
)
def test_invalid_arguments_exit_with_1_and_write_nothing(cli, write_file, tmp_path, monkeypatch, arguments, message):
    write_file([RECORD]), write_file(TRIPLES, "graph.tsv"), monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split())
    assert (result.code, message in result.err, len(list(tmp_path.iterdir()))) == (1, True, 2)


def test_inspect_does_not_import_torch_datasets_numpy_or_openpyxl(write_file):
    command = [sys.executable, "-X", "importtime", "-m", "hf_kg.cli", "inspect", write_file([RECORD])]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "hf_kg.formats" in imports and {"torch", "datasets", "numpy", "openpyxl"}.isdisjoint(imports)


def test_problem_location_has_the_unparsed_path_and_the_line(cli, write_file):
    path = write_file([RECORD, {"text": "Ida", "label": [[0, 9, "PER"]]}], "a, record 1.jsonl")
    problem = run_inspect(cli, path)["problems"][0]
    assert (problem["file"], problem["line"], problem["place"]) == (str(path), 2, f"{path}:2")
