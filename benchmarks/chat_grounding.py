"""Measure how many of a chat model's mentions get the right offsets, with a mock that answers from gold labels.

    python -m benchmarks.chat_grounding data/conll04/conll04_train.json data/duie-sample/dev.json.gz

The mock changes the case and spacing of names, omits contexts, invents names, wraps replies in prose and code fences,
cuts replies off, and returns HTTP 429.
"""

import argparse
import json
import os
import random
import re
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import hf_kg
from hf_kg import Document
from hf_kg.nn.tokenization.normalized_document import NormalizedDocument
from hf_kg.schema import Schema
from tests.chat_server import Reply, get_passage, serve_chat

FAULT_RATES = {
    "changed case": 0.2,
    "changed spacing": 0.2,
    "omitted context": 0.25,
    "invented name": 0.5,
    "code fence": 0.3,
    "cut-off reply": 0.05,
    "HTTP 429": 0.05,
}
MIN_CUT_OFF_LENGTH = 80


def fold_name(name: str) -> str:
    return "".join(name.casefold().split())


class FaultyModel:
    """Answers a request for one of `documents`, or for a part of one whose reply it has cut off."""

    def __init__(self, documents: list[Document]) -> None:
        views = [NormalizedDocument(document).document for document in documents]
        self.documents = {view.text: view for view in views}
        self.names = [entity.text for document in documents for entity in document.entities]
        self.fault_counts, self._attempt_counts, self._cut_off_texts = Counter(), Counter(), []

    def __call__(self, request: dict) -> Reply:
        passage = get_passage(request)
        self._attempt_counts[passage] += 1
        rng = random.Random(f"{self._attempt_counts[passage]} {passage}")
        if self._draw_fault("HTTP 429", rng):
            return Reply("Rate limit reached", status=429, headers={"Retry-After": "0.01"})
        content = json.dumps(self._build_answer(self._find_document(passage), rng), ensure_ascii=False)
        if passage in self.documents and len(passage) >= MIN_CUT_OFF_LENGTH and self._draw_fault("cut-off reply", rng):
            self._cut_off_texts.append(passage)
            return Reply(content[: len(content) // 2], finish_reason="length")
        return Reply(f"Here it is:\n```json\n{content}\n```" if self._draw_fault("code fence", rng) else content)

    def _draw_fault(self, fault: str, rng: random.Random) -> bool:
        self.fault_counts[fault] += (is_drawn := rng.random() < FAULT_RATES[fault])
        return is_drawn

    def _find_document(self, passage: str) -> Document:
        """Return `passage` with its gold annotations. A name that the passage's edge cuts is reported in part."""
        if passage in self.documents:
            return self.documents[passage]
        document = self.documents[next(text for text in reversed(self._cut_off_texts) if passage in text)]
        offset, entities = document.text.index(passage), []
        for entity in document.entities:
            start, end = max(entity.start - offset, 0), min(entity.end - offset, len(passage))
            entities.append(replace(entity, start=start, end=end, text=passage[start:end]) if start < end else None)
        return replace(document, text=passage).replace_entities(entities)

    def _distort_text(self, text: str, rng: random.Random) -> str:
        if self._draw_fault("changed case", rng):
            text = rng.choice([str.lower, str.upper, str.title])(text)
        if self._draw_fault("changed spacing", rng):
            text = re.sub(r" (?=\W)|(?<=\W) ", "", text).replace(" ", "  ") if " " in text else f" {' '.join(text)}"
        return text

    def _build_answer(self, document: Document, rng: random.Random) -> dict:
        text, mentions = document.text, []
        for index, entity in sorted(enumerate(document.entities), key=lambda item: item[1].start):
            context = ""
            if text.count(entity.text) > 1 and not self._draw_fault("omitted context", rng):
                context = text[max(entity.start - rng.randint(4, 16), 0) : entity.end + rng.randint(4, 16)]
            name, context = self._distort_text(entity.text, rng), context and self._distort_text(context, rng)
            mentions.append({"id": index + 1, "text": name, "context": context, "label": entity.label})
        relations = [{"head": item.head + 1, "label": item.label, "tail": item.tail + 1} for item in document.relations]
        if mentions:
            # The invented name is another document's, or differs from a real one by a character.
            real = rng.choice(document.entities)
            name = rng.choice([rng.choice(self.names), real.text[:-1] + rng.choice("ax华"), f"{real.text}son"])
            if fold_name(name) not in fold_name(text) and self._draw_fault("invented name", rng):
                invented = {"id": 0, "text": name, "context": text[:20], "label": real.label}
                mentions.insert(rng.randrange(len(mentions)), invented)
                relations += [relation | {"tail": 0} for relation in relations[:1]]
        return {"entities": mentions, "relations": relations}


def measure_grounding(documents: list[Document]) -> Counter[str]:
    """Return the counts of gold, correct and other mentions, of relations, and of each injected fault."""
    gold = list({document.text: replace(document, tokens=[]) for document in documents}.values())
    model, counts = FaultyModel(gold), Counter[str]()
    with serve_chat(model) as server, patch.dict(os.environ), tempfile.TemporaryDirectory() as directory:
        os.environ.update(OPENAI_BASE_URL=server.base_url, OPENAI_API_KEY="", HF_KG_LLM_CACHE=f"{directory}/answers")
        with warnings.catch_warnings(action="ignore", category=hf_kg.InputWarning):
            predictions = hf_kg.pipeline("llm:mock", schema=Schema.from_documents(gold))([item.text for item in gold])
    for document, prediction in zip(gold, predictions, strict=True):
        expected, actual = ({(e.start, e.end, e.label) for e in item.entities} for item in (document, prediction))
        counts.update({"gold mentions": len(expected), "mentions with correct offsets": len(expected & actual)})
        for start, end, _ in actual - expected:
            name = fold_name(document.text[start:end])
            is_real = any(name in fold_name(entity.text) for entity in document.entities)
            counts["other occurrences or parts of real names" if is_real else "invented mentions"] += 1
        expected, actual = (
            {(item.entities[r.head].start, r.label, item.entities[r.tail].start) for r in item.relations}
            for item in (document, prediction)
        )
        counts.update({"gold relations": len(expected), "relations with correct offsets": len(expected & actual)})
    counts.update({"invented mentions": 0} | {f"fault: {name}": count for name, count in model.fault_counts.items()})
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", help="Files of annotated sentences")
    parser.add_argument("--max-documents", type=int, default=1000)
    arguments = parser.parse_args()
    for path in arguments.paths:
        counts = measure_grounding(hf_kg.read(path)[: arguments.max_documents])
        print(f"{path}: {counts['mentions with correct offsets'] / counts['gold mentions']:.2%} of mentions")
        print("\n".join(f"  {name}: {count:,}" for name, count in sorted(counts.items())))
