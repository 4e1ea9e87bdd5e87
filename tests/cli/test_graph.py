import json

import pytest

from tests.graph.helpers import make_birth_document, parse_markup, write_documents


@pytest.fixture
def graph(cli, tmp_path):
    documents = [make_birth_document("Orla Venn", town, id=town, score=0.6) for town in ("Lowmoor", "Fenby")]
    documents.append(parse_markup("[Tom Roake|PER]\x1b[2J met [Roake|PER]."))
    source = write_documents(tmp_path / "news.jsonl", *documents)
    (rules_path := tmp_path / "rules.yaml").write_text("single_valued: [born_in]")
    result = cli("build", source, "-o", tmp_path / "graph", "--annotated", "--fusion", rules_path)
    assert result.code == 0 and "edges: 2" in result.out and "3 stored" in result.err
    return tmp_path / "graph"


def test_query_filters_edges_and_prints_quotes(cli, graph):
    [edge] = json.loads(
        cli("query", graph, "--head", "orla venn", "--relation", "Born_In", "--tail", "Fenby", "--json").out
    )
    assert cli("query", graph, "--tail", "Fenby").out.splitlines() == [
        f"{edge['id']}  Orla Venn (PER) —born_in→ Fenby (LOC)  0.60",
        "    Orla Venn was born in Fenby.  (news.jsonl:Fenby)",
    ]
    assert cli("query", graph, "--min-score", 0.7, "--json").out == "[]\n"
    assert "No entity has the name, alias or id 'Nobody'" in cli("query", graph, "--head", "Nobody").err


def test_review_lists_records_and_undoes_decisions(cli, graph):
    output = cli("review", graph).out
    assert output.startswith("Conflict: born_in takes one value") and "born in Fenby." in output
    edge_ids = [edge["id"] for edge in json.loads(cli("review", graph, "--json").out)[0]["edges"]]
    assert cli("review", graph, "reject", *edge_ids).out.count("reject Orla Venn | born_in") == 2
    assert json.loads(cli("review", graph, "merge", "Fenby", "Lowmoor", "--json").out)["id"] == 3
    assert cli("review", graph, "undo", 1).out == "Undid decision 1\n"
    assert [decision["id"] for decision in json.loads(cli("review", graph, "decisions", "--json").out)] == [2, 3]
    merges = cli("review", graph, "merges").out
    assert "Lowmoor: decision 3" in merges and "Roake: surname" in merges


def test_separate_decision_lists_a_surname_by_name(cli, graph):
    assert cli("review", graph, "separate", "Tom Roake", "Roake").out == "Decision 1: separate Roake | Tom Roake\n"


def test_unknown_edge_id_rolls_back_all_decisions(cli, graph):
    edge_id = json.loads(cli("query", graph, "--json").out)[0]["id"]
    assert cli("review", graph, "reject", edge_id, "e0").code == 1
    assert cli("review", graph, "decisions", "--json").out == "[]\n"


def test_build_reports_replaced_kept_and_dropped_documents(cli, graph, tmp_path):
    source = write_documents(tmp_path / "news.jsonl", make_birth_document("Orla Venn", "Harth", id="Fenby"))
    assert cli("build", source, "-o", graph, "--annotated").err == (
        "Documents: 1 stored, 1 of them with changed text, 1 retained (missing from source file), "
        "1 deleted (missing from source file)\n"
    )


def test_build_reads_utf16_offsets(cli, tmp_path):
    document = parse_markup("🙂🙂[岑澜|人物]住在[雾岭|地点]了。", (0, "住在", 1))
    for entity in document.entities:
        entity.start, entity.end, entity.text = entity.start + 2, entity.end + 2, ""
    source = write_documents(tmp_path / "a.jsonl", document)
    cli("build", source, "-o", tmp_path / "graph", "--annotated", "--unit", "utf16")
    assert "岑澜 (人物) —住在→ 雾岭 (地点)" in cli("query", tmp_path / "graph").out


def test_remove_regenerates_index_html(cli, graph):
    assert "Lowmoor" in (graph / "index.html").read_text(encoding="utf-8")
    assert cli("remove", graph, "Lowmoor").out == "Documents removed: 1\n"
    assert "Lowmoor" not in (graph / "index.html").read_text(encoding="utf-8")


def test_query_replaces_control_characters(cli, tmp_path):
    source = write_documents(
        tmp_path / "a.jsonl", parse_markup("[Tom Roake|PER]\x1b(0 left\n[Fenby|LOC].", (0, "left", 1))
    )
    cli("build", source, "-o", tmp_path / "graph", "--annotated")
    assert "Tom Roake (0 left Fenby." in cli("query", tmp_path / "graph").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["accept", "e0"], "no edge 'e0'"),
        (["merge", "Orla Venn"], "merge takes ENTITY ENTITY"),
        (["merge", "Orla Venn", "Nobody"], "no entity 'Nobody'"),
        (["merge", "Roake", "Tom Roake"], "already the same entity"),
        (["undo", "last"], "not a decision number"),
        (["undo", "9" * 30], "no decision"),
    ],
)
def test_invalid_review_arguments_raise_errors(cli, graph, arguments, message):
    result = cli("review", graph, *arguments)
    assert result.code == 1 and message in result.err


def test_invalid_paths_and_options_raise_errors(cli, tmp_path):
    assert "There is no graph.db" in cli("query", tmp_path).err
    result = cli("build", tmp_path / "absent.jsonl", "-o", tmp_path / "graph", "--annotated")
    assert result.code == 1 and "absent.jsonl" in result.err and not (tmp_path / "graph").exists()
    (notes_path := tmp_path / "notes").write_text("Unrelated content")
    assert "is a file, not a directory" in cli("build", notes_path, "-o", notes_path, "--annotated").err
    assert "and no model" in cli("build", tmp_path, "-o", tmp_path / "graph", "--annotated", "--model", "en").err


def test_build_extracts_with_a_model_and_skips_unchanged_documents(cli, tmp_path, toy_extractor):
    (tmp_path / "a.txt").write_text("岑澜任职于青禾堂。", encoding="gbk")
    command = "build", tmp_path, "-o", tmp_path / "graph", "--model", toy_extractor
    assert "Documents: 1 stored" in cli(*command).err
    [edge] = json.loads(cli("query", tmp_path / "graph", "--json").out)
    assert (edge["head"]["name"], edge["tail"]["name"], edge["status"]) == ("岑澜", "青禾堂", "predicted")
    assert cli(*command).err == "Documents: 1 unchanged\n"


@pytest.mark.parametrize("command", ["query", "suggest"])
def test_unknown_name_error_lists_the_nearest_names(cli, graph, command):
    assert "Did you mean 'Orla Venn'?" in cli(command, graph, "--head", "Orla Ven").err
    assert (
        "No edge has the relation 'bornin'. Did you mean 'born_in'?" in cli(command, graph, "--relation", "bornin").err
    )


@pytest.mark.parametrize("options", [["--relation", "born_in"], []])
def test_suggest_reports_an_existing_edge_as_known(cli, graph, options):
    message = cli("suggest", graph, "--head", "Orla Venn", "--tail", "Fenby", *options).err
    assert "Orla Venn —born_in→ Fenby is already known" in message and "too small" not in message
