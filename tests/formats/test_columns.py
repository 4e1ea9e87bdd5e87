"""Selecting the text column, and keeping the other columns as metadata."""

import json

import pyarrow as pa
import pyarrow.parquet
import pytest

from hf_kg import InputError, InputWarning, read
from hf_kg.formats import stream
from hf_kg.formats.io.tables import write_rows

META = {"subject": "Fenby", "category": "news", "text": "A summary"}
RECORD = {"id": "a", "Story": "Orla Venn left Fenby, the news said.", **META}


def write_record(path, record):
    if path.suffix == ".jsonl":
        path.write_text(json.dumps(record))
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pa.Table.from_pylist([record]), path)
    else:
        write_rows([list(record), list(record.values())], path, "\t" if path.suffix == ".tsv" else ",")
    return path


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_text_column_selects_the_text_and_keeps_the_other_columns(tmp_path, suffix):
    path = write_record(tmp_path / f"news{suffix}", RECORD)
    [document] = read(path, text_column="Story")
    assert (document.id, document.text, document.meta) == ("a", RECORD["Story"], META)
    with pytest.raises(InputError, match=r"'Body'.*Story"):
        read(path, text_column="Body")


@pytest.mark.parametrize(("content", "message"), [(b"", "is empty"), (b"Story,n\nOne\0,1\n", "is corrupt")])
def test_text_column_reports_an_unreadable_table(tmp_path, content, message):
    (path := tmp_path / "news.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(path, text_column="Story")


def test_text_column_does_not_apply_to_prose_files(tmp_path):
    write_record(tmp_path / "a.jsonl", {"Story": "One"})
    (tmp_path / "b.txt").write_text("First, it rained.")
    assert [document.text for document in read(tmp_path, text_column="Story")] == ["One", "First, it rained."]


@pytest.mark.parametrize(
    ("file_name", "fields"),
    [
        ("a.csv", {"text": "Orla left."}),
        ("a.csv", {"text": "Orla left the news in Fenby."}),
        ("a.jsonl", {"text": "Orla left."}),
        ("a.jsonl", {"text": "Orla left.", "entities": [{"start": 0, "end": 4, "label": "PER"}]}),
        ("a.jsonl", {"tokens": ["Orla"], "ner_tags": ["B-PER"]}),
    ],
)
@pytest.mark.filterwarnings("ignore:annotation not read", "ignore:line passed over")
def test_keep_all_columns_keeps_label_columns_and_undefined_fields(tmp_path, file_name, fields):
    meta = {"label": "news", "city": "Fenby"}
    [document] = stream(write_record(tmp_path / file_name, fields | meta), keep_all_columns=True)
    assert meta.items() <= document.meta.items() and "text" not in document.meta


def test_notice_files_in_a_directory_are_skipped_with_a_warning(tmp_path):
    for name in ("ATTRIBUTION", "LICENSE.txt", "README", "README.md", "license.txt", "story"):
        (tmp_path / name).write_text("Orla Venn wrote this.")
    with pytest.warns(InputWarning, match=r"(?s)file passed over \(3\).*ATTRIBUTION.*LICENSE.txt.*README"):
        assert [document.id for document in read(tmp_path)] == ["README.md", "license.txt", "story"]
    assert len(read(tmp_path / "README")) == 1
