import numpy as np
import pytest
from scipy.special import expit

from hf_kg.metrics.calibration import fit_platt


@pytest.mark.parametrize(("slope", "intercept", "scale"), [(0.5, -1, 1), (2000, -14, 0.001), (0.002, 3, 1000)])
def test_fit_recovers_parameters_on_any_logit_scale(slope, intercept, scale):
    logits, total_counts = np.linspace(-3, 8, 40) * scale, np.geomspace(1e6, 10, 40)
    positive_counts = total_counts * expit(slope * logits + intercept)
    assert fit_platt(logits, positive_counts, total_counts) == pytest.approx((slope, intercept), rel=1e-4)


def test_prior_gives_identity_without_examples():
    assert fit_platt(np.arange(3.0), np.zeros(3), np.zeros(3), prior_weight=1) == pytest.approx((1, 0), abs=1e-5)
