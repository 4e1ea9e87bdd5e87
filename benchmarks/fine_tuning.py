"""Compare tagger fine-tuning with transformers' Trainer, on the same encoder and data, for three epochs.

    python benchmarks/fine_tuning.py data/conll04

The timer runs from reading the files to saving the model. hf_kg validates after each epoch; Trainer does not validate.
The tuned Trainer groups batches by length, and uses bf16 only with hardware support, since emulation is slower.
"""

import tempfile
from typing import Any

import transformers
from timing import make_parser, print_header, print_row, time_call

import hf_kg
from hf_kg.formats import read_annotated
from hf_kg.metrics.documents import score_documents
from hf_kg.nn.precision import has_bf16
from hf_kg.workflows import evaluate, train

EPOCHS = 3


def train_baseline(data_path: str, encoder: str, directory: str, **settings: Any) -> None:
    documents = read_annotated(data_path, "train")
    labels = sorted({entity.label for document in documents for entity in document.entities})
    tags = ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]
    tokenizer, examples = transformers.AutoTokenizer.from_pretrained(encoder), []
    for document in documents:
        example = tokenizer(document.text, truncation=True)
        example["labels"] = [-100 if word is None else 0 for word in example.word_ids()]
        for entity in document.entities:
            first_token, last_token = example.char_to_token(entity.start), example.char_to_token(entity.end - 1)
            for index in range(first_token, last_token + 1):
                example["labels"][index] = tags.index(f"{'B' if index == first_token else 'I'}-{entity.label}")
        examples.append(dict(example))
    trainer = transformers.Trainer(
        transformers.AutoModelForTokenClassification.from_pretrained(encoder, id2label=dict(enumerate(tags))),
        transformers.TrainingArguments(directory, num_train_epochs=EPOCHS, disable_tqdm=True, **settings),
        transformers.DataCollatorForTokenClassification(tokenizer),
        examples,
        processing_class=tokenizer,
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    trainer.save_model()


def evaluate_baseline(data_path: str, directory: str) -> float:
    tagger = transformers.pipeline("token-classification", directory, aggregation_strategy="first")
    gold = read_annotated(data_path, "test")
    predicted = []
    for document, spans in zip(gold, tagger([document.text for document in gold]), strict=True):
        entities = [hf_kg.Entity(span["start"], span["end"], span["entity_group"]) for span in spans]
        predicted.append(hf_kg.Document(document.text, entities))
    return score_documents(gold, predicted)["entity_f1"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("data", help="a directory of splits with entity annotations")
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    arguments = parser.parse_args()
    print_header("Trainer", "Seconds", "Times hf_kg's", "Test entity F1")
    with tempfile.TemporaryDirectory() as directory:
        settings = {"architecture": "encoder-crf", "encoder": arguments.encoder, "epochs": EPOCHS}
        hf_kg_seconds, _ = time_call(train, train=arguments.data, output=directory, **settings)
        f1 = evaluate(directory, arguments.data)["entity_f1"]
        print_row("hf_kg, `encoder-crf`", f"{hf_kg_seconds:.0f}", "1.0", f"{100 * f1:.1f}")
        device = hf_kg.pipeline(model=directory).device
    hardware_settings = {"bf16": has_bf16(device), "use_cpu": device.type == "cpu"}
    tuned_settings = hardware_settings | {"train_sampling_strategy": "group_by_length"}
    for name, settings in {"Trainer, tuned": tuned_settings, "Trainer, defaults": {}}.items():
        with tempfile.TemporaryDirectory() as directory:
            seconds, _ = time_call(train_baseline, arguments.data, arguments.encoder, directory, **settings)
            f1 = evaluate_baseline(arguments.data, directory)
            print_row(name, f"{seconds:.0f}", f"{seconds / hf_kg_seconds:.1f}", f"{100 * f1:.1f}")


if __name__ == "__main__":
    main()
