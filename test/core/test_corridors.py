import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LIMIT

from usv_obstacle_detection.corridors import CorridorFinder, Status, free_corridors
from usv_obstacle_detection.detection import EdgeEnd, SeaEdge
from usv_obstacle_detection.people import Detections
from usv_obstacle_detection.settings import FinderSettings

NO_BOXES = np.empty((0, 4))
FOCAL = 320 / np.tan(np.radians(40))
BOXES = st.lists(
    st.tuples(st.integers(0, 630), st.integers(240, 470), st.integers(1, 120)), max_size=5
).map(
    lambda rows: np.array([[x, y, min(640, x + w), y + 10] for x, y, w in rows], float).reshape(
        -1, 4
    )
)


def edge(rows=240, end=EdgeEnd.SOLID):
    return SeaEdge(
        640, 480, np.broadcast_to(rows, 640), np.full(640, end, np.uint8), np.full(640, 480)
    )


def persons(*boxes):
    return Detections.from_named(boxes, np.ones(len(boxes)), ["person"] * len(boxes))


def is_open(passage, column):
    return any(c.left_column < column < c.right_column for c in passage.corridors)


@given(st.lists(st.tuples(st.integers(-20, 120), st.integers(-20, 120)), max_size=8))
def test_free_corridors_are_exactly_what_is_not_blocked(blocked):
    free = free_corridors(blocked, 100)
    for x in np.arange(100) + 0.5:
        assert any(a < x < b for a, b in free) != any(min(pair) < x < max(pair) for pair in blocked)
    assert (np.diff(free.ravel()) >= 0).all()


@given(BOXES, BOXES, st.integers(0, 10**6))
def test_no_image_corridor_overlaps_anything_blocked(boxes, people, seed):
    rows = np.random.default_rng(seed).integers(230, 330, 8).repeat(80)
    finder = CorridorFinder()
    finder.add_detections(1, persons(*people))
    passage = finder(1, edge(rows), boxes)
    for c in passage.corridors:
        for left, right in [*boxes[:, ::2], *passage.hidden_boats.keep_out]:
            assert right <= c.left_column or left >= c.right_column
        assert rows[int(c.left_column) : int(np.ceil(c.right_column))].max() <= c.clear_row <= 288


@given(BOXES, st.integers(0, 10**6))
def test_no_metric_corridor_comes_near_anything_blocked(boxes, seed):
    rows = np.random.default_rng(seed).choice([241, 241, 241, 270, 330], 8).repeat(80)
    finder = CorridorFinder(FinderSettings(camera_height=1, hfov=80, look_ahead=6))
    finder.add_imu(1, (0, 0, 0, 1))
    feet = [np.linspace((x1, y2), (x2, y2), 20) for x1, _, x2, y2 in boxes]
    u, v = np.vstack([np.column_stack([np.arange(640), rows]), *feet]).T
    places = (FOCAL + 1j * (320 - u)) / (v - 240)
    for c in finder(1, edge(rows), boxes).corridors:
        assert c.clear_range >= 6 and c.width >= 2
        for heading in np.linspace(c.right_bearing, c.left_bearing, 9):
            turned = places * np.exp(-1j * heading)
            assert not (
                (np.abs(turned.imag) < 1) & (turned.real > 0) & (turned.real < c.clear_range)
            ).any()


def test_a_canals_middle_is_open_and_a_near_quay_is_not():
    canal = CorridorFinder()(
        1, edge(np.interp(np.arange(640), [0, 280, 360, 639], [420, 245, 245, 420])), NO_BOXES
    )
    assert canal.status == Status.IMAGE_ONLY and "hfov" in canal.reason
    assert is_open(canal, 320) and not is_open(canal, 100) and not is_open(canal, 560)
    assert np.isnan([canal.corridors[0].left_bearing, canal.corridors[0].width]).all()
    assert not CorridorFinder()(1, edge(380), NO_BOXES).corridors


def test_with_a_lens_but_no_height_corridors_have_bearings_only():
    passage = CorridorFinder(FinderSettings(hfov=80))(1, edge(), np.array([[300.0, 250, 640, 270]]))
    (corridor,) = passage.corridors
    assert (
        "camera_height" in passage.reason
        and passage.scan is None
        and np.isnan(corridor.clear_range)
    )
    assert (corridor.left_bearing, corridor.right_bearing) == pytest.approx(
        np.arctan([320 / FOCAL, 20 / FOCAL])
    )


@pytest.mark.parametrize(
    ("foot", "end", "boats"),
    [
        (150, EdgeEnd.SOLID, 0),
        (225, EdgeEnd.SOLID, 1),
        (300, EdgeEnd.SOLID, 1),
        (150, EdgeEnd.HORIZON, 1),
    ],
)
def test_only_a_person_clearly_ashore_gets_no_boat(foot, end, boats):
    finder = CorridorFinder()
    finder.add_detections(1, persons([310, foot - 40, 330, foot]))
    passage = finder(1, edge(end=end), NO_BOXES)
    assert len(passage.hidden_boats.xyxy) == boats and is_open(passage, 320) == (not boats)


@pytest.mark.parametrize("stamped", [True, False])
def test_a_slow_detectors_boats_stand_and_widen_and_then_all_is_unknown(stamped):
    finder, widths = CorridorFinder(), []
    finder.add_detections(10 * stamped, persons([310, 260, 330, 300]), now=0)
    for age in (0, 0.3, 1.0, 1.9):
        passage = finder((10 + age) * stamped, edge(), NO_BOXES, now=age)
        assert not is_open(passage, 320) and passage.sources["detections"] == pytest.approx(age)
        widths.append(np.diff(passage.hidden_boats.keep_out).item())
    assert widths == sorted(set(widths))
    passage = finder(12.1 * stamped, edge(), NO_BOXES, now=2.1)
    assert (
        passage.status == Status.UNKNOWN
        and not passage.corridors
        and "person detector" in passage.reason
    )


def test_never_falsely_free():
    assert CorridorFinder()(1, SeaEdge.unknown(640, 480), NO_BOXES).status == Status.UNKNOWN
    assert CorridorFinder()(1, edge(), np.full((1, 4), np.nan)).status == Status.UNKNOWN
    assert (
        CorridorFinder(FinderSettings(expect_detections=True))(1, edge(), NO_BOXES).status
        == Status.UNKNOWN
    )
    finder = CorridorFinder()
    finder.add_detections(1, persons([1500, 700, 1550, 800]))
    assert "detections_width" in finder(1, edge(), NO_BOXES).reason


def test_detections_from_before_a_jump_in_time_are_not_taken_as_fresh():
    finder = CorridorFinder()
    finder.add_detections(11, persons(), now=0)
    assert finder(11, edge(), NO_BOXES, now=0).corridors
    assert finder(10, edge(), NO_BOXES, now=0.1).status == Status.UNKNOWN
    finder.add_detections(10, persons(), now=0.1)
    assert finder(10.1, edge(), NO_BOXES, now=0.2).corridors


def test_an_unmasked_bow_is_named():
    finder = CorridorFinder(FinderSettings(camera_height=1, hfov=80))
    passages = [finder(t, edge(), np.array([[200.0, 380, 440, 480]])) for t in np.arange(1, 4, 0.5)]
    assert (
        not passages[-1].corridors
        and "hull_mask" in passages[-1].reason
        and "bow" not in passages[0].reason
    )


def test_tracks_and_the_imu_survive_a_change_of_settings():
    settings = FinderSettings(camera_height=1, hfov=80)
    box = np.array([[300.0, 270, 330, 300]])
    finder = CorridorFinder(settings)
    for step in range(30):
        finder.add_imu(1 + step / 50, (0, 0, 0, 1))
    before = [finder(1 + step / 10, edge(), box) for step in range(4)][-1]
    finder.configure(settings.update({"margin": 1.0}))
    after = finder(1.4, edge(), box)
    assert (
        "imu" in after.sources
        and after.tracks[0].confirmed
        and after.tracks[0].id == before.tracks[0].id
    )
    assert after.corridors[0].right_bearing > before.corridors[0].right_bearing


def test_importing_corridors_loads_no_network_runtime():
    program = "import sys, usv_obstacle_detection.corridors; sys.exit('onnxruntime' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=LIMIT)
