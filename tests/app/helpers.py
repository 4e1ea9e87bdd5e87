"""Helpers for calling the app's HTTP endpoints through gradio_client.

An endpoint takes the values of its form fields by position:

- ``extract``: text, files, model, schema
- ``build``: files, model, schema, whether the files are already annotated
- ``decide``: graph, review action, and the action's two arguments

``STARTER`` selects the bundled model for the text's language, which conftest.py replaces with the toy extractor.
"""

import csv
import html
import re
from pathlib import Path

from gradio_client import handle_file

from hf_kg.app import examples
from hf_kg.app.sessions import SESSION_GRAPH

TEXT, MARKED_TEXT = "岑澜任职于青禾堂。", "<e1>岑澜</e1>任职于<e2>青禾堂</e2>。"
EXAMPLE_GRAPH = next(iter(examples.GRAPH_LANGUAGES))


def get_session(call_endpoint):
    [session] = call_endpoint.app.state_holder[call_endpoint.session_hash].state_data.values()
    return session


def make_uploads(*paths):
    return [handle_file(path) for path in paths]


def strip_html(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def export_triples(call_endpoint, graph=SESSION_GRAPH):
    with Path(call_endpoint("export", graph, "triples")).open(encoding="utf-8-sig") as file:
        return {(row["head"], row["relation"], row["tail"]) for row in csv.DictReader(file)}


def find_buttons(markup, action):
    """Return the two arguments of the ``decide`` endpoint for each button in ``markup`` that submits ``action``."""
    return re.findall(rf'data-action="{action}" data-first="(.*?)" data-second="(.*?)"', markup)
