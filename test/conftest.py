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
