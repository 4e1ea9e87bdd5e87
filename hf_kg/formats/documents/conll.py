"""CoNLL-style tagged columns: a token and its tag on each line, and a blank line after each sentence.

Tags may follow any scheme, with the marker before the label (``B-PER``) or after it (``PER-B``). JSON and Parquet
records with ``tokens`` and ``ner_tags`` are the same format.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from hf_kg.document import Document, Entity
from hf_kg.errors import InputError
from hf_kg.formats.documents.conll_layout import DOCUMENT_START, TAG_HEADING, Layout, detect_layout, read_tabbed_lines
from hf_kg.formats.io.fields import ID_KEYS, Record, get_field, get_id
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.tokens import join_tokens, parse_tokens, tokenize_document
from hf_kg.formats.problems import Problem, ProblemHandler
from hf_kg.text.tagging import Span, decode_tags, encode_spans

_CELL_SEPARATOR = re.compile(r"[\t\r\n]")
_TAG_KEYS = ("ner_tags", "tags", "labels", "ner_labels", "ner")

type _Sentence = tuple[int, list[str], list[str]]


def matches_file(source: Source) -> bool:
    return detect_layout(source) is not None


def read(source: Source) -> Iterator[Document]:
    layout = detect_layout(source) or detect_layout(source, is_declared=True)
    if layout is None and source.sample_lines:
        raise InputError("has no column of tags", "Expected a token and its tag on each line.", location=source.path)
    if layout is None:
        return
    for column in layout.unread_tag_columns:
        message = f"column {column + 1} has tags too; column {layout.tag_column + 1} is read"
        source.report_problem("annotation not read", message)
    # The line, tag and label of each span that starts with a tag such as I-PER.
    inner_tags: list[tuple[int, str, str]] = []
    span_count = 0

    def parse_sentence(sentence: _Sentence, context: RecordContext) -> Document:
        nonlocal span_count
        line, tokens, tags = sentence
        span_count += len(spans := decode_tags(tags))
        inner_spans = (span for span in spans if tags[span[0]][0] not in "BSU")
        inner_tags.extend((line + start, tags[start], label) for start, _, label in inner_spans)
        return _build_document(tokens, spans, layout.is_character_level)

    sentences = ((sentence[0], sentence) for sentence in _read_sentences(source, layout))
    yield from source.iter_documents(sentences, parse_sentence)
    # In IOB1 and IO, nearly all spans start without a B- tag.
    for line, tag, label in inner_tags if 2 * len(inner_tags) <= span_count else ():
        message = f"{tag} follows no B-{label}, and is read as the start of an entity"
        source.report_problem("span without its first tag", message, line)


def _read_sentences(source: Source, layout: Layout) -> Iterator[_Sentence]:
    """Yield the first line number, the tokens and the normalized tags of each sentence."""
    column_count, token_column, tag_column = layout.width, layout.token_column, layout.tag_column
    normalized_tags: dict[str, str] = {}
    tokens: list[str] = []
    tags: list[str] = []
    is_past_header = False
    group_ids: dict[int, str] = {}
    for number, line in enumerate(chain(read_tabbed_lines(source, layout.delimiter), [""]), 1):
        cells = line.split()
        is_boundary = is_separator = not cells or cells[0] == DOCUMENT_START
        if layout.group_columns and not (line_ids := layout.get_group_ids(line)).items() <= group_ids.items():
            group_ids, is_boundary = group_ids | line_ids, True
        if is_boundary and tokens:
            yield number - len(tokens), tokens, tags
            tokens, tags, is_past_header = [], [], True
        if is_separator:
            continue
        # Fast path for a line with ``layout.width`` cells and a cached tag.
        if len(cells) == column_count and (tag := normalized_tags.get(cells[tag_column])):
            tokens.append(cells[token_column])
            tags.append(tag)
            continue
        token, raw_tag = layout.parse_line(line)
        if not (tokens or is_past_header) and TAG_HEADING.fullmatch(raw_tag):
            is_past_header = True
        elif tag := layout.normalize_tag(raw_tag):
            normalized_tags[raw_tag] = tag
            tokens.append(token)
            tags.append(tag)
        elif not (tokens or is_past_header) or line.startswith("#"):
            source.report_problem("line passed over", f"{line.strip()!r:.60} is treated as a title or comment", number)
        else:
            hint = "Expected a tag such as O or B-PER."
            source.report_error(f"{line.strip()!r:.60} is not a token with a tag", hint, number)


def _build_document(tokens: list[str], spans: list[Span], is_character_level: bool = False) -> Document:
    text, offsets = join_tokens(tokens, is_character_level)
    entities = [Entity(offsets[start][0], offsets[stop - 1][1], label) for start, stop, label in spans]
    return Document(text, entities, tokens=offsets)


def matches_record(record: Record) -> bool:
    return "tokens" in record and ("ner_tags" in record or ("text" not in record and bool(record.keys() & _TAG_KEYS)))


def parse(record: Record, context: RecordContext) -> Document:
    tokens, tags = parse_tokens(record["tokens"]), get_field(record, *_TAG_KEYS)
    if len(tokens) != len(tags) or not all(isinstance(tag, str) for tag in tags):
        message = f"the tags {tags!r:.60} are not one string for each of {len(tokens)} tokens"
        raise InputError(message, "Integer tags need a ClassLabel feature that names them.")
    document = _build_document(tokens, decode_tags(tags))
    document.id = get_id(record)
    if context.keeps_all_columns:
        fields = ((key, value) for key, value in record.items() if key not in (*ID_KEYS, "text"))
        document.meta = {key: value for key, value in fields if not isinstance(value, list)}
    return document


def write(documents: Iterable[Document], on_problem: ProblemHandler, scheme: str = "BIO") -> Iterator[str]:
    for document in documents:
        tokens, token_ranges = tokenize_document(document, on_problem)
        if not tokens:
            on_problem(Problem("document not written", document.location, "the text has no token"))
            continue
        spans = _drop_overlaps(document, token_ranges, on_problem)
        tags = encode_spans(spans, len(tokens), scheme)
        if decode_tags(tags) != spans:
            on_problem(Problem("spans merged", document.location, f"{scheme} merges adjacent spans with one label"))
        lines = (f"{_CELL_SEPARATOR.sub(' ', token)}\t{tag}\n" for token, tag in zip(tokens, tags, strict=True))
        yield "".join(lines) + "\n"


def _drop_overlaps(document: Document, token_ranges: list[tuple[int, int]], on_problem: ProblemHandler) -> list[Span]:
    """Return sorted spans without overlaps, which tags cannot represent. Longer spans have priority."""
    spans = []
    tagged_indices: set[int] = set()
    sorted_spans = sorted(zip(token_ranges, document.entities, strict=True), key=lambda pair: -len(range(*pair[0])))
    for (start, stop), entity in sorted_spans:
        if tagged_indices.isdisjoint(range(start, stop)):
            tagged_indices.update(range(start, stop))
            spans.append((start, stop, entity.label))
        else:
            message = f"{entity.label} {entity.text!r} [{entity.start},{entity.end}) overlaps another span: dropped"
            on_problem(Problem("overlapping span not written", document.location, message))
    return sorted(spans)
