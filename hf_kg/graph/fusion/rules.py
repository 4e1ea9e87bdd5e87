"""Fusion rules: the identity criterion of each entity type, and the properties of relations."""

import reprlib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError
from hf_kg.graph.fusion.names import CoarseType, infer_coarse_type, normalize_name, normalize_type
lazy from hf_kg.graph.fusion.rules_file import read_settings

SECTIONS = ("types", "aliases", "same", "symmetric", "directed", "inverse", "single_valued")
TYPE_RULE_KEYS = ("kind", "identity", "roles", "via", "aliases")
IDENTITIES = ("name", "document", "type", "role")
COARSE_TYPES = get_args(CoarseType)
DEFAULT_ROLES = ("原告", "被告", "上诉人", "被上诉人", "第三人", "被害人", "plaintiff", "defendant")
DEFAULT_SYMMETRIC = frozenset({"spouse", "sibling", "partner of", "met with", "in conflict with", "合作伙伴", "会见"})


@dataclass(frozen=True, slots=True)
class TypeRule:
    """The rule of one entity type.

    Attributes:
        kind: The coarse type, which selects the name heuristics that apply.
        identity: One of ``IDENTITIES``.
        roles: The roles that ``identity="role"`` recognises.
        via: The normalized relations through which an entity is named after another, in order of priority.
        aliases: Maps a normalized name to its canonical name.
        has_events: False if the rule sets another identity or kind, which overrides marked triggers.
    """

    kind: CoarseType
    identity: str = "name"
    roles: tuple[str, ...] = DEFAULT_ROLES
    via: tuple[str, ...] = ()
    aliases: dict[str, str] = field(default_factory=dict)
    has_events: bool = True


class Rules:
    """Validated fusion rules. Relations are compared by their normalized names.

    Args:
        settings: The parsed content of a rules file. None selects the default rules.

    Raises:
        InputError: ``settings`` has an unknown key, a value of the wrong type, or contradictory rules.
    """

    def __init__(self, settings: object = None) -> None:
        self.settings = sections = _parse_mapping(settings, "The rules", SECTIONS)
        self.same, self.symmetric, self.single_valued, directed = (
            set(map(normalize_name, _parse_names(sections.get(key), key)))
            for key in ("same", "symmetric", "single_valued", "directed")
        )
        self.inverse = self._parse_inverses(sections.get("inverse"))
        if contradictory := self.symmetric & directed:
            raise InputError(f"{min(contradictory)!r} is both symmetric and directed", "Keep one of the two rules")
        invertible_relations = {*self.inverse, *map(normalize_name, self.inverse.values())}
        self._all_symmetric = self.symmetric | (DEFAULT_SYMMETRIC - directed - invertible_relations)
        self._aliases = _parse_aliases(sections.get("aliases"))
        types = _parse_mapping(sections.get("types"), "types")
        self._type_rules: dict[str, TypeRule] = {}
        for label, value in types.items():
            rule = self._parse_type_rule(label, value)
            if self._type_rules.setdefault(normalize_type(label), rule) != rule:
                synonym = next(other for other in types if normalize_type(other) == normalize_type(label))
                raise InputError(f"{synonym!r} and {label!r} are one type, with two rules", "Keep one of the rules")

    @classmethod
    def read(cls, path: StrPath) -> Rules:
        """Return the rules in the YAML file at ``path``. Raise ``InputError`` if it is unreadable or invalid."""
        settings = read_settings(Path(path))
        try:
            return cls(settings)
        except InputError as error:
            raise InputError(error.message, error.hint, location=path) from None

    def get_type_rule(self, label: str) -> TypeRule:
        """Return the rule of the entity type ``label``, or the default rule of its inferred coarse type."""
        if (entity_type := normalize_type(label)) not in self._type_rules:
            self._type_rules[entity_type] = TypeRule(infer_coarse_type(entity_type), aliases=self._aliases)
        return self._type_rules[entity_type]

    def resolve_inverse(self, relation: str) -> tuple[str, bool]:
        """Return the relation under which edges of ``relation`` are stored, and whether head and tail are swapped."""
        inverse = self.inverse.get(normalize_name(relation))
        return (relation, False) if inverse is None else (inverse, True)

    def is_symmetric(self, relation: str) -> bool:
        return normalize_name(relation) in self._all_symmetric

    def canonicalize_triple[End: (int, Any)](self, head: End, relation: str, tail: End) -> tuple[End, str, End]:
        """Return the triple in its stored direction. For a symmetric relation, ``head <= tail``."""
        relation, is_swapped = self.resolve_inverse(relation)
        if self.is_symmetric(relation):
            is_swapped = head > tail
        return (tail, relation, head) if is_swapped else (head, relation, tail)

    def _parse_inverses(self, value: object) -> dict[str, str]:
        """Map each normalized inverse to the stored relation. A relation that is its own inverse is symmetric."""
        inverses: dict[str, str] = {}
        for relation, names in _parse_mapping(value, "inverse").items():
            for name in map(normalize_name, _parse_names(names, f"inverse: {relation}")):
                if name == normalize_name(relation):
                    self.symmetric.add(name)
                elif normalize_name(relation) not in inverses:
                    inverses[name] = relation
        if chained_names := [relation for relation in inverses.values() if normalize_name(relation) in inverses]:
            raise InputError(f"{chained_names[0]!r} is in two pairs of inverses", "Keep one of the pairs")
        return inverses

    def _parse_type_rule(self, label: str, value: object) -> TypeRule:
        key = f"types: {label}"
        rule = _parse_mapping({"identity": value} if value and isinstance(value, str) else value, key, TYPE_RULE_KEYS)
        kind = rule.get("kind", infer_coarse_type(normalize_type(label)))
        identity = rule.get("identity", "role" if "roles" in rule or "via" in rule else "name")
        return TypeRule(
            _parse_choice(normalize_type(kind) if isinstance(kind, str) else kind, f"{key}: kind", COARSE_TYPES),
            _parse_choice(identity, f"{key}: identity", IDENTITIES),
            tuple(_parse_names(rule.get("roles", [] if "via" in rule else list(DEFAULT_ROLES)), f"{key}: roles")),
            tuple(normalize_name(self.resolve_inverse(via)[0]) for via in _parse_names(rule.get("via"), f"{key}: via")),
            self._aliases | _parse_aliases(rule.get("aliases")),
            has_events=rule.keys().isdisjoint({"identity", "roles", "via"}) and rule.get("kind", "event") == "event",
        )


def _parse_aliases(value: object) -> dict[str, str]:
    canonical_names: dict[str, str] = {}
    for name, aliases in _parse_mapping(value, "aliases").items():
        for alias in (name, *_parse_names(aliases, f"aliases: {name}")):
            if (existing := canonical_names.setdefault(normalize_name(alias), name)) != name:
                raise InputError(f"The alias {alias!r} is listed for both {existing!r} and {name!r}", "List it once")
    return canonical_names


def _parse_mapping(value: object, key: str, allowed_keys: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(mapping := value or {}, dict):
        raise InputError(f"{key} must be a mapping", "Write one `name: value` on each line")
    if not allowed_keys:
        return mapping
    return {_parse_choice(name, f"{key}: a key", allowed_keys): item for name, item in mapping.items()}


def _parse_names(value: object, key: str) -> list[str]:
    names = [value] if value and isinstance(value, str) else value or []
    if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"{key} must be a list of names", "Write them as [first, second]")
    return names


def _parse_choice(value: object, key: str, choices: Collection[str]) -> Any:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{key} is {reprlib.repr(value)}", f"Use one of: {', '.join(choices)}")
    return value.lower()
