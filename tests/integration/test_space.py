"""Runs the Space's Dockerfile without Docker, in a new virtual environment. Set HF_KG_TEST_SPACE=1 to enable it.

It installs every dependency, and downloads the English starter's encoder unless that is cached.
"""

import json
import os
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest
from gradio_client import Client

from hf_kg.app.models import STARTER

pytestmark = pytest.mark.skipif(not os.environ.get("HF_KG_TEST_SPACE"), reason="HF_KG_TEST_SPACE is not set")

CONTAINER_HOME = "/home/user"


def run_build_steps(context_directory, home_directory):
    """Run the instructions with ``home_directory`` as the user's home. Return the arguments of Popen for CMD."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.base_prefix, "bin")), os.defpath])
    dockerfile = (context_directory / "Dockerfile").read_text(encoding="utf-8")
    popen_options = {"env": environment}
    for line in dockerfile.replace(CONTAINER_HOME, str(home_directory)).splitlines():
        match line.split():
            case [] | ["#" | "USER" | "EXPOSE", *_] | ["RUN", "useradd", *_]:
                continue
            case ["FROM", image]:
                assert image == f"python:{sys.version_info.major}.{sys.version_info.minor}"
            case ["WORKDIR", directory]:
                Path(directory).mkdir(parents=True)
                popen_options["cwd"] = directory
            case ["ENV", *assignments]:
                environment.update(Template(item).substitute(environment).split("=", 1) for item in assignments)
            case ["COPY", "--chown=user", *patterns, "./"]:
                for pattern in patterns:
                    [path] = context_directory.glob(pattern)
                    shutil.copy(path, popen_options["cwd"])
            case ["RUN", *_]:
                subprocess.run(line.removeprefix("RUN "), shell=True, check=True, **popen_options)
            case ["CMD", *_]:
                popen_options["args"] = json.loads(line.removeprefix("CMD "))
            case _:
                pytest.fail(f"Unsupported Dockerfile instruction: {line}")
    return popen_options


def test_dockerfile_installs_and_serves_the_app(tmp_path, pytestconfig):
    runpy.run_path(str(pytestconfig.rootpath / "spaces/assemble.py"))["assemble_space"](tmp_path / "space")
    popen_options = run_build_steps(tmp_path / "space", tmp_path / "home")
    subprocess.run(["pip", "check"], env=popen_options["env"], check=True)

    assert popen_options["env"]["GRADIO_SERVER_NAME"] == "0.0.0.0"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    popen_options["env"].update(GRADIO_SERVER_NAME="127.0.0.1", GRADIO_SERVER_PORT=str(port))
    with subprocess.Popen(**popen_options, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any(line.startswith("Serving at") for line in server.stdout)
            client = Client(f"http://127.0.0.1:{port}", analytics_enabled=False, download_files=tmp_path / "downloads")
            job = client.submit("Maeve Oakhurst was born in Dublin, Ireland.", None, STARTER, "", api_name="/extract")
            [document] = json.loads(job.result(timeout=600)[1])
            client.close()
        finally:
            server.terminate()
    assert {"Maeve Oakhurst", "Dublin"} <= {entity["text"] for entity in document["entities"]}
