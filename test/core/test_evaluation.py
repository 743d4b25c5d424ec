import json

import cv2
import numpy as np
import pytest
from scipy.io import savemat
from support import cli, rendered

from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.mask_scores import count_masks, mask_figures
from usv_obstacle_detection.evaluation.protocol import Marks, count_marks

VIEW = rendered([("buoy", 6, 2)], shore=True)
BUOY = np.array(Marks.from_labels(VIEW.labels).small[0])


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image)


def scores(tmp_path, *words):
    cli("evaluate", *words, "--out", tmp_path / "out", "--overwrite")
    return json.loads((tmp_path / "out/scores.json").read_text())


@pytest.mark.parametrize(
    ("image", "mask", "stored", "read"),
    [
        ("0001.jpg", "0001m.png", [0, 1, 2, 4], [0, 1, 2, 4]),
        (
            "MaSTr1325_images_512x384/0001.jpg",
            "MaSTr1325_masks_512x384/0001m.png",
            [0, 1, 2, 4],
            [0, 1, 2, 4],
        ),
        ("val/images/a.jpg", "val/semantic_masks/a.png", [0, 1, 2, 255], [0, 1, 2, 4]),
        ("images/a.JPG", "masks/A.PNG", [0, 1, 0, 1], [3, 1, 3, 1]),
        ("Images/a.png", "Masks/a.png", [0, 255, 0, 255], [3, 1, 3, 1]),
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_each_layout_and_mask_convention(tmp_path, image, mask, stored, read, channels):
    write(tmp_path / image, np.zeros((1, 4, 3), np.uint8))
    write(tmp_path / mask, np.dstack([np.array([stored], np.uint8)] * channels))
    write(tmp_path / "val/panoptic_masks/a.png", np.full((1, 4, 3), (1, 2, 3), np.uint8))
    assert find_sites(tmp_path)[0].read(0)[1].tolist() == [read]


@pytest.mark.parametrize(
    ("name", "mask", "words"),
    [
        ("a", [[7]], "value 7"),
        ("a", [[[1, 2, 3]]], "not colours"),
        ("b", [[1]], "no mask named a"),
        ("a", [[1, 1]], "is 2x1"),
    ],
)
def test_bad_masks_are_named(tmp_path, name, mask, words):
    write(tmp_path / "images/a.png", np.zeros((1, 1, 3), np.uint8))
    write(tmp_path / f"masks/{name}.png", np.array(mask, np.uint8))
    with pytest.raises(InputError, match=words):
        find_sites(tmp_path)[0].read(0)


def test_mask_figures_on_known_mistakes():
    truth = np.repeat(np.array([2, 1], np.uint8), 200)[:, None].repeat(512, axis=1)
    truth[300:325, 100:125] = truth[300:310, 200:210] = 0
    said = truth.copy()
    said[300:325, 100:125], said[350:360, 400:410], said[200:204] = 1, 0, 2
    figures = mask_figures(count_masks(truth, said))
    assert [
        figures[n] for n in ("afloat", "recall", "phantoms_per_frame", "f1", "unsafe_frames")
    ] == [2, 0.5, 1, 0.5, 1]
    assert figures["edge_error"] == pytest.approx(0.01)


def test_the_protocol_on_known_mistakes():
    small = np.array([[10.0, 60, 20, 70], [40, 60, 50, 70], [70, 52, 80, 62], [90, 90, 93, 93]])
    truth = Marks(100, np.full(100, 50), small, np.array([[20.0, 80, 40, 100]]))
    rows = np.where(np.arange(100) // 10 == 7, 60, 50)  # swallows the third
    boxes = np.array(
        [
            [11.0, 61, 21, 71],
            [9, 59, 19, 69],
            [60, 80, 70, 90],
            [22, 82, 30, 90],
            [0, 40, 9, 55],
            [0, 90, 2, 92],
        ]
    )
    counts = count_marks(truth, rows, boxes)
    assert (counts["tp"], counts["fn"], counts["fp"]) == (2, 1, 1)
    assert counts["rmse"] == pytest.approx(np.sqrt(10) / 100)


def test_a_method_and_its_masks_score_alike_and_names_stay_text(tmp_path):
    name = "<img src=x onerror=alert(1)>"
    write(tmp_path / f"site/images/{name}.png", VIEW.bgr)
    write(tmp_path / f"site/masks/{name}.png", VIEW.labels)
    boxes = [{"class": "sea", **dict(zip(("x1", "y1", "x2", "y2"), BUOY, strict=True))}]
    (tmp_path / "b.jsonl").write_text(
        json.dumps({"image": f"{name}.png", "width": 512, "height": 288, "boxes": boxes})
    )
    own = scores(
        tmp_path,
        tmp_path / "site",
        "--robustness",
        "--reliability",
        "--boxed",
        f"{tmp_path}/b.jsonl={tmp_path}/site/images",
    )
    assert own["sets"]["site"]["water_iou"] > 0.98 and own["sets"]["site"]["box_f"] == 1
    assert all(row["water_iou"] > 0.95 for row in own["robustness of site"].values())
    # The buoy is off the middle, so it is found only if its label moved with the picture.
    things = own["robustness of b"]
    assert things.keys() == own["robustness of site"].keys()
    assert [things[key]["found"] for key in ("clean", "mirrored", "roll", "haze")] == [1] * 4
    assert (things["clean"]["things"], things["roll"]["things"]) == (1, 2)
    assert [
        (row["safe"], row["found"], row["colour_right"])
        for row in own["boxes, classes and colours"].values()
    ] == [(1, 1, None)]
    assert own["weights"]["name"] == "the shipped weights"
    assert name not in (tmp_path / "out/report.html").read_text()
    cli("run", tmp_path / "site/images", "--out", tmp_path / "run")
    assert scores(tmp_path, tmp_path / "site", "--masks", tmp_path / "run")["sets"] == own["sets"]


def test_modd_and_modd2(tmp_path):
    def cell(value):
        cells = np.empty((1, 1), object)
        cells[0, 0] = np.array(value, float)
        return cells

    edge, box = [[1, 145], [200, 145], [512, 145]], BUOY + [1, 1, 0, 0]
    write(tmp_path / "modd/data/01/images/00001.jpg", VIEW.bgr)
    savemat(
        tmp_path / "modd/data/01/gt.mat",
        {"horizonts": cell(edge), "smallobjects": cell(box[:, None]), "largeobjects": cell([])},
    )
    for name in ("kope", "piran"):
        (folder := tmp_path / f"modd2/annotationsV2/{name}/ground_truth").mkdir(parents=True)
        unseen = [[400, 250, 5, 5], [300, 250, 4, 6]]  # the second is too small to count
        things = [[*box[:2], *(BUOY[2:] - BUOY[:2])], *unseen * (name == "piran")]
        for stem in ("00000006L", "00000007L"):
            write(tmp_path / f"modd2/video_data/{name}/frames/{stem}.jpg", VIEW.bgr)
            savemat(
                folder / f"{stem}.mat", {"annotations": {"sea_edge": edge, "obstacles": things}}
            )
    sets = scores(tmp_path, tmp_path / "modd", tmp_path / "modd2")["sets"]
    assert (
        sets["01"] == sets["kope"] and sets["01"]["box_f"] == 1 and sets["01"]["edge_rmse"] < 0.01
    )
    assert (sets["all of MODD2"]["frames"], sets["all of MODD2"]["box_recall"]) == (2, 0.6667)
