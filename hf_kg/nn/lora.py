"""Parameter-efficient training of an encoder: LoRA adapters and frozen lower layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from hf_kg.errors import InputError
from hf_kg.nn.cpu.layers import Linear
from hf_kg.nn.encoders import find_layer_list_name

LORA_SCALE = 2.0


class LoraLinear(Linear):
    """A linear layer with the weight ``weight + LORA_SCALE * up @ down`` (Hu et al. 2021, arXiv:2106.09685).

    ``down`` is ``[rank, input size]`` and ``up`` is ``[output size, rank]``. The update is scaled at the low rank and
    added by ``addmm_``. peft's layer does both on the full-size output, which is slower on a CPU.
    """

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__(layer)
        self.down = nn.Linear(layer.in_features, rank, bias=False).weight
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        outputs, low_rank = super().forward(rows), F.linear(rows, self.down) * LORA_SCALE
        return outputs.addmm_(low_rank, self.up.T.to(low_rank.dtype)).unflatten(0, inputs.shape[:-1])

    def get_merged_weight(self) -> Tensor:
        return self.weight.addmm(self.up, self.down, alpha=LORA_SCALE)


def freeze_lower_layers(encoder: PreTrainedModel, layer_count: int) -> None:
    """Freeze the embeddings and the first ``layer_count`` layers, so that the backward pass skips them."""
    encoder.requires_grad_(False)
    encoder.get_submodule(find_layer_list_name(encoder))[layer_count:].requires_grad_(True)


def add_adapter(encoder: nn.Module, rank: int) -> None:
    """Freeze ``encoder``, and replace each linear layer that was trainable with a ``LoraLinear`` of ``rank``."""
    modules = encoder.named_modules()
    layers = {name: layer for name, layer in modules if type(layer) is Linear and layer.weight.requires_grad}
    encoder.requires_grad_(False)
    for name, layer in layers.items():
        encoder.set_submodule(name, LoraLinear(layer, rank))


@torch.no_grad()
def get_merged_state_dict(model: nn.Module) -> dict[str, Tensor]:
    """Return the state dict with the adapters merged into their weights, for a model without adapters to load."""
    state_dict = model.state_dict()
    for name, layer in model.named_modules():
        if isinstance(layer, LoraLinear):
            del state_dict[f"{name}.up"], state_dict[f"{name}.down"]
            state_dict[f"{name}.weight"] = layer.get_merged_weight()
    return state_dict


def get_adapter_state_dict(model: PreTrainedModel) -> dict[str, Tensor]:
    """Return the task heads and adapters in fp16, including the ``init`` model's adapters in frozen layers."""
    trainable = {name: tensor.detach().half() for name, tensor in model.named_parameters() if tensor.requires_grad}
    return getattr(model.encoder, "merged_adapter", {}) | trainable


@torch.no_grad()
def load_adapter_state_dict(model: PreTrainedModel, state_dict: dict[str, Tensor]) -> None:
    """Load the result of ``get_adapter_state_dict``, merging the adapters into the pretrained encoder of ``model``."""
    model.encoder.merged_adapter = {name: tensor for name, tensor in state_dict.items() if name.startswith("encoder.")}
    for name, tensor in model.state_dict().items():
        prefix = name.removesuffix(".weight")
        if not name.startswith("encoder."):
            tensor.copy_(state_dict[name])
        elif f"{prefix}.up" in state_dict:
            tensor.addmm_(state_dict[f"{prefix}.up"].float(), state_dict[f"{prefix}.down"].float(), alpha=LORA_SCALE)


@torch.no_grad()
def unmerge_adapter(encoder: PreTrainedModel) -> None:
    """Move the update that ``load_adapter_state_dict`` merged back into the adapters, to continue training them.

    Raises:
        InputError: If ``encoder`` was not loaded from an adapter, or that adapter has a different rank.
    """
    if not (state_dict := getattr(encoder, "merged_adapter", None)):
        raise InputError("keep_adapter requires an init model that is stored as an adapter", "Remove keep_adapter")
    for name, layer in encoder.named_modules(prefix="encoder"):
        if isinstance(layer, LoraLinear) and (up := state_dict.get(f"{name}.up")) is not None:
            if layer.up.shape != up.shape:
                message = f"keep_adapter requires the rank of the init model, but lora_rank is {layer.up.shape[1]}"
                raise InputError(message, f"Set lora_rank to {up.shape[1]}")
            layer.up.copy_(up)
            layer.down.copy_(state_dict[f"{name}.down"])
            layer.weight.addmm_(layer.up, layer.down, alpha=-LORA_SCALE)
