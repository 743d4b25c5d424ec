"""Where a run writes, so that neither older results nor anyone else's files are lost."""

from __future__ import annotations

import contextlib
import json
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from usv_obstacle_detection.errors import InputError

LOG, PAGE, INCOMPLETE = "frames.jsonl", "index.html", "incomplete"
PICTURES = {"masks": ".png", "overlays": ".jpg"}
PAGE_MARK = b'<meta name="generator" content="usv-detect">'
PAGE_DATA = "review"  # a folder of scripts that the page loads as it plays
PARTS = (*PICTURES, "bag", PAGE_DATA, INCOMPLETE)
DEMO_MARK = ".demo"  # results that the next demo may replace
log = logging.getLogger(__name__)
_SIGNATURES = {
    PAGE: PAGE_MARK,
    "map.json": b'"frame_id"',
    "map.geojson": b'"FeatureCollection",\n "version"',
}


def _list_bag(folder: Path) -> list[Path]:
    """The files of a bag that a run wrote; none of any other."""
    with contextlib.suppress(OSError, LookupError, TypeError, yaml.YAMLError):
        about = yaml.safe_load((folder / "metadata.yaml").read_bytes())[
            "rosbag2_bagfile_information"
        ]
        topics = {entry["topic_metadata"]["name"] for entry in about["topics_with_message_count"]}
        if about["ros_distro"] == "rosbags" and "/corridors" in topics:
            return [
                folder / "metadata.yaml",
                *(folder / Path(name).name for name in about["relative_file_paths"]),
            ]
    return []


def list_results(folder: Path) -> set[Path]:
    """The files that a run wrote there."""
    if not (path := folder / LOG).exists():
        return set()
    files = {path, *_list_bag(folder / "bag"), *(folder / PAGE_DATA).glob("frames-*.js")}
    try:
        with path.open("rb") as lines:
            for record in map(json.loads, filter(lambda line: line.endswith(b"\n"), lines)):
                if "version" not in record:
                    raise KeyError("version")
                stem = Path(Path(record.get("camera", "")).name, Path(record["image"]).name)
                files |= {folder / part / f"{stem}{suffix}" for part, suffix in PICTURES.items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not from a run; choose another --out") from error
    for name, signature in _SIGNATURES.items():
        with contextlib.suppress(OSError), (folder / name).open("rb") as file:
            files |= {folder / name} if signature in file.read(1000) else set()
    return {file for file in files if file.is_file()}


def _remove(files: Iterable[Path], root: Path) -> None:
    """And the folders that this leaves empty."""
    folders = set()
    for file in files:
        file.unlink(missing_ok=True)
        folders |= {parent for parent in file.parents if root in parent.parents}
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()


@contextmanager
def claim_folder(folder: Path, overwrite: bool, bag: bool) -> Iterator[Path]:
    """Gives the folder to write to. Older results are replaced only when the run has ended well."""
    old = list_results(folder)
    if old and not overwrite:
        raise InputError(
            f"{folder} holds results already; choose another --out, or add --overwrite"
        )
    taken = [] if old else [folder / name for name in (*PICTURES, PAGE_DATA)]
    taken += [folder / name for name in _SIGNATURES] + (
        list((folder / "bag").glob("*")) if bag else []
    )
    if foreign := [path for path in taken if path.exists() and path not in old]:
        raise InputError(f"{foreign[0]} exists and is not from a run; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    if not old:
        yield folder
        return
    _remove(list_results(fresh := folder / INCOMPLETE), folder)
    if fresh.exists():
        raise InputError(f"{fresh} holds files that no whole run wrote; move it away")
    fresh.mkdir()
    try:
        yield fresh
    except BaseException:
        log.warning("The earlier results are kept. What this run got through is in %s", fresh)
        raise
    moves = {path: folder / path.relative_to(fresh) for path in fresh.rglob("*") if path.is_file()}
    if foreign := [path for path in moves.values() if path.exists() and path not in old]:
        raise InputError(f"{foreign[0]} is not from a run, so the new results stay in {fresh}")
    _remove([*old, folder / DEMO_MARK], folder)
    for source, target in moves.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
    shutil.rmtree(fresh)
