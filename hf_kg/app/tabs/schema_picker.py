"""The Model field and the Schema editor of the Extract and Graph tabs, with checkboxes that set Schema."""

from typing import Any

import gradio as gr

from hf_kg.app.context import AppContext, add_examples
from hf_kg.app.examples import SCHEMAS
from hf_kg.app.models import get_model_chain
from hf_kg.app.sessions import Session
from hf_kg.app.translation import translate
from hf_kg.errors import InputError
from hf_kg.inference.labels import get_model_labels
from hf_kg.inference.zero_shot import is_zero_shot_model

_SCHEMA_HELP = (
    "Empty for the model's default labels. Enter a list such as `PER, ORG`, or YAML or JSON with descriptions."
)
_JOIN_LABELS_JS = '(entities, relations) => [...entities, ...relations].join(", ")'


def add_fields(
    context: AppContext,
    files: gr.File,
    text_column: gr.Textbox,
    text: gr.Textbox | None = None,
    api_name: str | None = None,
) -> tuple[gr.Dropdown, gr.Code]:
    """Add and return the Model and Schema fields. The language of ``files`` and ``text`` selects the starter."""
    model = gr.Dropdown(list(context.models.annotators), label="Model", filterable=False)
    schema = gr.Code(
        "",
        "yaml",
        label="Schema",
        lines=3,
        max_lines=18,
        wrap_lines=True,
        buttons=[],
        interactive=True,
        elem_classes="schema",
    )
    gr.Markdown(_SCHEMA_HELP, elem_classes="limits")
    if any(map(is_zero_shot_model, context.models.names.values())):
        values_by_title = {title: [schema_text] for title, schema_text in SCHEMAS.items()}
        add_examples(values_by_title, [schema], "Schemas for llm: and gliner: models")
    checkboxes = [
        gr.CheckboxGroup([], label=label, visible="hidden", show_select_all=True, elem_classes="label-picker")
        for label in ("Entity labels", "Relation labels")
    ]
    button = gr.Button("Choose labels", size="md")
    inputs = [text or gr.Textbox(visible=False), files, model, text_column]
    context.add_handler([button.click], list_labels, inputs, [schema, *checkboxes], api_name)
    for group in checkboxes:
        group.input(None, checkboxes, schema, js=_JOIN_LABELS_JS, api_visibility="private")
    # Editing Schema or selecting another model makes the checkboxes stale.
    for trigger in (schema.focus, model.change):
        trigger(lambda: [gr.update(visible="hidden") for _ in checkboxes], None, checkboxes, api_visibility="private")
    return model, schema


def list_labels(session: Session, text: str, files: list[str] | None, model: str, text_column: str) -> tuple[Any, ...]:
    """Return the model's default labels as a Schema value, and all entity and relation labels as checkboxes."""
    model_chain = get_model_chain(session.models.annotators, model)
    documents = [] if model_chain else session.read_documents(text, files, model_chain, text_column)
    label_tree = get_model_labels(session.models.load_pipelines(model_chain, documents))
    relations = label_tree.list_nested_labels()
    entities = [label for label in label_tree.list_top_labels() if label not in relations]
    if not entities + relations:
        raise InputError("This model has no labels of its own", "Enter any labels in Schema")
    enabled_relations = [label for label in relations if label not in label_tree.disabled]
    info = translate("Relations with low precision are disabled by default.") if label_tree.disabled else ""
    return (
        ", ".join(entities + enabled_relations),
        gr.update(choices=entities, value=entities, visible=bool(entities) or "hidden"),
        gr.update(choices=sorted(relations), value=enabled_relations, visible=bool(relations) or "hidden", info=info),
    )
