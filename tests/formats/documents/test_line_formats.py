"""Line-based and tabular formats, as scripts, spreadsheets and editors write them."""

import gzip

import pytest
from openpyxl import Workbook

from hf_kg import InputError, InputWarning, Relation, read
from hf_kg.formats import sound
from hf_kg.formats.documents.marked import get_pair_label, parse_marked

pytestmark = pytest.mark.filterwarnings("error::hf_kg.InputWarning")

TOKENS = ["Orla", "Venn", "Li", '"', "left", ",", "Ashby"]
SENTENCE = 'Orla Venn Li " left , Ashby', [("Orla Venn Li", "PER"), ("Ashby", "sea-port")], []
BIO = ["B-PER", "I-PER", "I-PER", "O", "O", "O", "B-sea-port"]


@pytest.mark.parametrize(
    "tags",
    [
        " ".join(BIO),
        "I-PER I-PER I-PER O O O I-sea-port",
        "PER PER PER O O O sea-port",
        "B-PER I-PER E-PER O O O S-sea-port",
        "B_PER M_PER E_PER O O O S_sea-port",
        "B-PER I-PER L-PER O O O U-sea-port",
        "PER-B PER-I PER-I O O O sea-port-B",
        "b-PER i-PER i-PER o o o b-sea-port",
    ],
)
def test_all_tag_schemes_give_the_same_spans(write_file, get_summary, tags):
    lines = "".join(f"{token} {tag}\n" for token, tag in zip(TOKENS, tags.split(), strict=True))
    assert list(map(get_summary, read(write_file(f"{lines}\n{lines}", "data.txt")))) == [SENTENCE] * 2


@pytest.mark.parametrize(
    ("header", "row", "separator"),
    [
        ("-DOCSTART- -X- -X- O\n\n", "{token} NN B-NP {tag}\n", "\n"),
        ("", "{number}\t{token}\t{tag}\tO\r\n", "\t\r\n"),
        ("", "{tag}\t{token}\r", "\r"),
        ("word\ttag\n", "{token}\t{tag} \n", "  \n\n"),
        ("", "{token};{tag}\n", ";\n"),
        ("", ";{token};{tag}\n", ";;\n"),
        ("", "{token},{tag}\n", "\n"),
        ("token,label\n", '"{quoted}","{tag}"\r\n', ",\r\n"),
        ("", '"{quoted}"\t"{tag}"\n', "\n"),
    ],
)
def test_all_column_layouts_give_the_same_spans(write_file, get_summary, header, row, separator):
    rows = enumerate(zip(TOKENS, BIO, strict=True), 1)
    lines = "".join(
        row.format(number=index, token=token, quoted=token.replace('"', '""'), tag=tag) for index, (token, tag) in rows
    )
    assert list(map(get_summary, read(write_file(header + lines + separator + lines, "data.txt")))) == [SENTENCE] * 2


@pytest.mark.parametrize("space", [" \tO", "  O", " O", "\tO", "O"])
def test_chinese_tokens_join_without_spaces_and_space_tokens_are_kept(write_file, get_summary, space):
    first, second = read(write_file(f"岑 B-PER\n澜 I-PER\n{space}\nA O\n1 O\n\nO O\nK O\n", "data.bio"))
    assert (get_summary(first), second.text) == (("岑澜 A1", [("岑澜", "PER")], []), "OK")
    assert (first.tokens, second.line) == ([(index, index + 1) for index in range(5)], 7)


def test_invalid_tags_are_reported_with_their_line(write_file):
    with pytest.warns(InputWarning, match="data.txt:4: I-LOC follows no B-LOC"):
        assert len(read(write_file("a B-PER\nb B-PER\nc O\nd I-LOC\n", "data.txt"))[0].entities) == 3
    with pytest.raises(InputError, match=r"data.txt:3: 'c' is not a token with a tag"):
        read(write_file("a B-PER\nb O\nc\nd O\n", "data.txt"))


SEMEVAL = """8001\t"The <e1>fog</e1> came from the "old" <e2>marsh</e2>."
Cause-Effect(e2,e1)
Comment: as <e1> shows

8002\t"A <e1>jar</e1> and a<e2>lid</e2>."
Other
Comment:
"""


def test_semeval_block_has_id_direction_and_comment(write_file, get_summary):
    first, second = read(write_file(SEMEVAL.replace("\n", "\r\n"), "FILE.TXT"))
    assert get_summary(first)[::2] == ('The fog came from the "old" marsh.', [("marsh", "Cause-Effect", "fog")])
    assert (first.id, get_pair_label(first), get_pair_label(second)) == (8001, "Cause-Effect(e2,e1)", "Other")
    assert first.meta == {"pair": True, "directed": True, "comment": "as <e1> shows"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "父母 <e2>岑澜</e2>之子, <e1>岑屿</e1>\n"),
        ("a.csv", "父母\t<e2>岑澜</e2>之子, <e1>岑屿</e1>\n"),
        ("a.csv", '人物表\n\ntext;label\n"<E2>岑澜</E2>之子, <E1>岑屿</E1>";父母\n'),
        ("a.csv", '人物1,人物2,关系,文本\n岑屿, 岑澜, 父母, "岑澜之子, 岑屿"\n,,,\n'),
        ("a.csv", "sep=;\nSentence;Relation;Head;Head Offset;Tail\n岑澜之子, 岑屿;父母;岑屿;6;岑澜\n"),
        ("a.tsv", "note\tsentence\trelation\nsure\t<e2>岑澜</e2>之子, <e1>岑屿</e1>\t父母\n"),
        ("a.txt", "岑屿\t岑澜\t父母\t岑澜之子, 岑屿\n"),
        ("a.jsonl", '{"sentence": "<e2>岑澜</e2>之子, <e1>岑屿</e1>", "relation": "父母"}'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_all_pair_formats_give_the_same_document(write_file, get_summary, name, content, encoding):
    (document,) = read(write_file(content, name, encoding))
    assert get_summary(document) == (
        "岑澜之子, 岑屿",
        [("岑屿", "entity"), ("岑澜", "entity")],
        [("岑屿", "父母", "岑澜")],
    )
    assert document.meta == {"pair": True}


def test_markers_may_cross_and_must_be_balanced():
    assert [entity.text for entity in parse_marked("<e1>雾岭<e2> 大学</e1>医院</e2>").entities] == [
        "雾岭 大学",
        "大学医院",
    ]
    for text in ("<e1>a</e1> b", "<e1></e1><e2>b</e2>", "<e1>a</e1><e1>a</e1><e2>b</e2>"):
        with pytest.raises(InputError):
            parse_marked(text)


def test_sentences_file_takes_its_labels_from_the_labels_file(write_file):
    directory = write_file("art\tparty\tThe party showed art\nfog\tbog\tA fog in a bog\n", "set/sentences.txt").parent
    write_file("Message-Topic(e2,e1)\nOther\n", "set/labels.txt")
    first, second = read(directory)
    assert [entity.start for entity in first.entities] == [17, 4]
    assert (first.relations, second.relations) == ([Relation(1, 0, "Message-Topic")], [Relation(0, 1, "Other")])
    write_file("Other\n", "set/labels.txt")
    with pytest.raises(InputError, match="1 labels for the 2 sentences"):
        read(directory)


def test_workbook_title_is_skipped_and_a_missing_name_is_reported(tmp_path):
    workbook = Workbook()
    rows = [["人物关系"], [], [None, "人物1", "人物2", "关系", "文本"], [None, "岑澜", 1990, "生于", "岑澜生于1990年"]]
    for row in [*rows, [None, "岑澜", "邵屿", "夫妻", "岑澜结婚了"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.warns(InputWarning) as caught_warnings:
        (document,) = sound(read(tmp_path / "a.xlsx"))
    assert "a.xlsx:5" in str(caught_warnings[0].message)
    assert [entity.text for entity in document.entities] == ["岑澜", "1990"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", 'label\ttext_a\n1\t"Snug" rooms, kind staff\n0\t房间太小了，而且很吵闹\n'),
        ("a.txt", '"Snug" rooms, kind staff\t1\n房间太小了，而且很吵闹\t0\n'),
        ("a.csv", 'Reviews;;\n\nText;Label;\n"""Snug"" rooms, kind staff";1;\n;;\n房间太小了，而且很吵闹 ;0;\n'),
        ("a.csv", '评论,情感\r\n"""Snug"" rooms, kind staff",1\r\n评论,情感\r\n房间太小了，而且很吵闹,0'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_classification_tables_give_the_same_documents(write_file, name, content, encoding):
    documents = read(write_file(gzip.compress(content.encode(encoding)), f"{name}.gz"))
    expected = [('"Snug" rooms, kind staff', ["1"]), ("房间太小了，而且很吵闹", ["0"])]
    assert [(document.text, document.classes) for document in documents] == expected


def test_class_name_is_not_mistaken_for_a_header(write_file):
    documents = read(write_file("review\tKind staff here\nadvert\tBuy two, pay one\nreview\tA noisy room\n", "a.tsv"))
    assert [document.classes for document in documents] == [["review"], ["advert"], ["review"]]


@pytest.mark.parametrize("content", ["label,text\n1,good\nTotal\n", "Reviews\n1,good food\n"])
def test_skipped_row_is_reported_with_its_line(write_file, content):
    with pytest.warns(InputWarning, match=r"(?s)line passed over.*a.csv:[13]"):
        assert [document.classes for document in read(write_file(content, "a.csv"))] == [["1"]]


def test_row_with_an_extra_delimiter_is_an_error(write_file):
    with pytest.raises(InputError, match=r"a.csv:3: the row has 3 cells"):
        read(write_file("label,text\n1,good\n0,bad, very bad\n1,fine\n", "a.csv"))


def test_aste_triplets_become_entities_and_relations(write_file, get_summary):
    (document,) = read(
        write_file("The fish soup was hot and thin####[([1, 2], [4], 'POS'), ([1, 2], [6], 'NEG')]", "a.txt")
    )
    assert get_summary(document)[1:] == (
        [("fish soup", "aspect"), ("hot", "opinion"), ("thin", "opinion")],
        [("fish soup", "POS", "hot"), ("fish soup", "NEG", "thin")],
    )


def test_brat_reads_relations_events_attributes_equivalences_and_notes(write_file, get_summary):
    text_path = write_file("Orla\r\nVenn joined Quill, and she sang", "a.txt")
    lines = [
        "R1\tworks_at Arg1:T1 Arg2:T2\t",
        "T1\tPER 0 4;6 10\tOrla Venn",
        "T2\tORG 18 23\tQuill",
        "T3\tPER 29 32\tshe",
        "T4\tHire 11 17\tjoined",
        "E1\tHire:T4 Person:T1 Person2:T3",
        "A1\tNegated E1",
        "*\tCoreference T3 T1",
        "#1\tAnnotatorNotes T2\tcheck this",
    ]
    annotation_path = write_file("\r\n".join(lines), "a.ann")
    (document,) = read(text_path.parent)
    assert read(text_path) == read(annotation_path) == [document]
    person = "Orla\r\nVenn"
    assert get_summary(document)[2] == [
        (person, "works_at", "Quill"),
        ("joined", "Person", person),
        ("joined", "Person", "she"),
    ]
    name_entity, company, pronoun, trigger = document.entities
    assert name_entity.cluster == pronoun.cluster != company.cluster
    assert (trigger.classes, company.meta) == (["Negated"], {"notes": ["check this"]})
    assert [entity.text for entity in document.entities if entity.meta.get("event")] == ["joined"]


def test_brat_problems_are_reported_with_their_line(write_file):
    write_file("north and south gate", "a.txt")
    annotation_path = write_file(
        "T1\tLOC 0 5;16 20\tnorth gate\nT2\tLOC 6 9\teast\nR1\tnear Arg1:T1 Arg2:T9\n", "a.ann"
    )
    with pytest.warns(InputWarning) as caught_warnings:
        (document,) = sound(read(annotation_path))
    assert [str(warning.message).split(": ")[0][-7:] for warning in caught_warnings] == [
        "a.ann:1",
        "a.ann:3",
        "a.ann:2",
    ]
    assert [entity.meta for entity in document.entities] == [{"fragments": [[0, 5], [16, 20]]}]
