"""Reviewed graphs as training data."""

from dataclasses import replace
from pathlib import Path

from hf_kg.common.progress import logger
from hf_kg.errors import InputError
from hf_kg.formats.io.memory import MemoryDataset
from hf_kg.graph.storage.database import DATABASE_FILE
from hf_kg.training.documents import GraphDataset
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import TaskType
lazy from hf_kg.graph import Graph
lazy from hf_kg.graph.review.training_data import load_training_data


def load_graph_sources(recipe: Recipe, task_type: TaskType) -> Recipe:
    """Return ``recipe`` with the data of each graph in ``train``. With ``init``, an extractor trains incrementally.

    Raises:
        InputError: A graph has no annotated document and no decision to train on, or the task is link prediction.
    """
    if not (paths := [source for source in recipe.train if isinstance(source, str) and _is_graph(Path(source))]):
        return recipe
    if task_type == "link_prediction":
        hint = "Train on the output of `hf-kg export GRAPH --to triples`"
        raise InputError("A link predictor does not train on a graph directory", hint, location=paths[0])
    if recipe.init and recipe.architecture == "extractor":
        recipe = replace(recipe, options={"incremental": True} | recipe.options)
    datasets: dict[object, MemoryDataset] = {path: _load_graph(path, recipe) for path in paths}
    return replace(recipe, train=[datasets.get(source, source) for source in recipe.train])


def _is_graph(path: Path) -> bool:
    return (path / DATABASE_FILE).is_file() or (path.name == DATABASE_FILE and path.is_file())


def _load_graph(path: str, recipe: Recipe) -> GraphDataset:
    with Graph(path).open_reader() as reader:
        annotated, judged, replay = load_training_data(reader)
    if not annotated and not judged:
        message = "The graph has no annotated document, and no decision about the edges or entity types of a text"
        raise InputError(message, "`hf-kg review GRAPH` lists edges to check", location=path)
    replay = replay if recipe.options.get("incremental") else []
    message = "%s: %d annotated documents, %d passages with decisions, %d passages to replay"
    logger.info(message, path, len(annotated), len(judged), len(replay))
    return GraphDataset(path, annotated, judged + replay)
