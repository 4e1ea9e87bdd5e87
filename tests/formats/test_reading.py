"""Raw documents, encodings, directories, archives, splits and Hub datasets."""

import gzip
import io
import os
import tarfile
import threading
import tracemalloc
import zipfile

import pytest

from hf_kg import InputError, InputWarning, read
from hf_kg.formats import has_splits, read_annotated, stream
from hf_kg.formats.io import archives, text
from hf_kg.formats.splits import find_splits

pytestmark = pytest.mark.filterwarnings("error::hf_kg.InputWarning")

RECORD = {"text": "Orla sang", "label": [[0, 4, "PER"]]}
CHINESE = "岑澜住在雾岭市，在青禾堂工作。\r\n他今年三十岁。\r\n"


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        *((CHINESE, encoding) for encoding in ("utf-8", "utf-8-sig", "gbk", "utf-16")),
        ("Zoë’s café opened – at last.", "cp1252"),
        ("20°C ±5", "utf-8"),
        ("🙂b#", "utf-8"),
        ("The B-52 made a U-turn\nand left", "utf-8"),
        ("O moon\nO tide\nOld sea", "utf-8"),
        ("1.\tOrla opened the meeting\n2.\tIda read the minutes", "utf-8"),
        ("[1] Orla, text, label\n{see} #### <e1>", "utf-8"),
    ],
)
def test_text_file_is_one_unmodified_document(write_file, content, encoding):
    (document,) = read(path := write_file(content, "note.txt", encoding))
    assert (document.text, document.id, document.source) == (content, "note.txt", str(path))


def test_undetected_encoding_must_be_declared(write_file):
    assert read(write_file("雾岭", "a.txt", "utf-16-be"), encoding="utf-16-be")[0].text == "雾岭"
    with pytest.raises(InputError, match=r"a.txt: .*--encoding"):
        read(write_file("plain", "a.txt", "utf-16-le"))
    with pytest.raises(InputError, match="not an encoding"):
        read(write_file("plain", "a.txt"), encoding="klingon")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_file_longer_than_sample_bytes_is_decoded(write_file, monkeypatch, encoding):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 101)
    documents = read(write_file(CHINESE * 20, "a.txt", encoding), format="lines")
    assert [document.text for document in documents] == CHINESE.split() * 20


def test_json_lines_stream_in_bounded_memory(write_file, monkeypatch):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 10_000)
    path = write_file([{"_id": f"d{index}", "text": "word " * 1000, "title": "T"} for index in range(1000)])
    document = next(stream([path]))
    assert (document.id, document.meta, document.line) == ("d0", {"title": "T"}, 1)
    tracemalloc.start()
    document_count = sum(1 for _ in stream([path]))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert document_count == 1000 and peak_bytes < path.stat().st_size / 5


def test_skipped_files_of_a_directory_are_reported(write_file, tmp_path):
    for name in ("b.md", "test.txt", "deep/a.txt", ".DS_Store"):
        write_file("Some words.", name)
    write_file(b"\x89PNG\0\0\x81", "logo.png")
    write_file(gzip.compress(b"truncated" * 50)[:-12], "eof.txt.gz")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    with pytest.warns(InputWarning, match=r"(?s)passed over \(2\).*eof.txt.gz.*logo.png"):
        assert [document.id for document in read(tmp_path)] == ["b.md", "a.txt", "test.txt"]
    errors = []
    assert len(list(stream([tmp_path, tmp_path / "absent"], on_error=errors.append))) == 3
    assert [error.location.path for error in errors] == [
        str(tmp_path / name) for name in ("eof.txt.gz", "logo.png", "absent")
    ]
    assert not has_splits(tmp_path)


def test_triple_file_is_not_read_as_text(write_file):
    with pytest.raises(InputError, match="contains triples"):
        read(write_file("orla\tworks_at\tquill\nida\tworks_at\tquill\n", "train.txt"))


def test_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=['{"text": "a"}\n'], daemon=True).start()
    assert [(document.text, str(document.location)) for document in read(pipe)] == [("a", f"{pipe}:1")]


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def test_archives_are_read_as_directories(tmp_path):
    (document,) = read(write_tar(tmp_path / "a.tar.gz", {"x/1.txt": b"Orla", "x/1.ann": b"T1\tPER 0 4\tOrla"}))
    assert (document.entities[0].label, document.source) == ("PER", str(tmp_path / "a.tar.gz/x/1.txt"))
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("all.jsonl", '{"text": "a"}\n{}')
    with pytest.raises(InputError, match=r"export.zip/all.jsonl:2"):
        read(tmp_path / "export.zip")


def test_archive_with_a_parent_path_or_over_max_bytes_is_rejected(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot be extracted"):
        read(write_tar(tmp_path / "a.tar.gz", {"../out.txt": b"x"}))
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="contains more than"):
        read(write_tar(tmp_path / "a.tar.gz", {"big.txt": b"x" * 11}))


def test_docx_tables_are_read_in_document_order(tmp_path):
    document = pytest.importorskip("docx").Document()
    document.add_paragraph("岑澜").add_run("来了")
    document.add_table(1, 1).cell(0, 0).text = "A cell"
    document.add_paragraph("The end")
    document.save(tmp_path / "a.docx")
    assert read(tmp_path / "a.docx")[0].text == "岑澜来了\n\nA cell\n\nThe end"


def test_pdf_text_is_read_and_a_pdf_without_text_is_rejected(write_file):
    pytest.importorskip("pypdfium2")
    pdf = """%%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <<>> stream
BT /F 12 Tf 9 50 Td (%s) Tj ET
endstream endobj
trailer <</Root 1 0 R>>"""
    assert read(write_file(pdf % "Orla Venn sang.", "a.pdf"))[0].text == "Orla Venn sang."
    with pytest.raises(InputError, match="OCR"):
        read(write_file(pdf % "", "a.pdf"))


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx", "a.zip", "a.parquet"])
def test_corrupt_binary_file_raises_input_error(write_file, name):
    with pytest.raises(InputError, match=name):
        read(write_file(b"PAR1" if name == "a.parquet" else b"\x81\0junk", name))


@pytest.mark.parametrize(
    "names",
    [
        ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated", "latest.txt"),
        ("eng.train", "eng.testa", "eng.testb", "eng_train_dev.json"),
        ("TRAIN_FILE.TXT.gz", "Validation", "TEST_FILE_FULL.TXT", "TEST_FILE_KEY.TXT"),
        ("训练集.csv", "验证集.csv", "测试集.csv"),
    ],
)
def test_splits_are_found_by_file_name(write_file, tmp_path, names):
    paths = [write_file("", name) for name in names]
    assert find_splits(tmp_path) == dict(zip(("train", "validation", "test"), paths, strict=False))


def test_ambiguous_split_files_are_rejected(write_file, tmp_path):
    write_file([RECORD], "train_a.jsonl"), write_file([RECORD], "train_b.jsonl")
    with pytest.raises(InputError, match="several files may be the train split"):
        read_annotated(tmp_path)


def test_split_argument_applies_to_a_directory_and_not_to_a_file(write_file, tmp_path):
    train, _ = write_file([RECORD] * 2, "train.jsonl"), write_file([RECORD], "dev.jsonl")
    assert (has_splits(tmp_path), has_splits(train)) == (True, False)
    assert (len(read_annotated(tmp_path, "validation")), read_annotated(tmp_path, "test")) == (1, None)
    assert len(read_annotated(train, "test")) == 2


def test_parquet_class_labels_are_decoded(tmp_path, get_summary):
    from datasets import ClassLabel, Dataset, Features, List, Value

    def round_trip_row(name, row, features):
        Dataset.from_list([row], Features(features)).to_parquet(tmp_path / name / "data" / "train-0.parquet")
        (document,) = read_annotated(tmp_path / name)
        assert has_splits(tmp_path / name) and read_annotated(tmp_path / name, "test") is None
        assert read(tmp_path / name) == [document]
        return get_summary(document)

    tag_features = {"tokens": List(Value("string")), "ner_tags": List(ClassLabel(names=["O", "B-PER"]))}
    for name in ("Orla", "Ida"):
        assert round_trip_row("tags", {"tokens": [name, "sang"], "ner_tags": [1, 0]}, tag_features)[1] == [
            (name, "PER")
        ]
    pair_features = {"sentence": Value("string"), "relation": ClassLabel(names=["Cause(e2,e1)"])}
    assert round_trip_row("pairs", {"sentence": "<e1>a</e1> <e2>b</e2>", "relation": 0}, pair_features)[2] == [
        ("b", "Cause", "a")
    ]
    span_features = {"start": Value("int32"), "end": Value("int32"), "label": ClassLabel(names=["PER"])}
    row = {"text": "Orla sang", "entities": [{"start": 0, "end": 4, "label": 0}]}
    assert round_trip_row("joint", row, {"text": Value("string"), "entities": List(span_features)})[1] == [
        ("Orla", "PER")
    ]


def test_readme_next_to_parquet_is_read_unless_it_is_a_dataset_card(write_file, tmp_path):
    from datasets import Dataset

    Dataset.from_list([{"text": "rows"}]).to_parquet(tmp_path / "a.parquet")
    write_file("notes", "README.md")
    assert ([document.text for document in read(tmp_path)], has_splits(tmp_path)) == (["notes", "rows"], False)
    write_file("---\nlicense: mit\n---", "README.md")
    assert [document.text for document in read(tmp_path)] == ["rows"]


def test_hub_name_is_passed_to_load_dataset(monkeypatch):
    import datasets

    dataset = datasets.Dataset.from_list([{"tokens": ["岑", "澜"], "ner_tags": ["B-PER", "I-PER"]}])
    monkeypatch.setattr(datasets, "load_dataset", lambda *name, **_: {("owner/set", "zh"): {"dev": dataset}}[name])
    assert read_annotated("owner/set:zh", "validation")[0].entities[0].text == "岑澜"
    with pytest.raises(InputError, match="does not exist locally"):
        read_annotated("owner/other")
