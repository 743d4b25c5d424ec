"""Masks and boxes as labelling tools export them."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from usv_obstacle_detection.cli.options import box_sources
from usv_obstacle_detection.datasets.box_files import read_box_file
from usv_obstacle_detection.datasets.pictures import find_pictures
from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.errors import InputError

LABELS = np.array([[0, 1, 2, 1]], np.uint8)


def with_palette(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(colours).tolist())
    return image


MASKS = {
    "palette": with_palette(LABELS, [[0, 0, 0], [128, 0, 0], [0, 128, 0]]),
    "optimised palette": with_palette(2 - LABELS, [[2] * 3, [1] * 3, [0] * 3]),
    "16 bits": Image.fromarray(LABELS.astype(np.uint16)),
    "widened to 16 bits": Image.fromarray(LABELS.astype(np.uint16) * 257),
    "with alpha": Image.fromarray(LABELS).convert("RGBA"),
    "WaSR": Image.fromarray(
        np.array([[247, 195, 37], [41, 167, 224], [90, 75, 164]], np.uint8)[LABELS]
    ),
}


@pytest.mark.parametrize("kind", MASKS)
def test_class_numbers_however_they_are_stored(tmp_path, kind):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros((1, 4, 3), np.uint8))
    MASKS[kind].save(tmp_path / "am.png")
    assert np.array_equal(find_sites(tmp_path)[0].read(0)[1], LABELS)


def test_roboflows_masks_mean_what_their_table_says(tmp_path):
    cv2.imwrite(str(tmp_path / "a_jpg.rf.0f.jpg"), np.zeros((1, 4, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "a_jpg.rf.0f_mask.png"), LABELS)
    (tmp_path / "_classes.csv").write_text("Pixel Value, Class\n0, background\n1, Buoy\n\n2, Water")
    assert find_sites(tmp_path)[0].read(0)[1].tolist() == [[3, 0, 1, 0]]


def test_coco_ids_may_be_text(tmp_path):
    coco = {
        "images": [{"id": "1", "file_name": "a.jpg", "width": 640, "height": 480}],
        "categories": [{"id": 9, "name": "boat"}],
        "annotations": [{"image_id": 1, "category_id": "9", "bbox": [1, 50, 100, 20]}],
    }
    (path := tmp_path / "coco.json").write_text(json.dumps(coco))
    assert read_box_file(path)[0].boxes.xyxy.tolist() == [[1, 50, 101, 70]]
    path.write_text(json.dumps(coco | {"images": []}))
    with pytest.raises(InputError, match="no image with the id 1"):
        read_box_file(path)


@pytest.mark.parametrize("given", ["", "data.yaml", "train", "train/labels"])
def test_yolo_labels_as_boxes_or_outlines(tmp_path, given):
    for part in ("images", "labels"):
        (tmp_path / "train" / part).mkdir(parents=True)
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"train/images/{name}.jpg"), np.zeros((100, 200, 3), np.uint8))
    (tmp_path / "data.yaml").write_text("names: {0: Red_Buoy, 1: boat}")
    (label := tmp_path / "train/labels/a.txt").write_text(
        "0 0.5 0.5 0.1 0.2\r\n\r\n1 0.1 0.1 0.3 0.1 0.3 0.4\r\n"
    )
    full, empty = find_pictures(box_sources([str(tmp_path / given)]), [])
    assert full.things.xyxy.ravel() == pytest.approx([90, 40, 110, 60, 20, 10, 60, 40])
    assert full.things.classes.tolist() == ["red_buoy", "boat"] and not len(empty.things)
    label.write_text("0 100 50 20 20")
    with pytest.raises(InputError, match=r"a\.txt, line 1: .*from 0 to 1"):
        read_box_file(tmp_path / given)
