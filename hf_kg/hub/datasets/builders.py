"""``datasets`` builders that read any supported format and produce the Hub's conventional columns."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
from datasets import ClassLabel, DatasetInfo, Features, GeneratorBasedBuilder, List, SplitGenerator, Value

from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.datasets import open_splits
from hf_kg.formats.documents import conll, marked
from hf_kg.formats.problems import Problem, ProblemHandler, collect_warnings
from hf_kg.formats.reading import Reader
from hf_kg.formats.triples import read_triple_splits
from hf_kg.formats.validation.spans import sound
from hf_kg.text.tagging import split_tag

Row = dict[str, Any]


class BaseBuilder(GeneratorBasedBuilder):
    """The base class of the builders. Subclasses define the rows and their features.

    The constructor reads all of ``source``, since the features need every label.

    Args:
        source: A file, or a directory of splits.
        cache_dir: A new directory. ``datasets`` would reuse an existing cache even if ``source`` has changed.
        **options: Options of the reader, such as ``format`` and ``encoding``.

    Raises:
        InputError: If ``source`` is invalid or has no annotations.
    """

    TASK_CATEGORY: ClassVar[str]
    COLUMN_DESCRIPTION: ClassVar[str]

    def __init__(self, source: StrPath, cache_dir: Path, **options: Any) -> None:
        splits = self.read_splits(source, **options)
        self.splits = {split: rows for split, rows in splits.items() if rows}
        if not self.splits:
            raise InputError("The source has no annotated data", "Check it with `hf-kg inspect`", location=source)
        for split in splits.keys() - self.splits.keys():
            warnings.warn(f"{source}: skipped the {split} split, which has no annotations", InputWarning, stacklevel=2)
        super().__init__(cache_dir=str(cache_dir))

    def read_splits(self, source: StrPath, **options: Any) -> dict[str, list[Any]]:
        """Return the rows of each split. A split without annotations has an empty list."""
        splits = {}
        with collect_warnings() as on_problem:
            for split, stream in open_splits(source, Reader(on_problem, **options)).items():
                documents = sound(stream)
                is_annotated = any(document.is_annotated for document in documents)
                splits[split or "train"] = list(self.iter_rows(documents, on_problem)) if is_annotated else []
        return splits

    def iter_rows(self, documents: list[Document], on_problem: ProblemHandler) -> Iterator[Row]:
        """Yield the rows for ``documents``, and pass annotations that the columns cannot hold to ``on_problem``."""
        raise NotImplementedError

    def build_features(self, rows: list[Any]) -> dict[str, Any]:
        """Return the feature of each column, from the rows of all splits."""
        raise NotImplementedError

    def _info(self) -> DatasetInfo:
        all_rows = [row for rows in self.splits.values() for row in rows]
        return DatasetInfo(features=Features(self.build_features(all_rows)))

    def _split_generators(self, dl_manager: object) -> list[SplitGenerator]:
        return [SplitGenerator(split, {"split": split}) for split in self.splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Row]]:
        for index, row in enumerate(self.splits[split]):
            yield index, {key: row.get(key) for key in self.info.features}


class PairsBuilder(BaseBuilder):
    """Build a dataset of sentences with two marked entities and their relation."""

    TASK_CATEGORY = "text-classification"
    COLUMN_DESCRIPTION = "`sentence` marks its pair with `<e1>` and `<e2>`, and `relation` is the pair's class."

    def iter_rows(self, documents: list[Document], on_problem: ProblemHandler) -> Iterator[Row]:
        pairs = marked.expand_to_pairs(documents, on_problem, single_line=False)
        for pair in marked.filter_markable(pairs, on_problem):
            relation = marked.get_pair_label(pair) or None
            yield {"id": pair.id, "sentence": marked.insert_markers(pair), "relation": relation}

    def build_features(self, rows: list[Row]) -> dict[str, Any]:
        return _infer_features(rows, relation=_build_class_label(row["relation"] for row in rows if row["relation"]))


class TaggedBuilder(BaseBuilder):
    """Build a dataset of tokens with their entity tags."""

    TASK_CATEGORY = "token-classification"
    COLUMN_DESCRIPTION = "`ner_tags` has a BIO tag for each of the `tokens`, for any scheme in the source."

    def iter_rows(self, documents: list[Document], on_problem: ProblemHandler) -> Iterator[Row]:
        for document in documents:
            if document.relations or document.classes or any(entity.classes for entity in document.entities):
                message = "tags cannot store relations or classes; use joint.py"
                on_problem(Problem("label not written", document.location, message))
            for block in conll.write([document], on_problem):
                tokens, tags = zip(*(line.split("\t") for line in block.rstrip("\n").split("\n")), strict=True)
                yield {"id": document.id, "tokens": list(tokens), "ner_tags": list(tags)}

    def build_features(self, rows: list[Row]) -> dict[str, Any]:
        labels = sorted({split_tag(tag)[1] for row in rows for tag in set(row["ner_tags"]) - {"O"}})
        tags = ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]
        return _infer_features(rows, tokens=List(Value("string")), ner_tags=List(ClassLabel(names=tags)))


class JointBuilder(BaseBuilder):
    """Build a dataset of texts with their entities and relations."""

    TASK_CATEGORY = "token-classification"
    COLUMN_DESCRIPTION = (
        "Each of the `entities` is `text[start:end]`, counted in code points. "
        "The `head` and `tail` of the `relations` index into them."
    )

    def iter_rows(self, documents: list[Document], on_problem: ProblemHandler) -> Iterator[Row]:
        return map(Document.to_dict, documents)

    def build_features(self, rows: list[Row]) -> dict[str, Any]:
        def build_list_feature(key: str, *integer_keys: str) -> List:
            items = [item for row in rows for item in row[key]]
            label = _build_class_label(item["label"] for item in items)
            required_features = dict.fromkeys(integer_keys, Value("int64")) | {"label": label}
            return List(required_features | _infer_features(items, label=label))

        entities = build_list_feature("entities", "start", "end")
        return _infer_features(rows, entities=entities, relations=build_list_feature("relations", "head", "tail"))


class TriplesBuilder(BaseBuilder):
    """Build a dataset of a knowledge graph's triples."""

    TASK_CATEGORY = "graph-ml"
    COLUMN_DESCRIPTION = (
        "`head` and `tail` are names, and `relation` is a class. A `_negatives` split holds false triples."
    )

    def read_splits(self, source: StrPath, **options: Any) -> dict[str, list[Any]]:
        return read_triple_splits(source, **options)

    def build_features(self, rows: list[Any]) -> dict[str, Any]:
        relation = _build_class_label(row.relation for row in rows)
        return {"head": Value("string"), "relation": relation, "tail": Value("string")}

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Row]]:
        return enumerate(triple._asdict() for triple in self.splits[split])


def _build_class_label(names: Iterable[str]) -> ClassLabel:
    return ClassLabel(names=sorted(set(names)))


def _infer_features(rows: list[Row], **declared_features: Any) -> dict[str, Any]:
    """Return a feature for each key of ``rows``, from ``declared_features`` or else inferred from the values."""
    features = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row[key] for row in rows if key in row]
        if key in declared_features:
            features[key] = declared_features[key]
        elif key == "classes":
            features[key] = List(_build_class_label(name for names in values for name in names))
        elif key != "class_scores" and (feature := _infer_feature(values)):
            features[key] = feature
        elif isinstance(values[0], dict):
            warnings.warn(f"Skipped {key}, whose values have no fixed Arrow schema", InputWarning, stacklevel=2)
        else:
            features[key] = Value("string")
    return features


def _infer_feature(values: list[Any]) -> Any:
    try:
        arrow_type = pa.array(values).type
    except pa.ArrowException, OverflowError:
        return None
    # Parquet cannot store a struct without fields.
    if "struct<>" in str(arrow_type):
        return None
    return Features.from_arrow_schema(pa.schema({"value": arrow_type}))["value"]
