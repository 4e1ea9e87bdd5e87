import pytest

from tests.graph.helpers import build_graph, parse_markup


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    """Return a chain Orla Venn - Quillmark Press - Leeds - Tamsin Roake, with negated, rejected and value edges."""
    documents = [
        parse_markup(
            "[Orla Venn|PER] founded [Quillmark Press|ORG] in [1998|DATE]. [Venn|PER] collects old maps.",
            (0, "founded", 1, 0.9),
            (1, "inception", 2, 0.8),
            id="press",
        ),
        parse_markup("[Quillmark Press|ORG] is based in [Leeds|LOC].", (0, "based_in", 1, 0.6), id="office"),
        parse_markup("[Tamsin Roake|PER] was born in [Leeds|LOC].", (0, "born_in", 1, 0.95), id=3),
        parse_markup("[Orla Venn|PER] never met [Newt Farrow|PER|negated].", (0, "met", 1, 0.9), id=4),
        parse_markup("[Newt Farrow|PER] joined [WHO|ORG].", (0, "member_of", 1, 0.9), id=5),
        parse_markup("[Orla Venn|PER] visited [Highfen|LOC].", (0, "born_in", 1, 0.9), id=6),
        parse_markup("[Corvane Shipping|ORG] dates from [1998|DATE].", (0, "inception", 1, 0.9), id=7),
        parse_markup("[岑澜|人物]任职于[青禾堂|机构]。[岑澜|人物]喜欢下棋。", (0, "任职于", 1, 0.9), id=8),
        parse_markup("[Ilse Maranth|PER] declined to comment.", id=9),
    ]
    documents[0].meta = {"title": "A new press", "url": "https://news.example/press", "page_starts": [0, 43]}
    graph = build_graph(tmp_path_factory.mktemp("queries"), *documents)
    graph.reject(graph.query(tail="Highfen")[0]["id"])
    return graph
