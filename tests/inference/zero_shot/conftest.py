import pytest

from tests.chat_server import serve_chat


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Return a mock endpoint that the environment names, with an empty answer cache. Tests set its `respond`."""
    with serve_chat(lambda request: {"entities": []}) as chat_server:
        monkeypatch.setenv("OPENAI_BASE_URL", chat_server.base_url)
        monkeypatch.setenv("HF_KG_LLM_CACHE", str(tmp_path / "cache" / "answers.sqlite"))
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield chat_server
