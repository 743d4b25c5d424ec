"""The weights file: one safetensors file with the torch parameters and the ONNX graph.

Reading one runs no code from it. docs/formats.md describes the format.
"""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from usv_obstacle_detection.core import MODELS
from usv_obstacle_detection.core.files import write_whole
from usv_obstacle_detection.errors import InputError

FORMAT, VERSION = "usv-pen", 4
DEFAULT_PEN, PAPER_PEN = "mobilenetv4-fpn", "liu-2021"
SHIPPED = {DEFAULT_PEN: MODELS / "pen.safetensors", PAPER_PEN: MODELS / "paper_pen.safetensors"}
MAX_BYTES = 500_000_000


def _checksum(tensors: dict[str, np.ndarray]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))


@dataclass(frozen=True)
class Weights:
    architecture: str
    parameters: dict[str, np.ndarray]  # for torch
    graph: bytes  # for ONNX Runtime
    band_graph: bytes = b""  # likewise, for the second look
    score_weights: tuple[float, ...] = ()  # of the scores of the mask's boxes; none: uncalibrated
    thing_weights: tuple[float, ...] = ()  # likewise, of the things' scores
    upright_weights: tuple[float, ...] = ()  # of `uprightness`; none: it cannot tell

    @property
    def checksum(self) -> str:
        """Tells one network from another, whatever its file is called."""
        return f"{_checksum(self.parameters):08x}"

    @property
    def finds_things(self) -> bool:
        return bool(self.band_graph)

    @classmethod
    def load(cls, source: str | Path | None, architecture: str = DEFAULT_PEN) -> Weights:
        """Read a file, or with no `source` the shipped weights of that architecture."""
        path = Path(source).expanduser() if source else SHIPPED[architecture]
        if not path.is_file():
            raise InputError(f"{path}: no such weights file")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES} bytes for a weights file")
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads((file.metadata() or {})[FORMAT])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if about["version"] > VERSION:
                raise InputError(f"{path}: format {about['version']} needs a newer release")
            if about["crc32"] != _checksum(tensors):
                raise InputError(f"{path}: the weights file is damaged (its checksum is wrong)")
            has_heads = any(name.startswith("things.") for name in tensors)
            graphs = (
                bytes(tensors.pop("onnx")),
                bytes(tensors.pop("onnx_band")) if has_heads else b"",
            )
            later = about.get("thing_weights", ()), about.get("upright_weights", ())
            fits = map(tuple, (about["score_weights"], *later))
            weights = cls(about["architecture"], tensors, *graphs, *fits)
        except (SafetensorError, KeyError, TypeError, OSError, json.JSONDecodeError) as error:
            raise InputError(
                f"{path}: damaged, or not a weights file from usv-detect train or adapt ({error})"
            ) from error
        if weights.architecture != architecture:
            raise InputError(
                f"{path}: holds a {weights.architecture} network; this method needs {architecture}"
            )
        return weights

    def save(self, path: Path) -> None:
        tensors = {name: np.array(value, order="C") for name, value in self.parameters.items()}
        tensors["onnx"] = np.frombuffer(self.graph, np.uint8)
        if self.band_graph:
            tensors["onnx_band"] = np.frombuffer(self.band_graph, np.uint8)
        about = {
            "version": VERSION,
            "architecture": self.architecture,
            "score_weights": self.score_weights,
            "thing_weights": self.thing_weights,
            "upright_weights": self.upright_weights,
            "crc32": _checksum(tensors),
        }
        write_whole(path, save(tensors, {FORMAT: json.dumps(about)}))


def name_weights(source: str | Path | None) -> str:
    return str(source) if source else "the shipped weights"
