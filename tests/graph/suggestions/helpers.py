from tests.graph.helpers import parse_markup

PERSON_COUNT, UNSTATED_INDICES, NEGATED_INDEX = 60, range(5), 5


def make_name(index):
    return f"Orla Venn{index}"


def make_citizenship(index):
    return make_name(index), "citizen_of", f"Land{index % 6}"


def make_documents():
    """Yield documents in which each person is a citizen of the country (label ``LAND``) that contains their town.

    The ``citizen_of`` relation is omitted for the people in ``UNSTATED_INDICES``, and negated for ``NEGATED_INDEX``.
    """
    for town in range(12):
        yield parse_markup(f"[Town{town}|TOWN] is in [Land{town % 6}|LAND].", (0, "located_in", 1), id=f"town{town}")
    for index in range(PERSON_COUNT):
        name, _, country = make_citizenship(index)
        yield parse_markup(f"[{name}|PER] lives in [Town{index % 12}|TOWN].", (0, "lives_in", 1), id=f"home{index}")
        if index not in UNSTATED_INDICES:
            qualifier = "|negated" if index == NEGATED_INDEX else ""
            yield parse_markup(f"[{name}|PER] of [{country}|LAND{qualifier}].", (0, "citizen_of", 1), id=f"land{index}")
        if index < 10:
            yield parse_markup(f"[{name}|PER] wed [{make_name(index + 30)}|PER].", (0, "spouse", 1), id=f"wed{index}")
