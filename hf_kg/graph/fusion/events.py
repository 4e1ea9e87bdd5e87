"""Event coreference within one text: which triggers refer to the same event."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hf_kg.document import Document
from hf_kg.graph.fusion.names import normalize_name, normalize_type


@dataclass(slots=True)
class _Event:
    """``triggers`` are entity indices, longest text first. ``arguments`` holds the annotated values of each role."""

    triggers: list[int]
    annotated_id: object
    arguments: dict[str, set[str]]

    def is_compatible(self, other: _Event) -> bool:
        if self.annotated_id is not None and other.annotated_id is not None:
            return self.annotated_id == other.annotated_id
        return not any(values.isdisjoint(other.arguments.get(role, values)) for role, values in self.arguments.items())

    def merge(self, other: _Event) -> None:
        self.triggers += other.triggers
        self.annotated_id = other.annotated_id if self.annotated_id is None else self.annotated_id
        for role, values in other.arguments.items():
            self.arguments.setdefault(role, set()).update(values)


def group_triggers(
    document: Document, triggers: Iterable[int], is_separated: Callable[[int, int], bool]
) -> list[list[int]]:
    """Return the entity indices of each event's triggers. The first trigger's text is the event's name.

    Triggers of one type corefer if their texts are equal, or if one is a suffix of exactly one event's name.
    Annotations distinguish events by an ``event_index``, by a cluster, or by different values for one role. Predicted
    arguments do not: a model attaches the nearest description of the time or location to each mention of an event.
    """
    names = [normalize_name(entity.text) for entity in document.entities]
    arguments: dict[int, dict[str, set[str]]] = defaultdict(dict)
    for relation in document.relations:
        if relation.score is None:
            arguments[relation.head].setdefault(relation.label, set()).add(names[relation.tail])
    events: list[_Event] = []
    by_name: dict[tuple[str, str], list[_Event]] = defaultdict(list)
    by_suffix: dict[tuple[str, str], list[_Event]] = defaultdict(list)
    for index in sorted(triggers, key=lambda index: (-len(names[index]), index)):
        trigger = document.entities[index]
        event_type, name = normalize_type(trigger.label), names[index]
        annotated_id = trigger.meta.get("event_index") if trigger.cluster is None else trigger.cluster
        event = _Event([index], annotated_id, arguments[index])
        compatible = filter(event.is_compatible, by_suffix[event_type, name])
        suffix_matches = [other for other in compatible if not is_separated(index, other.triggers[0])]
        if exact_match := next(filter(event.is_compatible, reversed(by_name[event_type, name])), None):
            exact_match.merge(event)
        elif len(suffix_matches) == 1:
            suffix_matches[0].merge(event)
        else:
            events.append(event)
            by_name[event_type, name].append(event)
            for start in range(1, len(name)):
                by_suffix[event_type, name[start:]].append(event)
    return [event.triggers for event in events]
