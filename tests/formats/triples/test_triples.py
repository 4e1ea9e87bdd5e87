import gzip
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.triples import (
    Triple,
    contains_triples,
    detect_triple_format,
    read_triple_splits,
    read_triples,
    write_triples,
)

pytestmark = pytest.mark.filterwarnings("error::hf_kg.errors.InputWarning")

TRIPLES = [Triple("岑澜", "任职", "青禾堂"), Triple("00260881", "NA", "1e5"), Triple("Orla Venn", "born in", "null")]
TSV = "".join("\t".join(triple) + "\n" for triple in TRIPLES)
CSV = TSV.replace("\t", ",")


@pytest.fixture
def write_graph(tmp_path):
    def write_content(content, name="graph.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_content


# With repeat_count=100, the file is long enough for the pyarrow reader.
@pytest.mark.parametrize("repeat_count", [1, 100])
@pytest.mark.parametrize(
    ("preamble", "rows", "encoding"),
    [
        ("", TSV, "utf-8"),
        ("", TSV.replace("\n", "\r\n\r\n"), "utf-16"),
        ("", CSV, "gbk"),
        ("", CSV.replace(",", ", "), "utf-8"),
        ("", "".join(f",{line},,\n" for line in CSV.splitlines()), "utf-8"),
        ("", CSV.replace("Orla Venn", '"Orla Venn"'), "utf-8"),
        ("Head;Relation;Tail\r\n", CSV.replace(",", ";"), "utf-8-sig"),
        ("知识图谱,,\n\n头实体,关系,尾实体\n", CSV, "utf-8"),
        ("", "h\tr\tt\n" + TSV, "utf-8"),
        (
            ",source,target,type\n",
            "".join(f"7,{head},{tail},{relation}\n" for head, relation, tail in TRIPLES),
            "utf-8",
        ),
    ],
)
def test_all_table_layouts_give_the_same_triples(write_graph, preamble, rows, encoding, repeat_count):
    path = write_graph((preamble + rows * repeat_count).encode(encoding))
    assert read_triples(path) == TRIPLES * repeat_count
    assert contains_triples(path)


def test_gzip_space_separated_and_xlsx_files_are_read(write_graph, tmp_path):
    assert read_triples(write_graph(gzip.compress(TSV.encode()), "graph.tsv.gz")) == TRIPLES
    assert read_triples(write_graph("a likes b\nb  likes c\n")) == [("a", "likes", "b"), ("b", "likes", "c")]
    workbook = Workbook()
    for row in [("subject", "predicate", "object"), *TRIPLES]:
        workbook.active.append(row)
    workbook.save(tmp_path / "graph.xlsx")
    assert read_triples(tmp_path / "graph.xlsx") == TRIPLES


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("a\tb\tlikes\n", "head,tail,relation"),
        ("a\tb\tlikes\n", "htr"),
        ("9,likes,a,b\n", ["_", "relation", "head", "tail"]),
        ("Liked,Person,Verb\nb,a,likes\n", "person, verb, liked"),
    ],
)
def test_columns_argument_sets_the_order(write_graph, text, columns):
    assert read_triples(write_graph(text), columns=columns) == [("a", "likes", "b")]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (TSV + "a\tlikes\n", None, "graph.txt:4: .* is not a head, a relation and a tail"),
        (TSV * 100 + "a\t\tb\n", None, "graph.txt:301"),
        (CSV + "Venn, Orla,likes,b\n", None, "graph.txt:4"),
        ("a\tlikes\tb\t1\n", None, "4 columns.*--columns"),
        (TSV, "head,tail", "not in a header"),
        ("head,relation,tail\n" + CSV, "htr", "disagree"),
        ("", None, "contains no triples"),
        ('{"head": "a", "relation": "likes", "tail": "b"}\n' * 2, None, "JSON"),
        ("<a> <b> <c> .\n<a> <b> .\n", None, "graph.txt:2: is not valid RDF"),
    ],
)
def test_invalid_input_is_an_error_with_its_location(write_graph, text, columns, message):
    with pytest.raises(InputError, match=message):
        read_triples(write_graph(text), columns=columns)


def test_invalid_rows_go_to_on_error(write_graph):
    errors = []
    assert read_triples(write_graph(TSV + "a\tlikes\n" + TSV), on_error=errors.append) == TRIPLES * 2
    assert [error.location.line for error in errors] == [4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My graph\n" + TSV, "graph.txt:1: treated as a title"),
        ("drug\teffect\tdisease\n" + TSV * 4, "If it is a header"),
        ("drug\tlink\tdisease\n" + TSV, "If it is a header"),
        ("".join(f"p{index}\tp{index + 1}\tknows\n" for index in range(9)), "middle column"),
        ("head,relation,tail,weight\na,likes,b,2\n", "not read: weight"),
    ],
)
def test_ambiguous_layout_warns(write_graph, text, message):
    with pytest.warns(InputWarning, match=message):
        read_triples(write_graph(text))


@pytest.mark.parametrize(
    "text",
    [
        "Orla\tNNP\tB-PER\nsang\tVBD\tO\n",
        "Orla NNP B-PER\nsang VBD O\n",
        "岑\tB-PER\n澜\tI-PER\n",
        "岑澜\t邵屿\t岑澜与邵屿结婚\n",
        "人物1,人物2,关系,文本\n岑澜,邵屿,夫妻,岑澜与邵屿结婚\n",
        "id,label,text\n1,pos,good\n",
        "1\t正向\t房间很干净，早餐也好。\n",
        '{"id": 1, "text": "Orla", "label": []}\n',
        "Orla Venn sang.\n",
        "Orla Venn, who founded Quillmark, sang.\n",
        "岑澜,邵屿,都来了。\n",
        "Quillmark opens shop\n\nThe shop opened on Monday in the old town hall.\n",
    ],
)
def test_documents_are_not_detected_as_triples(write_graph, text):
    assert not contains_triples(write_graph(text))


def test_openke_ids_are_remapped(write_graph, tmp_path):
    write_graph("3\r\nOrla Venn\t42\r\nQuillmark\t7\r\n雾岭\t19\r\n", "entity2id.txt")
    write_graph("2\nworks at\t7\n位于\t0\n", "relation2id.txt")
    write_graph("1\n42 7 7\n", "train2id.txt")
    write_graph("7\t19\t0\n", "valid2id.txt")
    expected = {"train": [("Orla Venn", "works at", "Quillmark")], "validation": [("Quillmark", "位于", "雾岭")]}
    assert read_triple_splits(tmp_path) == expected
    assert detect_triple_format(tmp_path) == "openke"
    with pytest.raises(InputError, match=r"test2id.txt:2: the id 8 has no name"):
        read_triples(write_graph("1\n42 8 7\n", "test2id.txt"))


def test_negatives_are_a_separate_split(write_graph, tmp_path):
    write_graph(TSV, "train.txt")
    write_graph("a\tlikes\tb\n", "test.txt")
    write_graph("b\tlikes\ta\n", "test_negatives.txt")
    assert read_triple_splits(tmp_path)["test_negatives"] == [("b", "likes", "a")]
    assert read_triples(tmp_path) == [*TRIPLES, ("a", "likes", "b")]
    assert list(read_triple_splits(tmp_path / "test.txt")) == ["train"]


def test_turtle_prefixes_literals_and_blank_nodes_are_read(write_graph):
    path = write_graph('# people\n@prefix : <urn:x:> .\n:orla :age "042"^^:years ;\n  :knows [ :name "岑澜"@zh ] .\n')
    assert sorted(read_triples(path)) == [
        ("_:graph-0", "urn:x:name", "岑澜"),
        ("urn:x:orla", "urn:x:age", "042"),
        ("urn:x:orla", "urn:x:knows", "_:graph-0"),
    ]


NAMES = st.one_of(
    st.text("ab岑 \t\n\r,;|\"'=-.%:/<>#{1", min_size=1, max_size=6).map(str.strip).filter(bool),
    st.sampled_from(["head", "relation", "tail", "..", "https://hf-kg.invalid/a", "https://example.org/a"]),
)


@pytest.mark.parametrize("format", ["tsv", "csv", "openke", "ntriples", "turtle"])
@given(triples=st.lists(st.builds(Triple, NAMES, NAMES, NAMES), min_size=1, max_size=5))
def test_triples_round_trip(tmp_path_factory, format, triples):
    path = tmp_path_factory.mktemp("triples") / f"graph.{format}"
    if format == "openke" and set("".join(map("".join, triples))) & {"\n", "\r"}:
        with pytest.raises(InputError, match="line break"):
            write_triples(triples, path, format)
        return
    write_triples(triples, path, format)
    with warnings.catch_warnings(action="ignore"):
        assert read_triples(path) == triples


@pytest.mark.parametrize(
    ("name", "split_sizes", "entity_count", "relation_count"),
    [
        ("fb15k237", [272115, 17535, 20466], 14541, 237),
        ("wn18rr", [86835, 3034, 3134], 40943, 11),
        ("umls", [5216, 652, 661], 135, 46),
        ("kinships", [8544, 1068, 1074], 104, 25),
        ("nations", [1592, 199, 201], 14, 55),
        ("codex-s", [32888, 1827, 1828, 1828, 1827], 2034, 42),
        ("codex-m", [185584, 10310, 10311, 10311, 10310], 17050, 51),
    ],
)
def test_graph_has_the_published_split_sizes(corpora, name, split_sizes, entity_count, relation_count):
    splits = read_triple_splits(corpora / f"kg-{name}")
    heads, relations, tails = map(set, zip(*splits["train"], *splits["validation"], *splits["test"], strict=True))
    assert list(map(len, splits.values())) == split_sizes
    assert (len(heads | tails), len(relations)) == (entity_count, relation_count)
    assert detect_triple_format(corpora / f"kg-{name}") == "tsv"
    if (corpora / f"kg-{name}-openke").exists():
        assert read_triple_splits(corpora / f"kg-{name}-openke") == splits
