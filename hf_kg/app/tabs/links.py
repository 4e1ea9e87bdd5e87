"""The Links tab: predict a missing head or tail with a graph or a link prediction model, and show a supporting path."""

import warnings
from itertools import islice
from typing import Any

import gradio as gr

from hf_kg.app.context import AppContext, add_examples, add_result_panel, confirm_unload_after
from hf_kg.app.examples import LINK_QUERIES
from hf_kg.app.progress import show_status
from hf_kg.app.sessions import SESSION_GRAPH, LinkResults, Session
from hf_kg.app.tabs.graph import record_decision
from hf_kg.app.views import render_macro
from hf_kg.graph import Graph
from hf_kg.graph.types import ROLES
from hf_kg.models.link_prediction.explanation import explain_triple

TOP_K, MAX_COMPLETIONS = 8, 500

_PLACEHOLDER = "What is missing from the graph?", "Leave Head or Tail empty, or all fields for the top edges."
_NO_RESULTS = "Nothing to suggest", "No likely edge fits the query."
# A Gradio dropdown replaces typed text with its first partial match on Enter. A native datalist keeps the text.
_ATTACH_DATALISTS_JS = """document.addEventListener("focusin", ({ target }) => {
  const field = target.closest("#link-head, #link-relation, #link-tail");
  if (field) target.setAttribute("list", field.id === "link-relation" ? "relation-names" : "entity-names");
});"""


def add_tab(context: AppContext) -> None:
    choices = [(title, f"model:{title}") for title in context.models.link_predictors]
    choices += [(title, title) for title in context.graph_titles]
    default_source = next(value for _, value in choices if value != SESSION_GRAPH)
    with gr.Tab("Links", id="links") as tab, gr.Row():
        with gr.Column(scale=2, min_width=320):
            source = gr.Dropdown(choices, value=default_source, label="Graph or model", filterable=False)
            fields = [
                gr.Textbox("", label=label, max_lines=1, elem_id=f"link-{label.lower()}")
                for label in ("Head", "Relation", "Tail")
            ]
            triggers = [gr.Button("Suggest", variant="primary").click, *(field.submit for field in fields)]
            triggers.append(add_examples(LINK_QUERIES, [source, *fields]))
            datalists = gr.HTML("", js_on_load=_ATTACH_DATALISTS_JS)
        with gr.Column(scale=3, min_width=320):
            panel = add_result_panel("links-result", _PLACEHOLDER)
    context.add_handler(triggers, suggest_edges, [source, *fields], [panel], "suggest", scroll_to=panel)
    context.add_handler([tab.select, source.change], _list_completions, [source], [datalists], queue_all=True)
    context.add_handler([source.select], _clear_query, [], [panel, *fields])
    build_triggers = [event.success for event in context.build_events]
    context.add_handler(build_triggers, _select_session_graph, [], [source, panel, *fields])
    decision_events = context.add_handler([panel.submit], _submit_panel_decision, [], [panel], queue_all=True)
    confirm_unload_after(decision_events, source)


def suggest_edges(session: Session, source: str, head: str, relation: str, tail: str) -> tuple[str]:
    """Return the most probable edges that match the non-empty values of ``head``, ``relation`` and ``tail``."""
    head_name, relation_name, tail_name = query = [(name or "").strip() or None for name in (head, relation, tail)]
    if (predictor := _get_predictor(session, source)) is not None:
        show_status("Ranking")
        edges = predictor(*query, top_k=TOP_K)
        edges = [edge | explain_triple(predictor, edge["head"], edge["relation"], edge["tail"]) for edge in edges]
        return (render_macro("predictions", edges) if edges else render_macro("placeholder", *_NO_RESULTS),)
    graph = session.require_graph(source)
    show_status("Fitting on the graph")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is already known")
        suggestions = graph.suggest(head_name, relation_name, tail_name, top_k=TOP_K)
    known_edges = graph.query(head_name, relation_name, tail_name) if head_name and tail_name else []
    session.cache_suggestions(source, suggestions)
    session.link_results = LinkResults(source, known_edges, suggestions, {})
    return (_render_results(session.link_results, graph),)


def _render_results(results: LinkResults, graph: Graph) -> str:
    if not results.known_edges and not results.suggestions:
        return render_macro("placeholder", *_NO_RESULTS)
    decisions = {decision["id"]: decision for decision in graph.decisions()} if results.decision_ids else {}
    decisions_by_edge = {edge_id: decisions.get(decision_id) for edge_id, decision_id in results.decision_ids.items()}
    return render_macro("suggestions", results.known_edges, results.suggestions, decisions_by_edge)


def _get_predictor(session: Session, source: str) -> Any:
    """Return the link prediction pipeline for a ``source`` of the form ``model:TITLE``, or None for a graph."""
    source_type, _, title = source.partition(":")
    return session.models.load_pipeline(session.models.link_predictors[title]) if source_type == "model" else None


def _list_completions(session: Session, source: str) -> tuple[str]:
    """Return datalists of up to ``MAX_COMPLETIONS`` entity and relation names. Unlisted names stay valid."""
    if predictor := _get_predictor(session, source):
        entities, relations = predictor.entities, predictor.relations
    else:
        edges = graph.get_overview_edges(MAX_COMPLETIONS) if (graph := session.open_graph(source)) else []
        entities = {edge[role]["name"] for edge in edges for role in ROLES}
        relations = {edge["relation"] for edge in edges}
    return (render_macro("datalists", *(sorted(islice(names, MAX_COMPLETIONS)) for names in (entities, relations))),)


def _clear_query(session: Session) -> tuple[str, ...]:
    return render_macro("placeholder", *_PLACEHOLDER), "", "", ""


def _select_session_graph(session: Session) -> tuple[str, ...]:
    return SESSION_GRAPH, *_clear_query(session)


def _submit_panel_decision(session: Session, event: gr.EventData) -> tuple[str]:
    """Record the decision in the graph that produced the displayed results, and keep the order of their rows."""
    if (results := session.link_results) is None:
        return (render_macro("placeholder", *_PLACEHOLDER),)
    if (decision_id := record_decision(session, results.graph_title, event.action, event.first, "")) is not None:
        results.decision_ids[event.first] = decision_id
    return (_render_results(results, session.require_graph(results.graph_title)),)
