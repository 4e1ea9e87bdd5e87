"""Merge proposals: groups of entities that may be one, ranked by the similarity of their names and neighbours."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from heapq import nlargest
from itertools import combinations, islice
from typing import NamedTuple

lazy from rapidfuzz.distance.Indel import normalized_similarity

from hf_kg.graph.fusion.blocking import WORD_OF_NAME, Role
from hf_kg.graph.fusion.countries import find_country
from hf_kg.graph.fusion.inference import BlockMember
from hf_kg.graph.fusion.names import CoarseType, normalize_name, normalize_type
from hf_kg.graph.fusion.short_forms import infer_gender, is_acronym
from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE, GraphReader
from hf_kg.graph.review.distinct_names import are_distinct_entities, has_distinguishing_part
from hf_kg.graph.storage.database import Database
from hf_kg.graph.storage.decisions import DecisionIndex, resolve_entities
from hf_kg.graph.storage.derived_links import BlockIndex
from hf_kg.graph.types import ReviewItem

NEIGHBOR_WINDOW_SIZE = 4
MIN_SIMILARITY = 0.8
"""The lowest similarity of two names that is proposed. A name has this similarity to a longer form of itself."""
NEIGHBOR_WEIGHT = 0.5
"""The weight of shared neighbours in a proposal's score, relative to that of the names."""
MAX_NEIGHBOR_COUNT = 1000
MAX_BLOCK_SIZE = 50
CANDIDATES_PER_PROPOSAL = 100
"""The number of pairs, for each requested proposal, whose neighbours are compared."""

type _Pair = frozenset[int]


class _Match(NamedTuple):
    """Two names that may corefer. If ``needs_neighbor``, the entities must also have a neighbour in common."""

    similarity: float
    reason: str
    needs_neighbor: bool = False


def find_merge_proposals(reader: GraphReader, limit: int) -> Iterator[ReviewItem]:
    """Yield at most ``limit`` groups, best first. Every two entities of a group match, and are not separated."""
    matches: dict[_Pair, _Match] = {}
    for pair, match in (*_iter_similar_names(reader), *_iter_unresolved_names(reader)):
        if len(pair) == 2:
            matches[pair] = max(match, matches.get(pair, match))
    separated_pairs = DecisionIndex(reader.db, reader.rules).separated_pairs
    entity_by_form = resolve_entities(reader.db, {form for form, _ in separated_pairs})
    for forms in separated_pairs:
        matches.pop(frozenset(map(entity_by_form.__getitem__, forms)), None)
    load_neighbors = cache(partial(_select_neighbors, reader.db))
    load_degree = cache(partial(reader.db.fetch_value, "SELECT degree FROM entities WHERE id = ?"))
    load_name = cache(partial(reader.db.fetch_value, "SELECT name FROM entities WHERE id = ?"))
    load_genders = cache(partial(_select_genders, reader))

    def rank_by_name(pair: _Pair) -> tuple[float, int, list[int]]:
        return matches[pair].similarity, min(map(load_degree, pair)), sorted(pair)

    scores, shared_counts = {}, {}
    for pair in nlargest(CANDIDATES_PER_PROPOSAL * limit, matches, key=rank_by_name):
        if are_distinct_entities(*map(load_name, pair)) or len(set().union(*map(load_genders, pair))) > 1:
            continue
        shared_count = shared_counts[pair] = len(frozenset.intersection(*map(load_neighbors, pair)))
        if shared_count or not matches[pair].needs_neighbor:
            scores[pair] = matches[pair].similarity + NEIGHBOR_WEIGHT * shared_count / (shared_count + 1)
    for pair, group in islice(_form_groups(sorted(scores, key=scores.__getitem__, reverse=True)), limit):
        entities = {key: reader.add_documents(*reader.entities([key])) for key in group}
        group.sort(key=lambda key: (entities[key]["local"], -load_degree(key), -len(entities[key]["name"]), key))
        neighbors = f"; shared neighbours: {shared_counts[pair]}" if shared_counts[pair] else ""
        yield {
            "kind": "match",
            "reason": matches[pair].reason + neighbors,
            "entities": [entities[key] for key in group],
        }


def _form_groups(ranked_pairs: list[_Pair]) -> Iterator[tuple[_Pair, list[int]]]:
    """Extend each pair that no earlier group contains to a clique. A chain of similar names is not one entity."""
    adjacent: dict[int, dict[int, None]] = defaultdict(dict)
    for first, second in map(sorted, ranked_pairs):
        adjacent[first][second] = adjacent[second][first] = None
    listed_pairs: set[_Pair] = set()
    for pair in ranked_pairs:
        if pair not in listed_pairs:
            group = sorted(pair)
            for key in adjacent[group[0]]:
                if all(key in adjacent[member] for member in group):
                    group.append(key)
            listed_pairs.update(map(frozenset, combinations(group, 2)))
            yield pair, group


def _select_genders(reader: GraphReader, key: int) -> set[str]:
    """Return the gender that the titles of a person's names state, or an empty set if they state none or both."""
    query = "SELECT name, type FROM names WHERE form IN (SELECT ?1 UNION SELECT form FROM members WHERE entity = ?1)"
    rows = reader.db.execute(query, [key])
    names = (name for name, label in rows if reader.rules.get_type_rule(label).kind == "person")
    genders = set(filter(None, map(infer_gender, names)))
    return genders if len(genders) == 1 else set()


def _select_neighbors(db: Database, key: int) -> frozenset[int]:
    query = f"SELECT tail FROM edges WHERE head = ?1 AND {IS_ACTIVE_EDGE} UNION ALL "
    query += f"SELECT head FROM edges WHERE tail = ?1 AND {IS_ACTIVE_EDGE} LIMIT {MAX_NEIGHBOR_COUNT}"
    return frozenset(db.fetch_column(query, key)) - {key}


def _iter_unresolved_names(reader: GraphReader) -> Iterator[tuple[_Pair, _Match]]:
    """Yield the pairs of each block that fusion left apart: one name under two types, and ambiguous short forms."""
    for _, members in BlockIndex(reader.db, reader.rules).iter_blocks("true"):
        members = sorted(members, key=lambda member: (member.role, member.is_local, member))[:MAX_BLOCK_SIZE]
        entity_by_form = resolve_entities(reader.db, {member.form for member in members})
        for name, other in combinations(members, 2):
            if name.role == Role.NAME and (match := _match_block_members(name, other)):
                yield frozenset((entity_by_form[name.form], entity_by_form[other.form])), match


def _match_block_members(name: BlockMember, other: BlockMember) -> _Match | None:
    is_local = name.is_local or other.is_local
    if normalize_type(name.label) != normalize_type(other.label):
        is_same_name = other.role == Role.NAME or (other.role == Role.ALIAS and other.kind != "person")
        reason = f"{name.name} has the types {name.label} and {other.label}"
        return _Match(1, reason, needs_neighbor=is_local) if is_same_name else None
    if other.role == Role.NAME:
        return _Match(MIN_SIMILARITY if is_local else 1, f"both are called {name.name}", needs_neighbor=is_local)
    if other.reason == "acronym" and not is_acronym(name.name):
        return None
    reason = f"{name.name} may be short for {other.full_name}"
    return _Match(MIN_SIMILARITY, reason, needs_neighbor=other.reason == WORD_OF_NAME)


def _iter_similar_names(reader: GraphReader) -> Iterator[tuple[_Pair, _Match]]:
    """Yield the pairs of entities of one type that have similar names or aliases.

    Candidates come from the sorted-neighborhood method: names are sorted by prefix and by suffix, and each is compared
    with the next ``NEIGHBOR_WINDOW_SIZE``.
    """
    names_by_type: dict[str, dict[tuple[str, int], str]] = defaultdict(dict)
    for name, label, entity in reader.db.execute(
        "SELECT name, type, coalesce(entity, form) FROM names LEFT JOIN members USING (form) WHERE scope = 'shared' "
        "AND names.reason != 'surname'"
    ):
        names_by_type[normalize_type(label)].setdefault((normalize_name(name), entity), name)
    for entity_type, names in names_by_type.items():
        kind = reader.rules.get_type_rule(entity_type).kind
        for sorted_names in (sorted(names), sorted(names, key=lambda item: (item[0][::-1], item[1]))):
            for index, first in enumerate(sorted_names):
                for second in sorted_names[index + 1 : index + 1 + NEIGHBOR_WINDOW_SIZE]:
                    if first[1] != second[1] and (match := _match_names(first[0], second[0], kind)):
                        reason = match.reason.format(names[first], names[second])
                        yield frozenset((first[1], second[1])), match._replace(reason=reason)


def _match_names(name: str, other_name: str, kind: CoarseType) -> _Match | None:
    """Compare two normalized names by Indel similarity. The ``reason`` is a template for their two spellings."""
    if name == other_name:
        return _Match(1, "both are called {0}")
    if similarity := normalized_similarity(name, other_name, score_cutoff=MIN_SIMILARITY):
        match = _Match(similarity, f"{{0}} and {{1}} are {similarity:.0%} alike")
    elif _is_prefix(name, other_name):
        match = _Match(MIN_SIMILARITY, "{1} begins with {0}")
    else:
        return None
    return None if has_distinguishing_part(name, other_name, kind) else match


def _is_prefix(name: str, other_name: str) -> bool:
    """Return whether ``other_name`` extends ``name``, which is not a country."""
    has_prefix = other_name.startswith(f"{name} " if name.isascii() else name)
    return has_prefix and len(name) >= 3 and not find_country(name)
