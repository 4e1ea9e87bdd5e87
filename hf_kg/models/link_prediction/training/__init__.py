"""Data, negative sampling and optimizers for link predictors."""
