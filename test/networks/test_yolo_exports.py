import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import LIMIT

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.people import PersonDetector

LIBRARY = Path(__file__).parents[2] / ".venv-yolo"


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    if not LIBRARY.exists():
        pytest.skip("needs Ultralytics: run tools/setup")
    folder = tmp_path_factory.mktemp("exports")
    script = Path(__file__).with_name("export_yolo.py")
    subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(LIBRARY)},
        check=True,
        timeout=2 * LIMIT,
    )
    return folder


@pytest.mark.parametrize("name", ["yolo11n", "yolov8n", "yolov10n"])
def test_a_real_export_is_read_with_its_own_class_names(exports, frame, name):
    found = PersonDetector(exports / f"{name}.onnx")(frame)
    assert set(zip(found.classes, found.colours, strict=True)) == {("buoy", "red")}
    assert found.scores == pytest.approx(0.88, abs=0.02)


def test_an_export_for_another_task_is_refused(exports):
    with pytest.raises(InputError, match="pose"):
        PersonDetector(exports / "yolo11n-pose.onnx")
