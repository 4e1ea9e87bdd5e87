import html
import socket
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from gradio_client import Client

import hf_kg
from hf_kg.hub import locations
from tests import toy


@pytest.fixture(scope="package")
def serve_app(tmp_path_factory, toy_extractor):
    """Return a context manager that serves an app on loopback, with the toy extractor as both starters."""
    from hf_kg.app import create_app, launch

    @contextmanager
    def run_server(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("gradio")))
            # Gradio would otherwise recompute its timing statistics after every request.
            patch.setenv("GRADIO_ANALYTICS_CACHE_FREQUENCY", "10000")
            for language in ("en", "zh"):
                patch.setitem(locations.STARTERS, language, Path(toy_extractor))
            app = create_app(*arguments)
            try:
                launch(app, port)
                yield app
            finally:
                app.close(verbose=False)

    return run_server


@pytest.fixture(scope="package")
def model_directories(tmp_path_factory, tiny_encoder, toy_file):
    """A tagger, a relation classifier, a prompt model and a link predictor. Only bilstm-crf and cnn converge."""
    directory = tmp_path_factory.mktemp("models")
    triples = sorted(set().union(*map(toy.get_triples, toy.make_documents()[:20])))
    (path := directory / "triples.tsv").write_text("".join("\t".join(row) + "\n" for row in triples), encoding="utf-8")
    options = {"vectors": "random", "hidden_size": 32, "dropout": 0.1}
    static_recipe = {"dim": 16, "epochs": 12, "batch_size": 4, "learning_rate": 0.02, "options": options}
    recipes = {
        "bilstm-crf": static_recipe,
        "cnn": static_recipe,
        "uie": toy.FAST_SETTINGS | {"encoder": tiny_encoder, "epochs": 1},
        "distmult": {"train": path, "dim": 8, "epochs": 5},
    }
    for name, recipe in recipes.items():
        hf_kg.train(architecture=name, output=directory / name, validation_share=0, **{"train": toy_file} | recipe)
    return [str(directory / name) for name in recipes]


@pytest.fixture(scope="package")
def app(serve_app, model_directories):
    with serve_app(None, model_directories) as app:
        yield app


@pytest.fixture
def text_files(tmp_path):
    """Three text files, each of which yields one edge with the toy extractor."""
    texts = {"job.txt": "岑澜任职于青禾堂。", "home.txt": "如今岑澜住在雾岭。", "office.txt": "石港有一家青禾堂。"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return [tmp_path / name for name in texts]


@pytest.fixture(scope="module")
def open_session(tmp_path_factory):
    """Return a factory of sessions. A session is a function that calls an endpoint and returns its outputs."""
    clients, downloads = {}, tmp_path_factory.mktemp("downloads")

    def create_session(app):
        if app not in clients:
            clients[app] = Client(app.local_url, verbose=False, analytics_enabled=False, download_files=downloads)
        client, session_hash = clients[app], uuid.uuid4().hex

        def call_endpoint(endpoint, *values):
            client.session_hash = session_hash
            return client.submit(*values, api_name=f"/{endpoint}").result(60)

        call_endpoint.app, call_endpoint.client, call_endpoint.session_hash = app, client, session_hash
        return call_endpoint

    yield create_session
    for client in clients.values():
        client.close()


@pytest.fixture
def call_endpoint(app, open_session):
    return open_session(app)


@pytest.fixture
def toasts(monkeypatch):
    """The warnings that the page would show."""
    messages = []
    monkeypatch.setattr("gradio.Warning", lambda message, **options: messages.append(html.unescape(message)))
    return messages
