"""Entity resolution across texts: the links that the forms of one block imply.

The result depends only on the block's members and on the texts that mention them, so it is independent of the order
in which documents arrive, and a new document affects only the blocks of its names.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from hf_kg.graph.fusion import short_forms
from hf_kg.graph.fusion.across_texts import InferredLink
from hf_kg.graph.fusion.blocking import (
    ADMINISTRATIVE_SUFFIX,
    COUNTRY,
    LEGAL_FORM,
    SPELLING,
    WORD_OF_NAME,
    Role,
    compute_spelling,
)
from hf_kg.graph.fusion.countries import COUNTRY_TYPES, DEMONYM, find_country
from hf_kg.graph.fusion.names import MISCELLANEOUS_TYPES, UNTYPED_LABELS, CoarseType, normalize_type, strip_namespace

MIN_DOMINANCE = 4
"""A meaning or type of a name is dominant if it occurs in this many times more texts than all the others together."""
MIN_AGREEING_FRACTION = 0.5
"""The fraction of a short form's texts whose context must agree with that of the full name."""
MAX_SHORT_CONTEXT_SIZE = 3
"""In a text with at most this many other names, one shared name is an agreement. Other texts need two."""
MIN_RECURRING_SURNAME_TEXTS = 3
MAX_NAMES_IN_REASON = 3

_HOMONYMOUS_DIVISION = re.compile(
    ".*(?:吉林市|(?:长沙|南昌|承德|抚顺|辽阳|铁岭|朝阳|通化|吉安|安阳|新乡|濮阳|湘潭|衡阳|邵阳|岳阳|乌鲁木齐|伊宁|和田|临夏|"
    "河南)县|(?:河北|黄山|荆州|淮安|甘孜|白银|广安|东营)[区县])"
)
"""Divisions whose name without its suffix is that of a larger division: 长沙 is 长沙市, and never 长沙县."""

type Context = frozenset[str]
"""The canonical shared names of one text."""
type ContextLoader = Callable[[int], Sequence[Context]]
"""Returns the contexts of a sample of the texts that mention a form."""


class BlockMember(NamedTuple):
    """A surface form in a block.

    Attributes:
        name: The surface form, which ``text_count`` texts use.
        full_name: The canonical name of ``form``, which is mentioned in ``form_text_count`` texts.
    """

    form: int
    role: Role
    reason: str
    name: str
    label: str
    kind: CoarseType
    is_local: bool
    text_count: int
    full_name: str
    form_text_count: int


def infer_links(members: Iterable[BlockMember], load_contexts: ContextLoader) -> Iterator[InferredLink]:
    """Yield the links between the forms of one block."""
    members_by_type = defaultdict(list)
    for member in sorted(members, key=_rank_member):
        entity_type = normalize_type(member.label)
        is_country = member.reason == COUNTRY and strip_namespace(entity_type) in COUNTRY_TYPES
        members_by_type["place" if is_country else entity_type].append(member)
    for typed_members in members_by_type.values():
        names = [member for member in typed_members if member.role == Role.NAME]
        shared_names = [member for member in names if not member.is_local]
        if not names or len(typed_members) == 1:
            continue
        yield from _link_spellings(shared_names, load_contexts)
        name_forms = {member.form for member in names}
        candidates = _group_candidates(member for member in typed_members if member.form not in name_forms)
        if candidates and shared_names and shared_names[0].reason != COUNTRY:
            yield from _link_short_form(shared_names[0], candidates, load_contexts)
        if surnames := [member for member in names if member.is_local]:
            yield from _link_surnames(surnames, candidates, load_contexts)
    yield from _link_types(members_by_type)


def _rank_member(member: BlockMember) -> tuple[object, ...]:
    """Return a sort key. The first of several spellings gives the entity its id and name."""
    return member.role, member.reason != LEGAL_FORM, -member.form_text_count, -len(member.full_name), member


def _find_dominant[Key](weights: Mapping[Key, int]) -> Key | None:
    total = sum(weights.values())
    return next((key for key, weight in weights.items() if weight >= MIN_DOMINANCE * (total - weight)), None)


def _link_spellings(names: Sequence[BlockMember], load_contexts: ContextLoader) -> Iterator[InferredLink]:
    """Link equal spellings. Legal forms distinguish companies only if a text mentions two of them as two entities."""
    by_spelling = {compute_spelling(member.name): member for member in reversed(names)}
    has_distinct_companies = any(
        any(other.name in context for context in load_contexts(member.form))
        for member, other in permutations(by_spelling.values(), 2)
        if member.reason == LEGAL_FORM
    )
    for member in names:
        equal_name = by_spelling[compute_spelling(member.name)]
        target = equal_name if has_distinct_companies else names[0]
        if member.form != target.form:
            reason = SPELLING if equal_name is target else member.reason if member.reason != SPELLING else target.reason
            yield InferredLink(member.form, target.form, reason, is_same_name=True)


def _group_candidates(members: Iterable[BlockMember]) -> list[list[BlockMember]]:
    """Group the possible full names by spelling. An alias counts if it is derived from the name, unlike "Licensor"."""
    groups = defaultdict(list)
    for member in members:
        if member.reason == DEMONYM:  # The language German is not short for Germany.
            continue
        if member.role == Role.EXPANSION or short_forms.is_derived_from(member.name, member.full_name):
            groups[compute_spelling(member.full_name, member.kind == "person")].append(member)
    return list(groups.values())


def _count_texts(candidate: Iterable[BlockMember]) -> int:
    return sum({member.form: member.form_text_count for member in candidate}.values())


def _count_alias_texts(candidate: Iterable[BlockMember]) -> int:
    return sum(member.text_count for member in candidate if member.role == Role.ALIAS)


def _link_short_form(
    name: BlockMember, candidates: Sequence[list[BlockMember]], load_contexts: ContextLoader
) -> Iterator[InferredLink]:
    """Link a shared name to the full name that it abbreviates."""
    regions = [group for group in candidates if any(member.reason == ADMINISTRATIVE_SUFFIX for member in group)]
    if len(regions) > 1:  # 吉林 joins neither 吉林省 nor 吉林市.
        return
    candidates = [group for group in candidates if not _HOMONYMOUS_DIVISION.fullmatch(group[0].full_name)]
    # If both 朝阳市 and 朝阳区 occur, the context of 朝阳 decides between them.
    has_district = any(group[0].full_name.endswith(("区", "县")) for group in candidates if group not in regions)
    if regions and regions[0] in candidates and not has_district:
        yield InferredLink(name.form, regions[0][0].form, ADMINISTRATIVE_SUFFIX)
        return
    longer_names = [group for group in candidates if all(member.reason == WORD_OF_NAME for member in group)]
    if link := _link_by_cooccurrence(name, longer_names, load_contexts):
        yield link
        return
    candidates = [group for group in candidates if group not in longer_names]
    is_acronym = short_forms.is_acronym(name.name)
    candidates = [group for group in candidates if is_acronym or any(member.reason != "acronym" for member in group)]
    alias_counts = {index: count for index, group in enumerate(candidates) if (count := _count_alias_texts(group))}
    if alias_counts and name.kind != "person":
        if (index := _find_dominant(alias_counts)) is not None:
            target, count = candidates[index][0], alias_counts[index]
            if count > 1 and (is_acronym or target.reason.startswith("defined by")):
                yield InferredLink(name.form, target.form, f"used for this name in {count} texts")
                return
            if is_acronym or MIN_DOMINANCE * count >= name.form_text_count:
                yield from _link_by_context([name], [candidates[index]], load_contexts)
        return
    yield from _link_by_context([name], candidates, load_contexts)


def _link_by_cooccurrence(
    name: BlockMember, candidates: Sequence[list[BlockMember]], load_contexts: ContextLoader
) -> InferredLink | None:
    """Link one word of an organisation's name if texts regularly use the two together, as they do for clubs.

    The last word must occur as a name: either it is ``name``, or it is a city's, unlike that of most subsidiaries.
    """
    contexts = load_contexts(name.form) if candidates and name.form_text_count > 1 else []
    counts = Counter(
        index for index, (member, *_) in enumerate(candidates) for names in contexts if member.name in names
    )
    if (index := _find_dominant(counts)) is None or counts[index] < max(2, len(contexts) / MIN_DOMINANCE):
        return None
    target = candidates[index][0]
    if not any(target.name.split()[-1] in context for context in contexts):
        return None
    return InferredLink(name.form, target.form, f"{WORD_OF_NAME}, which {counts[index]} texts use with the full name")


def _link_surnames(
    surnames: Sequence[BlockMember], candidates: Sequence[list[BlockMember]], load_contexts: ContextLoader
) -> Iterator[InferredLink]:
    """Link each text's unresolved surname. If both Mr and Ms occur with it, such mentions are not linked."""
    all_names = [member.name for members in (surnames, *candidates) for member in members]
    if len({short_forms.infer_gender(name) for name in all_names} - {None}) > 1:
        surnames = [member for member in surnames if not short_forms.infer_gender(member.name)]
    return _link_by_context(surnames, candidates, load_contexts)


def _link_by_context(
    names: Sequence[BlockMember], candidates: Sequence[list[BlockMember]], load_contexts: ContextLoader
) -> Iterator[InferredLink]:
    """Link each of ``names`` to the dominant one of the candidates whose context agrees with its own."""
    pooled_contexts = [
        frozenset().union(*(context for form in {member.form for member in group} for context in load_contexts(form)))
        for group in candidates
    ]
    full_names = {member.full_name for group in candidates for member in group}
    unresolved = []
    for name in names:
        contexts = load_contexts(name.form)
        # A text that also has a full name was not resolved because it is ambiguous, or states that the two differ.
        usable = [context - {name.name} for context in contexts if full_names.isdisjoint(context)]
        agreements = {
            index: shared
            for index, pooled in enumerate(pooled_contexts)
            for shared in [[context & pooled for context in usable if _is_agreeing(context, pooled)]]
            if len(shared) >= MIN_AGREEING_FRACTION * len(contexts)
        }
        if (index := _find_dominant({index: _count_texts(candidates[index]) for index in agreements})) is not None:
            target = candidates[index][0]
            reason = "short form" if target.role == Role.ALIAS and ":" in target.reason else target.reason
            yield InferredLink(name.form, target.form, _format_reason(reason, frozenset().union(*agreements[index])))
        elif name.is_local and usable and not agreements:
            unresolved.append((name.form, usable[0]))
    yield from _link_recurring_surname(unresolved)


def _link_recurring_surname(contexts: Sequence[tuple[int, Context]]) -> Iterator[InferredLink]:
    """Link the uses of a surname that has no full name, if their texts have one name in common and agree otherwise."""
    counts = Counter(name for _, context in contexts for name in context)
    common_name = min(counts, key=lambda name: (-counts[name], name), default="")
    contexts = sorted((form, context) for form, context in contexts if common_name in context)
    counts = Counter(name for _, context in contexts for name in context)
    recurring = frozenset(name for name, count in counts.items() if count > 1)
    agreeing = [(form, context & recurring) for form, context in contexts if _is_agreeing(context, recurring)]
    if len(agreeing) >= MIN_RECURRING_SURNAME_TEXTS:
        for form, shared in agreeing[1:]:
            yield InferredLink(form, agreeing[0][0], _format_reason("equal surname", shared))


def _is_agreeing(context: Context, other_context: Context) -> bool:
    """Return whether the contexts share enough names. Countries alone are not enough: unrelated texts share them."""
    shared = context & other_context
    is_enough = len(shared) > 1 or len(context) <= MAX_SHORT_CONTEXT_SIZE
    return is_enough and not all(map(find_country, shared))


def _format_reason(reason: str, shared_names: Context) -> str:
    return f"{reason}, in texts that share {', '.join(sorted(shared_names)[:MAX_NAMES_IN_REASON])}"


def _link_types(members_by_type: Mapping[str, list[BlockMember]]) -> Iterator[InferredLink]:
    """Link a name without a type, or with a rare one, to the entity that has this name under its dominant type."""
    targets, weights = {}, {}
    for entity_type, members in members_by_type.items():
        # A surname is no evidence of the type: many locations and companies are named after a person.
        uses = [
            member
            for member in members
            if member.role != Role.EXPANSION and not member.is_local
            if member.role == Role.NAME or member.kind != "person" or " " in compute_spelling(member.name, True)
        ]
        if uses and entity_type not in UNTYPED_LABELS:
            weights[entity_type] = sum(member.text_count for member in uses)
            if uses[0].role == Role.NAME or _find_dominant(_count_by_form(uses)) == uses[0].form:
                targets[entity_type] = uses[0]
    if (usual_type := _find_dominant(weights)) not in targets:
        return
    target = targets[usual_type]
    for entity_type, (member, *_) in members_by_type.items():
        if entity_type == usual_type or member.role != Role.NAME or member.is_local or member.reason == LEGAL_FORM:
            continue
        if entity_type in UNTYPED_LABELS:
            yield InferredLink(member.form, target.form, "equal name without a type")
        elif _is_confusable(member) and _is_confusable(target) and not _is_namesake(member, target):
            counts = f"{weights[entity_type]} of {sum(weights.values())} texts"
            yield InferredLink(member.form, target.form, f"equal name, typed {member.label} in only {counts}")


def _count_by_form(members: Iterable[BlockMember]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for member in members:
        counts[member.form] += member.text_count
    return counts


def _is_namesake(member: BlockMember, target: BlockMember) -> bool:
    """Return whether one is probably named after the other: a national team, or Lowmoor University after Lowmoor."""
    if member.kind == "place" and not short_forms.is_acronym(member.name):
        return compute_spelling(member.name) != compute_spelling(target.full_name)
    return member.kind == "organisation" and bool(find_country(member.name))


def _is_confusable(member: BlockMember) -> bool:
    """Return whether taggers confuse the type of ``member``. A book and a film with one title are two entities."""
    return member.kind != "thing" or normalize_type(member.label) in MISCELLANEOUS_TYPES
