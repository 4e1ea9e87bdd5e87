"""Content-addressed ids, which do not depend on insertion order.

A key is 63 bits of a BLAKE2b hash. An id is a key in hexadecimal, prefixed with ``n`` (entity) or ``e`` (edge).
"""

import re
from hashlib import blake2b

from hf_kg.errors import InputError


def compute_key(*parts: object) -> int:
    """Return the 63-bit hash of ``parts``. Keys are stored, so this function must not change."""
    encoded_parts = "\x1f".join(map(str, parts)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(encoded_parts, digest_size=8).digest()) >> 1


def format_entity_id(key: int) -> str:
    return f"n{key:016x}"


def format_edge_id(key: int) -> str:
    return f"e{key:016x}"


def parse_id(text: str, prefix: str) -> int | None:
    """Return the key of an id that starts with ``prefix``, or None if ``text`` is not such an id."""
    match = re.fullmatch(prefix + "([0-7][0-9a-f]{15})", text.strip().lower())
    return int(match[1], 16) if match else None


def parse_entity_id(text: str) -> int:
    """Return the key of an entity id. Raise ``InputError`` if ``text`` is not an entity id."""
    if (key := parse_id(text, "n")) is None:
        raise InputError(f"{text!r} is not an entity id", "An entity id is 'n' followed by 16 hexadecimal digits")
    return key


def parse_edge_id(text: str) -> int:
    """Return the key of an id that ``format_edge_id`` returned."""
    return int(text[1:], 16)
