"""The Chinese interface. ``zh.json`` maps each English string to its translation, as a gettext catalog does."""

import json
import re
from collections.abc import Callable
from functools import cache
from html import escape, unescape
from importlib.resources import read_text
from typing import Any

import gradio as gr
from gradio.context import LocalContext

_HTML_TEXT = re.compile(r"(?<=>)[^<>]*\w[^<>]*(?=<)")


@cache
def load_catalog() -> dict[str, str]:
    return json.loads(read_text("hf_kg.app", "zh.json"))


def translate(text: str, /, **values: object) -> str:
    """Return ``text`` in the preferred language of the current request, with ``values`` in its replacement fields."""
    request = LocalContext.request.get(None)
    if request is not None and request.headers.get("accept-language", "").startswith("zh"):
        text = load_catalog().get(text, text)
    return text.format(**values) if values else text


def translate_on_load(app: gr.Blocks) -> None:
    """Translate the static text of the components of ``app`` in each browser. The HTTP API stays in English."""
    english_properties = {block: map_static_text(block, str) for block in app.blocks.values()}
    components = [block for block, properties in english_properties.items() if properties]

    def translate_components() -> list[Any]:
        updates = {block: map_static_text(block, translate) for block in components}
        return [
            gr.skip() if updates[block] == english_properties[block] else gr.update(**updates[block])
            for block in updates
        ]

    app.load(translate_components, None, components, show_progress="hidden", api_visibility="private")


def map_static_text(component: Any, function: Callable[[str], str]) -> dict[str, Any]:
    """Return the properties of ``component`` that hold interface text, with ``function`` applied to that text."""
    names = ["label", "info", "placeholder"]
    if isinstance(component, gr.Button | gr.Markdown):
        names.append("value")
    properties = {name: function(text) for name in names if isinstance(text := getattr(component, name, None), str)}
    if isinstance(component, gr.HTML) and component.value:
        return {"value": _HTML_TEXT.sub(lambda match: escape(function(unescape(match[0]))), component.value)}
    if isinstance(component, gr.Radio | gr.Dropdown):
        return properties | {"choices": [(function(title), value) for title, value in component.choices]}
    return properties
