"""The Gradio app that ``hf-kg demo`` and the Space run."""

from collections.abc import Sequence

import gradio as gr

from hf_kg.app import views
from hf_kg.app.context import AppContext
from hf_kg.app.limits import MAX_BYTES
from hf_kg.app.models import ModelRegistry
from hf_kg.app.tabs import annotations, extract, graph, links, questions, relations
from hf_kg.app.translation import translate_on_load
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError
from hf_kg.graph import Graph

CACHE_CLEANUP_INTERVAL_SECONDS, CACHE_TTL_SECONDS = 3600, 5 * 3600
MAX_QUEUE_SIZE = 64


def create_app(graph_directory: StrPath | None = None, models: Sequence[str] = ()) -> gr.Blocks:
    """Create the web app.

    Args:
        graph_directory: A graph that every session can read and review.
        models: The models to offer in addition to the starters: directories, Hub names, ``llm:NAME`` or
            ``gliner:NAME``. They are loaded eagerly.

    Returns:
        The app, to pass to ``launch``.

    Raises:
        InputError: If ``graph_directory`` contains no graph, or a model cannot be loaded.
    """
    shared_graph = None if graph_directory is None else Graph(graph_directory)
    registry, delete_cache = ModelRegistry(models), (CACHE_CLEANUP_INTERVAL_SECONDS, CACHE_TTL_SECONDS)
    with gr.Blocks(title="hf_kg", analytics_enabled=False, delete_cache=delete_cache, fill_width=True) as app:
        context = AppContext(app, registry, shared_graph)
        gr.HTML(views.render_macro("page_header"), js_on_load=None)
        with gr.Tabs(selected="graph" if shared_graph else "extract"):
            for module in (extract, graph, questions, relations, links, annotations):
                module.add_tab(context)
        translate_on_load(app)
    # With api_open=False, no request can bypass the queue.
    return app.queue(max_size=MAX_QUEUE_SIZE, api_open=False)


def launch(app: gr.Blocks, port: int | None = None, host: str = "127.0.0.1") -> str:
    """Serve the app from a background thread.

    Args:
        app: The result of ``create_app``.
        port: The TCP port. By default, the first free port from 7860.
        host: The address to bind.

    Returns:
        The URL of the app.

    Raises:
        InputError: If the port cannot be bound.
    """
    try:
        _, url, _ = app.launch(
            server_name=host,
            server_port=port,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            run_history=False,
            enable_monitoring=False,
            max_file_size=MAX_BYTES,
            footer_links=["api", "settings"],
            theme=_create_theme(),
            css=views.read_asset("app.css"),
        )
    except OSError as error:
        raise InputError(f"The app cannot listen on port {port or 7860}", "Pass a free port as --port") from error
    return url


def _create_theme() -> gr.themes.Base:
    """Return a theme whose font is bundled with Gradio, so that the page sends no request to another host."""
    # Gradio's semibold font files lack most Latin glyphs.
    font = [gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "PingFang SC", "sans-serif"]
    return gr.themes.Default(primary_hue="blue", neutral_hue="slate", radius_size="lg", font=font).set(
        body_text_color_subdued="*neutral_500",
        button_large_text_size="*text_md",
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
    )
