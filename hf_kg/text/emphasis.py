"""Markdown emphasis, as opposed to asterisks and underscores that redact, multiply or belong to an identifier.

The rules differ from CommonMark's, which finds emphasis in ``王*明和李*华`` and none in ``电影**《长河》**由``.
"""

import re
from collections.abc import Iterable, Iterator

from hf_kg.text.lexicon import AMBIGUOUS_SURNAMES, SURNAMES
from hf_kg.text.offsets import Edit

DELIMITER_RUN = re.compile(r"\*+|_+|~+")

_MARKERS = frozenset({"*", "**", "***", "_", "__", "___", "~~"})
# These patterns match at the start of a delimiter run. Only `**` may have a letter on its outer side.
_OPENER = re.compile(
    r"(?:(?<![^\s(\[\"'“‘>|*_~—–，。、；：！？（《「【-])"
    r"|(?:(?<=[^\0-\x7f]|[,.:;])|(?<=\*/)|(?<=[A-Za-z]{2})(?=..[一-鿿]))(?=\*\*(?!\*)))"
    r"(?:\*++|_++|~++)[^\s.,;)/，。、；：）]"
)
_CLOSER = re.compile(r"(?<=\S)(?:\*\*(?!\*)|(?:\*++|_++|~++)(?![^\W_]|[.@][A-Za-z]))")
_POSSIBLE_REDACTION = re.compile(
    rf"(?:(?<=[{SURNAMES}{AMBIGUOUS_SURNAMES}])|(?<=[{SURNAMES}]\w))\*"
    r"|\*+(?:[省市县区镇乡村路街巷号室栋幢组年月日厂店]|小区|单元|大[道厦学]|[中小]学|医院|银行|集团|\w{0,6}(?:公司|有限)|ST)"
)
_SURNAME_ENDING = re.compile(rf"(?<=[{SURNAMES}])(?<!主张|[过工课流教]程|江苏|大陆|规范)")
_IDENTIFIER = re.compile(r"__(?![A-Z][a-z]+__)\w+|_(?!_|[A-Z]?[a-z]+_$)\w+", re.ASCII)


def find_emphasis_edits(runs: Iterable[re.Match[str]]) -> Iterator[Edit]:
    """Delete the pairs of emphasis delimiters among ``runs``, the matches of ``DELIMITER_RUN`` in one paragraph."""
    openers: dict[str, re.Match[str]] = {}
    for run in runs:
        text, marker = run.string, run[0]
        if marker not in _MARKERS:
            continue
        # One run closes both levels of nested emphasis, as in `**a *b***`.
        nested_markers = [marker[0], marker[:2]] if len(marker) == 3 and marker not in openers else [marker]
        if _CLOSER.match(text, run.start()) and all(map(openers.__contains__, nested_markers)):
            closed = [openers.pop(nested_marker) for nested_marker in nested_markers]
            if not _is_literal_pair(closed[0], run):
                yield from (Edit(*delimiter.span()) for delimiter in (*closed, run))
        elif _OPENER.match(text, run.start()) and not _SURNAME_ENDING.match(text, run.start()):
            openers[marker] = run


def _is_literal_pair(opener: re.Match[str], closer: re.Match[str]) -> bool:
    """Return whether the two runs belong to an identifier such as ``__init__``, or both redact as in ``**省**市``."""
    text = opener.string
    is_redaction = all(_POSSIBLE_REDACTION.match(text, run.start()) for run in (opener, closer))
    return is_redaction or bool(_IDENTIFIER.fullmatch(text, opener.start(), closer.end()))
