"""Entity resolution within one text: assigning a form to each mention. Mentions with one form are one entity."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, product
from operator import attrgetter
from typing import NamedTuple

from hf_kg.document import Document, Entity
from hf_kg.graph.fusion import short_forms
from hf_kg.graph.fusion.across_texts import GENDERED_NAME
from hf_kg.graph.fusion.countries import COUNTRY_TYPES, DEMONYM, find_country, find_homonymous_state, is_nationality
from hf_kg.graph.fusion.events import group_triggers
from hf_kg.graph.fusion.name_nodes import NameNode, analyze_name, normalize_document
from hf_kg.graph.fusion.names import (
    HAN,
    MISCELLANEOUS_TYPES,
    UNTYPED_LABELS,
    is_literal,
    normalize_name,
    normalize_type,
    strip_namespace,
)
from hf_kg.graph.fusion.roles import assign_role_names
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.keys import compute_key

_MAX_CONNECTIVE_LENGTH = 50
_LANGUAGE_RELATION = re.compile("language|语言", re.IGNORECASE)
# Short forms with these merge reasons are distinctive enough to refer to the same entity in other texts.
_GLOBAL_REASONS = {"acronym", "name without its legal form", "name without a middle name"}

type _KeyPairs = Collection[tuple[int, int]]
type _Lookup = tuple[str, short_forms.Words]


class SurfaceForm(NamedTuple):
    """A name that a text uses for a form.

    Attributes:
        reason: Why ``name`` refers to the form. Empty for the form's canonical name.
        scope: ``shared`` between texts, ``local`` to one, an ``event``, ``pooled`` by type or role, or ``value``.
    """

    form: int
    reason: str
    name: str
    type: str
    scope: str


class FusionResult(NamedTuple):
    """``forms[i]`` is the form of mention ``i``. ``alias_links`` are ``(short form, full form, reason)``."""

    forms: list[int]
    surface_forms: set[SurfaceForm]
    alias_links: set[tuple[int, int, str]]


def compute_shared_key(label: str, name: str) -> int:
    """Return the form of a name that is shared between texts."""
    return compute_key(normalize_type(label), normalize_name(name))


def compute_local_key(shared_key: int, digest: int) -> int:
    """Return the form of a name that is local to the text with this ``digest``."""
    return compute_key(shared_key, digest)


def derive_event_key(shared_key: int, ordinal: int) -> int:
    """Return the key of event number ``ordinal``, from 0, among a text's events with the name ``shared_key``."""
    return compute_key(shared_key, "event", ordinal) if ordinal else shared_key


def fuse_mentions(document: Document, digest: int, rules: Rules, separated_pairs: _KeyPairs = ()) -> FusionResult:
    """Resolve the entities of ``document``, which must be sorted by offset, without linking ``separated_pairs``."""
    return _Resolver(normalize_document(document), digest, rules, separated_pairs).resolve()


class _Resolver:
    """For mention ``i``, ``spellings[i]`` is its literal name and ``referents[i]`` its name after coreference."""

    def __init__(self, document: Document, digest: int, rules: Rules, separated_pairs: _KeyPairs) -> None:
        self.document, self.digest, self.rules, self.separated_pairs = document, digest, rules, separated_pairs
        self.names: dict[tuple[str, str], NameNode] = {}
        self.spellings = [self._intern_name(entity.text, self._select_label(entity)) for entity in document.entities]
        self.referents = list(self.spellings)
        self.genders: dict[NameNode, str] = {}

    def resolve(self) -> FusionResult:
        self._link_events()
        self._link_listed_aliases()
        annotated_names = self._link_coreferences()
        self._link_titled_names()
        self._link_defined_aliases()
        self._link_short_forms(annotated_names, country_names=self._link_countries())
        roots = [name.root for name in self.referents]
        role_names = assign_role_names(self.document, roots, self.rules)
        canonical = {root: self._create_canonical_form(root, role_names.get(root)) for root in roots}
        alias_links = {
            (name.key, target.form, name.reason)
            for name in self.names.values()
            if name.is_global and not name.is_local and (target := canonical.get(name.root))
            if target.scope == "shared"
        }
        alias_links |= {
            (target.form, root.key, GENDERED_NAME)
            for root, target in canonical.items()
            if target.scope == "shared" and target.form != root.key
        }
        surface_forms = {*canonical.values(), *self._iter_aliases(canonical)}
        return FusionResult([canonical[root].form for root in roots], surface_forms, alias_links)

    def _iter_aliases(self, canonical: dict[NameNode, SurfaceForm]) -> Iterator[SurfaceForm]:
        """Yield each spelling that differs from its canonical name, and each alias that is defined but not used."""
        for entity, spelling, referent in zip(self.document.entities, self.spellings, self.referents, strict=True):
            if (target := canonical[referent.root]).name != entity.text:
                reason = spelling.reason if referent is spelling else "annotated as the same"
                pooling_reason = f"identity by {referent.rule.identity}" if target.scope == "pooled" else ""
                yield target._replace(reason=reason or pooling_reason, name=entity.text, type=entity.label)
        for name in self.names.values():
            if name.parent and name.root in canonical:
                yield canonical[name.root]._replace(reason=name.reason, name=name.text, type=name.label)

    def _select_label(self, entity: Entity) -> str:
        """Return the label of ``entity``, or that of countries for a nationality that is tagged MISC, as in CoNLL."""
        rule, entity_type = self.rules.get_type_rule(entity.label), strip_namespace(entity.label)
        is_miscellaneous = rule.kind == "thing" and (entity_type in MISCELLANEOUS_TYPES or entity_type == "other")
        if not is_miscellaneous or rule.identity != "name" or normalize_name(entity.text) in self._languages:
            return entity.label
        country = is_nationality(entity.text, self.document.text, entity.end) and find_country(entity.text)
        if not country:
            return entity.label
        keys = compute_shared_key(entity.label, entity.text), compute_shared_key(self._country_label, country.name)
        return entity.label if self._is_separated(*keys) else self._country_label

    @cached_property
    def _languages(self) -> set[str]:
        """The normalized names that are the tail of a relation such as ``official language``."""
        relations = (relation for relation in self.document.relations if _LANGUAGE_RELATION.search(relation.label))
        return {normalize_name(self.document.entities[relation.tail].text) for relation in relations}

    @cached_property
    def _country_label(self) -> str:
        labels = {entity.label for entity in self.document.entities}
        return min((label for label in labels if strip_namespace(label) in COUNTRY_TYPES), default="LOC")

    def _intern_name(self, text: str, label: str) -> NameNode:
        rule = self.rules.get_type_rule(label)
        if label in UNTYPED_LABELS and is_literal(text) and not self._has_numeric_ids:
            rule = replace(rule, kind="value")
        identity, key, is_local = analyze_name(text, label, rule.kind)
        if (name := self.names.get(identity)) is None:
            name = self.names[identity] = NameNode(text, label, identity[0], rule, key, is_local)
        return name

    @cached_property
    def _has_numeric_ids(self) -> bool:
        """Whether every name is an integer, as in a row of an edge list, where 1999 is an id and not a year."""
        return all(entity.text.isdecimal() for entity in self.document.entities)

    def _find_name(self, text: str, label: str) -> NameNode | None:
        return self.names.get((normalize_type(label), normalize_name(text)))

    def _is_separated(self, first_key: int, second_key: int) -> bool:
        if not self.separated_pairs:
            return False
        variants: list[tuple[int, ...]] = [
            (key, compute_local_key(key, self.digest)) for key in (first_key, second_key)
        ]
        if first_key != second_key:
            variants = [(*keys, compute_key(keys[0], "female"), compute_key(keys[0], "male")) for keys in variants]
        return any(pair in self.separated_pairs for pair in product(*variants))

    def _link_alias(self, alias: NameNode, target: NameNode, reason: str, is_global: bool = False) -> None:
        """Do nothing if ``alias`` has a parent, or if the link would form a cycle or join a separated pair."""
        conflicts = (name is alias or self._is_separated(alias.key, name.key) for name in target.path_to_root)
        if not alias.parent and not any(conflicts):
            alias.parent, alias.reason, alias.is_global = target.root, reason, is_global

    def _link_events(self) -> None:
        """Give each event a distinct local name. A trigger that the alias table lists is an ordinary name."""
        names = list(self.spellings)
        marked_types = {normalize_type(entity.label) for entity in self.document.entities if entity.meta.get("event")}
        triggers = [
            index
            for index, name in enumerate(names)
            if name.rule.has_events and (name.rule.kind == "event" or name.type in marked_types)
            if normalize_name(name.text) not in name.rule.aliases
            # Under the generic type EVENT, a capitalized span is a name, such as World War II, and not a trigger.
            if name.type != "event" or name.type in marked_types or not name.text[:1].isupper()
        ]
        if not triggers:
            return
        event_counts: Counter[int] = Counter()
        events = group_triggers(self.document, triggers, lambda i, j: self._is_separated(names[i].key, names[j].key))
        for indices in events:
            name = names[indices[0]]
            key = derive_event_key(name.key, event_counts[name.key])
            event = replace(name, key=key, is_local=True, is_event=True)
            event_counts[name.key] += 1
            for index in indices:
                names[index].is_local = True
                suffix = replace(names[index], parent=event, reason="suffix of the trigger")
                self.spellings[index] = self.referents[index] = event if names[index] is name else suffix

    def _link_countries(self) -> set[NameNode]:
        """Link each demonym and abbreviation to its country's name. Return all the names that refer to a country."""
        country_names = set()
        for (_, normalized), name in list(self.names.items()):
            aliases = name.rule.aliases
            if name.rule.kind == "place" and normalized not in aliases and (country := find_country(name.text)):
                if country.reason == DEMONYM and normalized in self._languages:
                    continue
                country_name = country.chinese_name if re.match(f"[{HAN}]", normalized) else country.name
                state_name = find_homonymous_state(name.text, self.document.text)
                full_name = state_name or country_name
                target = self._intern_name(aliases.get(normalize_name(full_name), full_name), name.label)
                self._link_alias(name, target, "the text is about the US state" if state_name else country.reason)
                country_names |= {name, target}
        return country_names

    def _link_listed_aliases(self) -> None:
        for (_, normalized), name in list(self.names.items()):
            if canonical_name := name.rule.aliases.get(normalized):
                target = self._intern_name(canonical_name, name.label)
                target.text, target.is_local = canonical_name, False
                self._link_alias(name, target, "alias table")

    def _link_coreferences(self) -> set[NameNode]:
        """Apply clusters and ``same`` relations. Return the names whose coreference is annotated."""
        clusters = defaultdict(list)
        for index, entity in enumerate(self.document.entities):
            if entity.cluster is not None:
                clusters[entity.cluster].append((index, self.spellings[index]))
        has_coreference = False
        for members in clusters.values():
            longest = max((name for _, name in members), key=lambda name: (not name.is_local, len(name.text)))
            for index, name in members:
                if name is not longest and not self._is_separated(name.key, longest.key):
                    self.referents[index], has_coreference = longest, True
        for relation in self.document.relations if self.rules.same else ():
            if normalize_name(relation.label) in self.rules.same:
                self._apply_same_relation(relation.head, relation.tail)
        # Formats without offsets cluster equal names only, which does not annotate short forms.
        return {name for members in clusters.values() for _, name in members} if has_coreference else set()

    def _apply_same_relation(self, head: int, tail: int) -> None:
        """A local name such as 该车 is resolved for this mention only, and a proper name for the whole text."""
        target, alias = sorted((self.referents[index] for index in sorted((head, tail))), key=attrgetter("is_local"))
        if self._is_separated(alias.key, target.key):
            return
        if alias.is_local:
            self.referents[head if self.referents[head] is alias else tail] = target
        else:
            self._link_alias(alias, target, "annotated as the same")

    def _link_titled_names(self) -> None:
        """Link each titled full name to the untitled one, or to a copy of it if the text has both Mr and Ms."""
        titled_names = defaultdict(list)
        for name in list(self.names.values()):
            is_full_person_name = name.rule.kind == "person" and not name.is_local
            if is_full_person_name and (untitled := short_forms.strip_neutral_titles(name.text)) != name.text:
                titled_names[self._intern_name(untitled, name.label)].append(name)
        for target, names in titled_names.items():
            genders = {name: gender for name in names if (gender := short_forms.infer_gender(name.text))}
            copies = {gender: replace(target) for gender in genders.values()} if len({*genders.values()}) > 1 else {}
            self.genders |= genders
            for name in names:
                self._link_alias(name, copies.get(genders.get(name, ""), target), "name with a title", is_global=True)

    def _link_defined_aliases(self) -> None:
        """Link each alias whose definitions in the text all refer to one entity."""
        definitions: dict[NameNode, dict[NameNode, str]] = defaultdict(dict)
        for alias, target, phrase in (*self._iter_defined_terms(), *self._iter_connected_mentions()):
            if target.rule.kind != "value":
                definitions[alias].setdefault(target, phrase)
        for alias, phrases in definitions.items():
            if len({target.root for target in phrases}) == 1:
                target, phrase = next(iter(phrases.items()))
                self._link_alias(alias, target, f"defined by: {phrase}", is_global=True)

    def _iter_defined_terms(self) -> Iterator[tuple[NameNode, NameNode, str]]:
        """Yield ``(alias, target, phrase)`` for each term that is defined directly after a mention."""
        # A parenthesis after Bank of Lowmoor refers to the bank, not to the nested mention Lowmoor.
        mentions = list(zip(self.document.entities, self.spellings, strict=True))
        outermost = {entity.end: (entity, name) for entity, name in reversed(mentions)}
        for entity, name in reversed(outermost.values()):
            definitions = short_forms.find_definitions(self.document.text, entity.text, entity.end)
            for term, phrase, requires_mention in definitions:
                if not requires_mention or (name.rule.kind == "organisation" and self._find_name(term, name.label)):
                    alias = self._intern_name(term, entity.label)
                    if normalize_name(term) not in alias.rule.aliases:
                        alias.is_local |= not short_forms.is_derived_from(term, entity.text)
                    yield alias, name, phrase
                    if alias_with_article := self._find_name(f"the {term}", name.label):
                        yield alias_with_article, name, phrase

    def _iter_connected_mentions(self) -> Iterator[tuple[NameNode, NameNode, str]]:
        """Yield ``(alias, target, phrase)`` for adjacent mentions that the text between them equates."""
        text, mentions = self.document.text, zip(self.document.entities, self.spellings, strict=True)
        for (left, left_name), (right, right_name) in pairwise(mentions):
            if left_name.rule is right_name.rule and 0 < right.start - left.end <= _MAX_CONNECTIVE_LENGTH:
                end = right.end + text.startswith((")", "）"), right.end)
                gap, phrase = text[left.end : right.start], text[left.start : end]
                if gap.strip() in ("(", "（") and short_forms.is_abbreviation(left.text, right.text):
                    yield left_name, right_name, phrase
                elif short_forms.is_alias_connective(left.text, gap, right.text):
                    yield (left_name, right_name, phrase) if left_name.is_local else (right_name, left_name, phrase)

    def _link_short_forms(self, annotated_names: set[NameNode], country_names: set[NameNode]) -> None:
        """Link each name that is a short form of exactly one entity, unless the text shows that the two differ."""
        names = [name for name in self.names.values() if name not in annotated_names]
        lookups = {name: (name.type, short_forms.get_lookup_words(name.text, name.rule.kind)) for name in names}
        expansions = self._find_expansions(lookups)
        # Longest first, so that two spellings of one full name are linked before a surname is resolved.
        aliases = [name for name in names if lookups[name] in expansions and name not in country_names]
        for alias in sorted(aliases, key=lambda name: -len(name.text)):
            candidates = expansions[lookups[alias]]
            roots = {name.root: reason for name, reason in candidates.items() if name.root is not alias}
            if len(roots) != 1 or any((alias, name) in self._related_pairs for name in candidates if name is not alias):
                continue
            [(root, reason)] = roots.items()
            if reason != short_forms.GIVEN_NAME and not self._has_gender_conflict(alias, root, lookups):
                # A two-letter acronym has many false matches, except for locations, where acronyms are rare.
                is_short_acronym = reason == "acronym" and len(normalize_name(alias.text)) <= 2
                is_ambiguous = is_short_acronym and alias.rule.kind != "place"
                self._link_alias(alias, root, reason, is_global=reason in _GLOBAL_REASONS and not is_ambiguous)

    def _find_expansions(self, lookups: dict[NameNode, _Lookup]) -> dict[_Lookup, dict[NameNode, str]]:
        """Map each used lookup to the names that it may abbreviate, each with its merge reason."""
        lookup_counts = Counter(lookups.values())
        expansions: dict[_Lookup, dict[NameNode, str]] = defaultdict(dict)
        for name, own_lookup in lookups.items():
            # 张某 is local, but it is a candidate: a later 张 may refer to it as well as to 张伟.
            if "某" in name.text or not name.is_local:
                for words, reason in short_forms.generate_short_forms(name.text, name.rule.kind).items():
                    if lookup_counts.get(lookup := (name.type, words), 0) > (lookup == own_lookup):
                        expansions[lookup][name] = reason
        return expansions

    @cached_property
    def _related_pairs(self) -> set[tuple[NameNode, NameNode]]:
        pairs = {(self.referents[relation.head], self.referents[relation.tail]) for relation in self.document.relations}
        return pairs | {(tail, head) for head, tail in pairs}

    def _has_gender_conflict(self, alias: NameNode, root: NameNode, lookups: dict[NameNode, _Lookup]) -> bool:
        """Return whether a title rules the link out. Given 岑先生 and 岑女士, either may be 岑文澜, so neither is."""
        if alias.rule.kind != "person" or not (gender := short_forms.infer_gender(alias.text)):
            return False
        stated = {short_forms.infer_gender(name.text) for name in lookups if name.root is root} - {None}
        rivals = {short_forms.infer_gender(name.text) for name in lookups if lookups[name] == lookups[alias]} - {None}
        return (stated or rivals) != {gender}

    def _create_canonical_form(self, name: NameNode, role_name: str | None) -> SurfaceForm:
        pooled_name = name.label if name.rule.identity == "type" else role_name
        if pooled_name and not self._is_separated(name.key, form := compute_shared_key(name.label, pooled_name)):
            return SurfaceForm(form, "", pooled_name, name.label, "pooled")
        is_local = name.is_local or name.rule.identity != "name" or self._is_separated(name.key, name.key)
        local_scope = "event" if name.is_event else "local"
        scope = "value" if name.rule.kind == "value" else local_scope if is_local else "shared"
        form = compute_local_key(name.key, self.digest) if is_local else name.key
        genders = {gender for titled, gender in self.genders.items() if titled.parent and titled.root is name}
        if scope == "shared" and len(genders) == 1:
            form = compute_key(form, *genders)
        return SurfaceForm(form, "", name.text, name.label, scope)
