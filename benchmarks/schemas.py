"""Measure how extraction time depends on the schema: the extractor with 10 and 100 labels, and `uie` on its encoder.

    python benchmarks/schemas.py data/cec-raw-news

The extractor is the `zh` starter, restricted to the schema or padded with labels that it never predicts.
The cost of `uie` depends on the number of predicted subjects. `uie` runs every forward pass, but its predictions are
mocked: in one row with the extractor's entities, and in another with no entities, which gives a lower bound on its
time. Each model first warms up on the timed texts.
"""

import copy
from itertools import cycle
from typing import Any

import torch
from timing import make_parser, print_header, print_row, time_call

import hf_kg
from hf_kg.models.extractor.task import transfer_weights
from hf_kg.models.uie.modeling import UieConfig, UieModel
from hf_kg.models.uie.pipeline import UiePipeline

SCHEMA = {
    "人物": ["国籍", "出生地", "毕业院校"],
    "机构": ["总部地点", "成立日期", "董事长"],
    "地点": ["面积", "人口数量"],
    "图书": ["作者"],
    "影视作品": ["导演"],
    **{name: [] for name in ("歌曲", "生物", "日期", "数字", "其他")},
}


def resize_extractor(starter: Any, label_count: int) -> Any:
    """Return an extractor with ``label_count`` entity and relation labels. Extra relations link frequent types."""
    config = copy.deepcopy(starter.model.config)
    extra_labels = [f"label {index}" for index in range(label_count - len(SCHEMA))]
    config.entity_labels = [*SCHEMA, *extra_labels]
    config.relation_labels = [name for names in SCHEMA.values() for name in names] + extra_labels
    config.signatures = [[head, name, tail] for head, name, tail in config.signatures if name in SCHEMA.get(head, ())]
    config.signatures = [signature for signature in config.signatures if signature[2] in SCHEMA]
    config.signatures += [[head, name, "地点"] for head, name in zip(cycle(("人物", "机构", "地点")), extra_labels)]
    model = type(starter.model)(config)
    for layer in (model.span_scorer.first_last, model.pair_scorer.output):
        torch.nn.init.constant_(layer.bias, -20)
    transfer_weights(starter.model, model)
    return type(starter)(model, starter.tokenizer)


def make_mock_uie(starter: Any, predictions: list[hf_kg.Document]) -> Any:
    """Return a UIE pipeline on the starter's encoder whose output is replaced by the entities in ``predictions``."""
    entities = {document.text: document.entities for document in predictions}

    class MockUiePipeline(UiePipeline):
        def postprocess(self, document: hf_kg.Document, *_: Any) -> hf_kg.Document:
            matches = [entity for entity in entities.get(document.text, []) if entity.label == document.meta["prompt"]]
            return document.with_annotations(copy.deepcopy(matches), [])

    model = UieModel(UieConfig(encoder_config=starter.model.config.encoder_config))
    model.encoder = starter.model.encoder
    return MockUiePipeline(model, starter.tokenizer)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("data")
    parser.add_argument("--documents", type=int, default=12)
    arguments = parser.parse_args()
    corpus_texts = [document.text for document in hf_kg.read(arguments.data)]
    texts = corpus_texts[:: len(corpus_texts) // arguments.documents][: arguments.documents]
    starter = hf_kg.pipeline(model="zh")
    small_extractor = resize_extractor(starter, 10)
    predictions = small_extractor(texts)
    models = {
        "extractor, 10 + 10 labels": (small_extractor, None),
        "extractor, 100 + 100 labels": (resize_extractor(starter, 100), None),
        "uie, 10 + 10 labels, the same entities": (make_mock_uie(starter, predictions), SCHEMA),
        "uie, 10 + 10 labels, no entities": (make_mock_uie(starter, []), SCHEMA),
    }
    print_header("Model", "Documents per second", "Relative time", "Entities", "Relations")
    baseline_seconds = None
    for name, (extract, schema) in models.items():
        extract(texts, schema=schema)
        seconds, outputs = time_call(extract, texts, schema=schema)
        baseline_seconds = baseline_seconds or seconds
        counts = (sum(len(getattr(document, field)) for document in outputs) for field in ("entities", "relations"))
        print_row(name, f"{len(texts) / seconds:.2f}", f"{seconds / baseline_seconds:.2f}", *counts)


if __name__ == "__main__":
    main()
