"""Export of triples by entity name, for ``datasets``, spreadsheets and ``hf-kg train``."""

from collections.abc import Callable, Iterator, Mapping
from itertools import batched
from pathlib import Path
from typing import Any

lazy import pyarrow as pa
lazy from huggingface_hub import DatasetCardData
lazy from pyarrow.parquet import ParquetWriter

from hf_kg.common.files import is_stream
from hf_kg.errors import InputError
from hf_kg.formats.triples import write_triples
from hf_kg.graph.exports import tables
from hf_kg.graph.exports.properties import BATCH_SIZE
from hf_kg.graph.queries.view import GraphView
from hf_kg.hub.datasets.files import FORMAT_VERSION, add_content_hash


def select_writer(path: Path) -> Callable[[GraphView, Path], None]:
    """Return the writer for the suffix of ``path``. The default is TSV for a stream, and a dataset otherwise."""
    suffix = "" if path.is_dir() else path.suffix.lower() or (".tsv" if is_stream(path) else "")
    writers = {"": write_dataset, ".parquet": _write_parquet, ".csv": _write_csv}
    writers |= dict.fromkeys((".jsonl", ".json"), _write_json_lines) | dict.fromkeys((".tsv", ".txt"), _write_tsv)
    if suffix not in writers:
        hint = "Pass a directory, or a file that ends in .parquet, .jsonl, .csv or .tsv"
        raise InputError(f"Triples cannot be written as {suffix}", hint, location=path)
    return writers[suffix]


def write_dataset(graph: GraphView, directory: Path) -> None:
    """Write a directory for ``datasets.load_dataset``: a Parquet ``train`` split and a dataset card."""
    (directory / "data").mkdir(parents=True)
    _write_parquet(graph, parquet_path := directory / "data" / "train.parquet")
    configs = [{"config_name": "default", "data_files": [add_content_hash(parquet_path)]}]
    card = DatasetCardData(tags=["hf_kg", "knowledge-graph"], configs=configs, hf_kg_format_version=FORMAT_VERSION)
    summary = "The edges of a knowledge graph: `head`, `relation`, `tail`, and the quotes behind each in `evidence`."
    (directory / "README.md").write_text(f"---\n{card.to_yaml()}\n---\n\n{summary}\n", encoding="utf-8")


def _iter_rows(graph: GraphView, encode_meta: Callable[[Any], object] = dict) -> Iterator[tables.Row]:
    """Yield each edge with its evidence. Document ids become strings, because a column has one type."""

    def encode_citation(citation: Mapping[str, Any]) -> dict[str, object]:
        copies = {"copies": list(map(encode_citation, citation["copies"]))} if "copies" in citation else {}
        return {**citation, **copies, "document": str(citation["document"]), "meta": encode_meta(citation["meta"])}

    return (row | {"evidence": list(map(encode_citation, row["evidence"]))} for row in tables.iter_edge_rows(graph))


def _write_tsv(graph: GraphView, path: Path) -> None:
    write_triples(((row["head"], row["relation"], row["tail"]) for row in tables.iter_edge_rows(graph)), path, "tsv")


def _write_json_lines(graph: GraphView, path: Path) -> None:
    tables.write_json_lines(_iter_rows(graph), path)


def _write_csv(graph: GraphView, path: Path) -> None:
    """Write only the top-scoring evidence of each edge, because spreadsheets limit the length of a cell."""
    columns = [*tables.EDGE_COLUMNS, *tables.QUOTE_COLUMNS, *tables.list_meta_columns(graph)]
    tables.write_spreadsheet(columns, tables.iter_quoted_edge_rows(graph), path)


def _write_parquet(graph: GraphView, path: Path) -> None:
    """Write ``meta`` as JSON text, because its keys and their types differ between documents."""
    string, int64, float64 = pa.string(), pa.int64(), pa.float64()
    span = pa.struct({"start": int64, "end": int64, "text": string})
    citation = {"source": string, "document": string, "meta": string, "page": int64}
    fields = {"quote": string, "quote_start": int64, "head": span, "tail": span, "score": float64}
    evidence = pa.list_(pa.struct(citation | fields | {"copies": pa.list_(pa.struct(citation))}))
    schema = pa.schema(dict.fromkeys(tables.EDGE_COLUMNS, string) | {"score": float64, "evidence": evidence})
    with ParquetWriter(path, schema) as writer:
        for batch in batched(_iter_rows(graph, tables.format_cell), BATCH_SIZE, strict=False):
            writer.write_table(pa.Table.from_pylist(list(batch), schema))
