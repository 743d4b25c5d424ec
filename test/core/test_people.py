from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import fake_yolo

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.parse import parse_detections
from usv_obstacle_detection.people import Detections, PersonDetector

FRAME = np.zeros((720, 1280, 3), np.uint8)  # letterboxed at half size, with 140 rows above
# Centre, size and class, in the network's pixels: a person twice, a surfboard and a dog.
THINGS = [
    (100, 300, 40, 80, 0, 0.9),
    (102, 301, 40, 80, 0, 0.8),
    (110, 340, 120, 20, 37, 0.6),
    (400, 300, 50, 50, 16, 0.9),
]
COCO = {
    "names": str({i: {0: "person", 8: "boat", 37: "surfboard"}.get(i, f"c{i}") for i in range(80)}),
    "task": "detect",
}


def flat(rows=25200):
    output = np.zeros((1, rows, 85))
    for row, (*xywh, number, score) in zip(output[0], THINGS, strict=False):
        row[:5], row[5 + number] = [*xywh, 1], score
    return output


def listed():
    return np.array(
        [
            [x - w / 2, y - h / 2, x + w / 2, y + h / 2, score, number]
            for x, y, w, h, number, score in THINGS
        ]
    )


GRIDS = [np.zeros((1, 3, side, side, 85)) for side in (8, 4, 2)]
LAYOUTS = {
    "yolov7 flat": ([flat()], {}),
    "yolov7 flat, then its grids": ([flat(999), *GRIDS], {}),
    "float16": ([flat(999)], {"half": True}),
    "dynamic": ([flat(999)], {"shape": ("batch", 3, "height", "width")}),
    "yolov7 end to end": ([np.column_stack([np.zeros(4), listed()[:, [0, 1, 2, 3, 5, 4]]])], {}),
    "ultralytics": ([np.delete(flat(8400), 4, axis=2).transpose(0, 2, 1)], {"metadata": COCO}),
    "ultralytics with nms": ([np.pad(listed(), ((0, 296), (0, 0)))[None]], {"metadata": COCO}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(tmp_path, layout):
    outputs, options = LAYOUTS[layout]
    found = PersonDetector(fake_yolo(tmp_path / "m.onnx", *outputs, **options))(FRAME)
    assert found.classes.tolist() == ["person", "boat"]
    assert found.xyxy.tolist() == [[160, 240, 240, 400], [100, 380, 340, 420]]
    assert found.scores == pytest.approx([0.9, 0.6], abs=1e-3)


def test_an_export_with_its_own_class_names(tmp_path):
    output = np.zeros((1, 6, 8400))
    output[0, :, 0] = [100, 300, 40, 80, 0, 0.9]
    model = fake_yolo(tmp_path / "m.onnx", output, metadata={"names": "{0: 'Kayak', 1: 'Person'}"})
    assert PersonDetector(model)(FRAME).classes.tolist() == ["person"]


def test_no_rows_are_no_boxes(tmp_path):
    assert PersonDetector(fake_yolo(tmp_path / "m.onnx", np.zeros((0, 7))))(FRAME).xyxy.shape == (
        0,
        4,
    )


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        (GRIDS, "1x3x8x8x85.*raw grids"),
        ([np.zeros((1, 1000))], "1x1000.*no known layout"),
        ([np.zeros((1, 56, 8400))], "no known layout"),
        ([flat(999) - 5], "no known layout"),
        (
            [np.delete(flat(999), 4, axis=2).transpose(0, 2, 1) / ([[640]] * 4 + [[1]] * 80)],
            "from 0 to 1",
        ),
    ],
)
def test_other_layouts_are_refused_with_the_export_command(tmp_path, outputs, words):
    with pytest.raises(InputError, match=f"{words}.*export.py --weights"):
        PersonDetector(fake_yolo(tmp_path / "m.onnx", *outputs))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "yolov7.pt").write_bytes(b"PK checkpoint")
    with pytest.raises(InputError, match=r"export\.py"):
        PersonDetector(tmp_path / "yolov7.pt")


@pytest.mark.parametrize(
    ("name", "box", "score"),
    [
        ("002", (151, 269, 396, 481), 0.68),
        ("006", (122, 189, 384, 430), 0.61),
        ("010", (365, 136, 610, 332), 0.61),
    ],
)
def test_real_tensors(data, tmp_path, name, box, score):
    model = fake_yolo(
        tmp_path / "m.onnx", np.load(data / f"people/yolo_outputs/{name}.npz")["output"], half=True
    )
    found = PersonDetector(model)(cv2.imread(str(data / f"people/paddlers/{name}.jpg")))
    assert found.persons[0] == pytest.approx(box, abs=2)
    assert found.scores[found.classes == "person"][0] == pytest.approx(score, abs=0.01)
    assert name != "010" or not len(found.boats)


@pytest.mark.parametrize(
    ("names", "kind", "colour"),
    [
        (["Person", "0", 1, "kayaker", "PEOPLE"], "person", ""),
        (
            [" BOAT", "SurfBoard", "8", "9.0", "37", "42", "sailboat", "Vessels", "cargo ship"],
            "boat",
            "",
        ),
        (["red_buoy", "buoy_red", "Red-Ball", "RedBuoy"], "buoy", "red"),
        (["buoy", "red_green_buoy"], "buoy", ""),
        (["swimmer"], "swimmer", ""),
        (["dog", "16", "", "obstacle"], "obstacle", ""),
    ],
)
def test_classes_by_name_in_any_case_or_by_coco_number(names, kind, colour):
    found = Detections.from_named(np.zeros((len(names), 4)), np.ones(len(names)), names)
    assert set(found.classes) == {kind} and set(found.colours) == {colour}


@pytest.mark.parametrize("layout", ["grid", "end to end"])
def test_a_yolov7_with_its_own_classes_needs_their_names(tmp_path, layout):
    grid = np.zeros((1, 25200, 8))
    grid[0, 0] = 100, 300, 40, 80, 0.9, 0.9, 0, 0
    model = fake_yolo(
        tmp_path / "m.onnx", grid if layout == "grid" else [[0, 80, 260, 120, 340, 0, 0.9]]
    )
    assert PersonDetector(model, classes="red_buoy, boat, person")(FRAME).classes.tolist() == [
        "buoy"
    ]
    if layout == "grid":
        with pytest.raises(InputError, match="yolo_classes"):
            PersonDetector(model)
    else:  # this stand-in has no layers that would tell its number of classes
        assert "COCO" in PersonDetector(model).warning


def test_yolox_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.hstack([rng.normal(0.5, 0.6, (3549, 4)), rng.uniform(0, 0.02, (3549, 81))])
    with pytest.raises(InputError, match="YOLOX"):
        PersonDetector(fake_yolo(tmp_path / "m.onnx", rows[None], shape=(1, 3, 416, 416)))


def test_yolo_ros_messages_are_read():
    centre = SimpleNamespace(position=SimpleNamespace(x=50, y=40), theta=0)
    box = SimpleNamespace(center=centre, size=SimpleNamespace(x=20, y=10))
    found = parse_detections(
        SimpleNamespace(
            detections=[SimpleNamespace(bbox=box, class_id=0, class_name="green buoy", score=0.8)]
        )
    )
    assert (found.xyxy.tolist(), found.colours.tolist()) == ([[40, 35, 60, 45]], ["green"])
