"""OpenKE directories: ``entity2id.txt`` and ``relation2id.txt`` number the names, and the split files list ids.

A row of a split is ``head tail relation``. Each file may start with its row count.
"""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from hf_kg.errors import InputError, InputWarning, Location
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.text import read_lines, split_lines
from hf_kg.formats.triples.table import TripleTuple, find_column_indices, warn_about_padded_names

_ID_ROW = re.compile(r"\s*\d+\s+\d+\s+\d+\s*")


def is_split_file(source: Source) -> bool:
    """Return whether the file has rows of three integers, and either a leading count or an OpenKE file name."""
    lines = list(filter(str.strip, split_lines(source.sample_text[:1000])))
    has_count = bool(lines) and lines[0].strip().isdecimal()
    has_ids = len(lines) > has_count and bool(_ID_ROW.fullmatch(lines[has_count]))
    return has_ids and (has_count or "2id" in source.path.name.lower())


def read(source: Source, columns: list[str]) -> Iterator[TripleTuple]:
    """Yield the triples of a split file, with ids replaced by names."""
    entities, relations = _read_names(source, "entity"), _read_names(source, "relation")
    head, relation, tail = find_column_indices(columns) or (0, 2, 1)
    hint = "A row is head, tail, relation, with the ids in entity2id.txt and relation2id.txt."
    for line, text in _iter_rows(source.path, source.encoding):
        if not _ID_ROW.fullmatch(text):
            source.report_error(f"{text!r:.60} is not three ids", hint, line)
            continue
        ids = text.split()
        try:
            yield entities[ids[head]], relations[ids[relation]], entities[ids[tail]]
        except KeyError as error:
            source.report_error(f"the id {error.args[0]} has no name", hint, line)


def write(splits: Mapping[str, Sequence[TripleTuple]], directory: Path) -> int:
    """Write all splits with common ids, and return the number of triples."""
    warn_about_padded_names(chain.from_iterable(splits.values()), "openke")
    entities: dict[str, int] = {}
    relations: dict[str, int] = {}
    files: dict[str, list[str]] = {}
    for split, triples in splits.items():
        rows = files[split.replace("validation", "valid")] = []
        for head, relation, tail in triples:
            head_id, tail_id = (entities.setdefault(name, len(entities)) for name in (head, tail))
            rows.append(f"{head_id} {tail_id} {relations.setdefault(relation, len(relations))}")
    if invalid_name := next((name for name in (*entities, *relations) if len(split_lines(name)) > 1), None):
        raise InputError(f"OpenKE cannot store the line break in {invalid_name!r:.60}", "Write csv or turtle instead.")
    for prefix, ids in (("entity", entities), ("relation", relations)):
        files[prefix] = [f"{name}\t{name_id}" for name, name_id in ids.items()]
    directory.mkdir()
    for stem, rows in files.items():
        (directory / f"{stem}2id.txt").write_text("\n".join([str(len(rows)), *rows, ""]), "utf-8", newline="")
    return sum(map(len, splits.values()))


def _read_names(source: Source, prefix: str) -> dict[str, str]:
    """Return the name of each id. Ids need not be consecutive, and a name may contain spaces."""
    if (path := min(source.path.parent.glob(f"{prefix}2id*"), default=None)) is None:
        raise InputError(f"{prefix}2id.txt is missing", "Keep all OpenKE files in one directory.", location=source.path)
    names: dict[str, str] = {}
    for line, text in _iter_rows(path, source.encoding):
        *name, name_id = text.rsplit(maxsplit=1)
        if not (name and name_id.isdecimal()) or names.setdefault(name_id, name[0]) != name[0]:
            message = f"{text!r:.60} is not a name with a unique id"
            raise InputError(message, "A row is a name, a tab and an integer.", location=Location(str(path), line))
    return names


def _iter_rows(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Yield each non-blank line after the leading count, with its line number."""
    expected_count, row_count = None, 0
    for line, text in enumerate(map(str.strip, read_lines(path, encoding)), 1):
        if text.isdecimal() and expected_count is None and not row_count:
            expected_count = text
        elif text:
            row_count += 1
            yield line, text
    if expected_count not in (None, str(row_count)):
        warnings.warn(f"{path}: declares {expected_count} rows, but has {row_count}", InputWarning, stacklevel=2)
