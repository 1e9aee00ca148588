"""A loopback proxy before a plane's API server, which can be told to misbehave."""

from __future__ import annotations

import http.client
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from oracle.plane import Plane

PREFIX = "/k8s/clusters/local"


class Mishap(Enum):
    HANG = auto()
    HANG_MIDWAY = auto()
    BREAK_MIDWAY = auto()
    TRICKLE = auto()


# Given a request's path and headers: a status to answer with, a mishap, or None to pass it on.
Script = Callable[[str], "int | Mishap | None"]


class Proxy(ThreadingHTTPServer):
    """HTTPS under PREFIX, with pages of two objects. With `is_tunnel`, plain HTTP that reaches the plane by CONNECT."""

    request_queue_size = 128

    def __init__(self, plane: Plane, is_tunnel: bool = False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.plane = plane
        if not is_tunnel:  # Like kubectl, whynode sends no token over plain HTTP.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(plane.dir / "apiserver.crt", plane.dir / "apiserver.key")
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'http' if is_tunnel else 'https'}://127.0.0.1:{self.server_port}"
        self.script: Script = lambda _: None
        self.requests: list[str] = []
        self.watches: list[socket.socket] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def fail(self, part: str, how: int | Mishap, times: int = 1_000_000) -> None:
        """Makes the next requests that hold `part` go wrong."""
        left = iter(range(times))
        self.requests.clear()
        self.script = lambda request: how if part in request and next(left, None) is not None else None

    def behave(self) -> None:
        self.script = lambda _: None

    def break_watches(self) -> None:
        while self.watches:
            with suppress(OSError):
                socket.socket.shutdown(self.watches.pop(), socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    server: Proxy

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(OSError, ValueError, http.client.HTTPException):
            super().handle()
            if isinstance(self.connection, ssl.SSLSocket):
                self.connection.unwrap()  # Marks the end of a body that has no length.

    def do_CONNECT(self) -> None:
        self.server.requests.append(f"CONNECT {self.path}")
        with socket.create_connection(("127.0.0.1", self.server.plane.port)) as upstream:
            self.send_response(200)
            self.end_headers()
            threading.Thread(target=pump, args=(upstream, self.connection), daemon=True).start()
            pump(self.connection, upstream)

    def do_GET(self) -> None:
        request = f"{self.path} {self.headers}"
        self.server.requests.append(request)
        mishap = self.server.script(request) if self.path.startswith(PREFIX) else 404
        if isinstance(mishap, int):
            self.send_response(mishap)
            self.send_header("Retry-After", "1")
            self.end_headers()
            return
        if mishap is not Mishap.HANG:
            self.forward(mishap)
        if mishap in (Mishap.HANG, Mishap.HANG_MIDWAY):
            self.rfile.read()

    def forward(self, mishap: Mishap | None) -> None:
        plane = self.server.plane
        context = ssl.create_default_context(cafile=plane.dir / "apiserver.crt")
        upstream = http.client.HTTPSConnection("127.0.0.1", plane.port, context=context)
        upstream.request(
            "GET", self.path.removeprefix(PREFIX).replace("limit=2000", "limit=2"), headers=dict(self.headers.items())
        )
        reply = upstream.getresponse()
        if "watch=true" in self.path:
            self.server.watches.append(self.connection)
        self.send_response(reply.status)
        if encoding := reply.getheader("Content-Encoding"):
            self.send_header("Content-Encoding", encoding)
        self.end_headers()
        if mishap is None:
            while chunk := reply.read1():
                self.wfile.write(chunk)
            return
        body = reply.read()
        size = len(body) // 8 + 1
        for piece in range(8 if mishap is Mishap.TRICKLE else 4):
            self.wfile.write(body[piece * size :][:size])
            time.sleep(0.5 if mishap is Mishap.TRICKLE else 0)


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
