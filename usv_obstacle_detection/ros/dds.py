"""The Fast DDS profile under which the large frames of an untuned camera arrive."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

BUFFER_LIMIT, ROOMY_BUFFER = Path("/proc/sys/net/core/rmem_max"), 4 * 2**20
OLD_VARIABLE, NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def choose_variable(environment: Mapping[str, str]) -> str:
    """Kilted's Fast DDS 3 has another name for it. Distros are named in alphabetical order."""
    return NEW_VARIABLE if environment.get("ROS_DISTRO", "") >= "k" else OLD_VARIABLE


def read_buffer_limit() -> int:
    return int(BUFFER_LIMIT.read_text()) if BUFFER_LIMIT.exists() else 0


def choose_dds_environment(
    profiles: Path, environment: Mapping[str, str], middleware: str, buffer_limit: int
) -> dict[str, str]:
    """Variables to add. They never let traffic go farther than the user's own do."""
    if (
        "fastrtps" not in middleware
        or environment.get(OLD_VARIABLE)
        or environment.get(NEW_VARIABLE)
    ):
        return {}
    variable, roomy = choose_variable(environment), buffer_limit >= ROOMY_BUFFER
    reach = environment.get(RANGE, "SUBNET")
    local_only = environment.get("ROS_LOCALHOST_ONLY") == "1"
    if not local_only and reach not in ("LOCALHOST", "OFF"):
        # With small buffers UDP would lose frames too, so be ready for a tuned camera.
        return {variable: str(profiles / ("udp.xml" if roomy else "shared_memory.xml"))}
    if not roomy or reach == "OFF" or environment.get("ROS_STATIC_PEERS"):
        return {}
    # This profile does what LOCALHOST does, which would itself bring shared memory back.
    return {variable: str(profiles / "udp_localhost.xml")} | (
        {} if local_only else {RANGE: "SYSTEM_DEFAULT"}
    )
