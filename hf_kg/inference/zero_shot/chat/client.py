"""Requests to the endpoint that the environment names. The ``openai`` client retries them, and obeys Retry-After.

Error messages are shown to the app's users, so they contain neither the endpoint's URL nor its error text, which is
logged.
"""

import json
import os
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

lazy import openai

from hf_kg.common.progress import logger
from hf_kg.errors import InputError
from hf_kg.inference.annotator import AnnotationError
from hf_kg.inference.zero_shot.chat.prompt import Message

MAX_RETRIES = 5
MAX_CONSECUTIVE_FAILURES = 8
"""A run stops after this many requests in a row have exhausted their retries."""
_LOOPBACK_HOST = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_CONTEXT_OVERFLOW = re.compile(r"context[ _](length|size|window)|too long|too many tokens", re.IGNORECASE)
_CONFIGURATION_ERROR = re.compile(r"\bmodel\b|\bapi.?key\b", re.IGNORECASE)
_URL_HINT = "Check the model's name, and OPENAI_BASE_URL, which often ends in /v1"
_INVALID_REQUEST = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_CONTENT)
# Servers without structured output reject response_format, and reasoning models reject temperature.
_PARAMETER_SETS = (("response_format", "temperature"), ("response_format",), ("temperature",), ())


class TruncatedError(AnnotationError):
    """The request or its reply exceeds the model's token limit."""

    def __init__(self) -> None:
        super().__init__("The chat model's reply was cut off", "Raise the server's context length or token limit")


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server, and the limits for requests to it."""

    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    concurrency: int
    timeout_seconds: int

    @classmethod
    def from_environment(cls) -> Endpoint:
        """Read the environment variables. There is no default URL, so that no text is sent to an unintended server."""
        base_url, api_key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
        if not re.match(r"https?://[^/\s]", base_url):
            hint = "Set it to the server that may read the documents, such as http://localhost:11434/v1 for Ollama"
            raise InputError(f"OPENAI_BASE_URL is {'not an HTTP URL' if base_url else 'not set'}", hint)
        if not (api_key.isascii() and api_key.isprintable()):
            raise InputError("OPENAI_API_KEY has a character that is not printable ASCII", "Copy the key again")
        limits = _read_limit("HF_KG_LLM_CONCURRENCY", 4), _read_limit("HF_KG_LLM_TIMEOUT", 300)
        return cls(base_url.rstrip("/"), api_key, *limits)


class ChatClient:
    """A thread-safe client for one model.

    Attributes:
        usage: The counts of ``replies``, ``prompt_tokens`` and ``completion_tokens``.
    """

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self.usage = Counter[str]()
        self._endpoint, self._model, self._lock = endpoint, model, threading.Lock()
        self._parameter_sets: tuple[tuple[str, ...], ...] = _PARAMETER_SETS
        self._failure_count = 0
        try:
            # A redirect, or a proxy for a local server, would send the text to a host that the user did not name.
            is_local = _LOOPBACK_HOST.fullmatch(urlsplit(endpoint.base_url).hostname or "")
            self._client = openai.OpenAI(
                base_url=endpoint.base_url,
                api_key=endpoint.api_key or "unused",
                timeout=openai.Timeout(endpoint.timeout_seconds, connect=10),
                max_retries=MAX_RETRIES,
                http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_local),
            )
        except ValueError:
            raise InputError("OPENAI_BASE_URL is not a valid URL", "Check its host and port") from None

    def close(self) -> None:
        self._client.close()

    def request_reply(self, messages: list[Message], response_schema: dict[str, Any]) -> str:
        """Return the content of the model's reply.

        Raises:
            TruncatedError: The request or the reply is too long.
            AnnotationError: The model refused, or this request failed.
            InputError: The endpoint cannot serve any request.
        """
        try:
            completion: Any = self._create_completion(messages, response_schema)
        except openai.APIError as error:
            raise self._convert_error(error) from None
        except json.JSONDecodeError, UnicodeDecodeError:
            completion = None
        # The client does not validate responses.
        choice: Any = next(iter(getattr(completion, "choices", None) or ()), None)
        if getattr(choice, "message", None) is None:
            raise self._count_failure("The response is not a chat completion", _URL_HINT)
        token_counts = {
            name: getattr(completion.usage, name, 0) or 0 for name in ("prompt_tokens", "completion_tokens")
        }
        with self._lock:
            self._failure_count = 0
            self.usage.update(token_counts, replies=1)
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise AnnotationError("The chat model refused to annotate the text")
        if choice.finish_reason == "length":
            raise TruncatedError
        return self._redact_key(str(choice.message.content or ""), min_length=16)

    def _create_completion(self, messages: list[Message], response_schema: dict[str, Any]) -> Any:
        """Try each set of optional parameters, and keep the first that the server accepts for later requests."""
        json_schema = {"name": "annotations", "strict": True, "schema": response_schema}
        optional = {"response_format": {"type": "json_schema", "json_schema": json_schema}, "temperature": 0}
        parameter_sets = list(self._parameter_sets)
        while True:
            names = parameter_sets.pop(0)
            request: dict[str, Any] = {"model": self._model, "messages": messages}
            request |= {name: optional[name] for name in names}
            try:
                completion = self._client.chat.completions.create(**request)
            except openai.APIStatusError as error:
                is_invalid = error.status_code in _INVALID_REQUEST
                is_too_long = is_invalid and _CONTEXT_OVERFLOW.search(error.message)
                if is_too_long or error.status_code == HTTPStatus.CONTENT_TOO_LARGE:
                    raise TruncatedError from None
                if not (is_invalid and parameter_sets):
                    raise
            else:
                self._parameter_sets = (names,)
                return completion

    def _convert_error(self, error: openai.APIError) -> InputError:
        logger.warning("The chat endpoint failed: %s", self._redact_key(f"{error.__cause__ or error.message}")[:400])
        if isinstance(error, openai.APITimeoutError):
            return self._count_failure(
                "The request timed out", "Raise HF_KG_LLM_TIMEOUT, or lower HF_KG_LLM_CONCURRENCY"
            )
        if not isinstance(error, openai.APIStatusError):
            if self.usage["replies"]:
                return self._count_failure("The connection to the chat endpoint failed", "Check the server")
            return InputError("The chat endpoint is unreachable", "Start the server, or correct OPENAI_BASE_URL")
        message = f"The chat endpoint returned HTTP {error.status_code}"
        match error.status_code:
            case HTTPStatus.UNAUTHORIZED | HTTPStatus.PAYMENT_REQUIRED:
                return InputError(message, "Check OPENAI_API_KEY and its account")
            case HTTPStatus.FORBIDDEN if not self.usage["replies"]:
                return InputError(message, "Check that OPENAI_API_KEY has access to the model")
            case status if status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED) or status < 400:
                return InputError(message, _URL_HINT)
            case status if status in _INVALID_REQUEST:
                # Some servers reject an unknown model or key with this status, and others a text that they filter.
                if not self.usage["replies"] and _CONFIGURATION_ERROR.search(error.message):
                    return self._count_failure(message, "Check the model's name and OPENAI_API_KEY")
                return AnnotationError(message)
        return self._count_failure(message, "Try again later, or lower HF_KG_LLM_CONCURRENCY")

    def _count_failure(self, message: str, hint: str) -> InputError:
        """Return an ``AnnotationError``, or a fatal ``InputError`` once ``MAX_CONSECUTIVE_FAILURES`` is reached."""
        with self._lock:
            self._failure_count += 1
            if self._failure_count < MAX_CONSECUTIVE_FAILURES:
                return AnnotationError(message, hint)
        return InputError(f"{message}, and {MAX_CONSECUTIVE_FAILURES} requests in a row have failed", hint)

    def _redact_key(self, text: str, min_length: int = 1) -> str:
        """Mask the API key in ``text``, unless it is shorter than ``min_length``, like the placeholder ``ollama``."""
        key = self._endpoint.api_key
        return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "***", text) if len(key) >= min_length else text


def _read_limit(name: str, default: int) -> int:
    value = os.environ.get(name) or str(default)
    if not value.isdecimal() or not int(value):
        raise InputError(f"{name} is {value!r}", "Set it to a positive integer")
    return int(value)
