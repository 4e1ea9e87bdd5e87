"""``build``: read documents, annotate those that are new or changed, and add them to a graph in batches."""

import json
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hf_kg.common.progress import logger, track_progress
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, InputWarning
from hf_kg.graph.fusion.names import normalize_name, normalize_type
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.graph import Graph
from hf_kg.graph.storage.database import DATABASE_FILE, PAGE_FILE, Database, connect
from hf_kg.graph.storage.derived_tables import DerivedTables
from hf_kg.graph.storage.document_store import MAX_LISTED_ITEMS
lazy from hf_kg.formats.io.memory import MEMORY_SOURCE, Data, MemoryDataset, normalize_data
lazy from hf_kg.formats.problems import collect_warnings
lazy from hf_kg.formats.triples import Columns
lazy from hf_kg.formats.validation.spans import repair_spans
lazy from hf_kg.graph.ingestion.loader import DocumentLoader
lazy from hf_kg.graph.ingestion.passthrough import PassthroughAnnotator, check_schema
lazy from hf_kg.graph.ingestion.readers import AnnotationReader, TrackingReader
lazy from hf_kg.graph.ingestion.writer import BatchWriter
lazy from hf_kg.hub.locations import list_model_names
lazy from hf_kg.inference import Annotator, DocumentAnnotator
lazy from hf_kg.schema import SchemaLike

MAX_CHARACTERS_PER_RELATION = 3000
"""A build warns if the ratio of characters to predicted relations exceeds this value."""
_SELECT_LABELS = "SELECT type FROM names UNION SELECT relation FROM edges"
_SELECT_SOURCES = "SELECT DISTINCT source FROM documents"


def build(
    paths: Data,
    directory: StrPath,
    *,
    model: StrPath | Sequence[StrPath] = (),
    annotated: bool = False,
    fusion: StrPath | None = None,
    schema: SchemaLike | None = None,
    exact: bool = False,
    precision: float | None = None,
    examples: StrPath | None = None,
    device: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    text_column: str | None = None,
    columns: Columns = None,
    source: str | None = None,
    extractor: Annotator | None = None,
) -> Graph:
    """Add documents to a graph, and create the graph if it does not exist.

    A document replaces the stored one with the same file and id; a record without an id is identified by its index in
    the file. Unchanged documents are not annotated again. Unusable files and documents are skipped with an
    ``InputWarning``. Data in memory replaces a document with another text only if both have the same source and id.

    Args:
        paths: Files, directories or archives; a ``datasets`` dataset or dictionary of splits; a data frame; or an
            iterable of ``Document`` objects or records. A string is a path. With an empty list, an existing graph
            applies ``fusion`` and rewrites its page.
        directory: The graph's directory.
        model: A model's directory, a Hub name, ``en`` or ``zh``, or a tagger and a relation classifier. By default,
            each document is routed to the bundled model for its language.
        annotated: Use the annotations or triples in the input, and no model.
        fusion: A YAML rules file. The graph stores the rules, and applies them to all its documents.
        schema: The labels to keep, in UIE's notation.
        exact: Run the model in full numeric precision.
        precision: Use the thresholds that gave this precision, between 0 and 1, on the extractor's validation data.
        examples: A file of annotated documents, which an ``llm:`` model gets as examples.
        device: The model's device, such as ``"cpu"`` or ``"cuda:1"``. By default a GPU, if there is one.
        format: The name of the input format. By default it is detected.
        encoding: The text encoding of the input. By default it is detected.
        unit: The unit of the input's offsets, if not code points.
        text_column: The column or field that has the text. By default it is detected. The others become metadata.
        columns: The columns of a table of triples, as in ``read_triples``. By default they are detected.
        source: A name for data in memory. Evidence cites it, and later data with this name replaces documents by id.
        extractor: An annotator that overrides ``model`` and its settings.

    Returns:
        The updated graph.

    Raises:
        InputError: The options conflict, the rules or the schema are invalid, no input is usable, or ``directory``
            cannot be written or holds something other than a graph. Batches that were committed are kept.
    """
    inputs, directory = normalize_data(paths), Path(directory)
    models = list_model_names(model)
    model_options: dict[str, Any] = {"precision": precision, "examples": examples, "device": device}
    read_options: dict[str, Any] = {"format": format, "encoding": encoding, "unit": unit, "text_column": text_column}
    model_flags = [name for name, value in ({"model": models or None} | model_options).items() if value is not None]
    if annotated and model_flags:
        hint = f"Remove --annotated or --{model_flags[0]}"
        raise InputError("--annotated uses the files' annotations, and no model", hint)
    if columns and (text_column or not annotated):
        raise InputError("--columns describes a table of triples", "Pass it with --annotated, and no --text-column")
    if source and inputs and not any(isinstance(data, MemoryDataset) for data in inputs):
        raise InputError("source names data in memory, but the input is files", "Remove source")
    if directory.is_file():
        raise InputError("The graph path is a file, not a directory", "Pass a directory", location=directory)
    if (directory / PAGE_FILE).exists() and not (directory / DATABASE_FILE).exists():
        message = f"The directory has an {PAGE_FILE} that is not a graph's"
        raise InputError(message, "Move that file, or choose another directory", location=directory)
    rules = None if fusion is None else Rules.read(fusion)
    if not inputs:
        if model_flags or annotated or exact or schema is not None or any(read_options.values()):
            raise InputError("There is no PATH to read", "Pass a PATH, or remove all options except --fusion")
        return _apply_rules_only(Graph(directory), rules)
    passthrough = PassthroughAnnotator(schema) if annotated else None
    annotator = passthrough or extractor or DocumentAnnotator(models, schema=schema, exact=exact, **model_options)
    with collect_warnings() as problem_handler:
        create_reader = partial(AnnotationReader, columns=columns) if annotated else TrackingReader
        loader = DocumentLoader(directory, create_reader(problem_handler, **read_options))
        documents = loader.read_documents(inputs, source)
        if passthrough:
            documents = (repair_spans(document, problem_handler) for document in documents)
            if passthrough.schema is not None:
                documents = check_schema(passthrough.schema, documents, _fetch_values(directory, _SELECT_LABELS))
        fingerprinted = loader.attach_fingerprints(documents, annotator.compute_fingerprint)
        first_items = list(islice(fingerprinted, 1))
        if not first_items and _fetch_values(directory, _SELECT_SOURCES).isdisjoint(loader.list_complete_files()):
            raise loader.create_no_input_error()
        graph = _open_or_create_graph(directory)
        with connect(directory / DATABASE_FILE) as db, track_progress("Documents", None) as advance:
            writer = BatchWriter(graph, db, loader, advance)
            try:
                _apply_rules(db, rules)
                writer.write_documents(chain(first_items, fingerprinted), annotator)
                writer.delete_stale_documents()
            except BaseException:
                with suppress(InputError, OSError):
                    if db.total_changes:
                        graph.refresh()
                raise
            _warn_about_unused_rules(db, rules)
            if loader.memory_ids and not source:
                _warn_about_reused_ids(db, loader.memory_ids, writer.replacement_counts)
    graph.refresh_after_commit()
    outcome_counts = writer.outcome_counts + Counter(skipped=len(loader.errors))
    logger.info("Documents: %s", ", ".join(f"{count:,} {outcome}" for outcome, count in outcome_counts.items()))
    if first_items and annotated and not loader.has_entities:
        message = "None of the documents is annotated; remove --annotated to run a model"
        warnings.warn(message, InputWarning, stacklevel=2)
    elif first_items:
        _warn_about_few_edges(graph, writer.output_counts, annotated)
    return graph


def _open_or_create_graph(directory: Path) -> Graph:
    """Open or create the graph. If ``index.html`` exists, an empty database was truncated, and ``Graph`` raises."""
    if (directory / PAGE_FILE).exists():
        return Graph(directory)
    directory.mkdir(parents=True, exist_ok=True)
    with connect(directory / DATABASE_FILE, create=True):
        (graph := Graph(directory)).refresh(page_only=True)
    return graph


def _fetch_values(directory: Path, query: str) -> set[str]:
    """Return the values that ``query`` selects from the graph in ``directory``, which may not exist yet."""
    if not (path := directory / DATABASE_FILE).is_file() or not path.stat().st_size:
        return set()
    with connect(path) as db:
        return set(db.fetch_column(query))


def _apply_rules_only(graph: Graph, rules: Rules | None) -> Graph:
    with connect(graph.directory / DATABASE_FILE) as db:
        _apply_rules(db, rules)
        _warn_about_unused_rules(db, rules)
    graph.refresh_after_commit()
    return graph


def _apply_rules(db: Database, rules: Rules | None) -> None:
    if rules is not None and rules.settings != db.load_rules().settings:
        with db.write_transaction():
            db.execute("REPLACE INTO settings VALUES ('rules', ?)", [json.dumps(rules.settings, ensure_ascii=False)])
            DerivedTables(db).rebuild()


def _warn_about_few_edges(graph: Graph, output_counts: Counter[str], annotated: bool) -> None:
    """``output_counts`` covers the documents that were annotated in this build, and not those that were unchanged."""
    relation_count, character_count = output_counts["relations"], output_counts["characters"]
    if not graph.get_counts()["edges"]:
        message = "The graph has no edges."
    elif not annotated and relation_count * MAX_CHARACTERS_PER_RELATION < character_count:
        message = f"Few edges were found: {relation_count:,} in {character_count:,} characters of new text."
    else:
        return
    hint = (
        "A model finds only the relations that it was trained on. Try a lower --precision, such as 0.6; name labels "
        "that are off by default in --schema; or train a model on your own annotations with `hf-kg train`."
    )
    if annotated:
        hint = "Edges come from the files' relations: `hf-kg inspect` counts them, and --schema must name them."
    logger.warning("%s %s", message, hint)


def _warn_about_reused_ids(db: Database, ids: dict[str, dict[str, bool]], replacement_counts: Counter[str]) -> None:
    """Warn if ``ids``, the sources and ids of the documents from memory, also belonged to other texts."""
    if count := sum(replacement_counts[source] for source in ids):
        message = f"{count:,} stored documents were replaced by other texts with the same Document.source and id"
        warnings.warn(message, InputWarning, stacklevel=3)
    query = "SELECT name FROM documents WHERE source GLOB ? GROUP BY name HAVING count(*) > 1"
    explicit_ids = {name for names in ids.values() for name, is_positional in names.items() if not is_positional}
    if names := [name for name in db.fetch_column(query, f"{MEMORY_SOURCE}/*") if name in explicit_ids]:
        message = f"{len(names):,} ids, such as {', '.join(names[:MAX_LISTED_ITEMS])}, belong to several texts"
        warnings.warn(f"{message}. All are kept; pass source=NAME to replace by id", InputWarning, stacklevel=3)


def _warn_about_unused_rules(db: Database, rules: Rules | None) -> None:
    """Without this warning, a rule for a misspelt type or relation would silently have no effect."""
    if rules is None:
        return
    types = set(map(normalize_type, db.fetch_column("SELECT DISTINCT type FROM names")))
    relations = set(map(normalize_name, db.fetch_column("SELECT DISTINCT relation FROM edges")))
    unused = [label for label in rules.settings.get("types") or () if normalize_type(label) not in types]
    rule_relations = sorted(rules.symmetric | rules.single_valued)
    unused += [name for name in rule_relations if normalize_name(rules.resolve_inverse(name)[0]) not in relations]
    if unused:
        warnings.warn(f"The rules name labels that the graph lacks: {', '.join(unused)}", InputWarning, stacklevel=3)
