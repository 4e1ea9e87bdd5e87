"""Neural network components that the architectures share: encoders, embeddings, LoRA, the CRF and tokenization."""
