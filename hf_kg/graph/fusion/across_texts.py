"""Grouping forms into entities: by review decisions, then by spelling, the aliases that texts define, and inference."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

GENDERED_NAME = "name without Mr or Ms"
"""The reason of the alias link from a person's form with a stated gender to the form of the name without one."""


class LinkConstraint(NamedTuple):
    """A must-link or cannot-link decision on two forms. A merged entity keeps the id of ``first``."""

    decision: int
    must_link: bool
    first: int
    second: int


class InferredLink(NamedTuple):
    """A link that the corpus as a whole implies. ``is_same_name`` is true for two spellings of one name."""

    form: int
    target: int
    reason: str
    is_same_name: bool = False


def group_forms(
    constraints: Iterable[LinkConstraint],
    alias_links: Iterable[tuple[int, int, str]],
    inferred_links: Iterable[InferredLink],
) -> dict[int, tuple[int, str]]:
    """Map each form that joins another to its entity key and the merge reason, independently of input order.

    Later decisions override earlier contradictory ones. ``alias_links`` are ``(short form, full form, reason)``.
    A short form joins an entity only if all its full forms belong to that entity, so an acronym with two expansions
    never merges them. An inferred link applies only to a name that no decision or other link has resolved.
    """
    groups, decided_forms = _ConstrainedUnionFind(), set()
    for decision, must_link, first, second in sorted(constraints, reverse=True):
        if must_link:
            groups.union(second, first, f"decision {decision}")
            decided_forms.add(groups.find(first))
        else:
            groups.forbid_union(first, second)
    alias_links, inferred_links = sorted(alias_links), sorted(inferred_links)
    gender_links = _resolve_gender_links(alias_links, groups)
    for form, target, reason, is_same_name in (*gender_links, *inferred_links):
        if is_same_name:
            # An entity keeps the id that a decision gave it.
            groups.union(*((target, form) if groups.find(form) in decided_forms else (form, target)), reason)
    expansions: dict[int, dict[int, str]] = defaultdict(dict)
    for short_form, full_form, reason in alias_links:
        if reason != GENDERED_NAME and groups.find(short_form) != groups.find(full_form):
            expansions[groups.find(short_form)].setdefault(full_form, reason)
    pending_links = [(groups.find(link.form), link) for link in inferred_links if not link.is_same_name]
    while unambiguous := [form for form, targets in expansions.items() if len(set(map(groups.find, targets))) == 1]:
        for short_form in unambiguous:
            groups.union(short_form, *min(expansions.pop(short_form).items()))
    for form, link in pending_links:
        if form not in decided_forms and form not in groups.parents:
            groups.union(form, link.target, link.reason)
    return {form: (groups.find(form), reason) for form, (_, reason) in groups.parents.items()}


def _resolve_gender_links(
    alias_links: Iterable[tuple[int, int, str]], groups: _ConstrainedUnionFind
) -> list[InferredLink]:
    """Return the links of the names that have one gender. For any other, add cannot-link constraints to ``groups``."""
    forms_by_name = defaultdict(list)
    for form, name, reason in alias_links:
        if reason == GENDERED_NAME:
            forms_by_name[name].append(form)
    links = []
    for name, forms in forms_by_name.items():
        if len(set(map(groups.find, forms))) == 1:
            links.append(InferredLink(forms[0], name, GENDERED_NAME, is_same_name=True))
        else:
            for first, second in combinations([name, *forms], 2):
                groups.forbid_union(first, second)
    return links


class _ConstrainedUnionFind:
    """Disjoint sets with cannot-link constraints. ``parents`` maps a form to its parent and the merge reason."""

    def __init__(self) -> None:
        self.parents: dict[int, tuple[int, str]] = {}
        self._cannot_link: dict[int, set[int]] = defaultdict(set)

    def find(self, form: int) -> int:
        while form in self.parents:
            form = self.parents[form][0]
        return form

    def forbid_union(self, first: int, second: int) -> None:
        self._cannot_link[self.find(first)].add(second)
        self._cannot_link[self.find(second)].add(first)

    def union(self, form: int, target: int, reason: str) -> None:
        form, target = self.find(form), self.find(target)
        if form != target and target not in map(self.find, self._cannot_link[form]):
            self.parents[form] = target, reason
            self._cannot_link[target] |= self._cannot_link.pop(form)
