"""The Questions tab: the context for a question, the paths between two entities, and the mentions of an entity."""

from itertools import islice

import gradio as gr

from hf_kg.app import limits
from hf_kg.app.context import AppContext, add_examples, add_result_panel
from hf_kg.app.examples import QUESTIONS
from hf_kg.app.sessions import SESSION_GRAPH, Session
from hf_kg.app.views import render_macro
from hf_kg.errors import InputError

MAX_QUESTION_LENGTH, MAX_MENTIONS, MAX_EVENTS = 2000, 200, 20

_PLACEHOLDER = "Query the graph", "Every result quotes and cites its documents. No model is used."
_NO_CONTEXT = "No context", "Name an entity of the graph in the question, or raise Maximum characters."
_NO_PATH = "No path", "No chain of edges connects them. Raise Maximum hops to search further."


def add_tab(context: AppContext) -> None:
    titles = context.graph_titles
    with gr.Tab("Questions", id="questions"), gr.Row():
        with gr.Column(scale=2, min_width=320):
            default_title = next(title for title in titles if title != SESSION_GRAPH)
            graph = gr.Dropdown(titles, value=default_title, label="Graph", filterable=False)
            with gr.Tab("Context"):
                question = gr.Textbox(label="Question", placeholder="A question that names entities", max_lines=1)
                budget = gr.Slider(500, 20_000, 4000, step=500, precision=0, label="Maximum characters")
                context_triggers = [gr.Button("Get context", variant="primary").click, question.submit]
                context_triggers.append(add_examples(QUESTIONS, [graph, question]))
            with gr.Tab("Path"):
                ends = [gr.Textbox(label=label, max_lines=1) for label in ("From", "To")]
                max_hops = gr.Slider(1, 6, 4, step=1, precision=0, label="Maximum hops")
                path_triggers = [gr.Button("Find paths", variant="primary").click, *(end.submit for end in ends)]
            with gr.Tab("Mentions"):
                entity = gr.Textbox(label="Entity", placeholder="A name, an alias or an event's trigger", max_lines=1)
                mention_triggers = [gr.Button("Find mentions", variant="primary").click, entity.submit]
        with gr.Column(scale=3, min_width=320):
            panel = add_result_panel("questions-result", _PLACEHOLDER)
    for triggers, handler, inputs, api_name in (
        (context_triggers, show_context, [question, budget], "context"),
        (path_triggers, show_paths, [*ends, max_hops], "path"),
        (mention_triggers, show_mentions, [entity], "mentions"),
    ):
        context.add_handler(triggers, handler, [graph, *inputs], [panel], api_name, scroll_to=panel)
    context.add_handler([graph.select], _clear_result, [], [panel])
    context.add_handler([event.success for event in context.build_events], _select_session_graph, [], [graph, panel])


def show_context(session: Session, graph: str, question: str, max_characters: int) -> tuple[str]:
    """Return the facts and cited quotes about the entities that ``question`` names, as HTML."""
    context = session.require_graph(graph).retrieve_context(_require_text(question, "Question"), max_characters)
    return (
        render_macro("question_context", context) if context["text"] else render_macro("placeholder", *_NO_CONTEXT),
    )


def show_paths(session: Session, graph: str, first: str, second: str, max_hops: int) -> tuple[str]:
    """Return the best paths between the entities ``first`` and ``second``, as HTML."""
    names = _require_text(first, "From"), _require_text(second, "To")
    paths = session.require_graph(graph).find_paths(*names, max_hops=max_hops)
    return (render_macro("path_list", paths) if paths else render_macro("placeholder", *_NO_PATH),)


def show_mentions(session: Session, graph: str, entity: str) -> tuple[str]:
    """Return the mentions of ``entity``, and a card for each event with that name, as HTML."""
    name = _require_text(entity, "Entity")
    with session.require_graph(graph).snapshot() as snapshot:
        mentions = snapshot.find_mentions(name, limit=MAX_MENTIONS + 1)
        event_ids = (match["id"] for match in snapshot.find_entities(name) if match.get("event"))
        events = list(snapshot.events(list(islice(event_ids, MAX_EVENTS + 1))))
    return (render_macro("event_list", events, MAX_EVENTS) + render_macro("mention_list", mentions, MAX_MENTIONS),)


def _require_text(text: str | None, label: str) -> str:
    if not text or not text.strip():
        raise InputError(f"The field {label} is empty", "Fill it in")
    limits.check_field_length(text, label, MAX_QUESTION_LENGTH)
    return text.strip()


def _clear_result(session: Session) -> tuple[str]:
    return (render_macro("placeholder", *_PLACEHOLDER),)


def _select_session_graph(session: Session) -> tuple[str, ...]:
    return SESSION_GRAPH, *_clear_result(session)
