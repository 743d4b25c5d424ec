"""Upside down, calm water passes for sky, and a corridor would run through the clouds."""

from unittest.mock import patch

import cv2
import pytest
from support import METRES, VERSION_1, cli, rendered

from usv_obstacle_detection.core.images import list_images, read_image, roll_frame
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.detection import ObstacleDetector, segmenter
from usv_obstacle_detection.detection.uprightness import ON_ITS_SIDE, UPSIDE_DOWN
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings import DetectorSettings

CALM = [f"labelled/val/{site}/images" for site in ("mastr1325", "usvinland", "unseen_river")]
ODD = ["labelled/val/tampere/images", "boxed/unseen_harbour", "boxed/unseen_litter", "clips/canal"]


@pytest.mark.parametrize("folder", CALM)
def test_real_frames_that_are_upside_down_seldom_get_corridors(data, detector, folder):
    paths = list_images(data / folder)
    scenes = (detector(cv2.flip(read_image(path), -1)) for path in paths)
    passages = [CorridorFinder(METRES)(10.0, scene.edge, scene.obstacles) for scene in scenes]
    assert sum(bool(passage.corridors) for passage in passages) <= 0.05 * len(paths)
    assert sum(UPSIDE_DOWN in passage.reason for passage in passages) > len(paths) / 2


@pytest.mark.parametrize("folder", CALM + ODD)
def test_no_real_upright_frame_is_taken_for_upside_down_or_rolled(data, detector, folder):
    with patch.object(segmenter, "Levelled", wraps=segmenter.Levelled) as levelled:
        reasons = {detector(read_image(path)).edge.reason for path in list_images(data / folder)}
    assert "" in reasons and not reasons & {UPSIDE_DOWN, ON_ITS_SIDE}
    levelled.assert_not_called()


def test_weights_of_version_1_are_told_which_way_is_up(data):
    old, unchecked = (
        ObstacleDetector(weights=VERSION_1 / "pen.safetensors", check_upright=check)
        for check in (True, False)
    )
    for bgr in map(read_image, list_images(data / CALM[0])[::8]):
        for view in (bgr, roll_frame(bgr, 45)[0]):
            assert (old(view).labels == unchecked(view).labels).all()
        assert old(cv2.flip(bgr, -1)).edge.reason == UPSIDE_DOWN
        assert unchecked(cv2.flip(bgr, -1)).edge.reason != UPSIDE_DOWN
        assert old(cv2.rotate(bgr, cv2.ROTATE_90_CLOCKWISE)).edge.reason == ON_ITS_SIDE


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("declared", [False, True])
def test_the_picture_must_agree_with_the_setting_unless_the_check_is_off(turned, declared):
    bgr = rendered(shore=True).bgr
    for check in (True, False):
        settings = DetectorSettings(upside_down=declared, check_upright=check)
        scene = ObstacleDetector.from_settings(settings)(cv2.flip(bgr, -1) if turned else bgr)
        assert (scene.edge.reason == UPSIDE_DOWN) == (check and turned != declared)


@pytest.mark.parametrize(
    "words",
    [("hull",), ("mounting", "--hfov", 80), ("scribble", "--out", "s", "--no-browser")],
    ids=lambda words: words[0],
)
def test_a_recording_that_is_mostly_upside_down_is_refused_by_name(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "frames").mkdir()
    bgr = rendered(shore=True).bgr
    for number in range(30):  # the upright ones alone would be enough for an answer
        cv2.imwrite(str(folder / f"{number}.png"), bgr if number >= 18 else cv2.flip(bgr, -1))
    with pytest.raises(InputError, match=r"seems to be upside down.* of \d+ frames"):
        cli(words[0], folder, *words[1:])
