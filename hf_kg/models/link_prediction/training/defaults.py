"""Default hyperparameters by architecture and graph size, tuned on validation triples."""

from dataclasses import asdict, replace
from typing import Any

from hf_kg.errors import InputError
from hf_kg.models.link_prediction.losses import LOSSES, Objective
from hf_kg.training.options import validate_value
from hf_kg.training.recipe import Recipe

MAX_ENTITIES_FOR_1_VS_ALL = 1_000
MAX_FLOATS_PER_BATCH = 2**27
# These options define the weights' shapes and meaning, so a run that starts from a model inherits them.
STRUCTURAL_OPTIONS = ("reciprocal", "norm", "filters")

# If "target" names a relation, only triples of that relation are held out for validation and testing.
_DATA_OPTIONS = {"columns": None, "test_share": 0.1, "target": None}
# Without warm-up, Adagrad's first step moves each weight by the full learning rate, which takes epochs to undo.
_RECIPE_DEFAULTS = {"dim": 128, "optimizer": "adagrad", "learning_rate": 0.3, "schedule": "linear", "warmup": 0.1}
_MODEL_OPTIONS = asdict(Objective()) | {"dropout": 0.0, "initializer_range": 0.001, "reciprocal": True}
_DISTANCE_MODEL_DEFAULTS = {"initializer_range": 0.01, "margin": 6.0}
_NEURAL_MODEL_DEFAULTS = {"optimizer": "adam", "learning_rate": 0.01, "initializer_range": 0.1}
# Architectures that set "negatives" have a high cost per (query, candidate) pair, which shared negatives do not reduce.
_ARCHITECTURE_OVERRIDES: dict[str, dict[str, Any]] = {
    "transe": _DISTANCE_MODEL_DEFAULTS | {"norm": 1, "learning_rate": 0.1},
    "transh": _DISTANCE_MODEL_DEFAULTS,
    "transr": _DISTANCE_MODEL_DEFAULTS | {"dim": 32, "negatives": 16, "epochs": 15},
    "transd": _DISTANCE_MODEL_DEFAULTS | {"dim": 64},
    "rescal": {"dim": 64, "n3": 0.01, "learning_rate": 0.1},
    "distmult": {"dim": 256, "n3": 0.01},
    "complex": {"n3": 0.01},
    "hole": {"dim": 256, "l2": 0.01, "learning_rate": 0.1, "warmup": 0.0},
    "analogy": {"dim": 256, "n3": 0.01},
    "rotate": _DISTANCE_MODEL_DEFAULTS | {"norm": 2, "learning_rate": 1.0, "warmup": 0.0},
    "convkb": _NEURAL_MODEL_DEFAULTS | {"dim": 64, "filters": 16, "negatives": 16, "epochs": 20, "warmup": 0.0},
    "transformerkb": _NEURAL_MODEL_DEFAULTS | {"dim": 32, "negatives": 8, "epochs": 6, "batch_size": 128},
}


def resolve_data_options(recipe: Recipe) -> dict[str, Any]:
    """Return the validated options for reading and splitting, which do not depend on the graph's size."""
    provided = {name: value for name, value in recipe.options.items() if name in _DATA_OPTIONS}
    options = replace(recipe, options=provided).resolve_options(_DATA_OPTIONS)
    if (test_share := options["test_share"]) >= 1 - recipe.validation_share:
        raise InputError(f"test_share={test_share} plus validation_share={recipe.validation_share} must be below 1")
    return options


def resolve_model_options(recipe: Recipe, entity_count: int, triple_count: int) -> dict[str, Any]:
    """Return the default options for a graph of this size, updated with the validated ``recipe.options``."""
    overrides = _ARCHITECTURE_OVERRIDES.get(recipe.architecture, {})
    # Whether it is cheap to score all queries of a batch against the same candidates.
    shares_candidates = "negatives" not in overrides
    default_loss = "1-vs-all" if shares_candidates and entity_count <= MAX_ENTITIES_FOR_1_VS_ALL else "softmax"
    if (loss := recipe.options.get("loss", default_loss)) not in LOSSES:
        raise InputError(f"Unknown loss {loss!r}", f"Choose from: {', '.join(LOSSES)}")
    shared_negatives = recipe.options.get("shared_negatives", shares_candidates and loss == "softmax")
    shared_negatives = validate_value("shared_negatives", shared_negatives, bool)
    defaults = _MODEL_OPTIONS | {
        **{name: overrides[name] for name in (*_MODEL_OPTIONS, *STRUCTURAL_OPTIONS) if name in overrides},
        "loss": loss,
        "shared_negatives": shared_negatives,
        "negatives": 512 if shared_negatives else overrides.get("negatives", 32),
        "margin": 1.0 if loss == "margin" else overrides.get("margin", 0.0),
        # The probability of replacing a query's known entity with a random one; see sampling.corrupt_anchors.
        "smoothing": round(min(400 / triple_count, 0.6), 2),
    }
    return recipe.resolve_options(_DATA_OPTIONS | defaults)


def apply_model_defaults(recipe: Recipe) -> Any:
    """Return ``recipe`` with the architecture's default dimension and optimizer settings."""
    overrides = _ARCHITECTURE_OVERRIDES.get(recipe.architecture, {})
    return recipe.with_defaults(**{name: overrides.get(name, value) for name, value in _RECIPE_DEFAULTS.items()})


def apply_schedule_defaults(recipe: Recipe, triple_count: int, floats_per_query: int) -> Any:
    """Return ``recipe`` with a default schedule. Small graphs get smaller batches and more epochs, for enough steps."""
    overrides = _ARCHITECTURE_OVERRIDES.get(recipe.architecture, {})
    memory_limit = max(MAX_FLOATS_PER_BATCH // floats_per_query, 1)
    batch_size = min(max(triple_count // 4, 32), overrides.get("batch_size", 512), memory_limit)
    epochs = overrides.get("epochs", 30) * (2 if triple_count < 2_000 else 1)
    scheduled = recipe.with_defaults(batch_size=batch_size, epochs=min(epochs, max(5_000_000 // triple_count, 2)))
    return scheduled.with_defaults(validate_every=max(scheduled.epochs // 10, 1))
