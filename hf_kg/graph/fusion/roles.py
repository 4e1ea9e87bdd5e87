"""Role-based names, such as 被告_1 and 被告_1/机动车, which pool the parties of many documents into shared entities."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from hf_kg.document import Document, Entity
from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.fusion.rules import Rules

# The text between a role and the name: 被告人张某, 被告一：张某, 上诉人（原审被告）张某, Defendant, Orla Venn.
_ROLE_SEPARATOR = r"[人一二三四五\d]?(?:[(（][^()（）]{1,12}[)）])?[\s:：,]*"
_MAX_LEFT_CONTEXT_LENGTH = 32


def assign_role_names[Party: Hashable](document: Document, parties: Sequence[Party], rules: Rules) -> dict[Party, str]:
    """Return the name of each party whose type has ``identity: role``. Entity ``i`` refers to ``parties[i]``.

    The name derives from, in order of priority: the party's first role in the text, its parent (the party at the other
    end of a ``via`` relation), or its type. Parties with equal names are numbered in order of first mention.
    """
    first_mentions: dict[Party, Entity] = {}
    roles: dict[Party, str] = {}
    next_list_item_start, role = -1, None
    for entity, party in zip(document.entities, parties, strict=True):
        if (rule := rules.get_type_rule(entity.label)).identity == "role":
            first_mentions.setdefault(party, entity)
            # A role applies to every item of a list: in 被告张某、王某 both are defendants.
            inherited_role = role if entity.start == next_list_item_start else None
            next_list_item_start = entity.end + 1 if document.text.startswith("、", entity.end) else -1
            if role := _find_role(document.text, entity, rule.roles) or inherited_role:
                roles.setdefault(party, role)
    stem_counts: Counter[str] = Counter()
    names: dict[Party, str] = {}

    def assign_name(party: Party, stem: str, number_first: bool = True) -> None:
        stem_counts[stem] += 1
        names[party] = f"{stem}_{stem_counts[stem]}" if number_first or stem_counts[stem] > 1 else stem

    role_only_parties = [party for party, role in roles.items() if _is_role_only(first_mentions[party].text, role)]
    for party, entity in first_mentions.items():
        if party not in role_only_parties and (party in roles or not rules.get_type_rule(entity.label).via):
            assign_name(party, roles.get(party, entity.label))
    for party in role_only_parties:
        # "The defendant" refers to the named defendant if there is exactly one.
        if stem_counts[roles[party]] == 1:
            names[party] = f"{roles[party]}_1"
        else:
            assign_name(party, roles[party])
    while unnamed_parties := [party for party in first_mentions if party not in names]:
        parent_names = _find_parent_names(document, parties, names, rules)
        for party in [party for party in unnamed_parties if party in parent_names] or unnamed_parties:
            label, has_parent = first_mentions[party].label, party in parent_names
            assign_name(party, f"{parent_names[party]}/{label}" if has_parent else label, number_first=not has_parent)
    return names


def _is_role_only(mention_text: str, role: str) -> bool:
    return normalize_name(mention_text).removeprefix("the ") == normalize_name(role)


def _find_role(text: str, entity: Entity, roles: Sequence[str]) -> str | None:
    """Return the longest role that begins ``entity``, is one of its classes, or directly precedes it."""
    left_context = text[max(0, entity.start - _MAX_LEFT_CONTEXT_LENGTH) : entity.start]
    for role in sorted(roles, key=len, reverse=True):
        is_prefix = re.match(rf"(?i)(?:the )?{re.escape(role)}(?![a-z])", entity.text)
        if is_prefix or role in entity.classes or re.search(rf"(?i){re.escape(role)}{_ROLE_SEPARATOR}$", left_context):
            return role
    return None


def _find_parent_names[Party: Hashable](
    document: Document, parties: Sequence[Party], names: Mapping[Party, str], rules: Rules
) -> dict[Party, str]:
    """Map each party to the name of its parent: the party in ``names`` linked by the top-priority ``via`` relation."""
    candidates: dict[Party, list[tuple[int, str]]] = {}
    for relation in document.relations:
        label = normalize_name(relation.label)
        for index, parent_index in ((relation.head, relation.tail), (relation.tail, relation.head)):
            via = rules.get_type_rule(document.entities[index].label).via
            if label in via and parties[parent_index] in names:
                candidates.setdefault(parties[index], []).append((via.index(label), names[parties[parent_index]]))
    return {party: min(ranked_names)[1] for party, ranked_names in candidates.items()}
