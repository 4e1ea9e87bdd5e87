"""Conversion between formats, as ``hf-kg convert`` runs it."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

from hf_kg.common.files import atomic_write, is_stream
from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.datasets import open_splits
from hf_kg.formats.documents.marked import is_no_relation
from hf_kg.formats.inputs import list_dataset_paths
from hf_kg.formats.inspection import should_read_triples
from hf_kg.formats.problems import Problem, ProblemHandler, collect_warnings
from hf_kg.formats.reading import Reader
from hf_kg.formats.registry import FORMATS
from hf_kg.formats.splits import NEGATIVES_SUFFIX, NO_SPLIT
from hf_kg.formats.triples import SUFFIXES, WRITABLE_FORMATS, Triple, openke, read_triple_splits, write_triples
from hf_kg.formats.validation.spans import repair_spans
from hf_kg.formats.writing import get_writable_format, write


def convert(
    path: StrPath,
    to: str,
    output: StrPath | None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    columns: str | None = None,
    text_column: str | None = None,
) -> int:
    """Convert documents or triples to another format.

    Args:
        path: A file, a directory, an archive, or the name of a dataset on the Hub.
        to: The output format. With a triple format, documents become the distinct triples of their relations.
        output: The output path, or None for standard output. Splits are written to separate files if ``output``
            is a directory or has no suffix.
        format: The input format. By default it is detected.
        encoding: As in ``read``.
        unit: As in ``read``.
        columns: As in ``read_triples``.
        text_column: As in ``read``.

    Returns:
        The number of documents or triples that were passed to the writer.

    Raises:
        InputError: If the input cannot be read or converted, or ``output`` would replace ``path``.
    """
    to = to.lower()
    if output is not None and Path(output).resolve() == Path(path).resolve():
        raise InputError("the output would replace the input", "Pass another output path.", location=output)
    inputs = list_dataset_paths([path])
    if not text_column and should_read_triples(path, format, encoding, columns):
        if to not in WRITABLE_FORMATS:
            hint = f"Choose from {', '.join(WRITABLE_FORMATS)}."
            raise InputError(f"contains triples, which have no text for {to}", hint, location=path)
        triples = read_triple_splits(path, format=format, columns=columns, encoding=encoding)
        triples = triples if Path(path).is_dir() else {NO_SPLIT: list(chain(*triples.values()))}
        return _write_graph(triples, to, output, inputs)
    with collect_warnings() as on_problem:
        splits = open_splits(path, Reader(on_problem, format, encoding, unit, text_column=text_column))
        if to in WRITABLE_FORMATS and to not in FORMATS:
            return _write_graph({key: _extract_triples(splits[key], on_problem) for key in splits}, to, output, inputs)
        return _write_splits(splits, output, inputs, get_writable_format(to).suffix, partial(write, format=to))


def _write_graph(splits: Mapping[str, Iterable[Triple]], to: str, output: StrPath | None, inputs: list[Path]) -> int:
    if output is None:
        raise InputError("triples are written to a file", "Pass an output path with -o.")
    if to != "openke":
        return _write_splits(splits, output, inputs, SUFFIXES.get(to, ".tsv"), partial(write_triples, format=to))
    with atomic_write(output, inputs=inputs) as directory:
        return openke.write({split or "train": list(triples) for split, triples in splits.items()}, directory)


def _write_splits[Item](
    splits: Mapping[str, Iterable[Item]],
    output: StrPath | None,
    inputs: list[Path],
    suffix: str,
    write_items: Callable[[Iterable[Item], Any], None],
) -> int:
    """Write one file per split if ``output`` is a directory, or else one file. Return the item count."""
    counter = count()
    is_directory = output is not None and not is_stream(output) and (Path(output).is_dir() or not Path(output).suffix)
    with nullcontext(output) if output is None or is_stream(output) else atomic_write(output, inputs=inputs) as path:
        if is_directory and NO_SPLIT not in splits:
            files: Mapping[Any, Iterable[Item]] = {Path(str(path), split + suffix): splits[split] for split in splits}
        else:
            files = {path: _merge_splits(splits)}
        for file, items in files.items():
            write_items((item for item, _ in zip(items, counter, strict=False)), file)
    return next(counter)


def _merge_splits[Item](splits: Mapping[str, Iterable[Item]]) -> Iterable[Item]:
    """Concatenate all splits except the negatives, with a warning if there are several."""
    positive_splits = [split for split in splits if not split.endswith(NEGATIVES_SUFFIX)]
    if len(splits) > 1:
        message = f"{', '.join(positive_splits)} are merged. Pass a directory with -o for one file per split"
        warnings.warn(message, InputWarning, stacklevel=2)
    return chain.from_iterable(splits[split] for split in positive_splits)


def _extract_triples(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[Triple]:
    """Yield each distinct triple of entity texts once."""
    seen_triples = set()
    for document in (repair_spans(document, on_problem) for document in documents):
        is_pair, entities = document.meta.get("pair"), document.entities
        relations = [relation for relation in document.relations if not (is_pair and is_no_relation(relation.label))]
        if not relations:
            on_problem(Problem("document not written", document.location, "the document has no relation"))
        for relation in relations:
            triple = Triple(entities[relation.head].text, relation.label, entities[relation.tail].text)
            if triple not in seen_triples:
                seen_triples.add(triple)
                yield triple
