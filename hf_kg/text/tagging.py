"""Conversion between tag sequences and spans. A span is ``(start, end, label)`` in token indices, end exclusive."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from hf_kg.errors import InputError

Span = tuple[int, int, str]

# The prefixes of a span's first, inner and last tokens, and of a single-token span.
SCHEMES = {"BIO": "BIIB", "IOB1": "IIII", "IO": "IIII", "BIOES": "BIES", "BMES": "BMES", "BILOU": "BILU"}
_PREFIXES = frozenset("BIMELSU")
_DISTINCTIVE_PREFIXES = {"BILOU": {"L", "U"}, "BMES": {"M"}, "BIOES": {"E", "S"}}


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """Return the prefix and label of a tag other than ``O``. ``B`` means ``B-entity``, and ``PER`` means ``I-PER``."""
    if tag[:1] in _PREFIXES and tag[1:2] in ("-", "_", ""):
        return tag[0], tag[2:] or "entity"
    return "I", tag


def detect_scheme(tags: Iterable[str]) -> str:
    """Return the scheme that the prefixes of ``tags`` imply. IOB1 and IO look like ill-formed BIO, and give BIO."""
    prefixes = {split_tag(tag)[0] for tag in set(tags) - {"O"}}
    return next((scheme for scheme, distinctive in _DISTINCTIVE_PREFIXES.items() if prefixes & distinctive), "BIO")


def decode_tags(tags: Sequence[str], strict: bool = False, scheme: str | None = None) -> list[Span]:
    """Convert tags to spans. As in conlleval, any tag that cannot continue a span starts one, as in ``O I-PER``.

    Args:
        tags: One tag for each token.
        strict: Keep only the spans that are well formed in ``scheme``.
        scheme: A key of ``SCHEMES``. By default it is detected from ``tags``.

    Returns:
        The spans, in order.
    """
    spans: list[Span] = []
    is_open = False
    for index, tag in enumerate(tags):
        if tag == "O":
            is_open = False
            continue
        prefix, label = split_tag(tag)
        is_continuation = is_open and label == spans[-1][2] and prefix not in "BSU"
        spans.append((spans.pop()[0] if is_continuation else index, index + 1, label))
        is_open = prefix not in "ELSU"
    if not strict:
        return spans
    expected = encode_spans(spans, len(tags), scheme or detect_scheme(tags))
    return [span for span in spans if all(split_tag(tags[i])[0] == expected[i][0] for i in range(span[0], span[1]))]


def encode_spans(spans: Iterable[Span], length: int, scheme: str = "BIO") -> list[str]:
    """Convert spans to tags.

    Args:
        spans: Non-overlapping spans, in any order.
        length: The number of tokens.
        scheme: A key of ``SCHEMES``. IO merges adjacent spans that have the same label.

    Returns:
        One tag for each token.

    Raises:
        InputError: The scheme is unknown, or a span overlaps another or is out of range.
    """
    if (scheme := scheme.upper()) not in SCHEMES:
        raise InputError(f"{scheme!r} is not a tag scheme", f"Choose from {', '.join(SCHEMES)}.")
    tags = ["O"] * length
    for start, end, label in sorted(spans):
        if not 0 <= start < end <= length or tags[start] != "O":
            raise InputError(f"the {label} span {start}-{end} overlaps another or lies outside the {length} tokens")
        first_tag, inner_tag, last_tag, unit_tag = (f"{prefix}-{label}" for prefix in SCHEMES[scheme])
        if scheme == "IOB1" and start and tags[start - 1][2:] == label:
            first_tag = unit_tag = f"B-{label}"
        tags[start:end] = [unit_tag] if end - start == 1 else [first_tag, *[inner_tag] * (end - start - 2), last_tag]
    return tags
