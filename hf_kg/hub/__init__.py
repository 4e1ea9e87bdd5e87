"""Checkpoints, bundled starter models, model cards and datasets in the formats of the Hugging Face Hub."""
