"""Readers and writers for all document and triple formats. This package does not import torch."""

from hf_kg.formats.datasets import has_splits, read_annotated
from hf_kg.formats.reading import read, stream
from hf_kg.formats.triples import read_triples
from hf_kg.formats.validation.spans import sound
from hf_kg.formats.writing import write

__all__ = ["has_splits", "read", "read_annotated", "read_triples", "sound", "stream", "write"]
