"""The pipeline for the model name ``llm:NAME``: concurrent, cached requests for the windows of each text."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats import read
from hf_kg.inference.annotator import AnnotationError
from hf_kg.inference.zero_shot.base import ZeroShotPipeline
from hf_kg.inference.zero_shot.chat.cache import AnswerCache, get_cache_path
from hf_kg.inference.zero_shot.chat.client import ChatClient, Endpoint
from hf_kg.inference.zero_shot.chat.examples import select_examples
from hf_kg.inference.zero_shot.chat.prompt import Prompt
from hf_kg.inference.zero_shot.chat.window_annotator import WindowAnnotator, WindowResult
from hf_kg.inference.zero_shot.labels import FlatSchema
from hf_kg.inference.zero_shot.windows import merge_windows, split_windows
from hf_kg.schema import Schema, SchemaLike

MAX_WINDOW_BYTES = 2400
# Results are yielded in order. While a request is slow, each thread may complete this many later windows.
_BUFFERED_WINDOWS_PER_THREAD = 8


class ChatPipeline(ZeroShotPipeline):
    """Annotates texts with a chat model at ``OPENAI_BASE_URL``.

    Args:
        model: The model's name at the endpoint.
        schema: The default schema. By default all labels of ``examples``.
        examples: A file of annotated documents, a few of which are added to each request.

    Attributes:
        cache_path: The path of the cache of the model's responses. With None, nothing is written to disk.

    Raises:
        InputError: The environment names no endpoint, or ``schema`` or ``examples`` is invalid.
    """

    def __init__(self, model: str, schema: SchemaLike | None = None, examples: StrPath | None = None) -> None:
        super().__init__(schema)
        self.model_name, self.endpoint = model, Endpoint.from_environment()
        self.cache_path: Path | None = get_cache_path()
        self._examples_path, self._examples = examples, [] if examples is None else read(examples)
        if self.schema is None and self._examples:
            self.schema = Schema.from_documents(self._examples)

    def list_fingerprint_settings(self, schema: SchemaLike | None) -> list[object]:
        prompt = self._build_prompt(self._resolve_schema(schema))
        return [self.endpoint.base_url, self.model_name, prompt.messages, repr(prompt.schema.root), MAX_WINDOW_BYTES]

    def _build_prompt(self, schema: FlatSchema) -> Prompt:
        """Return the prompt for ``schema``, with the pipeline's examples."""
        examples = select_examples(self._examples, schema)
        if self._examples_path is not None and not examples:
            message = "No example has an annotation with a label of the schema"
            raise InputError(message, "Pass annotated documents as --examples", location=self._examples_path)
        return Prompt(schema, examples)

    def _annotate_texts(self, texts: Iterable[str], schema: FlatSchema) -> Generator[Document | AnnotationError]:
        prompt, thread_count = self._build_prompt(schema), self.endpoint.concurrency
        cache = AnswerCache(self.cache_path) if self.cache_path else dict[str, str]()
        with closing(ChatClient(self.endpoint, self.model_name)) as client:
            annotator = WindowAnnotator(client, prompt, cache, [self.endpoint.base_url, self.model_name])
            executor = ThreadPoolExecutor(thread_count)
            try:
                windows = ((text, window) for text in texts for window in split_windows(text, MAX_WINDOW_BYTES))
                buffer_size = thread_count * _BUFFERED_WINDOWS_PER_THREAD
                results = executor.map(annotator.annotate_window, windows, buffersize=buffer_size)
                yield from _merge_results(results, schema)
            finally:
                # In-flight requests are billed even if cancelled, so wait for them and cache their responses.
                annotator.is_stopped = True
                executor.shutdown(cancel_futures=True)
                annotator.report_usage()


def _merge_results(results: Iterable[WindowResult], schema: FlatSchema) -> Iterator[Document | AnnotationError]:
    """Yield one result for each text. A text fails if any of its windows does."""
    annotated_windows, errors = [], []
    for text, window, result in results:
        if isinstance(result, AnnotationError):
            errors.append(result)
        else:
            annotated_windows.append((window, result))
        is_last_window = window.core_end == len(text)
        if is_last_window:
            yield errors[0] if errors else merge_windows(text, annotated_windows, schema.text_classes)
            annotated_windows, errors = [], []
