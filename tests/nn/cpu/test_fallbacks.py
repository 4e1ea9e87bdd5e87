import pytest
import torch

from hf_kg.nn import precision
from hf_kg.nn.cpu import jit, layers, packed_linear

CPU = torch.device("cpu")


def test_kernel_compiles_without_writable_cache_directory(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])

    @jit.compile_kernel
    def double_value(value):
        return 2 * value

    assert double_value(21) == 42


@pytest.mark.skipif(not precision.has_int8(CPU), reason="this CPU has no int8 path")
def test_missing_onednn_operator_falls_back_to_fp32(monkeypatch, request):
    def raise_error(*_):
        raise RuntimeError("unknown schema")

    monkeypatch.setattr(torch.ops.onednn, "qlinear_prepack", raise_error)
    packed_linear.is_supported.cache_clear()
    request.addfinalizer(packed_linear.is_supported.cache_clear)
    with pytest.warns(RuntimeWarning, match="unknown schema"), precision.use_compute_precision(CPU, exact=False):
        assert not layers.is_int8_enabled(torch.zeros(1))
