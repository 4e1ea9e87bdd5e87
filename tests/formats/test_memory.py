"""Reading datasets, data frames and iterables."""

import subprocess
import sys

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hf_kg import Document, Entity, InputError, read
from hf_kg.formats import read_annotated, stream
from hf_kg.formats.io.memory import normalize_source
from hf_kg.formats.triples import read_triple_splits

RECORDS = [{"text": "Orla Venn sang.", "year": 2020}, {"text": "It rained.", "year": 2021}]
CONTAINERS = {
    "list": list,
    "iterator": iter,
    "data frame": pd.DataFrame,
    "arrow": pa.Table.from_pylist,
    "dataset": datasets.Dataset.from_list,
    "numpy dataset": lambda records: datasets.Dataset.from_list(records).with_format("numpy"),
    "streaming dataset": lambda records: datasets.Dataset.from_list(records).to_iterable_dataset(),
    "splits": lambda records: datasets.DatasetDict(train=datasets.Dataset.from_list(records)),
    "list of datasets": lambda records: [datasets.Dataset.from_list(records)],
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_container_gives_the_same_documents(container):
    expected = [Document(item["text"], id=index, meta={"year": item["year"]}) for index, item in enumerate(RECORDS)]
    assert read(CONTAINERS[container](RECORDS)) == expected


@pytest.mark.parametrize("is_streaming", [False, True])
def test_class_labels_are_decoded_and_split_aliases_resolved(is_streaming):
    tags = datasets.List(datasets.ClassLabel(names=["O", "B-PER", "I-PER"]))
    features = datasets.Features(words=datasets.List(datasets.Value("string")), ner_tags=tags)
    dataset = datasets.Dataset.from_dict({"words": [["Orla", "Venn", "sang"]], "ner_tags": [[1, 2, 0]]}, features)
    splits = datasets.IterableDatasetDict(dev=dataset.to_iterable_dataset()) if is_streaming else {"dev": dataset}
    [document] = read_annotated(splits, "validation", text_column="words")
    assert document.entities == [Entity(0, 9, "PER", "Orla Venn")]
    assert read_annotated(splits, "test", text_column="words") is None


def test_documents_survive_a_dataset_that_pads_their_fields_with_nulls():
    documents = [
        Document("Orla sang.", [Entity(0, 4, "PER", score=0.5)], id=1, classes=["a"], class_scores={"a": 0.5}),
        Document("Bo ran.", [Entity(0, 2, "PER")], id=2, classes=["b"], class_scores={"b": 0.25}),
    ]
    assert read(datasets.Dataset.from_list([document.to_dict() for document in documents])) == documents


def test_data_frame_drops_missing_values_and_keeps_a_named_index():
    dates = pd.to_datetime(["2024-01-02", None])
    frame = pd.DataFrame({"id": ["a", "b"], "body": ["One", "Two"], "date": dates, "rank": [np.nan, 2]})
    documents = read(frame.set_index("id"), text_column="body")
    assert [(item.id, item.meta) for item in documents] == [("a", {"date": dates[0]}), ("b", {"rank": 2})]


def test_documents_are_copied_with_built_in_offsets():
    original = Document("Orla sang.", [Entity(np.int64(0), np.int64(4), "PER")], meta={"year": 2020})
    [copy] = read(original)
    assert type(copy.entities[0].end) is int and copy.meta is not original.meta and original.id is None


def test_stream_is_lazy():
    records = iter(RECORDS * 2)
    next(stream(records))
    assert len(list(records)) == 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("Orla Venn sang.", "A string is a path"),
        (pd.Series(["岑澜住在雾岭。"]), "A string is a path"),
        ({"text": ["One", "Two"]}, "key 'text' is not a split"),
        (7, "unsupported type int"),
        ([RECORDS[0], "news.txt"], "<memory>, record 2: 'news.txt' is a string among records"),
        ({"train": [{"body": "One"}]}, r"<memory>/train, record 1: .* is missing.*\['body'\]"),
        ([Document("\ud800")], "unpaired UTF-16 surrogate"),
    ],
)
def test_invalid_data_raises(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_triples_are_read_from_tuples_and_named_columns():
    expected = {"train": [("Fenby", "near", "7")]}
    frame = pd.DataFrame({"b": [7], "a": ["Fenby"], "kind": ["near"]})
    assert read_triple_splits(normalize_source([("Fenby", "near", 7)])) == expected
    assert read_triple_splits(normalize_source(frame), columns="a,kind,b") == expected
    with pytest.raises(InputError, match="record 1: the fields b, a, kind are not head"):
        read_triple_splits(normalize_source(frame))


def test_building_from_records_imports_no_data_or_model_library(tmp_path):
    script = "import sys, hf_kg; hf_kg.build([('Fenby', 'near', 'Harth')], sys.argv[1], annotated=True)\n"
    script += "hf_kg.read([{'text': 'One'}]); print(*{'torch', 'datasets', 'pandas'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "\n"
