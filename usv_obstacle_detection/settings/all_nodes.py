"""The settings of all three nodes together."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings.base import split_list
from usv_obstacle_detection.settings.nodes import DetectorSettings, FinderSettings, PersonSettings
from usv_obstacle_detection.settings.sections import read_nodes


@dataclass(frozen=True)
class AllSettings:
    """A parameter file: one field for each node."""

    obstacle_detector: DetectorSettings = field(default_factory=DetectorSettings)
    person_detector: PersonSettings = field(default_factory=PersonSettings)
    corridor_finder: FinderSettings = field(default_factory=FinderSettings)

    def update(self, values: Mapping[str, Any]) -> AllSettings:
        """Give each value to every node that has a setting of its name."""
        return AllSettings(
            **{
                name: node.update({key: value for key, value in values.items() if node.takes(key)})
                for name, node in vars(self).items()
            }
        )

    def name_cameras(self, topics: int) -> AllSettings:
        """With a name for each of so many image topics, where there are several."""
        named = split_list(self.corridor_finder.cameras)
        if named and len(named) != topics:
            raise InputError(
                f"cameras names {len(named)} cameras, so give as many image topics, with commas"
            )
        return self if named else self.update({"cameras": _number_cameras(topics)})

    @classmethod
    def load(
        cls,
        path: Path,
        namespace: str | None = None,
        camera: str = "",
        cameras: str = "",
        topics: int = 1,
    ) -> AllSettings:
        """Read a ROS 2 parameter file for the nodes of one namespace; by default its only one.

        The detectors of one `camera` among several also take the sections of that name under it.
        `cameras` overrides the file's names for them all. With neither, `topics` are numbered.
        """
        try:
            return cls(**read_nodes(path, namespace, camera, cameras, _number_cameras(topics)))
        except (OSError, InputError) as error:
            raise InputError(f"{path}: {error}") from error


def _number_cameras(topics: int) -> str:
    return ",".join(f"camera{n + 1}" for n in range(topics)) if topics > 1 else ""
