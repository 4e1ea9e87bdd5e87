"""The Graph tab: build a graph from uploads, then view, review and export it."""

import shutil
import warnings
from collections.abc import Callable
from itertools import islice
from typing import Any

import gradio as gr

from hf_kg.app import examples
from hf_kg.app.context import AppContext, add_examples, add_result_panel, add_upload_fields, confirm_unload_after
from hf_kg.app.models import STARTER, get_model_chain, parse_schema_field
from hf_kg.app.progress import show_status
from hf_kg.app.sessions import SESSION_GRAPH, Session
from hf_kg.app.tabs import schema_picker
from hf_kg.app.translation import translate
from hf_kg.app.views import read_asset, render_macro
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats import stream
from hf_kg.graph import build
from hf_kg.graph.keys import parse_id
from hf_kg.graph.viewer import FRAME_SANDBOX, iter_page_chunks
from hf_kg.inference.labels import get_document_labels

MAX_QUEUE_ITEMS, MAX_HISTORY_ROWS = 6, 50
ACTION_TITLES = (
    "Merge two entities",
    "Separate two entities",
    "Accept an edge",
    "Reject an edge",
    "Relabel an edge",
    "Retype an entity",
    "Rename an entity",
    "Undo a decision",
)
"""The first word of a title, in lower case, is the ``action`` of ``record_decision``."""
EXPORTS = {
    "triples": ("Triples (CSV)", "triples.csv"),
    "events": ("Events (CSV)", "events.csv"),
    "html": ("One web page (HTML)", "graph.html"),
    "neo4j": ("Neo4j import files (ZIP)", "neo4j"),
    "turtle": ("RDF (Turtle)", "graph.ttl"),
    "graphml": ("GraphML", "graph.graphml"),
    "doccano": ("Reviewed training data (doccano)", "reviewed.jsonl"),
}
"""The title and file name of each export format."""

_OPTIONAL_EDGE_FIELDS = {
    "Quote": "If several sentences have both names",
    "Head type": "If the graph lacks the entity",
    "Tail type": "If the graph lacks the entity",
}
_NO_GRAPH = "You have no graph yet", "Upload documents and build one, or open an example graph. Only you can see it."
_DOWNLOAD_JS = (
    '(file) => { Object.assign(document.createElement("a"), { href: file.url, download: file.orig_name }).click(); }'
)


def add_tab(context: AppContext) -> None:
    with gr.Tab("Graph", id="graph") as tab:
        with gr.Accordion("Add documents to your graph", open=context.shared_graph is None) as build_form, gr.Row():
            with gr.Column(scale=2, min_width=300):
                files, text_column = add_upload_fields("graph-files")
            with gr.Column(scale=2, min_width=300):
                model, schema = schema_picker.add_fields(context, files, text_column)
                annotated = gr.Checkbox(label="Use the files' own annotations, and no model")
                inputs = [files, model, schema, annotated, text_column]
            with gr.Column(min_width=220):
                presets = {title: [paths, STARTER, "", False, ""] for title, paths in examples.write_articles().items()}
                triggers = [gr.Button("Build", variant="primary").click, add_examples(presets, inputs)]
        with gr.Row(elem_classes="toolbar"):
            titles, formats = context.graph_titles, [(title, name) for name, (title, _) in EXPORTS.items()]
            graph = gr.Radio(titles, value=titles[0], label="Graph", container=False, scale=3, min_width=320)
            format = gr.Dropdown(formats, label="Export format", container=False, filterable=False, min_width=200)
            export_button = gr.Button("Export", scale=0, min_width=100)
        download = gr.File(label="Download", visible="hidden", interactive=False)
        panels = [add_result_panel("graph-result"), add_result_panel()]
        with gr.Accordion("Decide by name or id", open=False), gr.Row(elem_classes="toolbar"):
            actions = [(title, title.split()[0].lower()) for title in ACTION_TITLES]
            action = gr.Dropdown(actions, label="Decision", filterable=False)
            first_field = gr.Textbox(label="First", placeholder="A name, an edge's ID or a decision's number")
            second_field = gr.Textbox(label="Second", placeholder="The other entity, or the new relation, type or name")
            record_button = gr.Button("Record", scale=0, min_width=100)
        with gr.Accordion("Add a missing edge", open=False):
            with gr.Row(elem_classes="toolbar"):
                edge_fields = [gr.Textbox(label=label) for label in ("Head", "Relation", "Tail")]
                add_button = gr.Button("Add", scale=0, min_width=100)
            with gr.Row(elem_classes="toolbar"):
                edge_fields += [
                    gr.Textbox(label=label, placeholder=text) for label, text in _OPTIONAL_EDGE_FIELDS.items()
                ]
    outputs = [*panels, graph, build_form]
    context.build_events = context.add_handler(triggers, build_graph, inputs, outputs, "build", scroll_to=panels[0])
    show_triggers = [graph.input, tab.select, *([context.app.load] if context.shared_graph else [])]
    context.add_handler(show_triggers, show_graph, [graph], panels, "show")
    decision_inputs = [graph, action, first_field, second_field]
    form_events = context.add_handler([record_button.click], submit_decision, decision_inputs, panels, "decide")
    form_events += context.add_handler([add_button.click], add_edge, [graph, *edge_fields], panels, "add_edge")
    panel_triggers = [panel.submit for panel in panels]
    panel_events = context.add_handler(panel_triggers, _submit_panel_decision, [graph], panels, queue_all=True)
    confirm_unload_after([*context.build_events, *form_events, *panel_events], graph)
    [export_event] = context.add_handler([export_button.click], export_graph, [graph, format], [download], "export")
    export_event.success(None, download, js=_DOWNLOAD_JS, api_visibility="private")


def build_graph(
    session: Session, files: list[str] | None, model: str, schema: str, annotated: bool, text_column: str
) -> tuple[Any, ...]:
    """Add the documents in ``files`` to the session's graph."""
    uploads, directory = session.store_uploads(files), session.get_graph_directory(SESSION_GRAPH)
    if annotated:
        show_status("Building")
        documents = stream([uploads], on_error=lambda error: None, text_column=text_column or None)
        parsed_schema = parse_schema_field(schema, lambda: get_document_labels(documents))
        build(uploads, directory, annotated=True, schema=parsed_schema, text_column=text_column or None)
    else:
        model_chain = get_model_chain(session.models.annotators, model)
        # This pass only counts characters and detects the language. build() warns about each skipped input.
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            readable_documents = session.read_documents(None, files, model_chain, text_column)
        annotator = session.models.create_annotator(model_chain, schema, readable_documents)
        build(uploads, directory, extractor=annotator, text_column=text_column or None)
    return *show_graph(session, SESSION_GRAPH), SESSION_GRAPH, gr.Accordion(open=False)


def show_graph(session: Session, graph: str) -> tuple[str, str]:
    """Return the viewer and the review panel of the graph with the title ``graph``, as HTML."""
    if (stored_graph := session.open_graph(graph)) is None:
        return render_macro("placeholder", *_NO_GRAPH), ""
    with stored_graph.snapshot() as snapshot:
        page = "".join(iter_page_chunks(snapshot, script=read_asset("viewer.js")))
        session.cache_suggestions(graph, snapshot.get_suggestions())
        all_merges = ((entity, merge) for entity in snapshot.list_merges() for merge in entity["merges"])
        merges = list(islice((row for row in all_merges if row[1]["reason"] != "equal name"), MAX_HISTORY_ROWS + 1))
        all_merges.close()
        queue, decisions = snapshot.queue(MAX_QUEUE_ITEMS), snapshot.decisions()[::-1]
    review_html = render_macro("review_panel", queue, merges, decisions, MAX_HISTORY_ROWS)
    return render_macro("viewer", page, FRAME_SANDBOX), review_html


def submit_decision(session: Session, graph: str, action: str, first: str, second: str) -> tuple[str, str]:
    """Accept, reject or relabel an edge; merge, separate, retype or rename entities; or undo a decision."""
    record_decision(session, graph, action, first, second)
    gr.Info(translate("Undone.") if action == "undo" else translate("Recorded under Decisions."), duration=2)
    return show_graph(session, graph)


def add_edge(
    session: Session, graph: str, head: str, relation: str, tail: str, quote: str, head_type: str, tail_type: str
) -> tuple[str, str]:
    """Add an edge to the sentence that contains ``head`` and ``tail``. The last three arguments may be empty."""
    options = {"quote": quote, "head_type": head_type, "tail_type": tail_type}
    options = {name: value for name, value in options.items() if value and value.strip()}
    session.require_graph(graph).add_edge(head or "", relation or "", tail or "", **options)
    gr.Info(translate("Recorded under Decisions."), duration=2)
    return show_graph(session, graph)


def record_decision(session: Session, graph_title: str, action: str, first: str, second: str) -> int | None:
    """Apply ``action`` to its operands ``first`` and ``second``. Return the decision's id, or None for ``undo``."""
    graph, first, second = session.require_graph(graph_title), (first or "").strip(), (second or "").strip()
    if action in ("accept", "reject") and first:
        # accept() and reject() require a stored suggestion, and a later query may have replaced the displayed one.
        if suggestion := session.shown_suggestions.get((graph_title, first)):
            stored_suggestions = graph.get_suggestions()
            if all(stored["id"] != first for stored in stored_suggestions):
                graph.store_suggestions([*stored_suggestions, suggestion.copy()])
        return (graph.accept if action == "accept" else graph.reject)(first)
    if action in ("merge", "separate") and first and second:
        is_id_list = all(parse_id(word, "n") is not None for word in second.split())
        other_entities = second.split() if is_id_list else [second]
        return (graph.merge if action == "merge" else graph.separate)(first, *other_entities)
    corrections: dict[str, Callable[[str, str], int]]
    corrections = {"relabel": graph.relabel_edge, "retype": graph.retype_entity, "rename": graph.rename_entity}
    if action in corrections and first and second:
        return corrections[action](first, second)
    if action != "undo" or not first.isdecimal():
        hint = "Accept and reject take an edge's id, undo takes a decision's number, and the others take both fields"
        raise InputError("The decision is incomplete", hint)
    graph.undo(int(first))
    return None


def export_graph(session: Session, graph: str, to: str) -> tuple[str]:
    """Export a graph in the format ``to``, without its rejected edges, and return the file."""
    gr.Info(translate("Preparing the download."), duration=2)
    session.require_graph(graph).export(to, path := session.reset_download_directory() / EXPORTS[to][1])
    return (shutil.make_archive(str(path), "zip", path) if path.is_dir() else str(path),)


def _submit_panel_decision(session: Session, graph: str, event: gr.EventData) -> tuple[str, str]:
    return submit_decision(session, graph, event.action, event.first, event.second)
