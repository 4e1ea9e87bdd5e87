"""Edits that join hard-wrapped lines and hyphenated words. Headings, list items and records keep their lines."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

from hf_kg.text.lexicon import SURNAMES, load_lexicon
from hf_kg.text.offsets import Edit

# In columns. A wider line is a whole paragraph.
MAX_WRAP_WIDTH = 200
# The fraction of its neighbours' width that a wrapped line and the next word fill. Proportional fonts need the margin.
MIN_FILL_RATIO = 0.82
# In prose, most lines start in lowercase. This many consecutive capitalized lines are records.
MIN_RECORD_COUNT = 6
# This many consecutive lines that are each a name, or that start with a field name, are a list.
MIN_NAME_COUNT = 3
MIN_FIELD_COUNT = 2
# In characters. A shorter Chinese line without punctuation may be a heading or an item.
MIN_CLAUSE_LENGTH = 16

_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff01-\uff60\U00020000-\U000323af"
_WIDE_RUN = re.compile(f"[{_WIDE}]+")
_BLOCK = re.compile(r"^.*+(?:\n[^\S\n]*\S.*)+", re.MULTILINE)
_LINE_CONTENT = re.compile(r"\S(?:.*\S)?")
_FIRST_WORD = re.compile(rf"[{_WIDE}]|[^\s{_WIDE}]+")
_SENTENCE_END = re.compile(r"[.!?。！？…][\"'”’」』）)\]]*$")
_INNER_SENTENCE_END = re.compile(r"[a-z]{3}[.!?] [A-Z]|。")
_OPEN_ENDING = re.compile(
    r"(?:[,，、（《“\u00ad]|[^\W\d_]-|(?<!\S)(?:an?|the|of|in|on|at|to|by|for|from|with|and|or|as|that|is|are|was|were))$"
)
_CLOSING_PUNCTUATION = tuple("，。、；：！？）》”")
_BULLET = re.compile(r"[•▪●○■◆\ue000-\uf8ff]")
_ITEM_MARKER = re.compile(
    r"[-*+] |\d{1,2}(?:\.\d{1,2})*[.)、](?!\d)|[(（](?:\d{1,2}|[a-z一二三四五六七八九十])[)）]|[a-z]\) "
    r"|[一二三四五六七八九十]+、"
)
_FIELD_NAME = re.compile(r"[^\W\d][\w ]{0,19}(?:: |：)")
_NAME = re.compile(r"[A-ZÀ-Þ][a-zß-ɏ][\w'’-]*(?: [A-ZÀ-Þ](?:\.|[\w'’-]+)){1,3}")
_LEADING_CHINESE_NAME = re.compile(rf"[{SURNAMES}]\w{{1,2}}，")
_HYPHENATED_ENDING = re.compile(r"(?:[^\W_]+-)+$")
_COMPOUND = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_COMPOUND_PREFIX = re.compile("anti|co|ex|mid|non|post|pre|pro|re|semi")
_COMPOUND_SUFFIX = re.compile("based|born|led|owned|backed|funded|speaking|style|era|language|made|run|controlled")
_DATELINE = re.compile(r"(?:\d{4}[-/.年]|(?=.*:))\d\d?[-/.月]\d\d?日?\s*(?:\d\d?(?:[:：]\d\d){1,2})?(?:\s*来源.*)?")
_UNCLOSED_BRACKET = re.compile(r"《[^《》]*$|[（(][^（()）]*$")
_CHINESE_FUNCTION_WORD = re.compile("[、是于的了]")
_LETTERS_AT_BREAK = re.compile(r"([A-Za-z]+)\n([A-Za-z]+)")


def find_wrap_edits(text: str) -> Iterator[Edit]:
    """Replace each line break within a paragraph by a space, or by nothing within Chinese text or a word."""
    dehyphenator = _Dehyphenator(text)
    for block in _BLOCK.finditer(text):
        matches = list(_LINE_CONTENT.finditer(text, *block.span()))
        lines = [match[0] for match in matches]
        for index in _find_wrapped_lines(lines):
            line, next_line = lines[index : index + 2]
            start, end = matches[index].end(), matches[index + 1].start()
            if line.endswith("\u00ad") or dehyphenator.is_soft_hyphen(line, next_line):
                yield Edit(start - 1, end)
            elif end - start == 1 and _is_latin_word_split(line, next_line):
                yield Edit(start, end)
            else:
                yield Edit(start, end, _get_separator(line, next_line))


def _find_wrapped_lines(lines: list[str]) -> Iterator[int]:
    """Yield the index of each line that continues on the next."""
    lengths, widths = list(map(len, lines)), list(map(_get_width, lines))
    item_indices = _find_item_starts(lines)

    def is_candidate(index: int) -> bool:
        line, next_line = lines[index : index + 2]
        if index + 1 in item_indices:
            return False
        if _is_unfinished(line, next_line) or _is_clause_continued(line, next_line):
            return True
        if _DATELINE.fullmatch(line):
            return False
        next_length = len(next_word[0]) if (next_word := _FIRST_WORD.match(next_line)) else 0
        # Tools measure Chinese lines either in columns or in characters.
        is_full = _is_full(widths, index, next_length) or _is_full(lengths, index, next_length)
        return is_full and widths[index] <= MAX_WRAP_WIDTH

    for indices in _find_runs(list(map(is_candidate, range(len(lines) - 1))), min_length=1):
        if _is_prose(lines[indices[0] : indices[-1] + 2]):
            yield from indices


def _get_width(line: str) -> int:
    return 2 * len(line) - len(_WIDE_RUN.sub("", line))


def _is_full(widths: list[int], index: int, next_word_length: int) -> bool:
    """Return whether the next word would not fit on the line at ``index``, judging by the lines around it."""
    return widths[index] + 1 + next_word_length >= MIN_FILL_RATIO * max(widths[max(index - 2, 0) : index + 3])


def _find_item_starts(lines: list[str]) -> set[int]:
    """Return the indices of the lines that start a list item or a record, or that follow a list of names."""
    marked = {index for index, line in enumerate(lines) if _ITEM_MARKER.match(line)}
    # An isolated marker after a word may be a dash, or a number that ends a sentence.
    indices = {i for i in marked if not lines[i - 1][-1].isalnum() or len(marked.intersection(range(i - 3, i + 4))) > 1}
    indices.update(index for index, line in enumerate(lines) if "\t" in line or _BULLET.match(line))
    is_field = [bool(_FIELD_NAME.match(line)) for line in lines]
    indices.update(*_find_runs(is_field, MIN_FIELD_COUNT))
    indices.update(i for i in range(1, len(lines)) if is_field[i] and _SENTENCE_END.search(lines[i - 1][-4:]))
    for run in _find_runs([bool(_NAME.fullmatch(line)) for line in lines], MIN_NAME_COUNT):
        indices.update(run, [run[-1] + 1])
    return indices


def _find_runs(flags: list[bool], min_length: int) -> list[list[int]]:
    """Return the indices of each run of at least ``min_length`` true ``flags``."""
    runs = (list(group) for flag, group in groupby(range(len(flags)), flags.__getitem__) if flag)
    return [run for run in runs if len(run) >= min_length]


def _is_clause_continued(line: str, next_line: str) -> bool:
    """Return whether ``next_line`` starts in lowercase after several words that have no final punctuation."""
    return next_line[0].islower() and line[-1].isalnum() and line.count(" ") >= 3


def _is_unfinished(line: str, next_line: str) -> bool:
    """Return whether the words at the line break show that it is inside a sentence."""
    if (bracket := _UNCLOSED_BRACKET.search(line[-60:])) and _is_bracket_closed(bracket[0][0], next_line):
        return True
    return bool(_OPEN_ENDING.search(line, max(len(line) - 6, 0))) or next_line.startswith(_CLOSING_PUNCTUATION)


def _is_bracket_closed(bracket: str, next_line: str) -> bool:
    """Return whether ``next_line`` closes the opening ``bracket`` before it opens another."""
    content, closing_bracket, _ = next_line.partition({"《": "》", "（": "）", "(": ")"}[bracket])
    return bool(closing_bracket) and bracket not in content


def _is_prose(lines: list[str]) -> bool:
    """Return whether ``lines`` are wrapped sentences, as opposed to items or sentences that have a line each."""
    if any(map(_is_unfinished, lines[:-1], lines[1:], strict=True)):
        return True
    if not lines[0][0].islower() and any(map(_is_clause_continued, lines[:-1], lines[1:], strict=True)):
        return True
    is_complete = [bool(_SENTENCE_END.search(line[-4:])) for line in lines]
    if all(is_complete[:-1]) or (len(lines) >= MIN_RECORD_COUNT and all(line[:2].istitle() for line in lines)):
        return False
    return any(is_complete) or any(map(_INNER_SENTENCE_END.search, lines)) or _is_chinese_block(lines)


def _is_chinese_block(lines: list[str]) -> bool:
    """Return whether ``lines`` are Chinese clauses cut at one width. Unlike records, they do not start alike."""
    starts_alike = len(lines) > 2 and set.intersection(*(set(line[:6]) for line in lines)) - {"的", "，"}
    if starts_alike or all(map(_LEADING_CHINESE_NAME.match, lines)):
        return False
    # Without a comma, the last line must be too short or lack the words to be a statement of its own.
    is_continued = 2 * len(lines[-1]) < len(lines[0]) or not _CHINESE_FUNCTION_WORD.search(lines[-1])
    is_clause = len(lines[0]) >= MIN_CLAUSE_LENGTH and _CHINESE_FUNCTION_WORD.search(lines[0]) and is_continued
    if not (is_clause or any("，" in line for line in lines)):
        return False
    measurements = (list(map(measure, lines)) for measure in (len, _get_width))
    return any(max(sizes) - min(sizes[:-1]) <= 2 for sizes in measurements)


def _is_latin_word_split(line: str, next_line: str) -> bool:
    """Return whether the break is inside a Latin-script word of Chinese text, which may wrap at any character."""
    match = _LETTERS_AT_BREAK.search(f"{line[-20:]}\n{next_line[:20]}")
    if not match or not (_WIDE_RUN.search(line) and _WIDE_RUN.search(next_line)):
        return False
    prefix, suffix = match.groups()
    if suffix[0].isupper():
        return (prefix + suffix).isupper() and min(len(prefix), len(suffix)) <= 2
    return len(suffix) == 1 or suffix not in load_lexicon() or (prefix + suffix).lower() in load_lexicon()


def _get_separator(line: str, next_line: str) -> str:
    """Return the text that the line break replaced."""
    is_spaced_script = any(" " in part and not _WIDE_RUN.search(part) for part in (line, next_line))
    if _WIDE_RUN.search(line[-1] + next_line[0]) and not is_spaced_script:
        return ""
    # Chinese text wraps at any character, including within a number.
    is_letter_pair = (line[-1] + next_line[0]).isalpha()
    if _WIDE_RUN.search(line) and (_WIDE_RUN.search(next_line) or next_line.isdigit()) and not is_letter_pair:
        return ""
    is_compound = line[-1] in "-–—/" and line[-2:-1].isalnum() and not next_line.startswith(("and ", "or "))
    return "" if is_compound else " "


class _Dehyphenator:
    """Distinguishes a hyphen that splits a word from one that belongs to it, by ``text`` and the lexicon."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(_COMPOUND.findall(self._text.lower()))

    def is_soft_hyphen(self, line: str, next_line: str) -> bool:
        """Return whether ``line`` ends in a hyphen that exists only because of the line break."""
        ending = _HYPHENATED_ENDING.search(line[-40:]) if line.endswith("-") else None
        if not ending or not (beginning := _COMPOUND.match(next_line)):
            return False
        prefix, suffix = ending[0][:-1].rpartition("-")[2], beginning[0].partition("-")[0]
        if not (prefix + suffix).isalpha() or _WIDE_RUN.search(prefix + suffix) or suffix in ("and", "or"):
            return False
        if f"{ending[0]}{beginning[0]}".lower() in self._word_counts:
            return False
        lexicon, word = load_lexicon(), (prefix + suffix).lower()
        if word in self._word_counts:
            return True
        is_case_changed = suffix[0].isupper() != (prefix.isupper() and len(prefix) > 1)
        if is_case_changed or (suffix.istitle() and len(suffix) > 1) or _COMPOUND_SUFFIX.fullmatch(suffix):
            return False
        if word in lexicon:
            return True
        if ("-" in beginning[0] and suffix in lexicon) or ("-" in ending[0][:-1] and prefix in lexicon):
            return False
        # Two words form a compound. Many names consist of two words, so a capitalized prefix must also occur alone.
        occurs_alone = len(prefix) > 3 and self._word_counts[prefix.lower()] > 1
        is_prefix_word = prefix in lexicon or occurs_alone or _COMPOUND_PREFIX.fullmatch(prefix)
        return not (is_prefix_word and len(suffix) >= 3 and suffix in lexicon)
