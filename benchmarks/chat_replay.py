"""Dump the prompts that `llm:NAME` sends, and replay answers to them from a mock endpoint on loopback.

    python -m benchmarks.chat_replay dump DIRECTORY
    python -m benchmarks.chat_replay serve DIRECTORY --port 8765

DIRECTORY has schema.yaml and documents.jsonl. `dump` adds system.txt, response_schema.json and messages.txt, which has
one numbered user message on each line. `serve` reads answers-*.jsonl, in which a line is
`[NUMBER, [[TEXT, LABEL], [TEXT, LABEL, CONTEXT], ...], [[HEAD, LABEL, TAIL], ...]]`. HEAD and TAIL count the line's
mentions from 1.
"""

import argparse
import json
import os
import tempfile
import threading
from pathlib import Path

import hf_kg
from tests.chat_server import Reply, get_passage, serve_chat


def dump_prompts(directory: Path) -> None:
    with serve_chat(lambda _: {"entities": [], "classes": []}) as server, tempfile.TemporaryDirectory() as cache:
        os.environ.update(OPENAI_BASE_URL=server.base_url, OPENAI_API_KEY="", HF_KG_LLM_CONCURRENCY="1")
        os.environ["HF_KG_LLM_CACHE"] = f"{cache}/answers.sqlite"
        list(hf_kg.extract(directory / "documents.jsonl", "llm:dump", schema=directory / "schema.yaml"))
    first = server.requests[0]
    messages = [f"{number}\t{request['messages'][-1]['content']}" for number, request in enumerate(server.requests, 1)]
    response_schema = json.dumps(first["response_format"]["json_schema"]["schema"], ensure_ascii=False)
    contents = {"system.txt": first["messages"][0]["content"], "response_schema.json": response_schema}
    for name, content in (contents | {"messages.txt": "\n".join(messages)}).items():
        (directory / name).write_text(f"{content}\n", encoding="utf-8")
    print(f"Wrote {len(messages)} user messages to {directory / 'messages.txt'}")


def read_lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def get_passage_key(passage: str) -> str:
    """Only letters and digits count, so that answers outlast changes to the prompt and to text normalization."""
    return "".join(filter(str.isalnum, passage))


def read_answers(directory: Path) -> dict[str, dict]:
    """Return the answer for the key of each passage."""
    rows = (line.split("\t", 1) for line in read_lines(directory / "messages.txt"))
    passages = {int(number): json.loads(message)["text"] for number, message in rows}
    answers = {}
    for path in sorted(directory.glob("answers-*.jsonl")):
        for number, mentions, relations in map(json.loads, read_lines(path)):
            entities = [
                {"id": index, "text": text, "context": "".join(context), "label": label}
                for index, (text, label, *context) in enumerate(mentions, 1)
            ]
            relations = [dict(zip(("head", "label", "tail"), relation, strict=True)) for relation in relations]
            answers[get_passage_key(passages[number])] = {"entities": entities, "relations": relations}
    return answers


def serve_answers(directory: Path, port: int) -> None:
    answers, refusal = read_answers(directory), Reply(None, refusal="There is no recorded answer")
    with serve_chat(lambda request: answers.get(get_passage_key(get_passage(request)), refusal), port) as server:
        print(f"Serving {len(answers)} answers: export OPENAI_BASE_URL={server.base_url}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["dump", "serve"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--port", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.command == "dump":
        dump_prompts(arguments.directory)
    else:
        serve_answers(arguments.directory, arguments.port)
