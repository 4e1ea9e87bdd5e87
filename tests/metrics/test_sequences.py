import random

import pytest
from seqeval import metrics, scheme

from hf_kg.errors import InputError
from hf_kg.metrics.sequences import score_tags


@pytest.mark.parametrize(
    ("prefixes", "seqeval_scheme"),
    [("BI", None), ("BIES", None), ("I", None), ("BI", scheme.IOB2), ("BIES", scheme.IOBES), ("BILU", scheme.BILOU)],
)
def test_scores_match_seqeval_on_random_tags(prefixes, seqeval_scheme):
    rng = random.Random(0)
    tags = ["O", *(f"{prefix}-{label}" for prefix in prefixes for label in ("药", "creative-work"))]
    gold = [rng.choices(tags, k=rng.randint(1, 12)) for _ in range(300)]
    predicted = [[tag if rng.random() < 0.8 else rng.choice(tags) for tag in row] for row in gold]
    report = score_tags(gold, predicted, mode="strict" if seqeval_scheme else "conlleval")
    expected = metrics.classification_report(
        gold, predicted, output_dict=True, mode="strict" if seqeval_scheme else None, scheme=seqeval_scheme
    )
    for name, actual in {"micro avg": report, **report["per_label"]}.items():
        expected[name]["f1"] = expected[name].pop("f1-score")
        assert {key: actual[key] for key in expected[name]} == pytest.approx(expected[name])


def test_protocol_includes_mode():
    gold, predicted = [["B-药", "I-药", "O"]], [["I-药", "I-药", "O"]]
    strict, lenient = score_tags(gold, predicted, mode="strict"), score_tags(gold, predicted)
    assert (strict["f1"], lenient["f1"]) == (0, 1)
    assert "strict BIO" in strict["protocol"]
    assert "conlleval" in lenient["protocol"]


def test_sentences_of_unequal_length_are_rejected():
    with pytest.raises(InputError, match="sentence 2: 2 gold tags but 1 predicted"):
        score_tags([["O"], ["O", "O"]], [["O"], ["O"]])
