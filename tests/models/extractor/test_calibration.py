import numpy as np
import pytest

from hf_kg import Document, Entity, InputError
from hf_kg.models.extractor.calibration import apply_calibration, apply_precision_target, fit_calibration
from hf_kg.models.extractor.configuration import ExtractorConfig


@pytest.fixture
def calibration_result():
    """Calibrate on 3,000 predictions whose logits are twice the true log-odds."""
    rng = np.random.default_rng(0)
    logits = rng.uniform(-1.9, 3, 3000)
    true_probabilities, raw_scores = 1 / (1 + np.exp(-logits)), 1 / (1 + np.exp(-2 * logits))
    is_correct = rng.random(3000) < true_probabilities
    entities = [Entity(start, start + 1, "X", score=score) for start, score in enumerate(raw_scores)]
    config, text = ExtractorConfig(), "x" * 3000
    gold = Document(text, [entity for entity, is_gold in zip(entities, is_correct, strict=True) if is_gold])
    fit_calibration(config, "entity", [gold], [Document(text, entities)])
    return config, true_probabilities, is_correct, apply_calibration(raw_scores, config.calibration["entity"])


def test_calibration_recovers_true_probabilities(calibration_result):
    _, true_probabilities, _, scores = calibration_result
    assert np.abs(scores - true_probabilities).max() < 0.04


def test_precision_target_selects_lowest_sufficient_threshold(calibration_result):
    config, _, is_correct, scores = calibration_result
    apply_precision_target(config, "entity", 0.85)
    assert 0.85 <= is_correct[scores >= config.thresholds["entity"]].mean() < 0.88


def test_unreachable_precision_error_reports_maximum(calibration_result):
    with pytest.raises(InputError, match=r"The maximum is 0\.9"):
        apply_precision_target(calibration_result[0], "entity", 0.999)


def test_only_a_very_precise_label_gets_a_threshold_below_one_half():
    config = ExtractorConfig(
        relation_labels=["precise", "adequate", "poor"],
        thresholds={"relation": 0.3},
        curves={"relation": [[0.2, 0.6, 0.9], [0.4, 0.7, 0.8], [0.6, 0.8, 0.6]]},
        label_precisions={"precise": [0.9, 0.9, 0.95], "adequate": [0.7, 0.8, 0.85], "poor": [0.3, 0.4, 0.5]},
    )
    apply_precision_target(config, "relation", 0.75)
    assert config.label_thresholds == {"precise": 0.4, "adequate": 0.6, "poor": None}
