import json
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import LIMIT, cli, fake_yolo, renderer, rippled, write_bag

from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.frames import rotation
from usv_obstacle_detection.simulation.renderer import Pose

COMMAND = [sys.executable, "-m", "usv_obstacle_detection.cli"]
ROOT = Path(__file__).parents[2]


def lines(out):
    return [json.loads(line) for line in (out / "frames.jsonl").read_text().splitlines()]


def video(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, frames[0].shape[1::-1])
    for bgr in frames:
        writer.write(bgr)
    writer.release()
    return path


def test_a_folder_with_a_bad_file_and_no_silent_overwrite(tmp_path, frame, detector):
    cv2.imwrite(str(tmp_path / "good.png"), frame)
    (tmp_path / "bad.jpg").write_bytes(cv2.imencode(".jpg", frame)[1].tobytes()[:4000])
    out = tmp_path / "out"
    assert "bad.jpg: the JPEG picture is truncated" in cli("run", tmp_path, "--out", out)
    bad, good = lines(out)
    assert (bad["status"], bad["obstacles"], good["status"]) == ("unknown", None, "image_only")
    scene = detector(frame)
    assert np.array_equal(
        cv2.imread(str(out / "masks/good.png"), cv2.IMREAD_UNCHANGED), scene.labels
    )
    assert np.array_equal(
        np.interp(np.arange(512), *np.transpose(good["sea_edge"])), scene.sea_edge[:, 1]
    )
    assert cv2.imread(str(out / "overlays/good.jpg")).shape == frame.shape

    with pytest.raises(InputError, match="--overwrite"):
        cli("run", tmp_path / "good.png", "--out", out)
    cli("run", video(tmp_path / "a.avi", [frame] * 3), "--out", out, "--overwrite")
    assert sorted(path.stem for path in (out / "masks").iterdir()) == ["000000", "000001", "000002"]


def test_someone_elses_masks_are_never_replaced(tmp_path, frame):
    (tmp_path / "masks").mkdir()
    cv2.imwrite(str(tmp_path / "a.png"), frame)
    with pytest.raises(InputError, match="not from a run"):
        cli("run", tmp_path / "a.png", "--out", tmp_path, "--overwrite")


def test_a_bag_with_imu_calibration_and_yolo_gives_metres_and_the_mounting(tmp_path):
    world = renderer([("buoy", 7, 2)])
    tilts = np.column_stack([np.linspace(-0.1, 0.2, 12), np.linspace(0.1, 0, 12)])
    poses = [
        Pose(
            0,
            0,
            1,
            *Rotation.from_matrix(rotation(*tilt) @ rotation(*np.radians([3, 6]))).as_euler("xyz"),
        )
        for tilt in tilts
    ]
    orientations = [Rotation.from_matrix(rotation(*tilt)).as_quat() for tilt in tilts]
    bag = write_bag(
        tmp_path / "bag", [world(pose).bgr for pose in poses], orientations=orientations
    )
    printed = cli("mounting", bag)
    estimate = {name: float(value) for name, value in re.findall(r"(camera_\w+): (\S+)", printed)}
    assert estimate == pytest.approx({"camera_roll": 3, "camera_pitch": 6}, abs=0.3)

    (params := tmp_path / "p.yaml").write_text(
        json.dumps({"corridor_finder": {"ros__parameters": estimate}})
    )
    model = fake_yolo(tmp_path / "y.onnx", [[0, 500, 300, 520, 340, 0, 0.9]])
    cli(
        "run",
        bag,
        "--out",
        tmp_path / "out",
        "--params",
        params,
        "--camera-height",
        1,
        "--yolo-model",
        model,
    )
    last = lines(tmp_path / "out")[-1]
    assert last["status"] == "metric" and {"imu", "detections"} < set(last["sources"])
    assert last["boxes"][0]["class"] == "person" and len(last["hidden_boats"]) == 1
    assert any(track["position"] == pytest.approx([7, 2], abs=0.6) for track in last["tracks"])
    assert cv2.imread(str(tmp_path / "out/overlays/000000.jpg")).shape[1] == 512 + 288


def test_fit_boats_from_footage(tmp_path, frame):
    model = fake_yolo(
        tmp_path / "y.onnx",
        [[0, 300, 300, 320, 340, 0, 0.9], [0, 260, 330, 360, 350, 8, 0.9]],
        shape=(1, 3, 640, 640),
    )
    printed = cli(
        "fit-boats",
        video(tmp_path / "a.avi", [frame] * 55),
        "--yolo-model",
        model,
        "--out",
        tmp_path / "b.json",
    )
    assert re.search(r"iou_1d +1.0 +1.0", printed) and "cov_1d_person" in printed
    assert json.loads((tmp_path / "b.json").read_text())["version"] == 1


def test_hull_proposal_on_a_real_boat(data, tmp_path):
    site = find_sites(data / "labelled/val/tampere")[0]
    cli("hull", site.images[0].parent, "--out", tmp_path / "hull.png")
    mask = cv2.imread(str(tmp_path / "hull.png"), cv2.IMREAD_GRAYSCALE) > 0
    water = np.mean([labels == 1 for _, labels in site], axis=0)
    assert mask[160:][water[160:] == 0].mean() > 0.97 and mask[water > 0.5].mean() < 0.15


def test_the_demo_arrives_and_can_be_run_again(tmp_path):
    assert "arrived" in cli("demo", "--out", tmp_path).splitlines()[-1]
    assert any(line["hidden_boats"] for line in lines(tmp_path))
    assert str(tmp_path / "index.html") in cli("demo", "--out", tmp_path, "--frames", 3)
    assert [line["status"] for line in lines(tmp_path)] == ["metric"] * 3


def test_overwriting_spares_what_no_run_wrote_and_a_failed_run_spares_the_old(tmp_path, frame):
    cv2.imwrite(str(image := tmp_path / "a.png"), frame)
    cli("run", image, "--out", out := tmp_path / "out")
    (out / "bag").mkdir()
    for name in (mine := ["bag/trip_0.mcap", "masks/mine.png", "notes.txt"]):
        (out / name).write_text("mine")
    cli("run", image, "--out", out, "--overwrite")
    with pytest.raises(InputError, match="not from a run"):
        cli("run", image, "--out", out, "--overwrite", "--bag")
    cv2.imwrite(str(tmp_path / "hull.png"), np.eye(99, dtype=np.uint8) * 255)
    with pytest.raises(InputError, match="no frame could be used"):
        cli("run", image, "--out", out, "--overwrite", "--hull-mask", tmp_path / "hull.png")
    assert all((out / name).read_text() == "mine" for name in mine)
    assert lines(out)[0]["status"] == "image_only" and (out / "masks/a.png").exists()


def test_a_result_bag_is_small_and_in_what_humble_plays(tmp_path):
    frames = [rippled(renderer(size=(1280, 720))(Pose()).bgr, seed) for seed in range(5)]
    cli(
        "run",
        video(tmp_path / "a.avi", frames),
        "--out",
        tmp_path / "out",
        "--bag",
        "--no-overlays",
        "--camera-height",
        1,
        "--hfov",
        80,
    )
    (storage,) = (tmp_path / "out/bag").glob("*.db3")
    assert (
        storage.stat().st_size < 300_000
        and "/overlay" not in storage.with_name("metadata.yaml").read_text()
    )


def test_bench_reports_ratios_and_stages():
    printed = cli("bench", "api", "run", "--size", "160x120")
    assert (
        re.search(r"times eWaSR +\d", printed)
        and re.search(r"network % +[1-9]", printed)
        and "bag: reading" in printed
    )


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_whole_lines_with_their_masks(tmp_path, frame, how):
    out = tmp_path / "out"
    process = subprocess.Popen(
        [*COMMAND, "run", video(tmp_path / "a.avi", [frame] * 600), "--out", out]
    )
    while process.poll() is None and not (
        (out / "frames.jsonl").exists() and (out / "frames.jsonl").stat().st_size
    ):
        time.sleep(0.01)
    process.send_signal(how)
    assert process.wait(LIMIT) != 0
    assert all(
        cv2.imread(str(out / f"masks/{line['image']}.png")) is not None for line in lines(out)
    )


def test_errors_are_one_line_and_need_neither_torch_nor_ros(tmp_path, frame):
    failed = subprocess.run(
        [*COMMAND, "run", tmp_path / "no", "--out", tmp_path],
        capture_output=True,
        text=True,
        timeout=LIMIT,
    )
    assert (failed.returncode, failed.stderr) == (
        1,
        f"error: {tmp_path / 'no'}: no such file or folder\n",
    )
    cv2.imwrite(str(tmp_path / "a.png"), frame)
    for name in ("torch", "rclpy"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    program = f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n"
    program += "from usv_obstacle_detection.cli import main; main()"
    words = ["run", tmp_path / "a.png", "--out", tmp_path / "out", "--device", "cpu"]
    subprocess.run([sys.executable, "-c", program, *words], check=True, timeout=LIMIT)


def test_the_wheel_holds_all_that_the_package_reads(tmp_path):
    shutil.copytree(
        ROOT,
        tmp_path / "src",
        symlinks=True,
        ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"),
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, tmp_path / "src"],
        check=True,
        timeout=LIMIT,
    )
    names = {Path(name).name for name in zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()}
    assert {
        "pen.safetensors",
        "paper_pen.safetensors",
        "boats.json",
        "SeaEdge.msg",
        "scribble.html",
        "report.html",
        "review.js",
        "style.css",
    } < names


def test_only_the_ros_subpackage_imports_ros():
    package = ROOT / "usv_obstacle_detection"
    importing = re.compile(
        r"^\s*(from|import) (rclpy|\w+_msgs|usv_obstacle_detection\.msg)", re.MULTILINE
    )
    assert {
        path.parent.name for path in package.rglob("*.py") if importing.search(path.read_text())
    } == {"ros"}


@pytest.mark.parametrize(
    ("command", "out", "old"),
    [
        ("adapt", "mine.safetensors", "mine.safetensors"),
        ("fit-boats", "boats.json", "boats.json"),
        ("hull", "hull.png", "hull.png"),
        ("hull", "hull.png", "hull_preview.jpg"),
        ("evaluate", ".", "scores.json"),
        ("evaluate", ".", "report.html"),
    ],
)
def test_no_command_replaces_a_file_unasked(tmp_path, command, out, old):
    (tmp_path / old).write_text("mine")
    with pytest.raises(InputError, match=f"{old} exists.*--overwrite"):
        cli(command, ROOT / "test/version_1/scribbles", "--out", tmp_path / out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
