"""Annotation of one window with a chat model: caching, request deduplication, and bisection of truncated replies."""

import json
import threading
import warnings
from collections import Counter
from weakref import WeakValueDictionary

from hf_kg.common.progress import logger
from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.inference.annotator import AnnotationError
from hf_kg.inference.zero_shot.chat.answers import Answer, parse_reply
from hf_kg.inference.zero_shot.chat.cache import AnswerCache, compute_cache_key
from hf_kg.inference.zero_shot.chat.client import ChatClient, TruncatedError
from hf_kg.inference.zero_shot.chat.grounding import ground_answer
from hf_kg.inference.zero_shot.chat.prompt import Message, Prompt
from hf_kg.inference.zero_shot.windows import Window, bisect_text, merge_windows

MAX_SPLIT_DEPTH = 4
"""The number of times that a window is halved for cut-off replies before its document fails."""
_TRUNCATED = "truncated"
"""The cached value of a request whose halves were answered instead."""


type WindowResult = tuple[str, Window, Document | AnnotationError]


class WindowAnnotator:
    """Annotates the windows of one ``ChatPipeline.annotate`` call. It is thread-safe.

    ``cache_namespace`` is part of every cache key. Once ``is_stopped`` is set, no further request is sent.
    """

    def __init__(
        self, client: ChatClient, prompt: Prompt, cache: AnswerCache | dict[str, str], cache_namespace: object
    ) -> None:
        self.is_stopped = False
        self._client, self._prompt, self._cache, self._cache_namespace = client, prompt, cache, cache_namespace
        self._dropped_counts, self._cache_hit_count = Counter[str](), 0
        self._lock, self._request_locks = threading.Lock(), WeakValueDictionary[str, threading.Lock]()
        self._fatal_error: InputError | None = None

    def annotate_window(self, task: tuple[str, Window]) -> WindowResult:
        """Return the text and window of ``task``, with the window's annotations or its ``AnnotationError``."""
        text, window = task
        try:
            return text, window, self._annotate_text(text[window.start : window.end], depth=0)
        except AnnotationError as error:
            return text, window, error
        except InputError as error:
            self._fatal_error = error
            raise

    def report_usage(self) -> None:
        """Log the request and token counts, and warn about the items that were dropped from answers."""
        usage = self._client.usage
        if usage["replies"] or self._cache_hit_count:
            counts = usage["replies"], usage["prompt_tokens"], usage["completion_tokens"], self._cache_hit_count
            message = "Chat model: {:,} requests, {:,} input tokens, {:,} output tokens; {:,} answers from the cache"
            logger.info(message.format(*counts))
        if dropped := ", ".join(f"{reason}: {count:,}" for reason, count in self._dropped_counts.items() if count):
            warnings.warn(f"Dropped from the chat model's answers: {dropped}", InputWarning, stacklevel=2)

    def _annotate_text(self, text: str, depth: int) -> Document:
        if not text.strip():
            return Document(text)
        messages = self._prompt.build_messages(text)
        key = compute_cache_key([self._cache_namespace, messages, self._prompt.response_schema])
        with self._lock:
            request_lock = self._request_locks.setdefault(key, threading.Lock())
        # A duplicate of a request in progress waits for its cached answer.
        with request_lock:
            answer = self._fetch_answer(key, messages, can_split=depth < MAX_SPLIT_DEPTH and bool(bisect_text(text)))
        if answer is None:
            halves = [(half, self._annotate_text(text[half.start : half.end], depth + 1)) for half in bisect_text(text)]
            return merge_windows(text, halves, self._prompt.schema.text_classes)
        document, dropped_counts = ground_answer(text, answer, self._prompt.schema)
        with self._lock:
            self._dropped_counts.update(dropped_counts)
        return document

    def _fetch_answer(self, key: str, messages: list[Message], can_split: bool) -> Answer | None:
        """Return the cached or requested answer, or None if it was cut off and the text can be split."""
        cached = self._cache.get(key)
        if cached == _TRUNCATED and can_split:
            return None
        if cached not in (None, _TRUNCATED):
            with self._lock:
                self._cache_hit_count += 1
            return Answer.model_validate(json.loads(str(cached)))
        if self._fatal_error or self.is_stopped:
            raise self._fatal_error or AnnotationError("The run was stopped")
        try:
            reply = self._client.request_reply(messages, self._prompt.response_schema)
        except TruncatedError:
            if not can_split:
                raise
            self._cache[key] = _TRUNCATED
            return None
        answer = parse_reply(reply, self._prompt.schema)
        self._cache[key] = json.dumps(answer.model_dump())
        return answer
