"""Loopback servers that answer as the makers' APIs and the Hugging Face hub do."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: dict | None


class Trickle(bytes):
    """A body that is sent a byte at a time, as gateways do to keep a connection open."""


class Server:
    """`routes` maps a path to a body, a (status, body[, headers]), or a function of the request."""

    def __init__(self):
        self.routes = {}
        self.requests = []
        self.url = ""

    def bodies(self, path):
        return [request.body for request in self.requests if request.path == path]

    def answer(self, request):
        self.requests.append(request)
        answer = self.routes.get(request.path, (404, {"error": {"message": "Not found"}}))
        answer = answer(request) if callable(answer) else answer
        return (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})


@contextmanager
def serving():
    server = Server()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            path = self.path.partition("?")[0]
            request = Request(self.command, path, headers, json.loads(sent) if sent else None)
            status, body, extra = server.answer(request)
            payload = body if isinstance(body, bytes) else json.dumps(body).encode()
            usual = {"Content-Type": "application/json", "Content-Length": len(payload)}
            self.send_response(status)
            for name, value in (usual | {"retry-after-ms": 1} | extra).items():
                self.send_header(name, str(value))
            self.end_headers()
            if isinstance(payload, Trickle):
                for byte in payload:
                    self.wfile.write(bytes([byte]))
                    time.sleep(0.05)
            elif self.command != "HEAD":
                self.wfile.write(payload)

        do_GET = do_HEAD = do_POST = respond

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.handle_error = lambda *args: None
        server.url = f"http://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()


def in_turn(*answers):
    """A route that gives these answers in order, and repeats the last."""
    queue = list(answers)
    return lambda request: queue.pop(0) if len(queue) > 1 else queue[0]


def openai_reply(*texts, cut=False, reasoning_tokens=0):
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [
            {
                "index": index,
                "finish_reason": "length" if cut else "stop",
                "message": {"role": "assistant", "content": text},
            }
            for index, text in enumerate(texts)
        ],
        "usage": {
            "prompt_tokens": 10,
            "completion_tokens": 5,
            "total_tokens": 15,
            "prompt_tokens_details": {"cached_tokens": 3},
            "completion_tokens_details": {"reasoning_tokens": reasoning_tokens},
        },
    }


def gemini(text, thoughts=700):
    """Gemini's OpenAI endpoint: no `n`, errors in a list, and thoughts only in the total."""

    def route(request):
        if request.body.get("n", 1) > 1:
            message = "Multiple candidates is not enabled for this model"
            return 400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]
        limit = request.body["max_tokens"]
        cut = limit < thoughts + 5
        usage = {"prompt_tokens": 10, "completion_tokens": 5}
        usage["total_tokens"] = 10 + min(limit, thoughts + 5)
        return openai_reply(text[:12] if cut else text, cut=cut) | {"usage": usage}

    return route


def anthropic_reply(text, cut=False):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [{"type": "text", "text": text}] if text else [],
        "stop_reason": "max_tokens" if cut else "end_turn",
        "usage": {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 5},
    }


def ollama_reply(text, cut=False):
    return {
        "model": "m",
        "message": {"role": "assistant", "content": text},
        "done": True,
        "done_reason": "length" if cut else "stop",
        "prompt_eval_count": 10,
        "eval_count": 5,
    }


def ollama_facts(parameters=8 * 10**9, context=131_072, capabilities=("completion",)):
    facts = {
        "general.architecture": "qwen3",
        "general.parameter_count": parameters,
        "qwen3.context_length": context,
    }
    return {"model_info": facts, "capabilities": list(capabilities)}


def publish(server, repo, files):
    """Serve `files`, a mapping of names to bytes, as a repository on the hub."""
    commit = "c" * 40
    siblings = [{"rfilename": name, "size": len(content)} for name, content in files.items()]
    server.routes[f"/api/models/{repo}"] = {"id": repo, "sha": commit, "siblings": siblings}
    for name, content in files.items():
        headers = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        for revision in ("main", commit):
            server.routes[f"/{repo}/resolve/{revision}/{name}"] = (200, content, headers)
