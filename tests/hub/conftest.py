import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest


@pytest.fixture
def server():
    """A loopback HTTP server. ``routes`` maps a path to bytes, or to a function from the request body to JSON.

    ``request_bodies`` maps each requested path to the body of its last request.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            http_server.request_bodies[self.path] = body
            route = http_server.routes.get(self.path.partition("?")[0])
            response = json.dumps(route(body)).encode() if callable(route) else route or b""
            self.send_response(404 if route is None else 200)
            self.send_header("Content-Length", str(len(response)))
            self.end_headers()
            self.wfile.write(response)

        do_POST = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http_server:
        http_server.routes, http_server.request_bodies = {}, {}
        http_server.url = f"http://127.0.0.1:{http_server.server_port}"
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        yield http_server
        http_server.shutdown()


@pytest.fixture
def hub(server, monkeypatch):
    """``server`` as a mock Hub, with a model and a dataset named me/toy that contain a stale data file."""
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", server.url)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", server.url)
    # transformers keeps one client, with the endpoint that was set when it was first used.
    monkeypatch.setattr("transformers.utils.hub._hf_api", None)
    monkeypatch.setenv("HF_TOKEN", "test")
    server.repository = {"id": "me/toy", "private": True, "siblings": [{"rfilename": "data/train-old.parquet"}]}

    def get_repository_url(body):
        return f"{server.url}/{'datasets/' if json.loads(body).get('type') == 'dataset' else ''}me/toy"

    def accept_upload(body):
        return {
            "files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in json.loads(body)["files"]]
        }

    server.routes |= {
        "/api/repos/create": lambda body: {"url": get_repository_url(body)},
        "/api/validate-yaml": lambda _: {},
    }
    for repo_type in ("datasets", "models"):
        server.routes |= {
            f"/api/{repo_type}/me/toy": lambda _: server.repository,
            f"/api/{repo_type}/me/toy/preupload/main": accept_upload,
            f"/api/{repo_type}/me/toy/commit/main": lambda _: {
                "commitUrl": f"{server.url}/me/toy/commit/1",
                "commitOid": "1",
            },
        }
    return server
