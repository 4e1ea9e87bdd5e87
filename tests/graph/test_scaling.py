"""Costs that must be proportional to the input, measured by file sizes and operation counts."""

import sqlite3
import sys

import pytest

from hf_kg.document import Document, Entity, Relation
from hf_kg.graph import quotes
from tests.graph.helpers import build_graph, make_residents, parse_markup


def count_operations(function):
    """Return the number of Python calls and of SQLite instructions, in hundreds, that `function` takes."""
    counts, connect = {"calls": 0, "instructions": 0}, sqlite3.connect

    def increment_count(name):
        counts[name] += 1

    def connect_and_count(*arguments, **options):
        (db := connect(*arguments, **options)).set_progress_handler(lambda: increment_count("instructions"), 100)
        return db

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_and_count)
        sys.setprofile(lambda *_: increment_count("calls"))
        try:
            function()
        finally:
            sys.setprofile(None)
    return counts


def assert_linear(small_counts, large_counts, factor):
    assert all(large_counts[name] < 1.3 * factor * count for name, count in small_counts.items())


def make_resident_list(line_count, suffix="", score=None):
    """Return one document that has a relation on each line, and no sentence punctuation."""
    markup = "".join(f"[Resident No{index}|PER] was born in [Fenby|LOC]{suffix}\n" for index in range(line_count))
    return parse_markup(markup, *((2 * index, "born_in", 2 * index + 1) for index in range(line_count)), score=score)


def build_star_graph(directory, edge_count, is_one_text):
    documents = [make_resident_list(edge_count, score=0.9)] if is_one_text else make_residents(edge_count, score=0.9)
    return build_graph(directory, *documents)


@pytest.mark.parametrize("is_one_text", [False, True])
def test_decisions_in_one_command_take_linear_time(tmp_path, cli, is_one_text):
    def accept_all(edge_count):
        graph = build_star_graph(tmp_path / str(edge_count), edge_count, is_one_text)
        edge_ids = [edge["id"] for edge in graph.edges()]
        counts = count_operations(lambda: cli("review", graph.directory, "accept", *edge_ids))
        assert [edge["status"] for edge in graph.edges()] == ["accepted"] * edge_count
        return counts

    assert_linear(accept_all(250), accept_all(2000), factor=8)


def test_star_graph_page_takes_linear_time_and_space(tmp_path):
    def export_page(edge_count):
        graph = build_star_graph(tmp_path / str(edge_count), edge_count, is_one_text=True)
        page = tmp_path / f"{edge_count}.html"
        return count_operations(lambda: graph.export("html", page)) | {"bytes": page.stat().st_size}

    small_counts, large_counts = export_page(250), export_page(1000)
    assert_linear(small_counts, large_counts, factor=4)
    assert large_counts["bytes"] - small_counts["bytes"] < 750 * 1000


def test_quotes_of_a_large_text_without_periods_are_bounded(tmp_path):
    block = "Ann Lee left Harth" + " and so forth" * 15_400 + " "
    offsets, block_spans = range(0, 50 * len(block), len(block)), [(0, 7, "PER"), (13, 18, "LOC")]
    entities = [Entity(offset + start, offset + end, label) for offset in offsets for start, end, label in block_spans]
    relations = [Relation(2 * index, 2 * index + 1, f"left {index}") for index in range(50)]
    graph = build_graph(tmp_path, Document(block * 50, entities, [*relations, Relation(0, 99, "saw")]))
    for edge in graph.edges():
        [evidence] = edge["evidence"]
        assert len(evidence["quote"]) < 5 * quotes.MAX_CONTEXT_LENGTH
        assert ("omitted" in evidence) == (edge["relation"] == "saw")
        spans = [slice(*quotes.locate_in_quote(evidence, role)) for role in ("head", "tail")]
        assert [evidence["quote"][span] for span in spans] == ["Ann Lee", "Harth"]
    assert len(block) * 50 > 10**7 and (graph.directory / "index.html").stat().st_size < 200_000
    assert (graph.directory / "graph.db").stat().st_size < 1.2 * 10**7


def test_quote_in_a_list_without_periods_is_its_line(tmp_path):
    graph = build_graph(tmp_path, make_resident_list(20, " and studied there for a good many years"))
    for edge in graph.edges():
        expected = f"{edge['head']['name']} was born in Fenby and studied there for a good many years"
        assert edge["evidence"][0]["quote"] == expected
