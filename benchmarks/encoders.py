"""Compare extraction throughput with transformers' token-classification pipeline, end to end, on the same encoder.

    python benchmarks/encoders.py data

hf_kg runs the starters, with and without relations. The baseline's model predicts no entities, so it spends no time on
aggregation. The baseline also runs in bf16 if the hardware supports it. The models are interleaved for three rounds.
The baseline uses a different batch size in each round and reports its minimum time; hf_kg reports its median time.
Warm-up texts come from the end of the corpus, and timed texts from the start.
"""

from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers
from timing import make_parser, print_header, print_row, take_texts, time_call

import hf_kg
from hf_kg.nn.precision import has_bf16

CORPORA = {
    "zh": {"sentences": "msra-ner/test_uncut.txt.gz", "documents": "cec-raw-news"},
    "en": {"sentences": "conll04/conll04_train.json", "documents": "redocred/dev_revised.json.gz"},
}


def load_baseline(encoder: str, dtype: torch.dtype) -> Any:
    id2label = {0: "O", 1: "B-X"}
    model = transformers.AutoModelForTokenClassification.from_pretrained(encoder, id2label=id2label, dtype=dtype)
    model.classifier.bias.data[0] = 100
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, model_max_length=512)
    return transformers.pipeline(
        "token-classification", model, tokenizer=tokenizer, aggregation_strategy="simple", stride=64
    )


def time_after_warmup(model: Any, warmup_texts: list[str], texts: list[str], **options: Any) -> float:
    model(warmup_texts, **options)
    return time_call(model, texts, **options)[0]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="the directory that contains the corpora")
    parser.add_argument("--tokens", type=int, default=8000, help="approximate number of tokens per measurement")
    arguments = parser.parse_args()
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    dtypes = [torch.float32, *[torch.bfloat16] * has_bf16(device)]
    batch_sizes = (1, 4, 16) if device.type == "cpu" else (16, 64, 256)
    baseline_names = [f"Pipeline, {str(dtype).removeprefix('torch.')}" for dtype in dtypes]
    print_header("Tokens per second", *baseline_names, "hf_kg, entities", "hf_kg, with relations")
    for language, corpora in CORPORA.items():
        joint_extractor, entity_extractor = hf_kg.pipeline(model=language), hf_kg.pipeline(model=language)
        entity_extractor.model.config.relation_labels = []
        baselines = [load_baseline(joint_extractor.model.config.encoder_name, dtype) for dtype in dtypes]
        for text_kind, path in corpora.items():
            corpus_texts = [document.text for document in hf_kg.read(arguments.data / path)]
            character_count = arguments.tokens * (5 if language == "en" else 1)
            texts = take_texts(corpus_texts, character_count)
            warmup_texts = take_texts(corpus_texts[::-1], character_count // 8)
            encodings = joint_extractor.tokenizer(texts, add_special_tokens=False, verbose=False)
            token_count = sum(map(len, encodings["input_ids"]))
            times_by_round = [
                [time_after_warmup(model, warmup_texts, texts, batch_size=batch_size) for model in baselines]
                + [time_after_warmup(model, warmup_texts, texts) for model in (entity_extractor, joint_extractor)]
                for batch_size in batch_sizes
            ]
            times_by_model = list(zip(*times_by_round, strict=True))
            baseline_times, hf_kg_times = list(map(min, times_by_model[:-2])), map(median, times_by_model[-2:])
            rates = [token_count / seconds for seconds in (*baseline_times, *hf_kg_times)]
            print_row(f"{language}, {text_kind}", *(f"{rate:,.0f} ({rate / rates[0]:.1f}×)" for rate in rates))


if __name__ == "__main__":
    main()
