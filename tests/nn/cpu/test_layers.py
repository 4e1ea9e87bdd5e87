import copy

import pytest
import torch
from transformers import AutoConfig, AutoModel

from hf_kg.nn import encoders, lora, precision
from hf_kg.nn.cpu import fused_encoder, layers
from hf_kg.nn.cpu.packed_linear import Int8Linear
from hf_kg.nn.precision import has_bf16, has_int8, use_compute_precision

CPU = torch.device("cpu")
BASE_CONFIG = {
    "vocab_size": 50,
    "hidden_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "pad_token_id": 0,
}
INPUTS = {
    "input_ids": torch.arange(1, 37).view(3, 12),
    "attention_mask": torch.arange(12) < torch.tensor([[12], [5], [9]]),
}
requires_int8 = pytest.mark.skipif(not has_int8(CPU), reason="this CPU has no fast int8")


@pytest.fixture(params=["this CPU", "without bf16"])
def cpu_capabilities(request, monkeypatch):
    if request.param == "without bf16":
        monkeypatch.setattr(precision, "has_bf16", lambda device: False)


def make_encoder(model_type, **settings):
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, intermediate_size=288, initializer_range=0.04, **BASE_CONFIG | settings)
    encoder = encoders.build_encoder(config).eval()
    for name, weight in encoder.named_parameters():
        if weight.dim() == 1:
            torch.nn.init.normal_(weight, mean=name.endswith("weight"), std=0.3)
    return encoder


def compute_states(encoder, exact=False, **inputs):
    inputs = INPUTS | inputs
    with torch.no_grad(), use_compute_precision(CPU, exact, fused=True):
        return fused_encoder.run_encoder(encoder, **inputs)[inputs["attention_mask"]]


def compute_error(encoder, **inputs):
    actual = compute_states(encoder, **inputs)
    return (actual - compute_states(encoder, exact=True, **inputs)).norm() / actual.norm()


def test_dropout_has_expected_rate_and_mean():
    torch.manual_seed(0)
    first_output, second_output = (layers.Dropout(0.3)(torch.ones(4, 50_001)) for _ in range(2))
    assert (first_output == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first_output.mean() == pytest.approx(1, abs=0.01)
    assert (first_output + second_output == 0).float().mean() == pytest.approx(0.09, abs=0.01)


@pytest.mark.parametrize(
    "model_type", ["bert", "roberta", "distilbert", "electra", "albert", "deberta-v2", "modernbert"]
)
@pytest.mark.parametrize("exact", [True, False])
def test_hidden_states_and_gradients_match_unmodified_encoder(model_type, exact, cpu_capabilities):
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, intermediate_size=288, initializer_range=0.04, **BASE_CONFIG)
    reference, optimized = AutoModel.from_config(copy.deepcopy(config)).eval(), encoders.build_encoder(config).eval()
    optimized.load_state_dict(reference.state_dict(), strict=False)
    direction, results = torch.randn(256), []
    for model, is_exact in ((reference, True), (optimized, exact)):
        embeddings = model.requires_grad_(False).get_input_embeddings().weight.requires_grad_()
        with use_compute_precision(CPU, is_exact):
            states = model(**INPUTS).last_hidden_state[INPUTS["attention_mask"]].float()
        (states @ direction).sum().backward()
        results.append((states, embeddings.grad))
    for expected, actual in zip(*results, strict=True):
        assert (expected - actual).norm() / expected.norm() < (1e-5 if exact else 0.05)


@pytest.mark.skipif(not has_bf16(CPU) and not has_int8(CPU), reason="this CPU has neither bf16 nor int8")
@pytest.mark.parametrize("has_adapter", [True, False])
def test_packed_weight_is_invalidated_when_weight_changes(has_adapter, cpu_capabilities):
    source, inputs = torch.nn.Linear(256, 256), torch.randn(5, 256)
    layer = lora.LoraLinear(source, 2) if has_adapter else layers.Linear(source)

    def matches_source():
        with torch.no_grad(), use_compute_precision(CPU, False):
            actual = layer(inputs).float()
        return 0 < (actual - source(inputs)).norm() < 0.03 * actual.norm()

    assert matches_source()
    with use_compute_precision(CPU, False):
        layer(inputs).sum().backward()
    torch.optim.AdamW([layer.weight], lr=0.1, fused=True).step()
    assert matches_source()
    source.load_state_dict(torch.nn.Linear(256, 256).state_dict())
    assert matches_source()
    assert torch.equal(copy.deepcopy(layer).weight, layer.weight)


@requires_int8
@pytest.mark.parametrize("outlier", [0, 30])
def test_int8_error_is_small_despite_outlier(outlier):
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(288, 256), torch.randn(288), torch.randn(3, 7, 256)
    inputs[..., 5] += outlier
    inputs[0, 0] = 0
    expected, actual = inputs @ weight.T + bias, Int8Linear(weight)(inputs, bias)
    assert (actual - expected).norm() < 0.025 * expected.norm()
    assert torch.allclose(actual[0, 0], bias)


@requires_int8
@pytest.mark.parametrize("quantization_max", [None, 90])
def test_int8_does_not_saturate_and_rows_are_independent(quantization_max):
    # The Hadamard rotation makes every quantized value of a one-hot row the maximum.
    one_hot = torch.zeros(256, 256)
    one_hot[:, 0] = 1
    linear, other_rows = Int8Linear(one_hot, quantization_max), 1000 * torch.randn(4, 256)
    assert torch.allclose(linear(one_hot, None), torch.tensor(1.0))
    assert torch.equal(linear(torch.cat([one_hot[:1], other_rows]), None)[:1], linear(one_hot[:1], None))


def test_nested_exact_context_computes_in_fp32():
    source, inputs = torch.nn.Linear(256, 256).requires_grad_(False), torch.randn(5, 256)
    with use_compute_precision(CPU, False), use_compute_precision(CPU, True):
        actual = layers.Linear(source)(inputs)
    assert torch.equal(actual, source(inputs))


@requires_int8
@pytest.mark.parametrize("model_type", fused_encoder.FUSABLE_MODEL_TYPES)
def test_fused_layers_match_unmodified_encoder(model_type):
    encoder = make_encoder(model_type, type_vocab_size=2)
    assert 0 < compute_error(encoder) < 0.02 and encoder in fused_encoder._FUSED_LAYERS
    assert compute_error(encoder, token_type_ids=INPUTS["input_ids"] % 2) < 0.02
    assert compute_error(encoder, attention_mask=INPUTS["attention_mask"].flip(1)) < 0.02


@requires_int8
@pytest.mark.parametrize("settings", [{"hidden_act": "relu"}, {"is_decoder": True}])
def test_non_bert_layers_are_not_fused(settings):
    encoder = make_encoder("bert", **settings)
    assert compute_error(encoder) < 0.02 and encoder not in fused_encoder._FUSED_LAYERS


@requires_int8
def test_fused_states_are_independent_of_batch():
    encoder = make_encoder("bert")
    unbatched = compute_states(encoder, **{name: rows[1:2, :5] for name, rows in INPUTS.items()})
    assert (compute_states(encoder)[12:17] - unbatched).norm() < 0.005 * unbatched.norm()


@requires_int8
@pytest.mark.parametrize("has_adapter", [True, False])
def test_fused_layers_are_invalidated_by_training_and_loading(has_adapter):
    encoder = make_encoder("bert")
    if has_adapter:
        lora.add_adapter(encoder, 2)
    initial, state_dict = compute_states(encoder), copy.deepcopy(encoder.state_dict())
    fused_encoder.run_encoder(encoder, **INPUTS)[..., 0].sum().backward()
    torch.optim.AdamW(encoder.parameters(), lr=0.03, fused=True).step()
    assert compute_error(encoder) < 0.03
    assert (compute_states(encoder) - initial).norm() > 0.1 * initial.norm()
    encoder.load_state_dict(state_dict)
    assert torch.equal(compute_states(encoder), initial)
