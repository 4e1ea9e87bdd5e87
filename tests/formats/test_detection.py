"""Tables, tagged columns and encodings whose layout is easy to misdetect."""

import csv

import pytest
from openpyxl import Workbook

from hf_kg import InputError, InputWarning, read
from hf_kg.formats import read_triples
from hf_kg.formats.io import text
from hf_kg.formats.triples import write_triples

pytestmark = pytest.mark.filterwarnings("error::hf_kg.InputWarning")

SENTENCES = [("Ida left , sadly", [("Ida", "PER")], []), ("See Ashby", [("Ashby", "LOC")], [])]
ROWS = [(1, "Ida", "B-PER"), (1, "left", "O"), (1, ",", "O"), (1, "sadly", "O"), (2, "See", "O"), (2, "Ashby", "B-LOC")]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("doc,token,tag\n", 'd{id},"{token}",{tag}\n'),
        ("sentence_id,words,labels\n", "{id},{token},{tag}\n"),
        ("Sentence #,Word,POS,Tag\n", '{first_id},"{token}",X,{tag}\n'),
        ("word;tag;sentence\n", "{token};{tag};{id}\n"),
        ("", "s{id}\t{token}\t{tag}\n"),
        ("", "{id} {token} {tag}\n"),
    ],
)
def test_id_column_separates_sentences(write_file, get_summary, header, template):
    lines = [
        template.format(id=sent_id, token=token, tag=tag, first_id=f"Sentence: {sent_id}" * (token in ("Ida", "See")))
        for sent_id, token, tag in ROWS
    ]
    assert list(map(get_summary, read(write_file(header + "".join(lines), "a.csv")))) == SENTENCES


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("sentence_id,tag\n1,B-PER\n1,O\n", "no tokens"),
        ("sentence_id,word,tag\n1,,B-PER\n1,,O\n", "no tokens"),
        ("word,tag\nIda\nleft,O\nAshby,B-LOC\nsadly,O\n", "a.csv:2: 'Ida' is not a token with a tag"),
    ],
)
def test_incomplete_tagged_table_is_rejected(write_file, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read(write_file(content, "a.csv"))


@pytest.mark.parametrize("filler", [" ", " -X- _ "])
def test_label_may_contain_spaces(write_file, get_summary, filler):
    rows = [("Ida", "B-Book Author"), ("Marsh", "I-Book Author"), ("left", "O"), ("Ashby", "B-LOC")]
    (document,) = read(write_file("".join(f"{token}{filler}{tag}\n" for token, tag in rows), "a.conll"))
    assert get_summary(document)[1] == [("Ida Marsh", "Book Author"), ("Ashby", "LOC")]


def test_commas_in_tokens_are_not_delimiters(write_file, get_summary):
    documents = read(write_file("-DOCSTART- -X- O\n雾大,路滑,慢行 -X- _ B-路况\n\n天晴,畅通 -X- _ B-路况\n", "a.conll"))
    assert [get_summary(document)[1] for document in documents] == [
        [("雾大,路滑,慢行", "路况")],
        [("天晴,畅通", "路况")],
    ]


def test_triple_score_column_is_ignored_with_a_warning(write_file):
    with pytest.warns(InputWarning, match="column 4 contains scores"):
        assert read_triples(write_file("a\tlikes\tb\t0.9\nb\tlikes\tc\t1\n", "a.tsv")) == [
            ("a", "likes", "b"),
            ("b", "likes", "c"),
        ]
    with pytest.raises(InputError, match="--columns"):
        read(write_file("a\tlikes\tb\t1\nb\tlikes\tc\t-1\n", "a.tsv"))


@pytest.mark.parametrize("content", ["Drug1,relation,Drug2\na,blocks,b\n", "Drug2,Drug1,Relation\nb,a,blocks\n"])
def test_header_that_names_only_the_relation_is_detected(write_file, content):
    assert read_triples(write_file(content, "a.csv")) == [("a", "blocks", "b")]


def test_first_triple_that_resembles_a_header_round_trips(tmp_path):
    write_triples(triples := [("a", "relation", "b"), ("b", "likes", "c")], tmp_path / "a.tsv")
    assert read_triples(tmp_path / "a.tsv") == triples


def test_workbook_cells_are_read_as_displayed(tmp_path):
    cases = [
        (731, "00000", "00731"),
        (0.125, "0%", "13%"),
        (0.125, "0.0%", "12.5%"),
        (2.1, "0.00", "2.10"),
        (2.5, "0.0#", "2.5"),
        (1234567.5, '"$"#,##0.00', "$1,234,567.50"),
        (-1200, "#,##0_);[Red]\\(#,##0\\)", "(1,200)"),
        (-3, "[$¥-804]0", "-¥3"),
        (600042, "000\\-0000", "060-0042"),
        (1500, "0.00E+00", "1500"),
        (7.0, "General", "7"),
        (False, "General", "FALSE"),
    ]
    workbook = Workbook()
    workbook.active.append(["head", "relation", "tail"])
    for row_number, (value, number_format, _) in enumerate(cases, 2):
        workbook.active.append(["Fernway", "has", value])
        workbook.active.cell(row_number, 3).number_format = number_format
    workbook.save(tmp_path / "a.xlsx")
    assert [triple.tail for triple in read_triples(tmp_path / "a.xlsx")] == [expected for *_, expected in cases]


@pytest.mark.parametrize("sample_bytes", [60, text.SAMPLE_BYTES])
@pytest.mark.parametrize(("utf8_count", "cp1252_count"), [(8, 1), (3, 8)])
def test_mixed_encodings_are_an_error_with_the_line(write_file, monkeypatch, sample_bytes, utf8_count, cp1252_count):
    monkeypatch.setattr(text, "SAMPLE_BYTES", sample_bytes)
    line = '{"text": "Zoë opened her café in Malmö."}\n'
    with pytest.raises(InputError, match=rf"data.jsonl:{utf8_count + 1}: .*--encoding"):
        read(write_file(line.encode() * utf8_count + line.encode("cp1252") * cp1252_count))


def test_file_truncated_inside_a_character_is_an_error_with_the_line(write_file):
    content = '{"text": "岑澜住在雾岭市"}\n{"text": "岑澜'.encode()[:-1]
    with pytest.raises(InputError, match=r"data.jsonl:2: the file ends inside .*truncated"):
        read(write_file(content))


def test_big5_is_detected(write_file):
    content = "林雅婷在臺北的書店工作，她畢業於外國語文學系。"
    assert read(write_file(content, "a.txt", "big5"))[0].text == content


@pytest.mark.parametrize("year_count", [3, 30])
def test_timeline_is_prose(write_file, year_count):
    content = "".join(f"{1990 + index}\tFernway opened another shop.\n" for index in range(year_count))
    assert [document.text for document in read(write_file(content, "history.txt"))] == [content]


def test_transcript_is_prose_unless_it_is_declared_or_named_as_a_table(write_file):
    content = "Ida\tWe opened in May.\nBo\tWho paid for it?\nIda\tFernway did.\n"
    with pytest.warns(InputWarning, match="--format classes"):
        assert [document.text for document in read(write_file(content, "call.txt"))] == [content]
    for documents in (read(write_file(content, "call.txt"), format="classes"), read(write_file(content, "train.txt"))):
        assert [document.classes for document in documents] == [["Ida"], ["Bo"], ["Ida"]]


@pytest.mark.parametrize(("content", "encoding"), [("name,alias\nLowmoor,低沼", "gbk"), ("name\n臺北市", "big5")])
def test_short_gbk_and_big5_files_are_distinguished(write_file, content, encoding):
    assert text.read_text(write_file(content, "a.csv", encoding)) == content


def test_long_cell_is_read_without_changing_the_csv_field_size_limit(write_file):
    cell = "word, " * 30_000 + "end"
    assert read(write_file(f'label,text\nnews,"{cell}"\n', "a.csv"))[0].text == cell
    assert csv.field_size_limit() < len(cell)
