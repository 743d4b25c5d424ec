"""The local page on which users draw. It listens on the loopback address only."""

from __future__ import annotations

import contextlib
import itertools
import json
import shlex
import threading
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from usv_obstacle_detection.annotation.marks import parse_marks
from usv_obstacle_detection.annotation.scribbles import MIN_FRAMES, Scribbles
from usv_obstacle_detection.core.detections import CLASSES
from usv_obstacle_detection.core.images import encode_jpeg
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.weights import name_weights
from usv_obstacle_detection.pages.templates import render_page
from usv_obstacle_detection.pipeline.overlay import PAINTS, SCENE_LEGEND, draw_scene, to_css

MAX_BODY = 8_000_000
PORTS = range(20000, 30000)  # below those that the system hands out
SPARE_PORTS = 20
OTHER_FOLDER = "this port now serves another folder; start usv-detect scribble on this tab's own"


class ScribbleServer(ThreadingHTTPServer):
    """A folder has its own port and path, so an open tab finds it again, and never another."""

    def __init__(
        self, scribbles: Scribbles, port: int = 0, weights: str = "", after: str = ""
    ) -> None:
        self.scribbles = scribbles
        self.token = scribbles.make_token()
        self.lock = threading.Lock()
        self.weights, self._after = weights, after
        super().__init__(("127.0.0.1", port), _Handler, bind_and_activate=False)
        own = PORTS[int(self.token, 16) % len(PORTS)]
        for candidate in [] if port else range(own, own + SPARE_PORTS):
            with contextlib.suppress(OSError):
                self.server_address = "127.0.0.1", candidate
                self.server_bind()
                break
        else:
            self.server_address = "127.0.0.1", port
            self.server_bind()
        self.server_activate()
        self.url = f"http://127.0.0.1:{self.server_port}/{self.token}/"

    def find_adapted(self) -> tuple[str, Path]:
        """The weights to show as "after", if any, and a free name for the next."""
        paths = (
            self.scribbles.folder.resolve() / f"adapted-{n}.safetensors" for n in itertools.count(1)
        )
        earlier = list(itertools.takewhile(Path.exists, paths))
        free = self.scribbles.folder.resolve() / f"adapted-{len(earlier) + 1}.safetensors"
        return self._after or "".join(map(str, earlier[-1:])), free

    def describe(self) -> dict[str, Any]:
        after, free = self.find_adapted()
        words = ["usv-detect", "adapt", str(free.parent), "--out", str(free)]
        words += ["--weights", str(Path(self.weights).expanduser().resolve())] * bool(self.weights)
        return {
            "revision": self.scribbles.revision,
            "needed": MIN_FRAMES,
            "weights": name_weights(self.weights),
            "after": after and name_weights(after),
            "command": shlex.join(words),
        }

    def draw(self, kind: str, name: str) -> bytes:
        bgr = self.scribbles.image(name)
        if kind != "frame":
            weights = self.find_adapted()[0] if kind == "after" else self.weights
            scene = ObstacleDetector(
                weights=weights or None, device="cpu", hull=self.scribbles.hull(name)
            )(bgr)
            bgr = draw_scene(bgr, scene)
        return encode_jpeg(bgr)


class _Handler(BaseHTTPRequestHandler):
    server: ScribbleServer
    timeout = 30

    def log_message(self, *_: Any) -> None:
        pass

    def _reply(self, body: bytes, kind: str = "text/plain", status: int = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        if status == HTTPStatus.FOUND:
            self.send_header("Location", f"/{self.server.token}/")
        self.end_headers()
        self.wfile.write(body)

    def _refuse(self, status: int, cause: str) -> None:
        self._reply(cause.encode(errors="replace"), status=status)

    def _reply_json(self, value: Any) -> None:
        self._reply(json.dumps(value, default=asdict).encode(), "application/json")

    def _serve(self) -> None:
        # Another site could reach this port through a name of its own that points here.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return self._refuse(HTTPStatus.FORBIDDEN, "open this page as 127.0.0.1")
        _, token, kind, number = (*self.path.split("/", 3), "", "", "")[:4]
        if token != self.server.token:
            return self._refuse(HTTPStatus.CONFLICT if token else HTTPStatus.FOUND, OTHER_FOLDER)
        try:
            if not 0 <= (length := int(self.headers.get("Content-Length", 0))) <= MAX_BODY:
                return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too many strokes")
            body = self.rfile.read(length)
            with self.server.lock:
                self.server.scribbles.refresh()
                if self.server.scribbles.make_token() != token:
                    return self._refuse(HTTPStatus.CONFLICT, OTHER_FOLDER)
                self._route(kind, number, body)
        except (ValueError, OSError, RecursionError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))

    def _route(self, kind: str, number: str, body: bytes) -> None:
        scribbles = self.server.scribbles
        name = dict(enumerate(scribbles.frames)).get(int(number[:9]) if number.isdecimal() else -1)
        match self.command, kind:
            case "GET", "":
                data = {"paints": {colour: to_css(bgr) for colour, bgr in PAINTS.items()}}
                template = Path(__file__).with_name("scribble.html")
                page = render_page(
                    template,
                    folder=scribbles.folder,
                    classes=CLASSES,
                    legend=SCENE_LEGEND,
                    data=data,
                )
                self._reply(page, "text/html")
            case "GET", "about":
                self._reply_json(self.server.describe())
            case "GET", "strokes":
                self._reply_json(list(scribbles.frames.values()))
            case "GET", "frame" | "answer" | "after" if name:
                self._reply(self.server.draw(kind, name), "image/jpeg")
            case "PUT" | "DELETE", "strokes" if name:
                marks = parse_marks(json.loads(body))
                with scribbles.edit():
                    kept = [mark for mark in scribbles.frames[name] if mark not in marks]
                    scribbles.frames[name] = kept + marks * (self.command == "PUT")
                self._reply_json(scribbles.frames[name])
            case _:
                self._refuse(HTTPStatus.NOT_FOUND, "there is no such page or frame")

    do_GET = do_PUT = do_DELETE = _serve
