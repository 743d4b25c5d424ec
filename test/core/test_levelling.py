"""A frame that is rolled further than the PEN knows is turned level, and looked at again."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import METRES, cli, quaternion, rendered, rippled

from usv_obstacle_detection.core.boxes import box_centres, warp_boxes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import list_images, read_image, roll_frame
from usv_obstacle_detection.core.labels import WATER
from usv_obstacle_detection.corridors import CorridorFinder, Status
from usv_obstacle_detection.datasets.pictures import find_pictures
from usv_obstacle_detection.detection.levelling import Levelled
from usv_obstacle_detection.detection.uprightness import ON_ITS_SIDE
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.boxed import match_boxes
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.parse import parse_sea_edge
from usv_obstacle_detection.messages.typestore import to_rosbags
from usv_obstacle_detection.pipeline.topics import scene_messages

STEEP = [-120, -90, -55, 45, 70, 90]


@given(st.integers(100, 2000), st.integers(100, 1200), st.integers(-150, 150), st.floats(0.2, 0.8))
def test_a_spot_in_the_level_view_is_put_back_where_it_was(width, height, degrees, share):
    spot = np.array([share * width, (1 - share) * height]).round()
    frame = np.zeros((height, width), np.uint8)
    cv2.circle(frame, spot.astype(int).tolist(), min(width, height) // 10, 255, -1)
    view = Levelled(frame, degrees)
    _, _, stats, _ = cv2.connectedComponentsWithStats((view.bgr > 127).view(np.uint8))
    x, y, w, h = stats[1:, :4].T
    things, inside = view.restore_things(Detections.of(np.array([x, y, x + w, y + h]).T))
    assert np.allclose(box_centres(things.xyxy[inside]), [spot + 0.5], atol=2)
    assert inside.sum() == 1  # its mirror images are dropped
    cells = cv2.resize(view.restore_cells(view.small), (width, height))
    middle = np.argwhere(cells > 127).mean(axis=0)[::-1]
    assert np.allclose(middle, spot, atol=0.005 * max(width, height) + 1)


@given(st.integers(-150, 150), st.integers(-2, 2))
def test_a_thing_that_the_frame_cuts_keeps_its_box(degrees, error):
    frame = np.zeros((288, 512), np.uint8)
    _, turn = roll_frame(frame, -degrees, (view := Levelled(frame, degrees)).bgr.shape)
    mirrored = warp_boxes(np.array([[error - 10.0, 100, error + 10, 120]]), turn)
    things, inside = view.restore_things(Detections.of(mirrored))
    assert inside.all() and things.xyxy.tolist() == [[0, 100, error + 10, 120]]


@pytest.mark.parametrize("degrees", STEEP)
def test_real_buoys_get_their_boxes_at_any_roll(data, detector, degrees):
    pictures = find_pictures([(data / "clips/gates.jsonl", data / "clips/gates")], [])[::5]
    found = wanted = 0
    for picture in pictures:
        bgr, turn = roll_frame(read_image(picture.path), degrees)
        true = warp_boxes(picture.things.xyxy, turn)
        true = true[((true >= 0) & (true <= bgr.shape[1::-1] * 2)).all(axis=1)]
        found += len(match_boxes(true, detector(bgr).obstacles.xyxy, bgr.shape[1])[0])
        wanted += len(true)
    assert wanted > 20 and found > 0.85 * wanted


@pytest.mark.parametrize("degrees", STEEP)
def test_real_water_is_the_same_at_any_roll(data, detector, degrees):
    agreement = []
    for bgr in map(read_image, list_images(data / "labelled/val/unseen_lake/images")[::4]):
        rolled, turn = roll_frame(bgr, degrees)
        moved = cv2.warpAffine(
            detector(bgr).labels, turn, bgr.shape[1::-1], flags=cv2.INTER_NEAREST, borderValue=255
        )
        agreement.append((detector(rolled).water_mask == (moved == WATER))[moved != 255].mean())
    assert np.mean(agreement) > 0.97


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("degrees", [-45, 38])
def test_the_scan_stops_at_a_kayak_when_the_boat_heels(detector, seed, degrees):
    roll, finder = np.radians(degrees), CorridorFinder(METRES)
    scene = detector(rendered([("paddler", 7, 0)], seed % 2, seed=seed, roll=roll).bgr)
    for stamp in np.arange(9.8, 10.2, 0.02):
        finder.add_imu(stamp, quaternion(roll))
    scan = finder(10, scene.edge, scene.obstacles).scan
    assert scan.clear[np.abs(scan.bearings).argmin()] < 7 * 1.05


@pytest.mark.parametrize("turn", [cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE])
def test_a_camera_on_its_side_gets_mask_and_boxes_but_no_corridor(detector, turn):
    view = rendered([("buoy", 8, 2)], shore=True)
    scene = detector(bgr := cv2.rotate(view.bgr, turn))
    assert (scene.water_mask == (cv2.rotate(view.labels, turn) == WATER)).mean() > 0.97
    assert "buoy" in scene.obstacles.classes
    sent = scene_messages(build.header(0, "camera"), scene, bgr)
    assert "obstacles" in sent
    for edge in (scene.edge, parse_sea_edge(to_rosbags(sent["sea_edge"]()))):
        assert (edge.rows == edge.near_rows).all()
        passage = CorridorFinder(METRES)(10.0, edge, scene.obstacles)
        assert passage.status == Status.UNKNOWN and ON_ITS_SIDE in passage.reason


def test_calm_water_on_its_side_is_rather_blind_than_taken_for_the_sky(data, detector):
    paths = list_images(data / "labelled/val/usvinland/images")[::3]
    scenes = [detector(np.rot90(read_image(path)).copy()) for path in paths]
    named = [scene for scene in scenes if scene.edge.reason == ON_ITS_SIDE]
    # The water now lies to the right.
    halves = [np.array_split(scene.water_mask, 2, axis=1) for scene in named]
    assert len(named) > len(paths) / 2
    assert sum(left.mean() > right.mean() for left, right in halves) < len(named) / 3


def test_a_remark_on_another_nodes_good_edge_does_not_close_the_corridors(detector):
    scene = detector(rendered().bgr)
    message = to_rosbags(build.sea_edge(build.header(0, "camera"), scene.edge))
    message.reason = "ok"
    assert CorridorFinder(METRES)(10.0, parse_sea_edge(message), scene.obstacles).corridors


def test_a_recording_on_its_side_is_run_with_a_warning_and_gives_no_mounting(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    bgr = rendered([("buoy", 8, 2)], shore=True).bgr
    for number in range(4):
        cv2.imwrite(str(folder / f"{number}.png"), np.rot90(rippled(bgr, number)))
    assert "on its side" in " ".join(cli("run", folder, "--out", tmp_path / "out").split())
    (results,) = (tmp_path / "out").glob("*.jsonl")
    for record in map(json.loads, results.read_text().splitlines()):
        assert record["status"] == "unknown" and record["obstacles"] and not record["corridors"]
    with pytest.raises(InputError, match=r"on its side.*4 of 4 frames"):
        cli("mounting", folder, "--hfov", 80)
