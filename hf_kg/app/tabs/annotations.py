"""The Annotations tab: audit an annotation export, and convert it to UIE's train, dev and test splits."""

import warnings
from typing import Any

import gradio as gr

from hf_kg.app.context import AppContext, add_examples, add_result_panel
from hf_kg.app.examples import write_doccano_exports
from hf_kg.app.limits import MAX_BYTES
from hf_kg.app.progress import show_status
from hf_kg.app.sessions import Session
from hf_kg.app.views import render_macro
from hf_kg.errors import InputWarning
from hf_kg.formats import read, sound
from hf_kg.formats.inspection import UNREADABLE, inspect
from hf_kg.formats.uie_prompts import PromptTemplate
from hf_kg.formats.uie_splits import select_task_annotations, summarize_examples, write_splits
from hf_kg.text import detect_language

MAX_EXPANDED_PROBLEMS, MAX_PROBLEMS_PER_KIND = 10, 1000

_COUNT_KEYS = ("documents", "triples", "entities", "relations", "classes")
_LOSSLESS_KINDS = ("rare label", "unlabelled record", "repeated id", "repeated span", "repeated triple")
_LANGUAGES = [("Detect", "auto"), ("Chinese", "ch"), ("English", "en")]
_EMPTY_FILE = "The file is empty", "It has no records. Export the project again, with its texts and annotations."
_PLACEHOLDER = "Check annotations before you train", "Upload a doccano export to list its labels and problems."


def add_tab(context: AppContext) -> None:
    with gr.Tab("Annotations", id="annotations"), gr.Row():
        with gr.Column(scale=2, min_width=320):
            file = gr.File(label="Annotation file", height=160, elem_id="annotations-file")
            description = f"JSON lines or ZIP from doccano, or another annotation format. Up to {MAX_BYTES >> 20} MB."
            gr.Markdown(description, elem_classes="limits")
            task = gr.Radio([("Spans and relations", "ext"), ("Text classes", "cls")], value="ext", label="Task")
            with gr.Accordion("Splits and prompts", open=False):
                settings = [
                    gr.Radio(_LANGUAGES, value="auto", label="Prompt language"),
                    gr.Slider(0, 50, 10, step=1, precision=0, label="Dev split, %"),
                    gr.Slider(0, 50, 10, step=1, precision=0, label="Test split, %"),
                    gr.Slider(0, 20, 5, step=1, precision=0, label="Maximum negatives per positive"),
                    gr.Textbox(PromptTemplate().prefix, label="Class prompt prefix", max_length=100),
                ]
            button = gr.Button("Convert", variant="primary")
            after_example = add_examples({title: [path] for title, path in write_doccano_exports().items()}, [file])
        with gr.Column(scale=3, min_width=320):
            summary = add_result_panel("convert-result")
            downloads = gr.File(label="Splits", file_count="multiple", visible=False, interactive=False)
            report = add_result_panel("audit-result", _PLACEHOLDER)
    outputs, inputs = [report, task, summary, downloads], [file, task, *settings]
    context.add_handler([file.upload, after_example], audit_file, [file], outputs, "audit", scroll_to=report)
    context.add_handler([file.clear], audit_file, [file], outputs)
    context.add_handler([button.click], convert_file, inputs, [summary, downloads], "convert", scroll_to=summary)


def audit_file(session: Session, file: str | None) -> tuple[Any, ...]:
    """Report the label counts and problems of an annotation file, and select the task that matches its annotations."""
    hidden_downloads = gr.File(None, visible=False)
    path = next(session.store_uploads([file]).iterdir()) if file else None
    report = inspect(path) if path and path.read_bytes().strip() else {}
    counts = {key: report[key] for key in _COUNT_KEYS if report.get(key)}
    if not counts and not report.get("problems"):
        return render_macro("placeholder", *(_EMPTY_FILE if file else _PLACEHOLDER)), "ext", "", hidden_downloads
    problem_kinds = dict.fromkeys(problem["kind"] for problem in report["problems"])
    # Unreadable records come first, and _LOSSLESS_KINDS last.
    sorted_kinds = sorted(problem_kinds, key=lambda kind: (kind != UNREADABLE, kind in _LOSSLESS_KINDS))
    problems = {kind: [problem for problem in report["problems"] if problem["kind"] == kind] for kind in sorted_kinds}
    display_limits = MAX_EXPANDED_PROBLEMS, MAX_PROBLEMS_PER_KIND
    html = render_macro("audit_report", report, counts, problems, session.format_message, *display_limits)
    return html, "cls" if "classes" in counts and "entities" not in counts else "ext", "", hidden_downloads


def convert_file(
    session: Session, file: str | None, task: str, language: str, dev: int, test: int, negatives: int, prefix: str
) -> tuple[Any, ...]:
    """Convert an annotation file to UIE's train, dev and test files. ``dev`` and ``test`` are percentages."""
    show_status("Converting")
    [path] = session.store_uploads([file] if file else []).iterdir()
    documents = select_task_annotations(sound(read(path)), task)
    if language == "auto":
        language = "ch" if detect_language(" ".join(document.text for document in documents)) == "zh" else "en"
    fractions = [percentage / 100 for percentage in (100 - dev - test, dev, test)]
    if not fractions[0]:
        message = f"Dev split ({dev}%) and Test split ({test}%) leave no record for train.txt. Lower one of them."
        warnings.warn(message, InputWarning, stacklevel=2)
    directory, template = session.reset_download_directory(), PromptTemplate(language, prefix)
    examples = write_splits(documents, directory, template, fractions=fractions, negative_ratio=negatives)
    paths = [*(directory / f"{name}.txt" for name in examples), directory / "sample_index.json"]
    summaries = {name: summarize_examples(split_examples) for name, split_examples in examples.items()}
    return render_macro("split_summaries", summaries), gr.File(list(map(str, paths)), visible=True)
