"""The Relations tab: score each relation between two marked spans of a sentence."""

import gradio as gr

from hf_kg.app.context import AppContext, add_examples, add_result_panel
from hf_kg.app.examples import MARKED_PAIRS
from hf_kg.app.models import STARTER, get_model_chain, get_task_type
from hf_kg.app.sessions import Session
from hf_kg.app.translation import translate
from hf_kg.app.views import render_macro
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents.marked import parse_marked
from hf_kg.inference.pair_scoring import annotate_unfiltered, classify_pair, find_overlapping_entities, get_pair_scores

MAX_TEXT_LENGTH, MAX_SCORE_ROWS = 5000, 12

_PLACEHOLDER = "How are two entities related?", "Mark them in a sentence to see the score of each relation."
# Moves the markers <TAG> and </TAG> to the selection in the text area.
_MARK_SELECTION_JS = """(text) => {
  const { selectionStart: start, selectionEnd: end } = document.querySelector("#sentence textarea");
  const getSlice = (from, to) => text.slice(from, to).replace(/<\\/?TAG>/g, "");
  return start === end ? text : `${getSlice(0, start)}<TAG>${getSlice(start, end)}</TAG>${getSlice(end)}`;
}"""


def add_tab(context: AppContext) -> None:
    with gr.Tab("Relations", id="relations"), gr.Row():
        with gr.Column(scale=2, min_width=320):
            help_text = "Select words and mark them, or type `<e1>…</e1>` and `<e2>…</e2>` around them."
            text = gr.Textbox(label="Sentence", info=help_text, lines=4, elem_id="sentence")
            with gr.Row():
                for tag, label in (("e1", "Mark first entity"), ("e2", "Mark second entity")):
                    button = gr.Button(label, size="md", min_width=140)
                    button.click(None, text, text, js=_MARK_SELECTION_JS.replace("TAG", tag), api_visibility="private")
            model = gr.Dropdown(list(context.models.pair_scorers), label="Model", filterable=False)
            examples = {title: [sentence, STARTER] for title, sentence in MARKED_PAIRS.items()}
            triggers = [gr.Button("Score", variant="primary").click, add_examples(examples, [text, model])]
        with gr.Column(scale=3, min_width=320):
            panel = add_result_panel("relations-result", _PLACEHOLDER)
    context.add_handler(triggers, score_relations, [text, model], [panel], "relate", scroll_to=panel)


def score_relations(session: Session, text: str, model: str) -> tuple[str]:
    """Score the relations between the spans that ``<e1>`` and ``<e2>`` mark in ``text``."""
    model_chain = get_model_chain(session.models.pair_scorers, model)
    if len(text or "") > MAX_TEXT_LENGTH:
        raise InputError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters", "Enter a sentence or a paragraph")
    pair = parse_marked(text or "")
    [pipeline] = session.models.load_pipelines(model_chain, [pair])
    if get_task_type(pipeline) == "relation_classification":
        scores, note = classify_pair(pipeline, pair), translate("The classifier's probabilities, which sum to 1.")
    else:
        scores = get_pair_scores(prediction := annotate_unfiltered(pipeline, pair.text), *pair.entities)
        note = _describe_prediction(prediction, pair, bool(scores))
    if len(scores) > MAX_SCORE_ROWS:
        note += " " + translate("These are the top {count} of {total}.", count=MAX_SCORE_ROWS, total=len(scores))
    return (render_macro("pair_scores", pair, sorted(scores, key=lambda row: -row.score)[:MAX_SCORE_ROWS], note),)


def _describe_prediction(prediction: Document, pair: Document, has_scores: bool) -> str:
    """Describe the predicted entities that overlap the marked spans. An extractor scores only predicted entities."""
    descriptions = []
    for span in pair.entities:
        if not (indices := find_overlapping_entities(prediction, span)):
            names = ", ".join(dict.fromkeys(entity.text for entity in prediction.entities)) or "none"
            return translate(
                "The model predicts no entity at “{span}”. Predicted entities: {names}.", span=span.text, names=names
            )
        entity = prediction.entities[indices[0]]
        descriptions.append(translate("{text} as {label}", text=entity.text, label=entity.label))
    summary = translate("The model labels {first} and {second}.", first=descriptions[0], second=descriptions[1])
    if not has_scores:
        return f"{summary} {translate('It predicts no relation.')}"
    return f"{summary} {translate('A score is the probability that the relation and both entities are correct.')}"
