"""A mock of an OpenAI-compatible chat endpoint on loopback, for tests and benchmarks."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """`content` is the assistant's message if `status` is 200, and otherwise the error's message."""

    content: str | None = ""
    finish_reason: str = "stop"
    refusal: str | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)

    def build_body(self):
        if self.status != 200:
            return {"error": {"message": self.content}}
        message = {"role": "assistant", "content": self.content, "refusal": self.refusal}
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def get_passage(request):
    return json.loads(request["messages"][-1]["content"])["text"]


class ChatServer(ThreadingHTTPServer):
    """`respond` maps a request's body to a `Reply`, or to an answer, which is sent as JSON."""

    request_queue_size = 64

    def __init__(self, respond, port):
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond, self.requests, self.authorizations = respond, [], set()
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"

    def list_passages(self):
        return list(map(get_passage, self.requests))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.authorizations.add(self.headers["Authorization"])
        if not isinstance(reply := self.server.respond(request), Reply):
            reply = Reply(json.dumps(reply, ensure_ascii=False))
        body = json.dumps(reply.build_body()).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_chat(respond, port=0):
    """Yield a running `ChatServer`."""
    with ChatServer(respond, port) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def annotate_first_words(request):
    """Answer for any schema: the first two words are mentions of the first label, in the first relation."""
    properties = request["response_format"]["json_schema"]["schema"]["properties"]

    def get_first_label(key):
        return properties[key]["items"]["properties"]["label"]["enum"][0]

    words = enumerate(re.findall(r"[A-Za-z]+\b|\w", get_passage(request))[:2])
    entities = [{"id": index, "text": word, "label": get_first_label("entities")} for index, word in words]
    relations = [{"head": 0, "label": get_first_label("relations"), "tail": 1}] if "relations" in properties else []
    return {"entities": entities, "relations": relations, "classes": []}
