"""No output path makes a command modify its inputs, a graph or unrelated files."""

import json
import shutil
from pathlib import Path

import pytest

import hf_kg
from hf_kg.common.files.manifest import hash_file
from hf_kg.formats.triples import write_triples
from hf_kg.graph.exports import WRITERS
from hf_kg.hub.datasets.builders import JointBuilder
from hf_kg.hub.datasets.command import main as run_dataset_script
from tests import toy
from tests.graph.helpers import make_birth_document, write_documents

pytestmark = pytest.mark.filterwarnings("ignore::hf_kg.errors.InputWarning")

# Unrelated files whose names collide with the output of every writer.
UNRELATED_FILES = [
    *("README.md", "config.json", "recipe.yaml", "index.html", "nodes.csv", "sentences.txt", "labels.txt", "0.ann"),
    *("train.txt", "train.jsonl", "train2id.txt", "teacher_labels.jsonl", "train/0.txt", "data/notes.parquet"),
]
CORPUS_PATHS = "corpus corpus/train corpus/train/raw corpus/train/raw/a.jsonl corpus/test.jsonl"
DOCUMENT_FORMATS = ("documents", "bio", "brat", "sentences", "turtle", "openke")

# Maps each command line, which ends with its output flag, to the input paths and sidecar files that it reads.
COMMANDS = {
    **{f"convert corpus --to {to} -o": CORPUS_PATHS for to in DOCUMENT_FORMATS},
    **{f"convert brat/0.ann --to {to} -o": "brat brat/0.ann brat/0.txt" for to in DOCUMENT_FORMATS},
    "convert brat/0.txt --to documents -o": "brat/0.ann brat/0.txt",
    "convert corpus/train/raw --to brat -o": "corpus corpus/train/raw corpus/train/raw/a.jsonl",
    "convert pairs/sentences.txt --to documents -o": "pairs/sentences.txt pairs/labels.txt",
    "convert pairs/sentences.txt --to sentences -o": "pairs",
    "convert docred/a.json --to documents -o": "docred/a.json docred/rel_info.json",
    "convert openke/train2id.txt --to tsv -o": "openke/train2id.txt openke/entity2id.txt openke/relation2id.txt",
    **{f"export graph --to {to} -o": "source source/news.jsonl" for to in WRITERS},
    "extract corpus --model model -o": f"{CORPUS_PATHS} model/config.json model/model.safetensors",
    "extract brat/0.txt --model model --to uie -o": "brat/0.ann brat/0.txt",
    "doccano --doccano_file export/train.txt --save_dir": "export export/train.txt",
    "train run/recipe.yaml -o": f"{CORPUS_PATHS} run run/recipe.yaml encoder encoder/config.json",
    "distill model brat --epochs 0 -o": "brat/0.txt model model/config.json",
    "build corpus/test.jsonl --annotated -o": "corpus corpus/test.jsonl",
    "dataset-script --source corpus -o": CORPUS_PATHS,
}
GRAPH_TARGETS = ["graph", "graph/graph.db", "graph/index.html"]


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory, toy_extractor, tiny_encoder):
    root, documents = tmp_path_factory.mktemp("template"), toy.make_documents()
    shutil.copytree(toy_extractor, root / "model")
    shutil.copytree(tiny_encoder, root / "encoder")
    hf_kg.write(documents[:4], root / "corpus/train/raw/a.jsonl")
    hf_kg.write(documents[4:6], root / "corpus/test.jsonl")
    hf_kg.write(documents[:1], root / "brat", "brat")
    hf_kg.write(documents[:3], root / "pairs", "sentences")
    hf_kg.write(documents[:5], root / "export/train.txt", "doccano")
    hf_kg.write(documents[:2], root / "docred/a.json", "docred")
    write_triples([("a", "near", "b")], root / "openke", "openke")
    files = {
        "docred/rel_info.json": '{"P1": "near"}',
        "run/recipe.yaml": "{train: corpus, encoder: encoder, epochs: 0}",
    }
    for name, text in (files | {f"unrelated/{name}": "unrelated" for name in UNRELATED_FILES}).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return root


def hash_files(root):
    return {path: hash_file(path) for path in root.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_output_path_modifies_an_input_a_graph_or_an_unrelated_file(
    command, template_directory, tmp_path, monkeypatch, cli
):
    def run_command(target):
        name, *arguments = [*command.split(), target]
        if name != "dataset-script":
            return cli(name, *arguments).code
        try:
            run_dataset_script(JointBuilder, {}, arguments)
        except SystemExit:
            return 1
        return 0

    monkeypatch.chdir(shutil.copytree(template_directory, tmp_path, dirs_exist_ok=True))
    source = write_documents(tmp_path / "source/news.jsonl", make_birth_document("Orla Venn", "Lowmoor"))
    hf_kg.build(source, "graph", annotated=True)
    expected_hashes = hash_files(tmp_path)
    assert run_command("new") == 0, "the command must succeed with a new output path"
    (tmp_path / "notes/train").mkdir(parents=True)
    (notes_path := tmp_path / "notes/train/notes.txt").write_text("unrelated")
    expected_hashes[notes_path] = hash_file(notes_path)
    # File names collide in "unrelated". In "notes" they do not, so the output is written.
    directories = ["unrelated", "notes"]
    # Adding documents to a graph is the purpose of `build`.
    for target in [*COMMANDS[command].split(), *directories, *([] if command.startswith("build") else GRAPH_TARGETS)]:
        # The second run reads the manifest that the first run wrote.
        for _ in range(2):
            run_command(target)
            assert {path: hash_file(path) for path in expected_hashes} == expected_hashes, target
        for path in set(tmp_path.rglob("*")) - expected_hashes.keys():
            if path.is_file():
                path.unlink()


def test_extract_does_not_read_its_own_output(cli, tmp_path, toy_extractor):
    (tmp_path / "a.txt").write_text("岑澜任职于青禾堂。", "utf-8")
    arguments = ["extract", tmp_path, "--model", toy_extractor, "-o", tmp_path / "out.jsonl"]
    assert cli(*arguments).code == 0
    assert "replace an input" in cli(*arguments).err
    assert len(hf_kg.read(tmp_path / "out.jsonl")) == 1


def test_second_conversion_deletes_the_stale_labels_file(cli, tmp_path):
    for name, label_cell in (("labelled", ",founded"), ("unlabelled", "")):
        header = "sentence,head,tail" + (",relation" if label_cell else "")
        (tmp_path / f"{name}.csv").write_text(f"{header}\nOrla left Lowmoor.,Orla,Lowmoor{label_cell}\n")
        assert cli("convert", tmp_path / f"{name}.csv", "--to", "sentences", "-o", tmp_path / "out").code == 0
        assert (tmp_path / "out/labels.txt").exists() == bool(label_cell)


def test_output_inside_a_directory_of_splits_can_be_overwritten(cli, template_directory, tmp_path):
    corpus = shutil.copytree(template_directory / "corpus", tmp_path / "corpus")
    for to in ("bio", "documents"):
        assert cli("convert", corpus, "--to", to, "-o", corpus / "converted").code == 0
    assert sorted(path.name for path in corpus.glob("converted/[!.]*")) == ["test.jsonl", "train.jsonl"]


def test_train_does_not_overwrite_its_input_recipe(cli, tmp_path, tiny_encoder, toy_file):
    text = f"# my notes\ntrain: {toy_file}\nencoder: {tiny_encoder}\nepochs: 0\n"
    (recipe := tmp_path / "recipe.yaml").write_text(text)
    for flags in ([], ["--overwrite"], ["--resume"]):
        assert cli("train", recipe, "-o", tmp_path, *flags).code == 0
        assert recipe.read_text() == text


@pytest.mark.parametrize("target", ["-", "/dev/stdout"])
@pytest.mark.parametrize("command", ["convert news.jsonl --to documents", "export graph --to triples"])
def test_output_path_can_be_standard_output(cli, tmp_path, monkeypatch, command, target):
    monkeypatch.chdir(tmp_path)
    hf_kg.build(
        write_documents(Path("news.jsonl"), make_birth_document("Orla Venn", "Lowmoor")), "graph", annotated=True
    )
    assert "Orla Venn" in cli(*command.split(), "-o", target).out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["graph", "news.jsonl"]


def test_control_characters_are_escaped_in_messages_and_exact_in_data(cli, tmp_path, monkeypatch):
    label = "PER\x1b[2J\x9b\x07"
    path = write_documents(tmp_path / "a.jsonl", toy.make_document("Orla left", [("Orla", label)]))
    assert "PER\\u001b[2J\\u009b\\u0007" in cli("inspect", path).out
    assert json.loads(cli("inspect", path, "--json").out)["labels"]["entities"] == {label: 1}
    assert "\\u001b" in cli("inspect", tmp_path / "\x1b[2J.jsonl").err
    assert label in cli("convert", path, "--to", "bio").out
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert "PER\\u001b[2J" in cli("convert", path, "--to", "bio").out
