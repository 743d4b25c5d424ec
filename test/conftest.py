import os
import signal
from pathlib import Path

import pytest
from support import rendered

# A shell starts background jobs with SIGINT ignored, and our children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("USV_DATA")):
        pytest.skip("needs real frames: set USV_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def detector():
    from usv_obstacle_detection.detection import ObstacleDetector

    return ObstacleDetector(device="cpu")


@pytest.fixture(scope="session")
def frame():
    """A rendered frame with a buoy 6 m ahead and 2 m to port."""
    return rendered([("buoy", 6, 2)]).bgr


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where the real frames are, so is all else: only a GPU may be missing."""
    report = yield
    if report.skipped and os.environ.get("USV_DATA") and "GPU" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"skipped, with USV_DATA set: {report.longrepr}"
    return report
