"""The local page on which users draw strokes. It listens on the loopback address only."""

from __future__ import annotations

import json
import threading
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import cv2

from usv_obstacle_detection.annotation.scribbles import Scribbles, check_strokes
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.pipeline.overlay import draw_scene

MAX_BODY = 8_000_000


class ScribbleServer(ThreadingHTTPServer):
    def __init__(self, scribbles: Scribbles, detector: ObstacleDetector, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.scribbles, self.detector, self.lock = scribbles, detector, threading.Lock()
        self.names = list(scribbles.frames)
        self.url = f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: ScribbleServer
    timeout = 30

    def log_message(self, *_: Any) -> None:
        pass

    def _reply(self, body: bytes, kind: str = "text/plain", status: int = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def _serve(self) -> None:
        # Another site could reach this port through a name of its own that points here.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return self._reply(b"open this page as 127.0.0.1", status=HTTPStatus.FORBIDDEN)
        scribbles, names = self.server.scribbles, self.server.names
        _, kind, number = (*self.path.split("/", 2), "", "")[:3]
        name = names[int(number)] if number.isdecimal() and int(number[:9]) < len(names) else None
        try:
            if (self.command, self.path) == ("GET", "/"):
                return self._reply(
                    Path(__file__).with_name("scribble.html").read_bytes(), "text/html"
                )
            if (self.command, self.path) == ("GET", "/strokes"):
                strokes = [list(map(asdict, scribbles.frames[name])) for name in names]
                return self._reply(json.dumps(strokes).encode(), "application/json")
            if self.command == "GET" and kind in ("frame", "answer") and name:
                bgr = scribbles.image(name)
                with self.server.lock:
                    picture = (
                        draw_scene(bgr, self.server.detector(bgr)) if kind == "answer" else bgr
                    )
                return self._reply(cv2.imencode(".jpg", picture)[1].tobytes(), "image/jpeg")
            if (self.command, kind) == ("PUT", "strokes") and name:
                if not 0 <= (length := int(self.headers.get("Content-Length", 0))) <= MAX_BODY:
                    return self._reply(
                        b"too many strokes", status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE
                    )
                drawn = check_strokes(json.loads(self.rfile.read(length)))
                with self.server.lock:
                    scribbles.frames[name] = drawn
                    scribbles.save()
                return self._reply(b"saved")
        except (ValueError, OSError, RecursionError) as error:
            return self._reply(str(error).encode(), status=HTTPStatus.BAD_REQUEST)
        return self._reply(b"not found", status=HTTPStatus.NOT_FOUND)

    do_GET = do_PUT = _serve
