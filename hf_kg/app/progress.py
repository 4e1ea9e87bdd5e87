"""Progress reporting while a request runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import gradio as gr

from hf_kg.app.translation import translate
from hf_kg.document import Document
from hf_kg.inference import DocumentAnnotator
from hf_kg.inference.annotator import AnnotationError
from hf_kg.schema import Schema

# DocumentAnnotator's default batch size exceeds most uploads, so the progress bar would not advance.
CHARACTERS_PER_BATCH = 5000


def show_status(description: str) -> None:
    """Show ``description`` as indeterminate progress. Gradio requires a progress bar; ``app.css`` hides it at 0."""
    gr.Progress()(0, desc=translate(description))


class ProgressAnnotator(DocumentAnnotator):
    """Loads pipelines through ``loader``, and reports the annotated fraction of ``character_count``."""

    def __init__(
        self, loader: Callable[[str], Any], models: Sequence[str], schema: Schema | None, character_count: int
    ) -> None:
        super().__init__(models, schema=schema)
        self._loader, self._character_count, self._annotated_count = loader, character_count, 0

    def load_pipeline(self, name: str) -> Any:
        model_pipeline = self._loader(name)
        self._report_progress()
        return model_pipeline

    def annotate(self, documents: Iterable[Document]) -> Iterator[Document | AnnotationError]:
        batch, batch_length = list[Document](), 0
        for document in documents:
            batch.append(document)
            if (batch_length := batch_length + len(document.text)) >= CHARACTERS_PER_BATCH:
                yield from super().annotate(batch)
                batch, batch_length, self._annotated_count = [], 0, self._annotated_count + batch_length
                self._report_progress()
        if batch:
            yield from super().annotate(batch)

    def _report_progress(self) -> None:
        gr.Progress()(self._annotated_count / max(self._character_count, 1), desc=translate("Annotating"))
