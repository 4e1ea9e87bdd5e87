"""Real corpora have their published counts."""

from collections import Counter

import pytest

from hf_kg.formats.inspection import inspect

# Each row has the path, the format, the document count, and the published or derived annotation and problem counts.
CORPORA = [
    ("semeval2010-task8", "semeval", 10_717, {"relations": 10_717}),
    ("people-relation", "marked", 3_881, {"relations": 3_881, "text shared between train and test": 355}),
    ("people-relation/人物关系表.xlsx", "pairs", 3_881, {"relations": 3_881}),
    ("msra-ner/train_data.gz", "conll", 50_658, {"entities": 74_709, "span without its first tag": 6}),
    ("msra-ner/test_data.gz", "conll", 4_631, {"entities": 6_192, "span without its first tag": 11}),
    ("wnut17", "conll", 5_690, {"entities": 3_890}),
    ("resume-ner", "conll", 4_761, {"entities": 16_567, "span without its first tag": 2}),
    ("conll04", "spert", 1_441, {"entities": 5_349, "relations": 2_048, "text shared between train and test": 18}),
    ("scierc", "scierc", 500, {"entities": 8_094, "relations": 4_648}),
    ("brat-literature", "brat", 837, {"entities": 153_727, "relations": 16_486}),
    ("car-faults", "duie", 1_491, {"relations": 6_701}),
    ("duie-sample", "duie", 5_000, {"relations": 10_432, "name not in the text": 10}),
    ("cmeie-dev/CMeIE_dev.json.gz", "duie", 3_585, {"relations": 10_626}),
    ("redocred", "docred", 500, {"entities": 13_189, "relations": 17_284}),
    ("re3d/centcom/documents.json", "jsonl", 23, {}),
    ("aste-14res", "aste", 2_068, {"relations": 3_909}),
    ("chnsenticorp", "classes", 12_000, {"classes": 12_000, "text shared between train and validation": 338}),
    ("doccano-medical/doccano_ext.json", "doccano", 200, {"entities": 604, "relations": 302, "repeated span": 107}),
    ("doccano-duie/doccano_ext.jsonl", "doccano", 100, {"entities": 269, "relations": 174}),
    ("doccano-duie", "uie", 100, {"entities": 269, "relations": 174}),
    ("doccano-itineraries", "doccano", 22, {"entities": 705, "relations": 450}),
    ("doccano-fund-managers/doccano_ext.jsonl", "doccano", 11, {"entities": 224, "unlabelled record": 1}),
    ("doccano-kinship", "doccano", 36, {"entities": 435}),
    ("doccano-legal-en", "doccano", 198, {"entities": 7_861, "span with white space at an end": 4_166}),
    ("doccano-classification", "doccano", 100, {"classes": 100}),
    ("doccano-old-fixtures", "doccano", 7, {"entities": 27, "classes": 3, "several annotators": 3}),
    ("label-studio-weapons/label_studio.json", "label-studio", 121, {"entities": 484, "relations": 363}),
    ("label-studio-taxi/label_studio.json", "label-studio", 160, {"entities": 514}),
    ("cec-raw-news", "text", 332, {}),
]


@pytest.mark.parametrize(
    ("path", "format", "document_count", "expected_counts"), CORPORA, ids=[row[0] for row in CORPORA]
)
def test_corpus_has_the_published_counts(corpora, path, format, document_count, expected_counts):
    report = inspect(corpora / path)
    actual_counts = report | Counter(problem["kind"] for problem in report["problems"])
    assert (report["format"], report["documents"]) == (format, document_count)
    assert {key: actual_counts.get(key) for key in expected_counts} == expected_counts


def test_file_with_one_text_per_line_suggests_the_lines_format(corpora):
    path = corpora / "label-studio-weapons/unlabeled_data.txt"
    assert "--format lines" in inspect(path)["problems"][0]["message"]
    assert inspect(path, format="lines")["documents"] == 531


@pytest.mark.parametrize("path", ["kg-umls", "kg-wn18rr-openke"])
def test_graph_has_the_published_counts(corpora, path):
    report = inspect(corpora / path)
    unseen_count = sum("unseen" in problem["kind"] for problem in report["problems"])
    expected = {"kg-umls": (6_529, 135, 46, 0), "kg-wn18rr-openke": (93_003, 40_943, 11, 420)}[path]
    assert (report["triples"], report["entities"], report["relations"], unseen_count) == expected
