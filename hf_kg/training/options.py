"""Validation of a recipe's settings and of each architecture's options, with pydantic."""

import difflib
from collections.abc import Collection
from functools import cache
from os import PathLike, fspath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, TypeAdapter, ValidationError

from hf_kg.errors import InputError

PathString = Annotated[str, BeforeValidator(lambda value: fspath(value) if isinstance(value, PathLike) else value)]
# A single string or path is converted to a list of one item.
StringList = Annotated[
    list[PathString], BeforeValidator(lambda value: [value] if isinstance(value, str | PathLike) else value)
]
PositiveInt = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
NonNegativeNumber = Annotated[float, Field(ge=0, allow_inf_nan=False)]

# An option has the same type in every architecture. An unlisted option has the type of its default value.
# The names are recipe keys, which the documentation of each architecture defines.
_OPTION_TYPES: dict[str, Any] = {
    "window": Annotated[int, Field(ge=4)],
    **dict.fromkeys(("hidden_size", "widest_filter"), Annotated[int, Field(ge=2)]),
    **dict.fromkeys(("max_span", "span_size", "pair_size", "bigram_size", "position_size"), PositiveInt),
    **dict.fromkeys(("max_distance", "negatives", "filters"), PositiveInt),
    **dict.fromkeys(("bigrams", "reach", "windows_per_epoch"), NonNegativeInt),
    **dict.fromkeys(("dropout", "input_dropout", "word_dropout", "smoothing", "test_share"), Fraction),
    **dict.fromkeys(("temperature", "n3", "l2", "relation_weight", "margin"), NonNegativeNumber),
    **dict.fromkeys(("vectors", "teacher"), PathString),
    "initializer_range": Annotated[float, Field(gt=0, allow_inf_nan=False)],
    "norm": Annotated[int, Field(ge=1, le=2)],
    # -1 keeps all negative examples.
    "negative_ratio": Annotated[int, Field(ge=-1)],
    # "ch" is PaddleNLP's code for Chinese.
    "language": Literal["ch", "en"],
    "class_prefix": Annotated[str, Field(min_length=1)],
    "columns": str | list[str] | None,
}
_HINTS = {
    "greater_than_equal": "It must be at least {ge:g}",
    "greater_than": "It must be greater than {gt:g}",
    "less_than_equal": "It must be at most {le:.15g}",
    "less_than": "It must be a fraction below {lt:g}, such as 0.5",
}
_get_adapter = cache(TypeAdapter)


def validate_option(name: str, value: Any, default: Any) -> Any:
    """Return ``value`` converted to the type of the architecture's option ``name``, or raise ``InputError``."""
    return validate_value(name, value, _OPTION_TYPES.get(name, Any if default is None else type(default)))


def validate_value(name: str, value: Any, annotation: Any) -> Any:
    """Return ``value`` converted to the type ``annotation``, or raise an ``InputError`` for the setting ``name``."""
    try:
        return _get_adapter(annotation).validate_python(value)
    except ValidationError as error:
        detail = error.errors()[0]
        if isinstance(cause := detail.get("ctx", {}).get("error"), InputError):
            raise InputError(cause.message, cause.hint, location=name) from None
        hint = _HINTS[detail["type"]].format_map(detail["ctx"]) if detail["type"] in _HINTS else detail["msg"]
        raise InputError(f"{name} is {value!r}", hint) from None


def check_known_names(names: Collection[str], known_names: Collection[str], description: str) -> None:
    """Raise ``InputError``, with the closest match as a hint, if any of ``names`` is not in ``known_names``."""
    for name in names:
        if name not in known_names:
            matches = difflib.get_close_matches(str(name), list(known_names), n=1)
            hint = f"Did you mean {matches[0]}?" if matches else f"Choose from: {', '.join(known_names) or 'none'}"
            raise InputError(f"{name!r} is not a known {description}", hint)
