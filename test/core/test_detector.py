from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import rendered

from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.detection import METHODS, EdgeEnd, ObstacleDetector
from usv_obstacle_detection.detection.outline import trace_outline
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.mask_scores import count_masks, mask_figures


def unaccounted(labels, rows, xyxy):
    """Pixels below the edge that are not water, not hull, and in no box."""
    left = (np.arange(len(labels))[:, None] >= rows) & (labels != 1) & (labels != 4)
    for x1, y1, x2, y2 in np.array(xyxy, int).reshape(-1, 4):
        left[y1:y2, x1:x2] = False
    return int(left.sum())


@pytest.mark.parametrize(
    ("site", "iou"),
    [("unseen_lake", 0.98), ("unseen_river", 0.98), ("mastr1325", 0.965), ("usvinland", 0.965)],
)
def test_real_water_is_found_and_edge_and_boxes_account_for_the_rest(data, detector, site, iou):
    counts = Counter()
    for image, truth in find_sites(data / "labelled/val" / site)[0]:
        scene = detector(image)
        counts.update(count_masks(truth, scene.labels))
        assert unaccounted(scene.labels, scene.sea_edge[:, 1], scene.obstacles.xyxy) == 0
    figures = mask_figures(counts)
    assert figures["water_iou"] >= iou
    assert site != "unseen_lake" or figures["f1"] >= 0.85


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_edge_and_boxes_account_for_any_labels(seed, height, width, with_hull):
    rng = np.random.default_rng(seed)
    labels = rng.choice(np.array([0, 1, 2], np.uint8), (height, width), p=rng.dirichlet([1, 4, 1]))
    hull = rng.random(labels.shape) < 0.1 if with_hull else None
    if with_hull:
        labels[hull] = 4
    found = trace_outline(labels, hull)
    assert unaccounted(labels, found.rows, found.afloat) == 0
    assert (found.rows <= found.near_rows).all()
    assert all(x1 < x2 and y1 < y2 for x1, y1, x2, y2 in found.afloat + found.notches)


@given(st.integers(-58, 58), st.integers(110, 180))
def test_a_straight_shore_gets_no_box_at_any_roll_but_a_thing_on_it_does(degrees, middle):
    y, x = np.mgrid[:288, :512] - np.array([middle, 256])[:, None, None]
    labels = (y > np.tan(np.radians(degrees)) * x).astype(np.uint8)
    assert trace_outline(labels, None).notches == []
    labels[np.hypot(x, y) < 14] = 0
    ((x1, y1, x2, y2),) = trace_outline(labels, None).notches
    assert x1 <= 256 < x2 and y1 < middle + 10 < y2 and x2 - x1 <= 28


@pytest.mark.parametrize("size", [(1920, 1080), (333, 777), (97, 61), (3000, 200), (640, 640)])
def test_any_size_gives_results_in_its_own_pixels(detector, size):
    view = rendered([("buoy", 7, 0)], size=(512, max(64, 512 * size[1] // size[0])), shore=True)
    scene = detector(cv2.resize(view.bgr, size))
    truth = cv2.resize(view.labels, size, interpolation=cv2.INTER_NEAREST) == 1
    assert scene.labels.shape == size[::-1] and scene.labels.dtype == np.uint8
    assert (scene.water_mask == truth).mean() > 0.95
    assert unaccounted(scene.labels, scene.sea_edge[:, 1], scene.obstacles.xyxy) == 0
    assert np.array_equal(scene.sea_edge[:, 0], np.arange(size[0]))


@pytest.mark.parametrize("shore", [False, True])
@pytest.mark.parametrize("roll", [0, 0.25])
def test_a_post_across_the_horizon_notches_the_edge_and_gets_a_box(detector, shore, roll):
    scene = detector(rendered([("post", 8, 0)], shore, roll=roll).bgr)
    x, y = 256 + 38 * np.sin(roll), 144 + 38 * np.cos(roll)  # its foot
    assert any(
        x1 <= x <= x2 and abs(y2 - y) < 8 and y1 < 150 for x1, y1, x2, y2 in scene.obstacles.xyxy
    )
    assert scene.sea_edge[int(x), 1] == pytest.approx(y, abs=6)
    assert scene.edge.ends[int(x)] == EdgeEnd.SOLID
    assert shore or scene.edge.ends[20] == EdgeEnd.HORIZON


def nothing_to_see():
    rng, shape = np.random.default_rng(0), (360, 640, 3)
    stamped = np.zeros(shape, np.uint8)
    cv2.putText(stamped, "12:00:01", (9, 30), 0, 0.7, (255, 255, 255), 2)
    thumb = cv2.resize(
        rng.uniform(0.3, 1, (3, 4, 1)) * (30, 40, 120), shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    return {
        "black": np.zeros(shape),
        "blown out": np.full(shape, 255),
        "sea blue": np.full(shape, (140, 90, 30)),
        "dark noise": rng.normal(8, 5, shape),
        "static": rng.uniform(0, 255, shape),
        "time stamp on black": stamped,
        "thumb on the lens": thumb + rng.normal(0, 2, shape),
        "one pixel": np.zeros((1, 1, 3)),
    }


@pytest.mark.parametrize("kind", nothing_to_see())
def test_a_frame_that_shows_nothing_is_unknown(detector, kind):
    scene = detector(nothing_to_see()[kind].clip(0, 255).astype(np.uint8))
    assert scene.blind and (scene.labels == 4).all() and not scene.water_mask.any()
    assert scene.sea_edge.shape == (0, 2) and scene.obstacles.xyxy.shape == (0, 4)


def test_only_sky_water_or_land_is_not_split_in_three(data, detector):
    lake = find_sites(data / "labelled/val/unseen_lake")[0].read(0)[0]
    river = find_sites(data / "labelled/val/unseen_river")[0].read(20)[0]
    assert detector(lake[280:, 150:450]).water_mask.mean() > 0.98
    assert detector(lake[:90]).water_mask.mean() < 0.01
    assert detector(river[40:140, :200]).water_mask.mean() < 0.02


@pytest.mark.parametrize("form", ["pixels", "shares", "file", "file of 0 and 1"])
def test_the_own_hull_is_neither_water_nor_a_box(form, tmp_path, frame):
    polygon = np.array([[180, 288], [256, 220], [330, 288]])
    bgr = cv2.fillPoly(frame.copy(), [polygon], (30, 30, 200))
    mask = cv2.fillPoly(np.zeros((576, 1024), np.uint8), [2 * polygon], 1 if "1" in form else 255)
    cv2.imwrite(str(tmp_path / "hull.png"), mask)
    hull = {"pixels": polygon, "shares": polygon / (512, 288)}.get(form, tmp_path / "hull.png")
    scene = ObstacleDetector(hull=hull)(bgr)
    assert scene.labels[270, 256] == 4 and scene.edge.near_rows[256] == pytest.approx(220, abs=2)
    assert not any(y2 > 240 and x2 - x1 > 100 for x1, _, x2, y2 in scene.obstacles.xyxy)


def test_a_hull_mask_of_another_shape_is_refused(frame):
    with pytest.raises(InputError, match="another shape"):
        ObstacleDetector(hull=np.eye(100, dtype=bool))(frame)


def test_an_upside_down_camera_gives_the_same_scene_in_its_own_pixels(detector, frame):
    upright = detector(frame)
    turned = ObstacleDetector(upside_down=True)(frame[::-1, ::-1])
    assert np.array_equal(turned.labels, upright.labels[::-1, ::-1])
    assert np.array_equal(
        turned.obstacles.xyxy[:, [2, 3, 0, 1]], [512, 288] * 2 - upright.obstacles.xyxy
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_water_and_only_ssm_keeps_state(method):
    detector = ObstacleDetector(method)
    view = rendered(shore=True, size=(512, 384))
    first = detector(view.bgr)
    assert (first.water_mask == (view.labels == 1)).mean() > 0.8
    detector(rendered(shore=True, seed=5, pitch=0.2, roll=0.2).bgr)
    assert np.array_equal(first.labels, detector(view.bgr).labels) == (method != "ssm")


@pytest.mark.parametrize(
    "bad",
    [
        None,
        np.zeros((9, 9), np.uint8),
        np.zeros((9, 9, 3)),
        np.zeros((0, 9, 3), np.uint8),
        np.zeros((9, 9, 4), np.uint8),
    ],
)
def test_a_wrong_array_is_refused_with_what_was_expected(detector, bad):
    with pytest.raises(InputError, match="H x W x 3 uint8"):
        detector(bad)


def test_a_huge_frame_is_refused(detector):
    with pytest.raises(InputError, match="over the limit"):
        detector(np.broadcast_to(np.uint8(0), (20000, 20000, 3)))


@pytest.mark.parametrize("method", ["ssm", "ssm-s"])
def test_outliers_do_not_flood_real_water(method, data):
    for image, truth in list(find_sites(data / "labelled/train/mastr1325")[0])[::150]:
        assert ObstacleDetector(method)(image).water_mask[truth == 1].mean() > 0.95
