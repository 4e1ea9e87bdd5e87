"""A YAML parser that loads every scalar as a string, and rejects duplicate keys and unquoted commas."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import yaml

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, Location


def load_yaml(text: str | bytes, path: StrPath, free_text_keys: Sequence[str] = ()) -> Any:
    """Parse YAML. Every scalar stays a string, including NO, 110 and 2020-01-01. An unquoted null becomes ``''``.

    Args:
        text: The YAML. Bytes must be UTF-8 or UTF-16.
        path: The location for error messages.
        free_text_keys: The keys whose values may contain unquoted commas.

    Raises:
        InputError: The YAML is malformed, or has a duplicate key or an unquoted comma.
    """
    try:
        return _StrictLoader(text, str(path), free_text_keys).get_single_data()
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        message = f"The text is not valid YAML ({' '.join(str(problem).split())})"
        hint = "Use UTF-8, indent with spaces, and quote names that contain punctuation"
        raise InputError(message, hint, location=Location(str(path), mark and mark.line + 1)) from None


class _StrictLoader(yaml.BaseLoader):
    def __init__(self, text: str | bytes, path: str, free_text_keys: Sequence[str]) -> None:
        super().__init__(text)
        self._path, self._free_text_keys = path, free_text_keys

    def construct_scalar(self, node: Any) -> Any:
        return "" if not node.style and node.value in ("null", "~") else super().construct_scalar(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen_keys = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen_keys:
                    raise self._create_error(f"{key.value!r} is a duplicate key", "Combine its entries", key)
                seen_keys.add(key.value)
            if key.value not in self._free_text_keys:
                is_flow_sequence = isinstance(value, yaml.SequenceNode) and value.flow_style
                for item in value.value if is_flow_sequence else [value]:
                    self._check_commas(item)
        return super().construct_mapping(node, deep)

    def _check_commas(self, node: yaml.Node) -> None:
        """Raise ``InputError`` if an unquoted scalar has a comma before any ``[``. ``sentiment[a, b]`` is valid."""
        if isinstance(node, yaml.ScalarNode) and not node.style and re.match(r"[^\[]*[,，、]", node.value):
            hint = "Write a list as [first, second] with ASCII commas, or quote a single name"
            raise self._create_error(f"{node.value!r} may be one name or several", hint, node)

    def _create_error(self, message: str, hint: str, node: yaml.Node) -> InputError:
        return InputError(message, hint, location=Location(self._path, node.start_mark.line + 1))
