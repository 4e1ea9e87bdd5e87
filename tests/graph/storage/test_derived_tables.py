"""After any sequence of additions, removals and decisions, the derived tables equal a full rebuild."""

import shutil
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from hf_kg.errors import InputError
from hf_kg.graph import Graph, build
from tests.graph.helpers import assert_equals_rebuild, build_graph, dump_graph, parse_markup, write_documents

RULES = "symmetric: [knows]\ninverse: {owns: owned_by}\naliases: {Orla Venn: [The Heiress]}"
MENTIONS = [
    *("[Orla Venn|PER]", "[ORLA VENN|Peop]", "[Dr. Orla Venn|PER]", "[The Heiress|PER]", "[Venn|PER]", "[张某|PER]"),
    *("[Tom Venn|PER]", "[Tom Venn|PER|negated]", "[QRI|ORG]", "[Quiet River Inn|ORG]", "[Quiet River Inn|ORG] (QRI)"),
    *("[Quill Research Inc|ORG] (QRI)", "[Quill Research|ORG]", "[Quill Holdings|ORG] (“Quill Research”)"),
    *("[Iraqi|LOC]", "[Iraq|LOC]", "[事故|事故触发词]", "[交通事故|事故触发词]"),
    *("[伊拉克|地点]", "[Quiet-River Inn Ltd|ORG]", "[the QRI|ORG]", "[Orla Venn|?]", "[QRI|MISC]"),
]
indices, mention_indices = st.integers(0, 99), st.integers(0, 2)
relation_specs = st.tuples(
    mention_indices, st.sampled_from(["knows", "owns", "owned_by"]), mention_indices, st.sampled_from([None, 0.5, 0.9])
)
documents = st.builds(
    lambda mentions, relations: parse_markup("{} saw {}. Then came {}.".format(*mentions), *relations),
    st.tuples(*[st.sampled_from(MENTIONS)] * 3),
    st.lists(relation_specs, min_size=1, max_size=3),
)


def select_item(items, index):
    return items[index % len(items)]


@pytest.fixture(autouse=True)
def _disable_page_and_warnings(monkeypatch):
    monkeypatch.setattr("hf_kg.graph.graph.write_page", lambda *_: None)
    warnings.filterwarnings("ignore", "The rules name|The text remains")


class GraphStateMachine(RuleBasedStateMachine):
    """The reference model is `files`, the expected documents by file name, and `decisions`, the expected ids."""

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.files, self.decisions = {"0.jsonl": parse_markup("[Orla Venn|PER] owns [QRI|ORG].", (0, "owns", 1))}, []
        self.graph = build_graph(self.directory, self.files["0.jsonl"], file_name="0.jsonl", rules=RULES)

    def teardown(self):
        """Assert that, with all decisions undone, the graph equals one that is built from scratch."""
        for decision in self.decisions:
            self.graph.undo(decision)
        names = sorted(self.files, reverse=True)
        sources = [write_documents(self.directory / name, self.files[name]) for name in names]
        build(sources, self.directory / "new", annotated=True, fusion=self.directory / "rules.yaml")
        assert dump_graph(Graph(self.directory / "new")) == dump_graph(self.graph)
        shutil.rmtree(self.directory)

    @rule(file_index=st.integers(1, 4), document=documents)
    def add_document(self, file_index, document):
        self.files[f"{file_index}.jsonl"] = document
        build_graph(self.directory, document, file_name=f"{file_index}.jsonl")

    @rule(file_index=st.integers(1, 4), index=indices)
    def add_copy(self, file_index, index):
        self.add_document(file_index, select_item(list(self.files.values()), index))

    @rule(file_index=st.integers(1, 4))
    def remove_document(self, file_index):
        if self.files.pop(f"{file_index}.jsonl", None):
            self.graph.remove(f"{file_index}.jsonl")

    @rule(index=indices, accept=st.booleans())
    def review_edges(self, index, accept):
        if edges := self.graph.query():
            edge_id = select_item(edges, index)["id"]
            self.decisions.append((self.graph.accept if accept else self.graph.reject)(edge_id))
            assert [edge["status"] for edge in self.graph.query() if edge["id"] == edge_id] == ["accepted"] * accept

    @rule(head=indices, tail=indices)
    def accept_suggestion(self, head, tail):
        head, tail = (select_item(list(self.graph.entities()), index) for index in (head, tail))
        self.graph.store_suggestions([{"head": head, "relation": "knows", "tail": tail}])
        self.decisions += [self.graph.accept(suggestion["id"]) for suggestion in self.graph.get_suggestions()]

    @rule(first=indices, second=indices)
    def merge_entities(self, first, second):
        first, second = (select_item(list(self.graph.entities()), index)["id"] for index in (first, second))
        if first != second:
            self.decisions.append(self.graph.merge(first, second))
            assert self.graph.find_entities(first) == self.graph.find_entities(second) != []

    @rule(entity=indices, alias=indices, file_index=st.none() | st.integers(0, 4))
    def separate_names(self, entity, alias, file_index):
        entity = select_item(list(self.graph.entities()), entity)
        name = select_item([*entity["aliases"], entity["name"]], alias)
        with suppress(InputError):
            reference = name if file_index is None else f"{name}@{file_index}.jsonl"
            self.decisions.append(self.graph.separate(entity["id"], reference))

    @rule(index=indices)
    def undo_decision(self, index):
        if self.decisions:
            self.graph.undo(self.decisions.pop(index % len(self.decisions)))

    @invariant()
    def assert_matches_model(self):
        assert self.graph.get_counts()["documents"] == len(self.files)
        assert [decision["id"] for decision in self.graph.decisions()] == self.decisions
        entity_ids = {entity["id"] for entity in self.graph.entities()}
        assert {end for head, _, tail in self.graph.triples() for end in (head, tail)} <= entity_ids
        assert_equals_rebuild(self.graph)


TestGraphStateMachine = GraphStateMachine.TestCase
TestGraphStateMachine.settings = settings(max_examples=15, stateful_step_count=20)
