"""Measure how layout changes the starters' triples, and the CPU time of normalization relative to extraction.

    python benchmarks/layout.py DIRECTORY

DIRECTORY has the subdirectories control-en and control-zh, with one plain text in each file. Any other subdirectory
with as many files as its language's control has those texts in another form, in the same order.
"""

import time
from pathlib import Path

from timing import make_parser, print_header, print_row

import hf_kg
from hf_kg.text import detect_language, normalize_layout, normalize_text
from hf_kg.text.normalization import apply_layout_passes

REPEAT_COUNT = 20


def get_triples(documents: list[hf_kg.Document]) -> set[tuple[object, ...]]:
    """Return the relations of each document, with the case-folded names that a graph would give their mentions."""
    triples = set()
    for index, document in enumerate(documents):
        if any(document.text[entity.start : entity.end] != entity.text for entity in document.entities):
            raise AssertionError(f"An offset in {document.source} does not slice the original text")
        view = normalize_layout(document.text)
        names = [view.get_mention(entity.start, entity.end).casefold() for entity in document.entities]
        triples |= {(index, names[item.head], item.label, names[item.tail]) for item in document.relations}
    return triples


def time_normalization(documents: list[hf_kg.Document]) -> float:
    """Return the mean CPU seconds of normalizing ``documents``, without cached results."""
    start_time = time.process_time()
    for document in documents * REPEAT_COUNT:
        apply_layout_passes.cache_clear()
        normalize_text(document.text)
    return (time.process_time() - start_time) / REPEAT_COUNT


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--suffix", default="", help="the suffix of the starters' names, such as -small")
    arguments = parser.parse_args()
    forms = {path.name: hf_kg.read(path) for path in sorted(arguments.directory.iterdir()) if path.is_dir()}
    print_header("Form", "Triples", "IoU with the control", "Normalization / extraction")
    for language in ("en", "zh"):
        extract, control = hf_kg.pipeline(model=language + arguments.suffix), forms[f"control-{language}"]
        expected = get_triples(extract(control))
        for name, documents in forms.items():
            if len(documents) != len(control) or detect_language(documents[0].text) != language:
                continue
            start_time = time.process_time()
            predictions = extract(documents)
            extraction_seconds = time.process_time() - start_time
            actual, cost = get_triples(predictions), time_normalization(documents) / extraction_seconds
            print_row(name, len(actual), f"{len(actual & expected) / len(actual | expected):.0%}", f"{cost:.2%}")


if __name__ == "__main__":
    main()
