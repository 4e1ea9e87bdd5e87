"""The scoring functions of the link predictors."""
