"""Giving each value of a parameter file to the nodes that ROS would, and dropping none unsaid."""

from __future__ import annotations

import difflib
import logging
from pathlib import Path
from typing import Any

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.parameter_file import Entry, read_entries
from usv_obstacle_detection.settings.base import S, check_value, split_list
from usv_obstacle_detection.settings.nodes import ALL_SETTINGS, NODES, FinderSettings

log = logging.getLogger(__name__)
FINDER = "corridor_finder"
# Names that other packages use too, so that they do not show a section to be ours.
COMMON_NAMES = {
    "autostart",
    "base_frame",
    "bit_depth",
    "camera_height",
    "camera_pitch",
    "camera_roll",
    "camera_yaw",
    "camera_x",
    "camera_y",
    "cameras",
    "confidence",
    "device",
    "hfov",
    "margin",
    "max_delay",
    "method",
    "min_score",
    "rectified",
    "scan_frame",
    "threads",
    "weights",
}


def read_nodes(
    path: Path, namespace: str | None, camera: str, named: str, numbered: str
) -> dict[str, Any]:
    """Each node's settings, by its name. The cameras are `named`, the file's, or `numbered`."""
    entries = [entry for entry in read_entries(path) if _is_for_us(entry)]
    in_file = ",".join(str(entry.value) for entry in entries if entry.name == "cameras")
    cameras = split_list(named) or split_list(in_file) or split_list(numbered)
    space = _find_namespace(entries, cameras) if namespace is None else namespace.strip("/")
    # Under a wildcard, a name with a dot may be another package's.
    strays = {
        e
        for e in entries
        if e.node.endswith("*") and e.name.rpartition(".")[0] not in ("", *cameras)
    }
    ours = [entry for entry in entries if entry not in strays]
    # What no node takes is told once, when the file is read for all cameras.
    used = set(entries if camera else (e for n in NODES for e in _select(ours, n, space, cameras)))
    for entry in (entry for entry in entries if entry not in used):
        problem = f"line {entry.line}: {entry.name} is not used"
        if entry in strays:
            log.warning("%s: %s: no camera has that name", path, problem)
        elif any(map(entry.matches, _name_node(FINDER, space, cameras))):
            raise InputError(f"{problem}: all cameras share one {FINDER}, so give it to that node")
        else:
            log.warning("%s: %s: /%s is in another namespace", path, problem, entry.node)
    return {node: _apply(NODES[node], _select(ours, node, space, [camera])) for node in NODES}


def _select(entries: list[Entry], node: str, space: str, cameras: list[str]) -> list[Entry]:
    """Those that reach a node. Under a wildcard, it takes only the names that it knows."""
    names = _name_node(node, space, [] if node == FINDER else cameras)
    return [
        entry
        for entry in entries
        if any(map(entry.matches, names))
        and (not entry.node.endswith("*") or NODES[node].takes(entry.name))
    ]


def _name_node(node: str, space: str, cameras: list[str]) -> list[str]:
    """A section with no namespace, or no camera, holds for every one."""
    return ["/".join(filter(None, [s, c, node])) for s in ("", space) for c in ("", *cameras)]


def _is_for_us(entry: Entry) -> bool:
    """Raises InputError for what is surely meant for us, and would reach none of our nodes."""
    node, name = entry.node.rpartition("/")[2], entry.name.rpartition(".")[2]
    if entry.name == "use_sim_time" or entry.name.startswith("qos_overrides"):
        return False
    if node in NODES:
        return True
    if node in ("*", "**"):  # other packages' parameters may stand here too
        if name not in ALL_SETTINGS and (
            nearest := difflib.get_close_matches(entry.name.lower(), ALL_SETTINGS, 1, 0.85)
        ):
            raise InputError(
                f"line {entry.line}: there is no parameter {entry.name!r}; "
                f"did you mean {nearest[0]!r}?"
            )
        return any(settings.takes(entry.name) for settings in NODES.values())
    nearest = difflib.get_close_matches(node.lower(), NODES, 1, 0.8)
    if entry.name in ALL_SETTINGS and (nearest or entry.name not in COMMON_NAMES):
        owner = nearest or [n for n in NODES if entry.name in NODES[n].names()]
        raise InputError(
            f"line {entry.line}: {entry.name} is given to {node!r}; did you mean {owner[0]!r}?"
        )
    return False


def _find_namespace(entries: list[Entry], cameras: list[str]) -> str:
    paths = (
        [part for part in entry.node.split("/")[:-1] if "*" not in part and part not in cameras]
        for entry in entries
    )
    spaces = sorted({"/".join(parts) for parts in paths}, key=len) or [""]
    if others := [
        space for space in spaces if not f"{spaces[-1]}/".startswith(f"{space}/") and space
    ]:
        raise InputError(
            f"it is for several namespaces; choose one, as in --params FILE={others[0]}"
        )
    return spaces[-1]


def _apply(settings: S, entries: list[Entry]) -> S:
    """Later sections override earlier ones, but one section may not contradict itself."""
    values: dict[str, Any] = {}
    first: dict[tuple[str, str], Entry] = {}
    known = {entry.name: entry for entry in settings.entries()}
    for entry in entries:
        name = entry.name.rpartition(".")[2] if isinstance(settings, FinderSettings) else entry.name
        try:
            if name not in known:
                raise InputError(settings.describe_misspelt(entry.name))
            values[entry.name] = check_value(known[name], entry.value)
            if (earlier := first.setdefault((entry.node, entry.name), entry)).value != entry.value:
                raise InputError(f"{entry.name} is given again, after line {earlier.line}")
        except InputError as error:
            raise InputError(f"line {entry.line}: {error}") from error
    return settings.update(values)
