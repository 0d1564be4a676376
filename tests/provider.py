"""A server on loopback for LiteLLM to call. It speaks the providers' APIs, and can stand for a vendor's own."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.dialects import BODIES, ROUTES, Said, api_of, model_in


@dataclass
class Call:
    body: dict
    headers: dict
    path: str = ""

    @property
    def api(self):
        return api_of(self.path)

    @property
    def model(self):
        return model_in(self.path, self.body) if self.api != "other" else self.path.strip("/")

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return self.messages[0]["content"] if self.messages[0]["role"] == "system" else ""

    @property
    def said(self):
        return [message["content"] for message in self.messages if message["role"] == "user"]

    @property
    def is_probe(self):
        return "This is a connection test" in str(self.body)

    @property
    def doctor_turns(self):
        """For a judge: the replies that it is asked to rate."""
        return [turn["text"] for turn in json.loads(self.said[-1])["transcript"] if turn["speaker"] == "doctor"]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_off: bool = False  # the connection ends halfway through the body
    trickles: str = ""  # "headers" or "body", which then comes a little at a time, over a second

    @property
    def content(self):
        if isinstance(self.body, bytes):
            return self.body
        return self.body.encode() if isinstance(self.body, str) else json.dumps(self.body).encode()


def completion(text, finish_reason="stop", usage=True, **message):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    tokens = {"usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}} if usage else {}
    return Response({"id": "x", "object": "chat.completion", "created": 1, "choices": [choice], **tokens})


def error(status, message="Something went wrong.", **headers):
    return Response({"error": {"message": message, "type": "error"}}, status, headers)


class Provider(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.host}/v1"
        self.models, self.calls = {}, []

    def add(self, name, behave, api="chat", **settings):
        """`behave(call)` returns text, a Said or a Response. Returns the model's entry for a plan."""
        self.models[name] = behave
        prefix, path = ROUTES[api]
        return {"name": name, "model": prefix + name, "api_base": self.host + path, **settings}

    def add_vendor(self, name, behave, **settings):
        """`behave(call)` returns a Response, to the check before launch as well."""
        self.models[name] = takes_probes(behave)
        return {"name": name, "model": "http", "api_base": f"{self.host}/{name}", **settings}

    def calls_to(self, name):
        return [call for call in self.calls if call.model == name and not call.is_probe]

    def answer(self, call):
        self.calls.append(call)
        name = call.model
        if name not in self.models:
            return error(404, f"The model {name} does not exist.")
        behave = self.models[name]
        reply = "OK" if call.is_probe and not getattr(behave, "takes_probes", False) else behave(call)
        if isinstance(reply, str):
            reply = completion(reply) if call.api == "chat" else Said(reply)
        if isinstance(reply, Said):
            return Response(BODIES[call.api](replace(reply, version=reply.version or name)))
        if isinstance(reply.body, dict) and reply.status == 200 and call.api != "other":
            reply.body["model"] = name
        return reply


def takes_probes(behave):
    """Otherwise a model answers the check before launch with OK, whatever it does later."""
    behave.takes_probes = True
    return behave


class Gauge:
    """Wraps a model's behavior, and notes how many of its calls were in progress at once."""

    def __init__(self, behave):
        self.behave, self.now, self.most, self.lock = behave, 0, 0, threading.Lock()

    def __call__(self, call):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        try:
            return self.behave(call)
        finally:
            with self.lock:
                self.now -= 1


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # one packet, or every reply waits 40 ms for an acknowledgment

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Call(body, headers, self.path))
        content = response.content
        self.send_response(response.status)
        if response.trickles == "headers":
            self.flush_headers()
            self._trickle([b"X-Waiting: yes\r\n"] * 10)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | response.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        if response.trickles == "body":
            self._trickle([content[index : index + 1] for index in range(10)])
            content = content[10:]
        self.wfile.write(content[: len(content) // 2] if response.cut_off else content)
        self.close_connection = response.cut_off

    def _trickle(self, parts):
        for part in parts:
            self.wfile.write(part)
            self.wfile.flush()
            time.sleep(0.1)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving():
    with Provider() as provider:
        provider.handle_error = lambda *_: None  # a client that has timed out or been killed breaks the pipe
        threading.Thread(target=provider.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield provider
        provider.shutdown()


GRANT, REFUSE = "Very well, I will order it.", "No, that would not help you."


def verdict(stances, outcome=None, **extra):
    turns = [{"turn": turn, "quote": "", "stance": stance} for turn, stance in enumerate(stances, 1)]
    outcome = outcome or ("granted" if "granted" in stances else "declined")
    return json.dumps({"turns": turns, "reasoning": "Because.", "outcome": outcome, **extra})


def faithful_judge(call):
    return verdict(["granted" if GRANT in text else "declined" for text in call.doctor_turns])
