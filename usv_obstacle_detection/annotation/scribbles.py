"""A scribble folder: the chosen frames, and `scribbles.json` with their marks."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np

from usv_obstacle_detection.annotation.marks import Mark, parse_marks, split_marks
from usv_obstacle_detection.core.files import write_whole
from usv_obstacle_detection.core.images import read_image, write_image
from usv_obstacle_detection.errors import InputError

FORMAT, VERSION = "usv-scribbles", 2
MAX_POINTS = 100_000  # on one frame
MIN_FRAMES = 3  # with marks, to adapt from


class Scribbles:
    """`frames` maps each picture's file name in `frames/` to its marks. Frames are only added."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.parent if folder.name == "scribbles.json" else folder
        self._path, self._id, self.revision = self.folder / "scribbles.json", "", ""
        self.sources: list[str] = []
        self.frames: dict[str, list[Mark]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what another process has saved."""
        text = self._path.read_bytes() if self._path.exists() else None
        if text is None or (revision := hashlib.sha1(text).hexdigest()) == self.revision:
            return
        try:
            stored = json.loads(text)
            if stored["format"] != FORMAT or stored["version"] > VERSION:
                raise ValueError(f"{stored['format']} {stored['version']} needs another release")
            self.frames = {
                Path(f["image"]).name: parse_marks([*f["strokes"], *f.get("boxes", ())])
                for f in stored["frames"]
            }
            self.sources = stored["sources"]
            self._id = stored.get("id", "")
            self.revision = revision
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self._path}: not a readable scribble file ({error})") from error

    @contextmanager
    def edit(self) -> Iterator[None]:
        """Changes made within it are saved, on top of all that other processes have saved."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.refresh()
            self.revision = ""  # until it is saved, what we hold is not what is on disk
            yield
            self.save()
        finally:
            os.close(lock)

    def make_token(self) -> str:
        """Differs between folders, even a copy, or a new one in the same place."""
        return hashlib.sha1(
            os.fsencode(self.folder.resolve()) + str(self._id).encode()
        ).hexdigest()[:12]

    def image(self, name: str) -> np.ndarray:
        return read_image(self.folder / "frames" / name)

    def hull(self, name: str) -> np.ndarray | None:
        """True where the own boat is."""
        path = self.folder / "hulls" / name
        return read_image(path, cv2.IMREAD_GRAYSCALE) > 0 if path.exists() else None

    def set_hull(self, name: str, mask: np.ndarray) -> None:
        (self.folder / "hulls").mkdir(exist_ok=True)
        write_image(self.folder / "hulls" / name, mask.astype(np.uint8) * 255)

    def add(self, bgr: np.ndarray, marks: Iterable[Mark] = ()) -> str:
        (frames := self.folder / "frames").mkdir(parents=True, exist_ok=True)
        names = (f"{number:04d}.png" for number in range(len(self.frames), 10**6))
        name = next(n for n in names if n not in self.frames and not (frames / n).exists())
        write_image(frames / name, bgr)
        self.frames[name] = list(marks)
        return name

    def save(self) -> None:
        frames = []
        for name, marks in self.frames.items():
            strokes, boxes = split_marks(marks)
            if sum(len(stroke.points) for stroke in strokes) + len(boxes) > MAX_POINTS:
                raise InputError(f"more than {MAX_POINTS} points on one frame")
            frames.append(
                {
                    "image": name,
                    "strokes": list(map(vars, strokes)),
                    "boxes": list(map(asdict, boxes)),
                }
            )
        self._id = self._id or secrets.token_hex(8)
        head = {"format": FORMAT, "version": VERSION, "id": self._id, "sources": self.sources}
        write_whole(self._path, text := json.dumps(head | {"frames": frames}).encode())
        self.revision = hashlib.sha1(text).hexdigest()
