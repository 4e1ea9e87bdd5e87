import json

import pytest

import hf_kg
from hf_kg.inference import DocumentAnnotator
from tests import toy


@pytest.fixture
def run_extract(cli, tmp_path, toy_extractor, monkeypatch):
    """Return a function that runs `extract` with batch size 1, and returns the exit code and the annotated texts."""
    monkeypatch.setattr("hf_kg.document.MAX_BATCH_DOCUMENTS", 1)
    annotate_batch = DocumentAnnotator._annotate_batch

    def run_command(texts, *flags, fail_at=None, output="out/result.jsonl"):
        def record_batch(self, batch):
            if batch[0].text == fail_at:
                raise OSError("Simulated failure")
            seen_texts.append(batch[0].text)
            return annotate_batch(self, batch)

        seen_texts = []
        monkeypatch.setattr(DocumentAnnotator, "_annotate_batch", record_batch)
        (source := tmp_path / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        return cli("extract", source, "--model", toy_extractor, "-o", tmp_path / output, *flags).code, seen_texts

    return run_command


TEXTS = [document.text for document in toy.make_documents()[:6]]


@pytest.mark.parametrize("flags", [[], ["--to", "uie"], ["--to", "doccano", "--uncertain", 3]])
def test_resumed_extraction_equals_uninterrupted_extraction(run_extract, tmp_path, flags):
    assert run_extract(TEXTS, *flags, fail_at=TEXTS[2]) == (1, TEXTS[:2])
    assert run_extract(TEXTS, *flags, fail_at=TEXTS[4]) == (1, TEXTS[2:4])
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".result.jsonl.journal"]
    assert run_extract(TEXTS, *flags) == (0, TEXTS[4:])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["result.jsonl"]
    assert run_extract(TEXTS, *flags, output="expected.jsonl") == (0, TEXTS)
    assert (tmp_path / "out/result.jsonl").read_bytes() == (tmp_path / "expected.jsonl").read_bytes()


def test_changed_text_or_schema_invalidates_journal(run_extract, tmp_path):
    run_extract(TEXTS, fail_at=TEXTS[4])
    assert run_extract(TEXTS, "--schema", '["no such label"]')[0] == 1
    edited = [TEXTS[0], "岑澜。", *TEXTS[2:]]
    assert run_extract(edited, fail_at=TEXTS[4]) == (1, edited[1:4])
    assert run_extract(edited, "--schema", '["人物"]', fail_at=TEXTS[4]) == (1, edited[:4])
    assert run_extract(edited[:2], "--schema", '["人物"]') == (0, [])
    assert [document.text for document in hf_kg.read(tmp_path / "out/result.jsonl")] == edited[:2]


@pytest.mark.parametrize("corrupt", [lambda data: data[:-1], lambda data: data[:-20] + b"\0\xff\n"])
def test_truncated_journal_line_is_annotated_again(run_extract, tmp_path, corrupt):
    run_extract(TEXTS, fail_at=TEXTS[3])
    journal = tmp_path / "out/.result.jsonl.journal"
    journal.write_bytes(corrupt(journal.read_bytes()))
    assert run_extract(TEXTS, fail_at=TEXTS[5]) == (1, TEXTS[2:5])
    assert run_extract(TEXTS) == (0, TEXTS[5:])
