import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig, BertTokenizer

from hf_kg import InputError
from hf_kg.nn import encoders, lora
from hf_kg.nn.tokenization.batching import get_padded_length, make_inference_batches, make_training_batches


@given(st.lists(st.integers(1, 300), min_size=1, max_size=80))
def test_batches_partition_examples_within_token_limit(lengths):
    batches = list(make_inference_batches(lengths, 600))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) * max(lengths[index] for index in batch) <= 600 for batch in batches)
    assert sorted(np.concatenate(make_training_batches(lengths, 7, np.random.default_rng(0)))) == list(
        range(len(lengths))
    )


@given(st.integers(16, 600))
def test_padded_window_of_max_size_fits_encoder(position_count):
    window = encoders.get_max_window_size(BertConfig(max_position_embeddings=position_count))
    assert window + 4 <= get_padded_length(window + 4) <= position_count


def test_merged_and_saved_adapters_match_adapted_model(tiny_encoder):
    def build_model():
        model = torch.nn.ModuleDict({"encoder": encoders.build_encoder(encoders.load_encoder_config(tiny_encoder))})
        encoders.load_pretrained_weights(model.encoder, tiny_encoder)
        return model.eval()

    adapted, merged, reloaded, pretrained = build_model(), build_model(), build_model(), build_model()
    lora.freeze_lower_layers(adapted.encoder, 1)
    lora.add_adapter(adapted.encoder, 4)
    trainable = {name: tensor for name, tensor in adapted.named_parameters() if tensor.requires_grad}
    assert trainable and all(".layer.1." in name and name.endswith(("up", "down")) for name in trainable)
    for tensor in trainable.values():
        torch.nn.init.normal_(tensor, std=0.1)
    merged.load_state_dict(lora.get_merged_state_dict(adapted))
    lora.load_adapter_state_dict(reloaded, lora.get_adapter_state_dict(adapted))
    states = [
        model.encoder(torch.arange(9)[None]).last_hidden_state for model in (adapted, merged, reloaded, pretrained)
    ]
    assert torch.allclose(states[0], states[1], atol=1e-5)
    assert torch.allclose(states[0], states[2], atol=1e-2)
    assert not torch.allclose(states[0], states[3], atol=0.1)


def test_uncased_vocabulary_enables_lowercasing(tmp_path):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "apple"]
    token_ids = {token: index for index, token in enumerate(vocabulary)}
    BertTokenizer(token_ids, do_lower_case=False).save_pretrained(tmp_path)
    assert encoders.load_tokenizer(str(tmp_path)).tokenize("Apple") == ["apple"]


def test_missing_encoder_error_gives_download_command(tmp_path):
    with pytest.raises(InputError, match="hf download"):
        encoders.load_encoder_config(str(tmp_path))
