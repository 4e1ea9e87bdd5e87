import hashlib
import io
import json
import runpy
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from datasets import ClassLabel, load_dataset

from hf_kg.common.progress import logger
from hf_kg.document import Document, Entity, Relation
from hf_kg.formats import read_annotated, write
from hf_kg.formats.triples import detect_triple_format, read_triple_splits, read_triples
from hf_kg.hub.datasets.builders import JointBuilder, PairsBuilder, TaggedBuilder, TriplesBuilder
from hf_kg.hub.datasets.command import main
from hf_kg.hub.datasets.corpora import Corpus, identify_corpus

SCRIPTS = Path(__file__).parents[2] / "dataset_scripts"
TRIPLE_FILES = {"train.txt": "岑澜\t任职\t青禾堂\n007\tNA\tnull\n", "valid.txt": "邵屿\t任职\t青禾堂\n"}


@pytest.fixture
def build_dataset(tmp_path, monkeypatch):
    """A function that runs a dataset script on ``files`` and returns the output directory."""
    monkeypatch.setattr(logger, "handlers", [])

    def run(builder, files, *flags, corpora=None):
        (source := tmp_path / "source").mkdir(exist_ok=True)
        for name, text in files.items():
            (source / name).write_text(text, encoding="utf-8")
        arguments = ["--output", tmp_path / "out", *(["--source", source] if files else []), *flags]
        main(builder, corpora or {}, list(map(str, arguments)))
        return tmp_path / "out"

    return run


@pytest.fixture
def load_uncached(tmp_path):
    return lambda directory: load_dataset(str(directory), cache_dir=str(tmp_path / "cache"))


def test_pairs_dataset_round_trips(build_dataset, load_uncached, tmp_path):
    rows = "Cause-Effect(e2,e1)\tThe <e1>smoke</e1> of a <e2>fire</e2>.\nOther\t<e2>岑<e1>澜</e1></e2>来了\n"
    directory = build_dataset(PairsBuilder, {"train.tsv": rows})
    train = load_uncached(directory)["train"]
    assert train.features["relation"] == ClassLabel(names=["Cause-Effect(e2,e1)", "Other"])
    assert train[0] == {"id": 0, "sentence": "The <e1>smoke</e1> of a <e2>fire</e2>.", "relation": 0}
    assert read_annotated(directory) == read_annotated(tmp_path / "source")


def test_tags_become_bio_and_cover_every_split(build_dataset, load_uncached, tmp_path):
    directory = build_dataset(
        TaggedBuilder, {"train.bmes": "岑 B-PER\n澜 E-PER\n来 O\n", "dev.bmes": "到 O\n沪 S-LOC\n"}
    )
    dataset = load_uncached(directory)
    assert dataset["train"].features["ner_tags"].feature.names == ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
    assert dataset["train"][0] == {"id": 0, "tokens": ["岑", "澜", "来"], "ner_tags": [3, 4, 0]}
    assert read_annotated(directory, "validation") == read_annotated(tmp_path / "source", "validation")
    assert read_annotated(directory, "test") is None


def test_joint_dataset_round_trips_all_fields(build_dataset, load_uncached, tmp_path):
    entities = [Entity(0, 2, "人物", classes=["正向"], cluster=0), Entity(4, 6, "地点")]
    relations = [Relation(0, 1, "出生地"), Relation(1, 0, "名人", between="clusters")]
    documents = [
        Document("岑澜生于雾岭", entities, relations, "a", ["传记"]),
        Document("天晴", id="b", tokens=[(0, 2)]),
    ]
    write(documents, tmp_path / "local.jsonl")
    directory = build_dataset(JointBuilder, {}, "--source", tmp_path / "local.jsonl")
    assert load_uncached(directory)["train"].features["relations"].feature["label"] == ClassLabel(
        names=["出生地", "名人"]
    )
    assert read_annotated(directory) == documents


def test_joint_dataset_allows_documents_without_relations(build_dataset, load_uncached):
    record = {"text": "岑澜来了", "label": [[0, 2, "人物"]], "meta": {"page": 3}}
    directory = build_dataset(JointBuilder, {"all.jsonl": json.dumps(record)})
    assert load_uncached(directory)["train"][0]["relations"] == []
    assert read_annotated(directory) == [Document("岑澜来了", [Entity(0, 2, "人物")], id=0, meta={"page": 3})]


def test_triples_dataset_round_trips(build_dataset, load_uncached, tmp_path):
    directory = build_dataset(TriplesBuilder, TRIPLE_FILES | {"valid_negatives.txt": "青禾堂\t任职\t邵屿\n"})
    assert load_uncached(directory)["train"][1] == {"head": "007", "relation": 0, "tail": "null"}
    assert read_triple_splits(directory) == read_triple_splits(tmp_path / "source")
    assert read_triples(next(directory.glob("data/train-*"))) == read_triples(tmp_path / "source" / "train.txt")
    assert detect_triple_format(directory) == "dataset"


def test_rebuild_leaves_no_stale_rows(build_dataset, load_uncached):
    for tail in ("雾岭", "沙湾"):
        directory = build_dataset(TriplesBuilder, {"train.txt": f"岑澜\t生于\t{tail}\n"})
        assert load_uncached(directory)["train"]["tail"][:] == [tail]
    assert len(list(directory.glob("data/*"))) == 1


def test_card_for_local_files_uses_only_provided_credit_and_license(build_dataset, tmp_path):
    card = (build_dataset(TriplesBuilder, TRIPLE_FILES) / "README.md").read_text("utf-8")
    assert "license: unknown" in card
    assert str(tmp_path) not in card
    card = (
        build_dataset(TriplesBuilder, TRIPLE_FILES, "--credit", "By 青禾堂.", "--license", "MIT") / "README.md"
    ).read_text("utf-8")
    assert "license: mit" in card
    assert "By 青禾堂." in card


def test_other_files_are_never_replaced(build_dataset, tmp_path):
    (notes := tmp_path / "out/data/notes.parquet").parent.mkdir(parents=True)
    notes.write_text("user data")
    (card := tmp_path / "out/README.md").write_text("user data")
    with pytest.raises(SystemExit, match="would replace"):
        build_dataset(TriplesBuilder, TRIPLE_FILES)
    assert card.read_text() == "user data"
    card.unlink()
    for _ in range(2):
        build_dataset(TriplesBuilder, TRIPLE_FILES)
    assert notes.read_text() == "user data"


def test_invalid_source_reports_line_and_writes_nothing(build_dataset, tmp_path):
    with pytest.raises(SystemExit, match=r"valid\.txt:2"):
        build_dataset(TriplesBuilder, TRIPLE_FILES | {"valid.txt": "a\tb\tc\nd\te\n"})
    with pytest.raises(SystemExit, match="no annotated data"):
        build_dataset(JointBuilder, {}, "--source", SCRIPTS / "joint.py", "--format", "text")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def toy_corpus(server):
    """A corpus that ``server`` serves both as separate files and as an archive."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in TRIPLE_FILES.items():
            server.routes[f"/owner/toy/abc/files/{name}"] = text.encode()
            (member := tarfile.TarInfo(name)).size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    server.routes["/owner/toy/abc/files.tar.gz"] = archive.getvalue()
    checksums = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in TRIPLE_FILES.items()}
    return Corpus("Toy", "Quillmark", "zh", "owner/toy", "abc", "files", checksums, "mit", "Licence: MIT.")


@pytest.mark.parametrize("path_in_repository", ["files", "files.tar.gz"])
def test_download_verifies_checksums_and_credits_authors(build_dataset, server, toy_corpus, path_in_repository):
    corpora = {"toy": replace(toy_corpus, path=path_in_repository)}
    directory = build_dataset(TriplesBuilder, {}, "--mirror", server.url, corpora=corpora)
    assert read_triple_splits(directory)["validation"] == [("邵屿", "任职", "青禾堂")]
    assert "Made by Quillmark" in (directory / "README.md").read_text("utf-8")
    server.routes = dict.fromkeys(server.routes, b"a\tb\tc\n")
    with pytest.raises(SystemExit, match="checksum"):
        build_dataset(TriplesBuilder, {}, "--mirror", server.url, corpora=corpora)
    server.routes = {}
    with pytest.raises(SystemExit, match=r"404.*--source"):
        build_dataset(TriplesBuilder, {}, "--mirror", server.url, corpora=corpora)


def test_local_copy_is_identified_by_checksums(build_dataset, toy_corpus):
    assert "license: mit" in (
        build_dataset(TriplesBuilder, TRIPLE_FILES, corpora={"toy": toy_corpus}) / "README.md"
    ).read_text("utf-8")
    local_files = {"train.txt": "a\tb\tc\n"}
    assert "license: unknown" in (
        build_dataset(TriplesBuilder, local_files, corpora={"toy": toy_corpus}) / "README.md"
    ).read_text("utf-8")


def test_push_is_private_and_uploads_only_dataset_files(build_dataset, hub, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("user data")
    directory = build_dataset(TriplesBuilder, TRIPLE_FILES, "--push", "me/toy")
    created = json.loads(hub.request_bodies["/api/repos/create"])
    assert created.get("private") is True or created.get("visibility") == "private"
    _, *changes = map(json.loads, hub.request_bodies["/api/datasets/me/toy/commit/main"].splitlines())
    assert {change["value"]["path"]: change["key"] for change in changes} == {
        "data/train-old.parquet": "deletedFile",
        "README.md": "file",
        **{f"data/{path.name}": "file" for path in directory.glob("data/*")},
    }


def test_push_to_public_repository_requires_public_flag(build_dataset, hub):
    hub.repository["private"] = False
    with pytest.raises(SystemExit, match="--public"):
        build_dataset(TriplesBuilder, TRIPLE_FILES, "--push", "me/toy")
    assert not any("commit" in path or "upload" in path for path in hub.request_bodies)
    build_dataset(TriplesBuilder, TRIPLE_FILES, "--push", "me/toy", "--public")
    assert "/api/datasets/me/toy/commit/main" in hub.request_bodies


def test_failed_push_keeps_output_directory(build_dataset, hub, tmp_path):
    hub.routes = {}
    with pytest.raises(SystemExit, match="The upload failed"):
        build_dataset(TriplesBuilder, TRIPLE_FILES, "--push", "me/toy")
    assert len(read_triples(tmp_path / "out")) == 3


def test_script_runs_as_subprocess(tmp_path):
    (tmp_path / "local.conll").write_text("Orla\tB-PER\nsang\tO\n")
    command = [sys.executable, SCRIPTS / "bio.py", "--source", "local.conll", "--output", "out"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout == "out: train 1\n"


@pytest.mark.parametrize(
    ("script", "key", "directory"),
    [
        ("semeval", "semeval2010-task8", "semeval2010-task8"),
        ("person_relation", "people-relation", "people-relation"),
        ("bio", "msra", "msra-ner"),
        ("bio", "resume", "resume-ner"),
        ("bio", "wnut17", "wnut17"),
        ("joint", "conll04", "conll04"),
        ("joint", "scierc", "scierc"),
        *(("triples", key, f"kg-{key}") for key in ("fb15k237", "wn18rr", "umls", "kinships", "nations")),
        *(("triples", key, f"kg-{key}") for key in ("codex-s", "codex-m")),
    ],
)
def test_checksums_match_published_files(corpora, script, key, directory):
    script_corpora = runpy.run_path(str(SCRIPTS / f"{script}.py"))["CORPORA"]
    assert identify_corpus(corpora / directory, script_corpora.values()) is script_corpora[key]
