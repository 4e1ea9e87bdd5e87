"""The context for a question: entity linking, then retrieval and ranking, then packing. No model is involved."""

import warnings

from hf_kg.errors import InputWarning
from hf_kg.graph.queries.context.linking import parse_question
from hf_kg.graph.queries.context.packing import LABELS, Packer
from hf_kg.graph.queries.context.retrieval import Retriever
from hf_kg.graph.queries.context.terms import split_phrases
from hf_kg.graph.queries.reader import GraphReader
from hf_kg.graph.types import Context


def assemble_context(reader: GraphReader, question: str, max_characters: int, min_score: float) -> Context:
    """Implement ``Graph.retrieve_context``."""
    parsed_question = parse_question(reader, question)
    retriever = Retriever(reader, parsed_question, max_characters, min_score)
    candidates = retriever.retrieve_candidates()
    labels = LABELS["zh" if parsed_question.language == "zh" else "en"]
    # The budget includes the last line with its line break, which the command line prints.
    packer = Packer(reader, candidates, labels, max_characters - len(labels.truncated) - 1)
    omitted_count = sum(not packer.add_candidate(candidate) for candidate in candidates)
    is_truncated = omitted_count > 0 or retriever.is_truncated
    if not (text := packer.render_text()):
        if not parsed_question.names:
            likely_name = max(
                split_phrases(question), key=lambda item: (item[0].isupper(), len(item)), default=question
            )
            cause = f"The question names no entity of the graph. {reader.suggest_entity_names(likely_name)}".strip()
        elif candidates:
            cause = f"No quote fits in max_characters={max_characters}"
        else:
            cause = "Every edge of the named entities is rejected or below min_score"
        warnings.warn(f"The context is empty. {cause}", InputWarning, stacklevel=3)
    return {
        "text": f"{text}\n{labels.truncated}" if text and is_truncated else text,
        "entities": [reader.load_reference(key) for key in retriever.names_by_key],
        "facts": packer.facts,
        "negations": packer.negations,
        "quotes": packer.quotes,
        "truncated": is_truncated,
    }
