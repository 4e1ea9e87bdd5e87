"""Build a knowledge graph with evidence from Chinese and English documents.

The imports are lazy, so that reading files and querying a graph never import torch.
"""

lazy from hf_kg.document import Document, Entity, Relation
lazy from hf_kg.errors import InputError, InputWarning
lazy from hf_kg.formats import read, read_triples, write
lazy from hf_kg.graph import Graph, build
lazy from hf_kg.inference import extract, pipeline
lazy from hf_kg.workflows import distill, evaluate, train
lazy from hf_kg.workflows.trainer import DataCollator, create_model, make_compute_metrics, preprocess_dataset

__all__ = [
    "DataCollator",
    "Document",
    "Entity",
    "Graph",
    "InputError",
    "InputWarning",
    "Relation",
    "build",
    "create_model",
    "distill",
    "evaluate",
    "extract",
    "make_compute_metrics",
    "pipeline",
    "preprocess_dataset",
    "read",
    "read_triples",
    "train",
    "write",
]
