"""Each format round-trips the features that it supports, and reports those that it drops."""

import tempfile
import warnings
from itertools import accumulate
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_kg import Document, Entity, InputError, InputWarning, Relation, read, write
from hf_kg.formats.io.tokens import join_tokens
from hf_kg.formats.registry import FORMATS, WRITABLE_FORMATS

LABELS = st.sampled_from(["PER", "地点", "sea-port"])
RELATION_LABELS = st.sampled_from(["works_at", "位于"])
ANY_TEXT = st.text(
    st.sampled_from([*"ab,;\"'=#{ \t\r\n岑澜🙂é\u2028"]) | st.characters(codec="utf-8", min_codepoint=256)
)
WORDS = st.sampled_from(["Orla", "Venn", "O", '"', ",", "#", "=1", "café", "🙂", "B-52", "it's"])
TOKENS = st.lists(WORDS, min_size=1, max_size=7).map(lambda words: [*words, "end"]) | st.lists(
    st.sampled_from("岑澜雾岭，7A"), min_size=1, max_size=8
).map(lambda characters: ["在", *characters])


@st.composite
def documents_with_relations(draw, text, spans, between="mentions"):
    entities = [Entity(start, end, draw(LABELS)) for start, end in spans]
    indices = st.integers(0, len(entities) - 1)
    relations = (
        draw(st.lists(st.builds(Relation, indices, indices, RELATION_LABELS, between=st.just(between)), max_size=3))
        if spans
        else []
    )
    return Document(text, entities, relations)


@st.composite
def character_documents(draw, classes=False, stripped=False):
    """Any text, with spans that may overlap. ``stripped`` spans have no whitespace at their ends."""
    text = "x" + draw(ANY_TEXT) + "y"
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = [(start, end) for start, end in draw(st.lists(offsets, max_size=4)) if text[start:end].strip()]
    document = draw(
        documents_with_relations(
            text, [(start, end) for start, end in spans if not stripped or text[start:end] == text[start:end].strip()]
        )
    )
    for item in [document, *document.entities] if classes else ():
        item.classes = draw(st.lists(st.sampled_from(["正向", "bad"]), unique=True))
    return document


@st.composite
def token_documents(draw, flat=False, between="mentions"):
    """Tokens with distinct spans in order. ``flat`` spans neither overlap nor touch."""
    text, offsets = join_tokens(draw(TOKENS))
    token_indices = st.integers(0, len(offsets))
    if flat:
        boundaries = sorted(draw(st.sets(token_indices, min_size=2)))
        ranges = list(zip(boundaries[::2], boundaries[1::2], strict=False))
    else:
        ranges = sorted(
            {tuple(sorted(pair)) for pair in draw(st.lists(st.sets(token_indices, min_size=2, max_size=2)))}
        )
    document = draw(
        documents_with_relations(text, [(offsets[start][0], offsets[stop - 1][1]) for start, stop in ranges], between)
    )
    document.tokens = offsets
    return document


@st.composite
def named_pair_documents(draw, labels=(LABELS, LABELS), relation=RELATION_LABELS, between="mentions"):
    """A head and a tail whose names occur once."""
    words = draw(st.permutations(["Orla Venn", "Quillmark", "left", '"', ","]))
    starts = dict(zip(words, accumulate((len(word) + 1 for word in words), initial=0), strict=False))
    names = zip(("Orla Venn", "Quillmark"), labels, strict=True)
    entities = [Entity(starts[name], starts[name] + len(name), draw(label)) for name, label in names]
    return Document(" ".join(words), entities, [Relation(0, 1, draw(relation), between=between)])


@st.composite
def pair_documents(draw, documents):
    document = draw(documents.filter(lambda document: len(document.entities) > 1))
    head, is_directed = draw(st.sampled_from([(0, False), (0, True), (1, True)]))
    entities = [Entity(entity.start, entity.end, "entity") for entity in document.entities[:2]]
    meta = {"pair": True} | ({"directed": True} if is_directed else {})
    return Document(document.text, entities, [Relation(head, 1 - head, draw(RELATION_LABELS))], meta=meta)


@st.composite
def full_documents(draw):
    document = draw(character_documents(classes=True))
    document.id, document.meta = draw(st.integers() | st.text("ab")), {"title": draw(ANY_TEXT)}
    document.class_scores = dict.fromkeys(document.classes, 0.5)
    for item in [*document.entities, *document.relations]:
        item.score = draw(st.none() | st.floats(0, 1))
    for entity in document.entities:
        entity.cluster = draw(st.sampled_from([None, 0, "Q1"]))
    return document


def remove_relations(document):
    return document.with_annotations(document.entities, [])


def remove_text_classes(document):
    document.classes = []
    return document


CLASSIFIED_DOCUMENTS = st.builds(Document, ANY_TEXT.map("={}y".format), classes=st.lists(LABELS, max_size=1))
ROUND_TRIP_STRATEGIES = {
    "documents": full_documents(),
    "doccano": character_documents(classes=True),
    "label-studio": character_documents(classes=True),
    "brat": character_documents(classes=True, stripped=True).map(remove_text_classes),
    "spert": token_documents(),
    "scierc": token_documents(),
    "docred": token_documents(between="clusters"),
    "duie": named_pair_documents(between="clusters"),
    "duee": named_pair_documents((LABELS, st.just("时间")), st.just("时间")),
    "aste": named_pair_documents((st.just("aspect"), st.just("opinion"))),
    "uie": named_pair_documents(),
    **dict.fromkeys(
        ["conll", "bio", "iob1", "io", "bioes", "bmes", "bilou"], token_documents(flat=True).map(remove_relations)
    ),
    "semeval": pair_documents(token_documents()),
    "marked": pair_documents(token_documents()),
    "pairs": pair_documents(character_documents(stripped=True)),
    "sentences": pair_documents(named_pair_documents()),
    **dict.fromkeys(["classes", "csv", "tsv"], CLASSIFIED_DOCUMENTS),
    "jsonl": st.builds(Document, ANY_TEXT),
    "lines": st.builds(Document, TOKENS.map(" ".join)),
}


def get_annotations(document):
    entities = [(entity.start, entity.end, entity.label, entity.text, entity.classes) for entity in document.entities]
    relations = sorted(
        (relation.head, relation.tail, relation.label, relation.between) for relation in document.relations
    )
    return document.text, entities, relations, document.classes, document.meta.get("directed")


def test_every_writable_format_has_a_round_trip_strategy():
    assert ROUND_TRIP_STRATEGIES.keys() == set(WRITABLE_FORMATS)


@pytest.mark.parametrize("format", ROUND_TRIP_STRATEGIES)
@given(data=st.data())
def test_documents_round_trip(format, data):
    documents = data.draw(
        st.lists(ROUND_TRIP_STRATEGIES[format], min_size=1, max_size=3, unique_by=lambda document: document.text)
    )
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        warnings.catch_warnings(action="ignore", category=InputWarning),
    ):
        write(documents, path := Path(temporary_directory, "out" + FORMATS[format].suffix), format)
        actual = read(path, format="lines" if format == "lines" else None)
    assert list(map(get_annotations, actual)) == list(map(get_annotations, documents))
    assert actual == documents or format != "documents"


NESTED_DOCUMENT = Document(
    "雾岭大学医院", [Entity(0, 4, "机构"), Entity(0, 6, "机构")], [Relation(1, 0, "属于")], classes=["新闻"]
)


def test_bio_reports_every_dropped_annotation(tmp_path):
    with pytest.warns(InputWarning) as caught_warnings:
        write([NESTED_DOCUMENT], tmp_path / "out.txt", "bio")
    relations, classes, span = (str(warning.message) for warning in caught_warnings)
    assert "cannot hold relations" in relations and "cannot hold classes" in classes and "'雾岭大学' [0,4)" in span
    assert [entity.text for entity in read(tmp_path / "out.txt")[0].entities] == ["雾岭大学医院"]


def test_tokens_are_split_at_entity_boundaries(tmp_path):
    with pytest.warns(InputWarning, match="spacing changed"):
        write([Document("Take 20mg.", [Entity(5, 7, "DOSE")])], tmp_path / "out.txt", "bio")
    assert (tmp_path / "out.txt").read_text() == "Take\tO\n20\tB-DOSE\nmg\tO\n.\tO\n\n"


def test_entities_with_equal_text_collide_only_in_uie(tmp_path):
    spans = [(1, 3, "人物"), (5, 7, "地点"), (9, 11, "人物"), (13, 15, "地点")]
    relations = [Relation(0, 1, "出生地"), Relation(2, 3, "出生地")]
    document = Document("老岑澜生于雾岭，小岑澜生于沙湾", [Entity(*span) for span in spans], relations, id=0)
    write([document], tmp_path / "out.jsonl.gz")
    assert read(tmp_path / "out.jsonl.gz") == [document]
    with pytest.warns(InputWarning, match="collision"):
        write([document], tmp_path / "out.txt", "uie")


@pytest.mark.filterwarnings("ignore::hf_kg.InputWarning")
@pytest.mark.parametrize("format", ["brat", "scierc", "docred"])
def test_clusters_round_trip(tmp_path, format):
    entities = [Entity(0, 1, "X", cluster="q"), Entity(2, 3, "X", cluster="q"), Entity(4, 5, "X")]
    write([Document("a b c", entities)], tmp_path / "out", format)
    first, second, third = (entity.cluster for entity in read(tmp_path / "out")[0].entities)
    assert first == second != third


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_formula_text_is_escaped(tmp_path, name):
    write([Document("=1+2", classes=["-1"])], tmp_path / name, "csv")
    assert [(document.text, document.classes) for document in read(tmp_path / name)] == [("=1+2", ["-1"])]
    assert name == "out.xlsx" or ",-1,'=1+2" in (tmp_path / name).read_text()


def test_brat_file_names_are_sanitized_and_unique(tmp_path):
    write(
        [Document(text, id=name) for text, name in zip("abc", ["../x", "A", "a"], strict=True)],
        tmp_path / "out",
        "brat",
    )
    assert sorted(document.text for document in read(tmp_path / "out")) == ["a", "b", "c"]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_failed_write_keeps_the_existing_file(write_file):
    def iter_failing_documents():
        yield NESTED_DOCUMENT
        raise InputError("stop")

    with pytest.raises(InputError):
        write(iter_failing_documents(), path := write_file("old"), "doccano")
    assert path.read_text() == "old"


def test_standard_output_is_written_line_by_line(capsys):
    def iter_documents():
        yield NESTED_DOCUMENT
        assert capsys.readouterr().out.count("\n") == 1
        yield NESTED_DOCUMENT

    write(iter_documents(), None, "doccano")
    assert '"from_id": 1' in capsys.readouterr().out
