import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.seen.append((self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"] or 0))))
        answer = server.script[min(len(server.seen), len(server.script)) - 1]
        if answer == "hang":
            server.released.wait(5)
        if answer in ("hang", "drop"):
            return
        status, headers, body = (answer, {}, b"") if isinstance(answer, int) else answer
        body = json.dumps([self.path, *self.headers.values()]).encode() if body == "echo" else body
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Starts a server on loopback that gives these answers in turn, and then repeats the last."""
    monkeypatch.setenv("no_proxy", "*")
    servers = []

    def serve(*script):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.script, server.seen, server.released = script, [], Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.released.set()
        server.shutdown()
        server.server_close()
