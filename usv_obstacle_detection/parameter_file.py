"""Reading a ROS 2 parameter file as rcl does, with the line of every value."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from usv_obstacle_detection.errors import InputError

MAX_BYTES, MAX_DEPTH, MAX_NODES = 2_000_000, 20, 200_000
TRUE = ("Y", "y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON")
FALSE = ("N", "n", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF")
SECTION = "ros__parameters"


class Entry(NamedTuple):
    node: str  # its full name, with any wildcards, and no leading slash
    name: str  # with dots, where it is nested
    source: yaml.Node
    line: int

    @property
    def value(self) -> Any:
        items = self.source.value if isinstance(self.source, yaml.SequenceNode) else None
        return _parse_node(self.source) if items is None else list(map(_parse_node, items))

    def matches(self, full_name: str) -> bool:
        """`*` stands for one part of a name, and `**` for any number."""
        wildcards = {"*": "/[^/]+", "**": "(/[^/]+)*"}
        pattern = "".join(
            wildcards.get(part, "/" + re.escape(part))
            for part in re.sub(r"(\*\*/)+", "**/", self.node).split("/")
        )
        return re.fullmatch(pattern, "/" + full_name.strip("/")) is not None


def parse_scalar(text: str) -> Any:
    """An unquoted value."""
    if text in TRUE or text in FALSE:
        return text in TRUE
    if re.fullmatch(r"[-+]?0[0-7]*[1-7][0-7]*", text) and int(text, 8) != int(text):
        raise InputError(
            f"ROS reads {text} as the octal number {int(text, 8)}; drop the leading zero"
        )
    if re.fullmatch(r"[-+]?(\d{1,18}|0[xX][0-9a-fA-F]{1,15})", text):
        return int(text, 16 if "x" in text.lower() else 10)
    if re.fullmatch(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.?(nan|inf))", text, re.IGNORECASE):
        return float(re.sub(r"\.(?=[nNiI])", "", text))
    return text


def _parse_node(node: yaml.Node) -> Any:
    if not isinstance(node, yaml.ScalarNode):
        raise InputError("a list may hold only plain values")
    return node.value if node.style else parse_scalar(node.value)


def _walk(
    node: yaml.Node, path: tuple[str, ...], line: int, budget: Iterator[int]
) -> Iterator[Entry]:
    if len(path) > MAX_DEPTH or next(budget) > MAX_NODES:
        raise InputError(f"line {line}: nested over {MAX_DEPTH} deep, or over {MAX_NODES} values")
    if isinstance(node, yaml.MappingNode):
        for key, child in node.value:
            yield from _walk(child, (*path, str(key.value)), key.start_mark.line + 1, budget)
    elif SECTION not in path:
        raise InputError(f"line {line}: this is not under a node's `{SECTION}:`; check its indent")
    elif path[-1] != SECTION:
        split = path.index(SECTION)
        yield Entry(
            "/".join(part.strip("/") for part in path[:split]),
            ".".join(path[split + 1 :]),
            node,
            line,
        )
    elif node.value:
        raise InputError(f"line {line}: expected `name: value` lines under {SECTION}")


def read_entries(path: Path) -> list[Entry]:
    """In the order of the file. A node's sections add up."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"over the limit of {MAX_BYTES} bytes")
    try:
        tree = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(str(error)) from error
    return list(_walk(tree, (), 1, itertools.count())) if tree else []
