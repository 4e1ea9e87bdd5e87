"""The pipeline for ``gliner:NAME``, on the optional ``gliner2`` package."""

import io
import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import redirect_stdout
from importlib.util import find_spec
from itertools import batched, islice
from pathlib import Path
from typing import Any

lazy import gliner2
lazy from gliner2.processing.word_splitter import resolve_word_splitter

from hf_kg.document import Document, Entity, Relation
from hf_kg.errors import InputError
from hf_kg.formats.io.tokens import contains_chinese
from hf_kg.hub.locations import compute_model_fingerprint, resolve_model_directory
from hf_kg.inference.zero_shot.base import ZeroShotPipeline
from hf_kg.inference.zero_shot.labels import FlatSchema, get_prompt_prefix, get_tail_labels
from hf_kg.inference.zero_shot.windows import merge_windows, split_windows
from hf_kg.schema import Schema, SchemaLike
lazy from hf_kg.training.distributed import select_device

MAX_WINDOW_BYTES = 1000
TEXT_BATCH_SIZE = 32
_RESERVED_KEYS = ("entities", "relation_extraction", "text", "confidence", "start", "end")


class GlinerPipeline(ZeroShotPipeline):
    """Annotates texts with a GLiNER2 checkpoint.

    Args:
        model: A directory or a Hub model id.
        schema: The default schema.
        device: Such as ``"cpu"`` or ``"cuda:1"``. By default a GPU, if there is one.

    Raises:
        InputError: ``gliner2`` is not installed, or ``model`` is not a GLiNER2 checkpoint in safetensors.
    """

    def __init__(self, model: str, schema: SchemaLike | None = None, device: Any = None) -> None:
        super().__init__(schema)
        if not all(map(find_spec, ("gliner2", "peft"))):
            raise InputError("gliner: models need gliner2", "Install it with `pip install 'gliner2[local]'`")
        self._directory = resolve_model_directory(model)
        _check_checkpoint(self._directory, model)
        # gliner2 prints a banner to standard output, which is where `extract` writes its results.
        with redirect_stdout(io.StringIO()):
            try:
                self.model = gliner2.AutoExtractor.from_pretrained(str(self._directory), word_splitter=_split_words)
            except (RuntimeError, ValueError) as error:
                raise InputError(f"gliner2 cannot load the checkpoint ({error})", location=model) from error
        self.model.to(select_device() if device is None else device)

    def list_fingerprint_settings(self, schema: SchemaLike | None) -> list[object]:
        return [compute_model_fingerprint(self._directory), repr(self._resolve_schema(schema).root), MAX_WINDOW_BYTES]

    def _annotate_texts(self, texts: Iterable[str], schema: FlatSchema) -> Generator[Document]:
        gliner_schema = _convert_schema(schema)
        for batch in batched(texts, TEXT_BATCH_SIZE, strict=False):
            windows = [list(split_windows(text, MAX_WINDOW_BYTES)) if text.strip() else [] for text in batch]
            passages = [
                text[span.start : span.end] for text, spans in zip(batch, windows, strict=True) for span in spans
            ]
            outputs = self.model.batch_extract(passages, gliner_schema, include_confidence=True, include_spans=True)
            results = (convert_output(text, output, schema) for text, output in zip(passages, outputs, strict=True))
            for text, spans in zip(batch, windows, strict=True):
                window_results = list(zip(spans, islice(results, len(spans)), strict=True))
                yield merge_windows(text, window_results, schema.text_classes)


def convert_output(text: str, output: dict[str, Any], schema: FlatSchema) -> Document:
    """Return ``text`` with the annotations in one result of ``batch_extract``.

    GLiNER2 predicts relations between untyped spans. A head or tail takes the label of the entity with the same
    span, and otherwise the first label that the schema has for it.
    """
    entities: list[Entity] = []
    attribute_names = _assign_task_names(label.node for label in schema.span_classes)

    def add_entity(span: dict[str, Any], label: str) -> int:
        groups = [span[name] for name in attribute_names if name in span]
        scores = {group["label"]: group["confidence"] for group in groups}
        # gliner2 appends a period to a text that lacks one, and a span may include it.
        end = min(span["end"], len(text))
        entities.append(Entity(span["start"], end, label, "", span["confidence"], list(scores), scores))
        return len(entities) - 1

    def find_or_add_entity(span: dict[str, Any], labels: list[str]) -> int:
        offsets = span["start"], min(span["end"], len(text))
        indices = [index for index, entity in enumerate(entities) if (entity.start, entity.end) == offsets]
        if not indices:
            return add_entity(span, labels[0])
        return max(indices, key=lambda index: (entities[index].label in labels, entities[index].score))

    for label, spans in output.get("entities", {}).items():
        for span in spans:
            add_entity(span, label)
    relations: dict[tuple[int, int, str], Relation] = {}
    for label, pairs in output.get("relation_extraction", {}).items():
        signatures = [relation for relation in schema.relations if relation.node.name == label]
        head_labels = [name for relation in signatures for name in relation.head_labels]
        tail_labels = [name for relation in signatures for name in get_tail_labels(relation.node)]
        for pair in pairs:
            head, tail = find_or_add_entity(pair["head"], head_labels), find_or_add_entity(pair["tail"], tail_labels)
            if head != tail:
                score = pair["head"]["confidence"] * pair["tail"]["confidence"]
                relations.setdefault((head, tail, label), Relation(head, tail, label, score))
    predictions = [output[task] for task in _assign_task_names(schema.text_classes)]
    class_scores = {prediction["label"]: prediction["confidence"] for prediction in predictions}
    document = Document(text).with_annotations(entities, list(relations.values()), class_scores)
    return schema.root.select(document.replace_entities([entity if entity.text else None for entity in entities]))


def _check_checkpoint(directory: Path, name: str) -> None:
    """Reject a checkpoint for which gliner2 would unpickle ``pytorch_model.bin`` or run ``auto_map`` code."""
    for file in ("model.safetensors", "encoder_config/config.json"):
        if not (directory / file).is_file():
            raise InputError(f"Not a GLiNER2 checkpoint in safetensors ({file} was not found)", location=name)
    if "auto_map" in json.loads((directory / "encoder_config/config.json").read_bytes()):
        raise InputError("The checkpoint's encoder needs custom code, which hf_kg does not run", location=name)


def _split_words(text: str, lower: bool = True) -> Iterator[tuple[str, int, int]]:
    """Split Chinese text into characters, because gliner2's default splitter treats a clause as one word."""
    return resolve_word_splitter("char" if contains_chinese(text) else "whitespace")(text, lower)


def _assign_task_names(prompts: Iterable[Schema]) -> dict[str, Schema]:
    """Name each distinct class prompt by its prefix, with a number if the name is already a key of the output."""
    tasks: dict[str, Schema] = {}
    for index, prompt in enumerate(dict.fromkeys(prompts)):
        name = get_prompt_prefix(prompt)
        tasks[f"{name} {index + 1}" if name in (*tasks, *_RESERVED_KEYS) else name] = prompt
    return tasks


def _convert_schema(schema: FlatSchema) -> Any:
    result = gliner2.Schema()
    if schema.entities:
        result.entities({label: description or {} for label, description in schema.entities.items()})
    if schema.relations:
        result.relations({relation.node.name: relation.node.description for relation in schema.relations})
    for name, prompt in _assign_task_names(schema.text_classes).items():
        result.classification(name, prompt.options, prompt=prompt.description or None)
    if tasks := _assign_task_names(label.node for label in schema.span_classes):
        groups = {name: gliner2.AttributeGroup(prompt.options, qualify_labels=True) for name, prompt in tasks.items()}
        try:
            result.entity_attributes(groups)
        except ValueError as error:
            raise InputError(f"gliner2 rejects the schema's span classes ({error})", "Rename those classes") from None
    return result
