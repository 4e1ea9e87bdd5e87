"""SemEval-2010 Task 8: blocks of ``id<TAB>"marked sentence"``, the label, a comment and a blank line."""

import re
from collections.abc import Iterable, Iterator

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents import marked
from hf_kg.formats.documents.marked import MARKER_PATTERN
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.problems import ProblemHandler

_SENTENCE = re.compile(r'\s*(\d{1,18})\s+(?:["“](.*)["”]\s*|([^\t]*<[eE][12]>[^\t]*))')
_COMMENT = re.compile(r"\s*Comments?\s*:(.*)", re.IGNORECASE)


def matches_file(source: Source) -> bool:
    # In the `marked` format with numeric labels, the numbers repeat and the sentences are not quoted.
    lines = source.sample_lines
    matches = [match for line in lines if (match := _SENTENCE.fullmatch(line)) and MARKER_PATTERN.search(line)]
    has_blocks = len(matches) < sum(not MARKER_PATTERN.search(line) for line in lines) + 2
    is_official = all(match[2] for match in matches) and len({match[1] for match in matches}) == len(matches)
    return 4 * len(matches) >= len(lines) > 0 and (is_official or (has_blocks and len(matches) > 1))


def read(source: Source) -> Iterator[Document]:
    blocks: list[tuple[int, list[str]]] = []
    for line_number, line in source.iter_lines():
        if not blocks or ((MARKER_PATTERN.search(line) or _SENTENCE.fullmatch(line)) and not _COMMENT.match(line)):
            blocks.append((line_number, []))
        blocks[-1][1].append(line)
    return source.iter_documents(blocks, _parse_block)


def _parse_block(lines: list[str], context: RecordContext) -> Document:
    sentence = _SENTENCE.fullmatch(lines[0])
    comments = [match[1].strip() for line in lines[1:] if (match := _COMMENT.match(line))]
    labels = [line for line in lines[1:] if not _COMMENT.match(line)]
    if not sentence or len(labels) > 1:
        message = f"the line {(labels[1] if sentence else lines[0])!r:.60} is unexpected"
        raise InputError(message, 'Expected id<TAB>"sentence", then its label, then Comment:.')
    pair = marked.set_pair_label(marked.parse_marked(sentence[2] or sentence[3] or ""), labels[0] if labels else None)
    pair.id = int(sentence[1])
    if any(comments):
        pair.meta["comment"] = " ".join(comments)
    return pair


def write(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[str]:
    # The official scorer needs unique ids, so a pair keeps its id only if pair.id exceeds the previous id.
    pair_id = 0
    for pair in marked.filter_markable(marked.expand_to_pairs(documents, on_problem), on_problem):
        pair_id = max(pair_id + 1, pair.id if isinstance(pair.id, int) else 0)
        comment = " ".join(["Comment:", *str(pair.meta.get("comment", "")).split()])
        yield f'{pair_id}\t"{marked.insert_markers(pair)}"\n{marked.get_pair_label(pair)}\n{comment}\n\n'
