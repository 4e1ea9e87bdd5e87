"""Tests of the limits and of the isolation of visitors from each other and from the server."""

import contextlib
import gzip
import json
import tarfile
import urllib.error
import urllib.request
import zipfile
from pathlib import Path
from unittest.mock import Mock

import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError

import hf_kg
from hf_kg.app import examples, limits
from hf_kg.app.models import STARTER
from hf_kg.app.sessions import SESSION_GRAPH
from tests.app.helpers import (
    EXAMPLE_GRAPH,
    MARKED_TEXT,
    TEXT,
    export_triples,
    get_session,
    make_uploads,
    strip_html,
)
from tests.chat_server import Reply, get_passage, serve_chat


def test_sessions_are_isolated_and_deleted_on_close(app, open_session, text_files):
    call_first_session, call_second_session = open_session(app), open_session(app)
    call_first_session("build", make_uploads(*text_files), STARTER, "", False)
    call_first_session("decide", EXAMPLE_GRAPH, "merge", "Leeds", "Cork")
    assert "no graph yet" in call_second_session("show", SESSION_GRAPH)[0]
    assert "Cork" in {tail for *_, tail in export_triples(call_second_session, EXAMPLE_GRAPH)}
    session = get_session(call_first_session)
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{app.local_url}gradio_api/file={session.upload_directory / 'job.txt'}")
    app.state_holder.delete_state(call_first_session.session_hash)
    assert not session.directory.exists()


def test_request_cannot_select_server_path(call_endpoint, toy_extractor, toy_file, monkeypatch, capfd):
    for endpoint, *values in [
        ("extract", TEXT, None, toy_extractor, ""),
        ("relate", MARKED_TEXT, toy_extractor),
        ("suggest", f"model:{toy_extractor}", "", "", ""),
        ("show", toy_extractor),
    ]:
        with pytest.raises(AppError, match="not in the list of choices"):
            call_endpoint(endpoint, *values)
    # The client sends the path without uploading the file.
    monkeypatch.setattr("gradio_client.client.Endpoint.process_input_files", lambda _, *values: values)
    with pytest.raises(AppError):
        call_endpoint("extract", "", make_uploads(toy_file), STARTER, "")
    assert "InvalidPathError" in capfd.readouterr().err


def test_internal_error_hides_exception_details(call_endpoint, monkeypatch):
    monkeypatch.setattr("hf_kg.app.tabs.relations.parse_marked", lambda text: Path("/no/such/secret").read_text())
    with pytest.raises(AppError, match="Internal error") as error_info:
        call_endpoint("relate", MARKED_TEXT, STARTER)
    assert "secret" not in str(error_info.value)


def test_schema_field_is_not_read_as_path(call_endpoint, tmp_path):
    (file := tmp_path / "schema.json").write_text('["机构"]', encoding="utf-8")
    with pytest.raises(AppError, match=r"schema\.json"):
        call_endpoint("extract", TEXT, None, STARTER, str(file))


@pytest.mark.parametrize("container", ["gz", "zip", "gz in zip", "gz in tar"])
def test_size_limit_counts_decompressed_bytes(call_endpoint, tmp_path, container):
    content = b" " * (limits.MAX_BYTES + 1)
    (file := tmp_path / "large.txt").write_bytes(gzip.compress(content, 1) if "gz" in container else content)
    if "zip" in container:
        with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(file, file.name)
        file = archive.filename
    elif "tar" in container:
        with tarfile.open(tmp_path / "large.tar", "w") as archive:
            archive.add(file, file.name)
        file = archive.name
    with pytest.raises(AppError, match="exceeds 20 MB after decompression"):
        call_endpoint("audit", handle_file(file))


def test_file_count_is_limited(tmp_path):
    with pytest.raises(hf_kg.InputError, match="101 files, and the limit is 100"):
        limits.check_files([tmp_path / str(number) for number in range(101)])


def test_chat_model_enforces_quota_and_hides_api_key_and_base_url(
    serve_app, open_session, tmp_path, monkeypatch, toasts
):
    api_key, text = "sk-test-0123456789abcdef", "Orla Venn founded Quillmark Press."
    schema, model = examples.SCHEMAS["People and companies"], "llm:tiny"
    entities = [
        {"id": 0, "text": "Orla Venn", "label": "person"},
        {"id": 1, "text": "Quillmark Press", "label": "company"},
    ]
    answer = {"entities": entities, "relations": [{"head": 0, "label": "founded", "tail": 1}]}
    (schema_path := tmp_path / "schema.yaml").write_text("secret_label:", encoding="utf-8")
    with serve_chat(lambda request: answer if get_passage(request) == text else Reply(api_key, status=401)) as server:
        for name, value in (("OPENAI_BASE_URL", server.base_url), ("OPENAI_API_KEY", api_key)):
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        with serve_app(None, ["llm:vendor/tiny"]) as app:
            call_endpoint = open_session(app)
            assert "Orla Venn founded → Quillmark Press" in strip_html(
                call_endpoint("extract", text, None, model, schema)[0]
            )
            assert "A named human being" in json.dumps(server.requests[0]) and not (tmp_path / "cache").exists()
            (file := tmp_path / "news.txt").write_text(text, encoding="utf-8")
            call_endpoint("build", make_uploads(file), model, schema, False)
            assert export_triples(call_endpoint) == {("Orla Venn", "founded", "Quillmark Press")}
            with pytest.raises(AppError, match="HTTP 401") as error_info:
                call_endpoint("extract", "Another text.", None, model, json.dumps([str(schema_path)]))
            with contextlib.suppress(AppError):
                call_endpoint("extract", "Another text.", None, model, str(schema_path))
            visible_text = json.dumps([app.get_config_file(), toasts, str(error_info.value)], default=str)
            assert api_key not in visible_text and server.base_url not in visible_text
            assert "secret_label" not in json.dumps(server.requests)

            request_count = len(server.requests)
            monkeypatch.setattr(limits, "MAX_ZERO_SHOT_CHARACTERS_PER_HOUR", 3 * limits.MIN_DOCUMENT_CHARACTERS)
            for values, message in [
                ((text, None, "llm:other", schema), "not in the list of choices"),
                ((text, None, model, ""), "no labels of its own"),
                (("x" * (limits.MAX_ZERO_SHOT_CHARACTERS + 1), None, model, schema), "at most 100,000 characters"),
                ((text, None, model, schema), "3,000 characters an hour"),
            ]:
                with pytest.raises(AppError, match=message):
                    open_session(app)("extract", *values)
            assert len(server.requests) == request_count


def test_zero_shot_quota_is_restored_after_an_hour(monkeypatch):
    quota, text = limits.ZeroShotQuota(), "x" * limits.MAX_ZERO_SHOT_CHARACTERS
    monkeypatch.setattr(limits, "MAX_ZERO_SHOT_CHARACTERS_PER_HOUR", len(text))
    monkeypatch.setattr(limits, "time", Mock(**{"monotonic.side_effect": [0, 3599, 3600]}))
    quota.consume([text])
    with pytest.raises(hf_kg.InputError, match="an hour"):
        quota.consume(["x"])
    quota.consume([text])
