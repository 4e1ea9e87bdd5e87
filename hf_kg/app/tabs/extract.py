"""The Extract tab: annotate text or files, and show the entities, relations and JSON."""

import json
from itertools import accumulate
from typing import Any

import gradio as gr

from hf_kg.app.context import AppContext, add_examples, add_result_panel, add_upload_fields
from hf_kg.app.examples import TEXTS
from hf_kg.app.models import STARTER, get_model_chain
from hf_kg.app.sessions import Session
from hf_kg.app.tabs import schema_picker
from hf_kg.app.views import render_macro
from hf_kg.formats import write
from hf_kg.inference.annotator import skip_failures

MAX_PREVIEW_DOCUMENTS, MAX_PREVIEW_CHARACTERS = 20, 20_000

_PLACEHOLDER = "Find entities and relations", "Paste a text or upload files. A schema narrows what the model reports."


def add_tab(context: AppContext) -> None:
    with gr.Tab("Extract", id="extract"), gr.Row():
        with gr.Column(scale=2, min_width=320):
            text = gr.Textbox(label="Text", placeholder="Paste English or Chinese text", lines=6, max_lines=14)
            with gr.Accordion("Or upload files", open=False):
                files, text_column = add_upload_fields("extract-files")
            model, schema = schema_picker.add_fields(context, files, text_column, text, "labels")
            button = gr.Button("Extract", variant="primary")
            examples = {title: [value, STARTER, ""] for title, value in (TEXTS["en"] | TEXTS["zh"]).items()}
            after_example = add_examples(examples, [text, model, schema])
            # An example cannot hold an empty File value, so a second event clears the upload.
            clear_event = after_example(lambda: None, None, files, show_progress="hidden", api_visibility="private")
        with gr.Column(scale=3, min_width=320):
            panel = add_result_panel("extract-result", _PLACEHOLDER)
            with gr.Accordion("JSON", open=False):
                records = gr.Code(language="json", show_label=False, max_lines=30, interactive=False)
            download = gr.DownloadButton("Download JSON lines", visible=False)
    inputs, outputs = [text, files, model, schema, text_column], [panel, records, download]
    context.add_handler([button.click, clear_event.then], annotate_input, inputs, outputs, "extract", scroll_to=panel)


def annotate_input(
    session: Session, text: str, files: list[str] | None, model: str, schema: str, text_column: str
) -> tuple[Any, ...]:
    """Annotate ``text`` and the documents in ``files``."""
    model_chain = get_model_chain(session.models.annotators, model)
    documents = session.read_documents(text, files, model_chain, text_column)
    annotator = session.models.create_annotator(model_chain, schema, documents)
    results = list(skip_failures(annotator.annotate(documents)))
    write(results, path := session.reset_download_directory() / "documents.jsonl")
    counts = {
        "documents": len(results),
        "entities": sum(len(result.entities) for result in results),
        "relations": sum(len(result.relations) for result in results),
    }
    offsets = accumulate((len(result.text) for result in results[: MAX_PREVIEW_DOCUMENTS - 1]), initial=0)
    preview = [result for result, offset in zip(results, offsets, strict=False) if offset < MAX_PREVIEW_CHARACTERS]
    # A string, because Gradio would interpret a dictionary in a document's meta as a server file to serve.
    records = json.dumps([result.to_dict() for result in preview], ensure_ascii=False, indent=2)
    return render_macro("extraction_results", counts, preview), records, gr.update(value=str(path), visible=True)
