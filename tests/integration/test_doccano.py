"""Import into and export from a real doccano server on loopback.

These tests are skipped unless ``HF_KG_DOCCANO_ENV`` names a virtual environment with doccano; see docs/formats.md.
"""

import os
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from hf_kg import Document, Entity, Relation, read, write

pytestmark = pytest.mark.skipif("HF_KG_DOCCANO_ENV" not in os.environ, reason="HF_KG_DOCCANO_ENV is not set")
httpx = pytest.importorskip("httpx")

TIMEOUT_SECONDS = 300
PASSWORD = "integration-test"
DOCUMENTS = [
    Document("🙂🙂岑澜住在雾岭市", [Entity(2, 4, "人物"), Entity(6, 9, "地点")], [Relation(0, 1, "居住地")], id=1),
    Document("Ida Marsh left", [Entity(0, 9, "PER")], id=2, classes=["news"], meta={"site": "wire"}),
    Document("Nothing here", id=3),
]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Start doccano with the members ``ana`` and ``bo``, and yield a client that is logged in as ``ana``."""
    bin_directory, home_directory = Path(os.environ["HF_KG_DOCCANO_ENV"], "bin"), tmp_path_factory.mktemp("doccano")
    (backend_directory,) = bin_directory.parent.glob("lib/*/site-packages/backend")
    environment = os.environ | {
        "DOCCANO_HOME": str(home_directory),
        "DATABASE_URL": f"sqlite:///{home_directory}/db.sqlite3",
        "MEDIA_ROOT": str(home_directory / "media"),
        "DJANGO_SETTINGS_MODULE": "config.settings.production",
        "SECRET_KEY": PASSWORD,
    }
    subprocess.run([bin_directory / "doccano", "init"], env=environment, check=True)
    for username in ("ana", "bo"):
        command = [bin_directory / "doccano", "createuser", "--username", username, "--password", PASSWORD]
        subprocess.run(command, env=environment, check=True)
    with ExitStack() as stack:
        # `doccano webserver` would listen on every interface.
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server_command = [bin_directory / "gunicorn", "--chdir", backend_directory]
        server_command += ["--bind", f"fd://{listener.fileno()}", "--timeout", str(TIMEOUT_SECONDS), "config.wsgi"]
        for command in (server_command, [bin_directory / "doccano", "task", "--concurrency", "1"]):
            process = stack.enter_context(subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]))
            stack.callback(process.terminate)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        hooks = {"response": [httpx.Response.raise_for_status]}
        client = stack.enter_context(
            httpx.Client(base_url=url, timeout=TIMEOUT_SECONDS, event_hooks=hooks, trust_env=False)
        )
        client.post("/auth/login/", json={"username": "ana", "password": PASSWORD})
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        yield client


def wait_for_task(client, response):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (status := client.get(f"/tasks/status/{response.json()['task_id']}").json())["ready"]:
        assert time.monotonic() < deadline, "the doccano task timed out"
        time.sleep(0.5)
    assert status["error"] is None
    return status["result"]


def create_project(client):
    """Create a project with relations and two members, and return its URL path."""
    settings = {"name": "test", "description": "test", "project_type": "SequenceLabeling", "use_relation": True}
    project = client.post("/projects", json=settings | {"resourcetype": "SequenceLabelingProject"}).json()
    user = next(user for user in client.get("/users").json() if user["username"] == "bo")
    role = next(role for role in client.get("/roles").json() if role["name"] == "annotator")
    client.post(f"/projects/{project['id']}/members", json={"user": user["id"], "role": role["id"]})
    return f"/projects/{project['id']}"


def test_import_and_export_keep_every_document(client, tmp_path):
    project_path = create_project(client)
    write(DOCUMENTS, path := tmp_path / "import.jsonl", "doccano")
    upload_id = client.post("/fp/process/", files={"filepond": (path.name, path.read_bytes())}).text
    request = {"uploadIds": [upload_id], "format": "JSONL", "task": "RelationExtraction"}
    assert wait_for_task(client, client.post(f"{project_path}/upload", json=request)) == {"error": []}

    example = client.get(f"{project_path}/examples", params={"q": "岑澜"}).json()["results"][0]
    spans = client.get(f"{project_path}/examples/{example['id']}/spans").json()
    # The editor slices the text as JavaScript does.
    units = example["text"].encode("utf-16-le")
    highlights = {units[2 * span["start_offset"] : 2 * span["end_offset"]].decode("utf-16-le") for span in spans}
    assert highlights == {"岑澜", "雾岭市"}

    wait_for_task(client, response := client.post(f"{project_path}/download", json={"format": "JSONL"}))
    archive = client.get(f"{project_path}/download", params={"taskId": response.json()["task_id"]})
    (tmp_path / "export.zip").write_bytes(archive.content)
    assert sorted(read(tmp_path / "export.zip"), key=lambda document: document.id) == DOCUMENTS
