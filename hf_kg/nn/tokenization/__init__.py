"""Conversion of texts to token windows, words and padded batches."""
