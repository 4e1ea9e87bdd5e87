"""Truecasing of English text in capitals, in which a case-sensitive model finds few names."""

import re
from collections.abc import Iterator

from hf_kg.text.lexicon import load_lexicon
from hf_kg.text.offsets import Edit
from hf_kg.text.sentences import split_sentences

# Fewer words in capitals are more likely acronyms or a name. A whole line needs fewer than a part of a line.
MIN_WORDS_IN_LINE = 3
MIN_WORDS_IN_RUN = 7
MIN_COMMON_WORD_FRACTION = 0.2

_TWO_UPPERCASE_WORDS = re.compile(r"[A-Z][A-Z],? [A-Z][A-Z]")
_RUN_WITHOUT_LOWERCASE = re.compile(r"(?<![^\W\d_])[A-ZÀ-Þ][^a-zß-ÿ\n\u2e80-\u9fff]+(?![^\W\d_])")
_WORD = re.compile(r"[^\W\d_]+")
_CLITIC_OR_ORDINAL = re.compile(r"(?<=\w['’])(?:S|T|D|M|RE|VE|LL)\b|(?<=\d)(?:ST|ND|RD|TH|S)\b")
_ROMAN_NUMERAL = re.compile(r"(?=..)X{0,3}(?:IX|IV|V?I{0,3})")
_MONTH = re.compile(r"(?<=\d )MAY\b|MAY \d")
# Function words and verb forms, which end a name. Other common words after a name are part of it.
_NAME_TERMINATOR = re.compile(
    r"an?|the|of|in|on|at|to|by|for|from|with|and|or|but|as|that|which|who|whose|when|where|while|after|before|since|"
    r"until|into|over|under|near|about|against|between|during|is|are|was|were|be|been|has|have|had|does|did|will|"
    r"would|can|could|may|not|also|now|then|later|he|she|it|they|we|his|her|its|their|this|last|said|says|told|won|"
    r"met|led|left|wrote|became|began|took|made|gave|went|grew|bought|sold|built|ran|held|lost|born|works|lives|plays|"
    r"owns|runs|leads|makes|(?!united)\w{2,}ed|\w{3,}ly"
)
# Common words that start the name of a place or an organisation.
_NAME_PREFIX = re.compile(r"new|north|south|east|west|(?:north|south|east|west)ern|united|national|royal|great|saint")
_NAME_HEADS = frozenset({"university", "bank", "institute", "college", "museum", "department", "ministry", "republic"})


def find_case_edits(text: str) -> Iterator[Edit]:
    """Replace each passage in capitals by its probable mixed-case form, which has the same length."""
    if not _TWO_UPPERCASE_WORDS.search(text):
        return
    for run in _RUN_WITHOUT_LOWERCASE.finditer(text):
        start, end = run.span()
        words = _WORD.findall(run[0].lower())
        is_line = text[start - 1 : start] in "\n" and text[end : end + 1] in "\n"
        if len(words) < (MIN_WORDS_IN_LINE if is_line else MIN_WORDS_IN_RUN):
            continue
        if sum(load_lexicon().get(word) == word for word in words) >= MIN_COMMON_WORD_FRACTION * len(words):
            yield from (Edit(start + first, start + stop, word) for first, stop, word in _restore_case(run[0]))


def _restore_case(passage: str) -> Iterator[Edit]:
    matches = list(_WORD.finditer(passage))
    words = list(map(_get_usual_spelling, matches))
    next_words = [*words[1:], ""]
    for index, match in enumerate(matches):
        word, follows_name = words[index], False
        if index and passage[matches[index - 1].end() : match.start()] == " ":
            # After an indefinite article, a capitalized word is usually an adjective, as in "a Swedish painter".
            follows_name = words[index - 1].istitle() and words[max(index - 2, 0)] not in ("a", "an")
        starts_name = (word in _NAME_HEADS and next_words[index] == "of") or _NAME_PREFIX.fullmatch(word)
        if word.islower() and (starts_name or (follows_name and not _NAME_TERMINATOR.fullmatch(word))):
            words[index] = word.capitalize()
    # Sentence boundaries depend on case: "Dr." is an abbreviation, and a lowercase word starts no sentence.
    title_case = _WORD.sub(lambda match: match[0][0] + match[0][1:].lower()[: len(match[0]) - 1], passage)
    sentence_starts = {start for start, _ in split_sentences(title_case)}
    for match, word in zip(matches, words, strict=True):
        word = word.capitalize() if word.islower() and match.start() in sentence_starts else word
        if len(word) == len(match[0]):
            yield Edit(*match.span(), word)


def _get_usual_spelling(match: re.Match[str]) -> str:
    word, passage = match[0], match.string
    if _CLITIC_OR_ORDINAL.match(passage, match.start()) or (word == "A" and passage.startswith(" ", match.end())):
        return word.lower()
    if _MONTH.match(passage, match.start()):
        return word.capitalize()
    if _ROMAN_NUMERAL.fullmatch(word):
        return word
    return load_lexicon().get(word.lower(), word.capitalize())
