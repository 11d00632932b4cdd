"""The panel as a page of its own, served to this machine only.

One PanelState answers every request, so a reload finds everything as it was and costs nothing.
"""

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from fairreport.notebook.panel.page import bundle_scripts, handle_message
from fairreport.notebook.panel.state import PanelState
from fairreport.report.writers.html import environment

_LARGEST_REQUEST = 8_000_000


class PanelServer(ThreadingHTTPServer):
    """A server for one panel on 127.0.0.1, which answers only requests with its token."""

    def __init__(self, state: PanelState, port: int) -> None:
        """Listen on `port`, or on any free port if that one is in use."""
        self.state, self.lock = state, threading.Lock()
        self.route = f"/?token={secrets.token_hex(24)}"
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError:
            super().__init__(("127.0.0.1", 0), _Handler)

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_port}{self.route}"


class _Handler(BaseHTTPRequestHandler):
    server: PanelServer

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        allowed = secrets.compare_digest(self.path.encode(), self.server.route.encode())
        if not allowed:
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open the address that was printed")
        return allowed

    def do_HEAD(self) -> None:
        self._reply(b"", "text/plain")

    def do_GET(self) -> None:
        nonce, code = secrets.token_hex(16), bundle_scripts("morph", "panel", "served")
        page = environment().get_template("notebook/page.html").render(nonce=nonce, script=code)
        self._reply(page.encode(), "text/html; charset=utf-8", f"'nonce-{nonce}'")

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 < length <= _LARGEST_REQUEST:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return
        line, _, piece = self.rfile.read(length).partition(b"\n")
        with self.server.lock:
            reply, file = handle_message(self.server.state, json.loads(line), piece)
        self._reply(json.dumps(reply).encode() + b"\n" + file, "application/octet-stream")

    def _reply(self, body: bytes, kind: str, scripts: str = "'none'") -> None:
        self.send_response(HTTPStatus.OK)
        headers = {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
            "Content-Security-Policy": f"default-src 'none'; script-src {scripts}; img-src data:; "
            "style-src 'unsafe-inline'; connect-src 'self'; frame-ancestors 'none'",
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        """Log nothing, since a request's path holds the token."""
