"""The page's server: on loopback, for whoever has the token in its address."""

import contextlib
import errno
import hmac
import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from typing import Any

import flask
import msgspec
from werkzeug.serving import BaseWSGIServer, make_server

from stack.bump.project import Project
from stack.cli.terminal import say
from stack.cli.web.session import Action, Session, Stale
from stack.errors import BadInput, StackError
from stack.masking import masked
from stack.report.page.model import REACH
from stack.report.page.render import render_page

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def serve(project: Project, port: int) -> None:
    server, address = start_server(project, port)
    say("Review at ", (address, "name"))
    say(("Press Ctrl-C when you are done.", "dim"), err=True)
    if sys.stdout.isatty() and (
        sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    ):
        webbrowser.open(address)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


def start_server(project: Project, port: int) -> tuple[BaseWSGIServer, str]:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise BadInput(f"port {port} is in use", "give another, or leave out --port") from None
    # Its log would show the token.
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        server = make_server(_LOOPBACK, port, _app(project, port, token), threaded=True, fd=listener.fileno())
    return server, f"http://{_LOOPBACK}:{port}/?token={token}"


def _refusal(port: int, token: str) -> tuple[dict[str, str], int] | None:
    request = flask.request
    host = request.headers.get("Host")
    if host not in (f"{_LOOPBACK}:{port}", f"localhost:{port}"):
        return {"error": "this page is served under another host name"}, 403
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        return {"error": "the request comes from another site"}, 403
    given = (
        request.headers.get("X-Token", "")
        if request.path.startswith("/api/")
        else request.args.get("token", "")
    )
    if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
        return {"error": "open the whole address that patchstack review --web printed, with its token"}, 403
    return None


def _app(project: Project, port: int, token: str) -> flask.Flask:
    app, session, lock = flask.Flask(__name__, static_folder=None), Session(project), threading.Lock()
    app.before_request(lambda: _refusal(port, token))

    def route(path: str, answer: Callable[..., Any], method: str = "GET") -> None:
        # Browsers open several connections, and one repository serves one request at a time.
        def locked(**parts: str) -> Any:
            with lock:
                return answer(**parts)

        app.add_url_rule(path, path, locked, methods=[method])

    def page() -> str:
        state = session.state()
        return render_page(f"Review {state['branch']}", {"state": state}, None)

    def act() -> dict[str, Any]:
        try:
            return session.act(msgspec.json.decode(flask.request.get_data(), type=Action))
        except msgspec.DecodeError as error:
            raise BadInput(f"that is no action: {error}", "reload the page") from None

    route("/", page)
    route("/api/pulse", lambda: {"version": session.version()})
    route("/api/state", session.state)
    route(
        "/api/decision/<name>", lambda name: session.detail(name, flask.request.args.get("reach", REACH, int))
    )
    route("/api/source/<name>", session.source)
    route("/api/description", session.description)
    route("/api/gate", session.gate)
    route("/api/act", act, "POST")

    @app.errorhandler(StackError)
    def refuse(error: StackError) -> tuple[dict[str, object], int]:
        return {"error": masked(f"{error.message}; {error.hint}"), "isStale": isinstance(error, Stale)}, 409

    @app.errorhandler(500)
    def fail(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": "a bug in patchstack; the terminal has the traceback"}, 500

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    return app
