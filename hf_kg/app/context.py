"""The state and components that the tabs share, and the registration of their event handlers."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from html import escape
from typing import Any

import gradio as gr

from hf_kg.app import examples, limits
from hf_kg.app.models import ModelRegistry
from hf_kg.app.sessions import SESSION_GRAPH, SHARED_GRAPH, Session
from hf_kg.app.views import read_asset, render_macro
from hf_kg.errors import InputError, InputWarning
from hf_kg.graph import Graph

MAX_TOAST_MESSAGES = 8
SESSION_TTL_SECONDS = 24 * 3600

_SCROLL_JS = """() => { requestAnimationFrame(() => {
  const panel = document.getElementById("ELEMENT_ID");
  const top = panel?.getBoundingClientRect().top;
  if (top < 0 || top > 0.6 * innerHeight) panel.scrollIntoView({ block: "start" });
}); }"""
_UNLOAD_JS = f'(title) => {{ if (title !== "{SHARED_GRAPH}") onbeforeunload = (event) => event.preventDefault(); }}'

Handler = Callable[..., tuple[Any, ...]]
"""Takes the session and a value for each input component, and returns a value for each output component."""


class AppContext:
    """The argument of each tab's ``add_tab``.

    Attributes:
        shared_graph: The graph that the app was started with, if any.
        graph_titles: The titles of the graphs that a session can select.
        build_events: The Graph tab's events that build the session's graph.
    """

    def __init__(self, app: gr.Blocks, models: ModelRegistry, shared_graph: Graph | None) -> None:
        self.app, self.models, self.shared_graph = app, models, shared_graph
        self.graph_titles = [*([SHARED_GRAPH] if shared_graph else []), SESSION_GRAPH, *examples.GRAPH_LANGUAGES]
        self.build_events: list[Any] = []
        self._session = gr.State(
            time_to_live=SESSION_TTL_SECONDS, delete_callback=lambda session: session and session.close()
        )

    def add_handler(
        self,
        triggers: Sequence[Any],
        handler: Handler,
        inputs: list[Any],
        outputs: list[Any],
        api_name: str | None = None,
        *,
        queue_all: bool = False,
        scroll_to: gr.HTML | None = None,
    ) -> list[Any]:
        """Call ``handler`` on each of ``triggers``, with progress shown on ``outputs[0]``, and return the events.

        All handlers of the app run serially: pipelines are not thread-safe, and Python's warning filters are global,
        so concurrent requests could show one session's warnings in another.

        Gradio ignores a trigger while its previous request is pending. With ``queue_all``, every trigger is queued,
        and no progress overlay blocks the next click. After a successful request, the page scrolls to ``scroll_to``
        unless that component's top edge is in the upper 60% of the viewport.
        """
        events = [
            trigger(
                self._wrap_handler(handler),
                [self._session, *inputs],
                [self._session, *outputs],
                show_progress="hidden" if queue_all else "full",
                show_progress_on=outputs[:1],
                trigger_mode="multiple" if queue_all else "once",
                concurrency_id="handlers",
                concurrency_limit=1,
                **({"api_name": api_name} if api_name and index == 0 else {"api_visibility": "private"}),
            )
            for index, trigger in enumerate(triggers)
        ]
        if scroll_to:
            for event in events:
                event.success(None, js=_SCROLL_JS.replace("ELEMENT_ID", scroll_to.elem_id), api_visibility="private")
        return events

    def _wrap_handler(self, handler: Handler) -> Handler:
        """Create the session on first use, and show errors and ``InputWarning`` messages as toasts."""

        @wraps(handler)
        def call_handler(session: Session | None, *values: Any) -> tuple[Any, ...]:
            session = session or Session(self.models, self.shared_graph)
            with warnings.catch_warnings(record=True, action="always", category=InputWarning) as records:
                try:
                    return session, *handler(session, *values)
                except InputError as error:
                    raise gr.Error(_format_toast(session, [str(error)]), duration=20, print_exception=False) from None
                except Exception as error:
                    raise gr.Error("Internal error. The server log has the traceback.") from error
                finally:
                    if messages := [str(record.message) for record in records or () if record.category is InputWarning]:
                        gr.Warning(_format_toast(session, list(dict.fromkeys(messages))), duration=None)

        return call_handler


def add_result_panel(element_id: str | None = None, placeholder: tuple[str, str] | None = None) -> gr.HTML:
    """Add an HTML output. Its ``submit`` event fires for each review decision, including those in a nested viewer."""
    html, script = render_macro("placeholder", *placeholder) if placeholder else "", read_asset("decisions.js")
    return gr.HTML(html, js_on_load=script, apply_default_css=False, elem_classes="kg", elem_id=element_id)


def add_upload_fields(element_id: str) -> tuple[gr.File, gr.Textbox]:
    """Add and return the Documents upload and its Text column field."""
    files = gr.File(label="Documents", file_count="multiple", height=160, elem_id=element_id)
    gr.Markdown(limits.DESCRIPTION, elem_classes="limits")
    return files, gr.Textbox("", label="Text column", placeholder="For a table. Empty to detect it", max_lines=1)


def add_examples(
    values_by_title: Mapping[str, list[Any]], inputs: list[Any], label: str = "Examples, about invented people"
) -> Any:
    """Add a button for each entry of ``values_by_title``. Return a trigger that fires after one has set ``inputs``."""
    component = gr.Examples(
        list(values_by_title.values()),
        inputs,
        label=label,
        example_labels=list(values_by_title),
        cache_examples=False,
        api_visibility="private",
    )
    return component.load_input_event.then


def confirm_unload_after(events: Sequence[Any], graph_selector: gr.Radio | gr.Dropdown) -> None:
    """Register a ``beforeunload`` prompt after any of ``events`` modifies a session-scoped graph."""
    for event in events:
        event.success(None, graph_selector, js=_UNLOAD_JS, api_visibility="private")


def _format_toast(session: Session, messages: list[str]) -> str:
    """Return ``messages`` as escaped HTML, which is how Gradio renders a toast."""
    suffix = f"\nand {len(messages) - MAX_TOAST_MESSAGES:,} more" if len(messages) > MAX_TOAST_MESSAGES else ""
    return escape("\n".join(map(session.format_message, messages[:MAX_TOAST_MESSAGES])) + suffix).replace("\n", "<br>")
