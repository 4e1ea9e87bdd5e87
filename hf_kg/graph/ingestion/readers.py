"""Readers for a build, which mark records without an id, track errors by file, and may accept triples."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats import triple_documents
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.reading import Reader
from hf_kg.formats.registry import FORMATS, Format
from hf_kg.formats.triples import FORMATS as TRIPLE_FORMATS
from hf_kg.formats.triples import Columns
from hf_kg.formats.triples.records import is_triple_record
from hf_kg.formats.triples.table import parse_column_names

IS_POSITIONAL = "hf_kg.graph.is_positional"
"""The ``Document.meta`` key that marks a record without an id. ``DocumentLoader`` removes it again."""


class _MarkingSource(Source):
    """Marks the records that have no id, before their index in the file becomes their id."""

    def iter_documents[Item](
        self, items: Iterable[tuple[int | None, Item]], parse: Callable[[Item, RecordContext], Document]
    ) -> Iterator[Document]:
        def parse_and_mark(item: Item, context: RecordContext) -> Document:
            if (document := parse(item, context)).id is None:
                document.meta = document.meta | {IS_POSITIONAL: True}
            return document

        return super().iter_documents(items, parse_and_mark)


@dataclass
class TrackingReader(Reader):
    """``has_error`` maps each file that was opened, even one without documents, to whether it caused an error."""

    keep_all_columns: bool = True
    has_error: dict[Path, bool] = field(default_factory=dict)

    def create_source(self, path: Path) -> Source:
        source = super().create_source(path)
        self.has_error.setdefault(path, False)

        def record_error(error: InputError) -> None:
            self.has_error[path] = True
            source.handle_error(error)

        return replace(_MarkingSource(**vars(source)), on_error=record_error)


@dataclass
class AnnotationReader(TrackingReader):
    """Also reads triples, as one annotated document each. ``columns`` is as in ``read_triples``."""

    columns: Columns = None

    def get_declared_format(self) -> Format | None:
        return None if self.format in TRIPLE_FORMATS and self.format not in FORMATS else super().get_declared_format()

    def select_format(self, source: Source) -> Format:
        columns = parse_column_names(self.columns)
        if not self.text_column and triple_documents.matches_file(source, self.format, columns):
            return Format("triples", read=partial(triple_documents.read, format=self.format, columns=columns))
        return super().select_format(source)

    def parse_item(self, item: Any, context: RecordContext) -> Document:
        if not isinstance(item, Document) and not self.text_column and (self.columns or is_triple_record(item)):
            return triple_documents.parse(item, context, parse_column_names(self.columns))
        return super().parse_item(item, context)
