"""Conversion of an annotation export to UIE's ``train.txt``, ``dev.txt`` and ``test.txt``, with PaddleNLP's split."""

import json
import random
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from hf_kg.common.files import atomic_write
from hf_kg.common.types import StrPath
from hf_kg.document import Document, Entity
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.documents.doccano import SEPARATOR
from hf_kg.formats.inputs import list_input_paths
from hf_kg.formats.uie_prompts import Example, Prompter, PromptTemplate
from hf_kg.formats.writing import write_json_lines

SPLITS = ("train", "dev", "test")
INDEX_FILE = "sample_index.json"
_TASK_ANNOTATIONS = {"ext": "spans", "cls": "classes"}


def write_splits(
    documents: Sequence[Document],
    output_directory: StrPath,
    template: PromptTemplate | None = None,
    *,
    fractions: Sequence[float] = (0.8, 0.1, 0.1),
    negative_ratio: int = 5,
    shuffle: bool = True,
    seed: int = 1000,
) -> dict[str, list[Example]]:
    """Split the documents, and write the three UIE files and ``sample_index.json``.

    Args:
        documents: The annotated documents.
        output_directory: The directory to write to.
        template: The phrasing of the prompts. The default is ``PromptTemplate()``.
        fractions: The fractions for train, dev and test. If empty, all documents go to the train split.
        negative_ratio: The maximum number of training negatives per positive, or -1 for no limit.
        shuffle: Whether to shuffle the documents and the training examples.
        seed: The random seed, from 0 to 2**32 - 1.

    Returns:
        The examples of each split.

    Raises:
        InputError: If an argument is out of range, or the output would replace an input or an unrelated file.
    """
    if negative_ratio < -1:
        raise InputError(f"the negative ratio is {negative_ratio}", "Pass 0 or more, or -1 for no limit.")
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed is {seed}", f"Pass a number from 0 to {2**32 - 1}.")
    order = np.random.RandomState(seed).permutation(len(documents)).tolist() if shuffle else range(len(documents))
    ranges = pairwise(accumulate(compute_split_sizes(len(documents), fractions), initial=0))
    indices = {split: list(order[start:end]) for split, (start, end) in zip(SPLITS, ranges, strict=True)}
    _warn_about_leakage(documents, indices)
    prompter = Prompter(documents, template)
    examples = {"train": prompter.sampled(indices["train"], negative_ratio, seed)}
    examples |= {split: prompter.generate_all(indices[split]) for split in SPLITS[1:]}
    if shuffle:
        random.Random(seed).shuffle(examples["train"])
    inputs = list_input_paths({document.source for document in documents if document.source})
    # PaddleNLP's converter writes no manifest. Its index file identifies that converter's output directory.
    has_index = Path(output_directory, INDEX_FILE).exists()
    uie_files = [*(f"{split}.txt" for split in SPLITS), INDEX_FILE] if has_index else []
    with atomic_write(output_directory, inputs=inputs, kind="uie", previous_output_globs=uie_files) as temporary_path:
        temporary_path.mkdir()
        for split in SPLITS:
            write_json_lines(map(Example.to_dict, examples[split]), temporary_path / f"{split}.txt")
        (temporary_path / INDEX_FILE).write_text(json.dumps({f"{split}_ids": indices[split] for split in SPLITS}))
    return examples


def compute_split_sizes(total: int, fractions: Sequence[float]) -> list[int]:
    """Return the record count of each split, rounding boundaries down. Requested splits are nonempty if possible."""
    exact_fractions = [Fraction(str(fraction)) for fraction in fractions or (1, 0, 0) if 0 <= fraction <= 1]
    if len(fractions) not in (0, 3) or len(exact_fractions) != 3 or sum(exact_fractions) != 1:
        values = " ".join(f"{fraction:g}" for fraction in fractions)
        raise InputError(f"the splits {values} are not three fractions with a sum of 1", "Pass --splits 0.8 0.1 0.1.")
    boundaries = [0, *(int(total * fraction) for fraction in accumulate(exact_fractions))]
    split_sizes = [end - start for start, end in pairwise(boundaries)]
    nonzero_indices = [index for index, fraction in enumerate(exact_fractions) if fraction]
    if total < len(nonzero_indices):
        names = " and ".join(f"{SPLITS[index]}.txt" for index in nonzero_indices[total:])
        warnings.warn(f"too few records ({total}) for every split: {names} will be empty", InputWarning, stacklevel=2)
        return [int(index in nonzero_indices[:total]) for index in range(3)]
    for index in nonzero_indices:
        if not split_sizes[index]:
            split_sizes[split_sizes.index(max(split_sizes))] -= 1
            split_sizes[index] = 1
    return split_sizes


def select_task_annotations(documents: Sequence[Document], task: str, separator: str = SEPARATOR) -> list[Document]:
    """Return copies with only the spans and relations if ``task`` is ``ext``, or the text classes if it is ``cls``."""
    if not documents:
        raise InputError("the export has no records", "Check --doccano_file.")
    if not separator:
        raise InputError("the separator is empty", "Pass the string between a type and its class, such as '##'.")
    counts = {"ext": sum(bool(document.entities) for document in documents)}
    counts["cls"] = sum(bool(document.classes) for document in documents)
    other_task, path = "cls" if task == "ext" else "ext", documents[0].source
    annotations, other_annotations = _TASK_ANNOTATIONS[task], _TASK_ANNOTATIONS[other_task]
    if not counts[task]:
        hint = f"They have {other_annotations}: use --task_type {other_task}."
        hint = hint if counts[other_task] else "Export the annotations too."
        raise InputError(f"none of the {len(documents)} records has {annotations}", hint, location=path)
    if counts[other_task]:
        message = f"{counts[other_task]} records have {other_annotations}, which only --task_type {other_task} converts"
        warnings.warn(f"{path}: {message}", InputWarning, stacklevel=2)
    if empty_count := len(documents) - counts[task]:
        message = f"{empty_count} of {len(documents)} records have no {annotations}, and yield only negative examples"
        warnings.warn(f"{path}: {message}", InputWarning, stacklevel=2)
    if task == "cls":
        return [replace(document, entities=[], relations=[]) for document in documents]
    return [
        replace(document, entities=[_resplit_label(entity, separator) for entity in document.entities], classes=[])
        for document in documents
    ]


def summarize_examples(examples: Sequence[Example]) -> str:
    """Return the counts of positive and negative examples by kind, as one line of text."""
    summaries = []
    for polarity, is_positive in (("positive", True), ("negative", False)):
        counts = Counter(example.kind for example in examples if bool(example.answers) == is_positive)
        details = ", ".join(f"{kind} {count}" for kind, count in sorted(counts.items()))
        summaries.append(f"{counts.total()} {polarity}" + (f" ({details})" if counts else ""))
    return ", ".join(summaries)


def _resplit_label(entity: Entity, separator: str) -> Entity:
    """Split the type from the classes at ``separator``. The doccano reader used ``SEPARATOR``."""
    label, *classes = SEPARATOR.join([entity.label, *entity.classes]).split(separator)
    return replace(entity, label=label, classes=classes)


def _warn_about_leakage(documents: Sequence[Document], indices: dict[str, list[int]]) -> None:
    train_texts = {documents[index].text for index in indices["train"]}
    held_out = (documents[index] for index in indices["dev"] + indices["test"])
    if locations := [str(document.location) for document in held_out if document.text in train_texts]:
        message = f"{len(locations)} dev and test records repeat a training text, which inflates scores"
        warnings.warn(f"{message}. Remove them: {', '.join(locations[:5])}", InputWarning, stacklevel=3)
