"""Compare the throughput of bilstm-crf with a standard PyTorch training loop, and with Flair's tagger at inference.

    make .peers/installed
    python benchmarks/tagging.py data/msra-ner --peer-python .peers/bin/python

All models have 150-dimensional character embeddings, 128 LSTM units per direction and a CRF, and train with Adam in
batches of 32. The standard loop has shuffled batches, a packed LSTM and pytorch-crf over BIO tags. hf_kg's default adds
bigram embeddings, and is reported separately. Inference is timed from strings to entities after one epoch of training.
Flair reports the fastest of three batch sizes.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from timing import make_parser, print_header, print_row
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

EMBEDDING_DIM, HIDDEN_SIZE, BATCH_SIZE = 150, 128, 32
Example = tuple[str, list[tuple[int, int, str]]]


def measure_throughput(function: Callable[[], object], examples: list[Example], clock: str) -> float:
    """Return the characters of ``examples`` that ``function`` processes per second, by the clock ``time.<clock>``."""
    read_clock = getattr(time, clock)
    start_time = read_clock()
    function()
    return sum(len(text) for text, _ in examples) / (read_clock() - start_time)


def measure_baseline_training(examples: list[Example], clock: str) -> float:
    from torchcrf import CRF

    from hf_kg.text.tagging import encode_spans

    def encode_sequences(sequences: list[Any]) -> tuple[list[torch.Tensor], int]:
        ids: dict[str, int] = {}
        return [torch.tensor([ids.setdefault(item, len(ids)) for item in items]) for items in sequences], len(ids)

    texts, character_count = encode_sequences([text for text, _ in examples])
    tags, tag_count = encode_sequences([encode_spans(spans, len(text)) for text, spans in examples])
    embedding, dropout = nn.Embedding(character_count, EMBEDDING_DIM), nn.Dropout(0.5)
    lstm = nn.LSTM(EMBEDDING_DIM, HIDDEN_SIZE, batch_first=True, bidirectional=True)
    linear, crf = nn.Linear(2 * HIDDEN_SIZE, tag_count), CRF(tag_count, batch_first=True)
    parameters = list(nn.ModuleList([embedding, lstm, linear, crf]).parameters())
    optimizer = torch.optim.Adam(parameters)

    def train(batches: Any) -> None:
        for batch in batches:
            lengths = torch.tensor([len(texts[index]) for index in batch])
            inputs, labels = (pad_sequence([sequences[index] for index in batch], True) for sequences in (texts, tags))
            packed = pack_padded_sequence(dropout(embedding(inputs)), lengths, True, enforce_sorted=False)
            emissions = linear(dropout(pad_packed_sequence(lstm(packed)[0], True)[0]))
            optimizer.zero_grad()
            (-crf(emissions, labels, torch.arange(inputs.shape[1]) < lengths[:, None], "mean")).backward()
            nn.utils.clip_grad_norm_(parameters, 5.0)
            optimizer.step()

    train([range(min(BATCH_SIZE, len(examples)))])
    return measure_throughput(lambda: train(torch.randperm(len(examples)).split(BATCH_SIZE)), examples, clock)


def measure_hf_kg_rates(data_path: Path, examples: list[Example], clock: str, **options: Any) -> tuple[float, float]:
    from hf_kg.auto import ARCHITECTURES
    from hf_kg.training.loop import fit
    from hf_kg.training.recipe import Recipe

    architecture, texts = ARCHITECTURES["bilstm-crf"], [text for text, _ in examples]
    settings = {"epochs": 1, "batch_size": BATCH_SIZE, "validation_share": 0}
    recipe = Recipe("bilstm-crf", [str(data_path)], options={"vectors": "random", **options}, **settings)
    task = architecture.task(recipe, architecture)
    task.model(**task.collate_batch(range(min(BATCH_SIZE, len(examples))))).loss.backward()
    task.create_optimizer().zero_grad()
    training_rate = measure_throughput(lambda: fit(task), examples, clock)
    tagger = task.create_pipeline()
    tagger(texts[:BATCH_SIZE])
    return training_rate, measure_throughput(lambda: tagger(texts), examples, clock)


def measure_flair_inference(examples: list[Example], clock: str) -> float:
    from flair.data import Dictionary, Sentence
    from flair.embeddings import OneHotEmbeddings
    from flair.models import SequenceTagger

    def make_dictionary(items: set[str], add_unknown: bool) -> Dictionary:
        dictionary = Dictionary(add_unk=add_unknown)
        for item in sorted(items):
            dictionary.add_item(item)
        return dictionary

    labels = make_dictionary({label for _, spans in examples for _, _, label in spans}, False)
    labels.span_labels = True
    vocabulary = make_dictionary({char for text, _ in examples for char in text}, True)
    embeddings = OneHotEmbeddings(vocabulary, embedding_length=EMBEDDING_DIM)
    tagger = SequenceTagger(embeddings, labels, "ner", hidden_size=HIDDEN_SIZE, reproject_embeddings=False)
    optimizer = torch.optim.Adam(tagger.parameters(), 0.01)
    # An untrained tagger predicts many spurious spans, whose construction would inflate the inference time.
    for offset in range(0, min(len(examples), 20 * BATCH_SIZE), BATCH_SIZE):
        sentences = [Sentence(list(text)) for text, _ in examples[offset : offset + BATCH_SIZE]]
        for sentence, (_, spans) in zip(sentences, examples[offset:], strict=False):
            for start, end, label in spans:
                sentence[start:end].add_label("ner", label)
        optimizer.zero_grad()
        tagger.forward_loss(sentences)[0].backward()
        optimizer.step()
    tagger.eval()

    def tag_examples(batch_size: int) -> object:
        sentences = [Sentence(list(text)) for text, _ in examples]
        tagger.predict(sentences, mini_batch_size=batch_size)
        return [sentence.get_spans("ner") for sentence in sentences]

    return max(measure_throughput(partial(tag_examples, batch_size), examples, clock) for batch_size in (32, 64, 256))


def compare_taggers(arguments: argparse.Namespace) -> None:
    from hf_kg.formats import read_annotated, write

    # Flair drops whitespace, which would shift the span offsets.
    documents = [document for document in read_annotated(arguments.data) or [] if len(document.text.split()) == 1]
    documents = random.Random(0).sample(documents, min(arguments.sentences, len(documents)))
    get_span = attrgetter("start", "end", "label")
    examples = [(document.text, list(map(get_span, document.entities))) for document in documents]
    with TemporaryDirectory() as directory:
        write((replace(document, tokens=[]) for document in documents), data_path := Path(directory, "train.jsonl"))
        variants = {"bigrams": 0}, {}
        hf_kg_rates = [measure_hf_kg_rates(data_path, examples, arguments.clock, **options) for options in variants]
    peer_rates = [("standard loop", measure_baseline_training(examples, arguments.clock))]
    if arguments.peer_python:
        command = [arguments.peer_python, __file__, "flair", "--clock", arguments.clock]
        process = subprocess.run(command, input=json.dumps(examples), stdout=subprocess.PIPE, text=True, check=True)
        peer_rates.append(("Flair", float(process.stdout.splitlines()[-1])))
    print(f"Characters per second on {len(examples)} sentences and {torch.get_num_threads()} threads")
    print_header("Phase", "Peer", "hf_kg, same size", "hf_kg with bigrams")
    for phase_index, (name, peer_rate) in enumerate(peer_rates):
        cells = (f"{rates[phase_index]:,.0f} ({rates[phase_index] / peer_rate:.1f}×)" for rates in hf_kg_rates)
        print_row(("Training", "Tagging")[phase_index], f"{peer_rate:,.0f} ({name})", *cells)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("data", help="a Chinese corpus with entity annotations")
    parser.add_argument("--peer-python", help="an interpreter that has Flair")
    parser.add_argument("--sentences", type=int, default=4000)
    parser.add_argument("--clock", choices=["perf_counter", "process_time"], default="perf_counter")
    arguments = parser.parse_args()
    if arguments.data == "flair":
        print(measure_flair_inference(json.load(sys.stdin), arguments.clock))
    else:
        compare_taggers(arguments)
