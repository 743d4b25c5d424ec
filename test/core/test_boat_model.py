import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from usv_obstacle_detection.corridors import BoatModel
from usv_obstacle_detection.datasets.box_files import read_box_file
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.training import boat_fitting

MODEL = BoatModel.load()
PERSONS = st.lists(
    st.tuples(*[st.integers(0, 600)] * 2, *[st.integers(1, 300)] * 2), max_size=8
).map(lambda rows: np.array([[x, y, x + w, y + h] for x, y, w, h in rows], float).reshape(-1, 4))


@given(PERSONS, st.sampled_from([0.25, 3.0]))
def test_boats_do_not_depend_on_resolution_and_lie_in_their_keep_out(persons, scale):
    boats, scaled = MODEL.hallucinate(persons), MODEL.hallucinate(persons * scale)
    assert scaled.xyxy == pytest.approx(boats.xyxy * scale) and scaled.keep_out == pytest.approx(
        boats.keep_out * scale
    )
    for inner in (persons[:, ::2], boats.xyxy[:, ::2], MODEL.hallucinate(persons, 0.7).keep_out):
        assert ((inner - boats.keep_out) * [1, -1] >= -1e-9).all()
    published = MODEL.hallucinate_as_published(persons, (900, 900))
    assert MODEL.hallucinate_as_published(persons * scale, (900 * scale,) * 2) == pytest.approx(
        published * scale
    )


def test_a_detected_boat_narrows_the_keep_out():
    person, boat = [[100, 100, 140, 160]], [[80, 150, 170, 170]]
    known = MODEL.hallucinate(person, boats_xyxy=boat)
    assert known.xyxy.tolist() == boat and known.keep_out.tolist() == [[71, 179]]
    assert np.diff(MODEL.hallucinate(person).keep_out) > np.diff(known.keep_out)


@pytest.mark.parametrize(
    "bad", [[1, 2, 3, 4], [[9, 9, 1, 1]], [[0, 0, np.nan, 1]], np.ones((2000, 4))]
)
def test_bad_persons_are_refused(bad):
    with pytest.raises(InputError, match="persons"):
        MODEL.hallucinate(bad)


def test_the_shipped_model_is_what_fitting_gives_and_holds_on_other_photos(data):
    fitted = boat_fitting.fit(boat_fitting.pair_up(read_box_file(data / "people/train.jsonl")))
    assert fitted.stretch == pytest.approx(MODEL.stretch, rel=0.05)
    figures = boat_fitting.score(
        MODEL, boat_fitting.pair_up(read_box_file(data / "people/test.jsonl"))
    )["ours"]
    assert figures["iou_1d"] >= 0.52 and figures["whole_boat_alone"] >= 0.89
    assert figures["width"] <= 4.3  # what holding nine in ten boats, not surfboards, takes


def paddlers(count):
    """Frames in which every boat reaches twice the person's width past each side."""
    for x, w in np.random.default_rng(0).uniform((200, 12), (400, 40), (count, 2)).tolist():
        person = {"class": "Person", "x1": x, "y1": 100, "x2": x + w, "y2": 100 + 2 * w}
        boat = {
            "class": "boat",
            "x1": x - 2 * w,
            "y1": 100 + 1.5 * w,
            "x2": x + 3 * w,
            "y2": 100 + 2.5 * w,
        }
        yield {"image": "a.jpg", "width": 640, "height": 480, "boxes": [person, boat]}


def test_fitting_learns_the_users_boats_from_json_lines_or_coco(tmp_path):
    frames = list(paddlers(80))
    (tmp_path / "a.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, frames)))
    notes = [
        {
            "image_id": i,
            "category_id": kind,
            "bbox": [b["x1"], b["y1"], b["x2"] - b["x1"], b["y2"] - b["y1"]],
        }
        for i, frame in enumerate(frames)
        for kind, b in enumerate(frame["boxes"])
    ]
    images = [{"id": i, "width": 640, "height": 480} for i in range(80)]
    categories = [{"id": 0, "name": "person"}, {"id": 1, "name": "surfboard"}]
    (tmp_path / "a.json").write_text(
        json.dumps({"images": images, "annotations": notes, "categories": categories})
    )
    for name in ("a.jsonl", "a.json"):
        pairs = boat_fitting.pair_up(read_box_file(tmp_path / name))
        boat_fitting.fit(pairs).save(tmp_path / "model.json")
        model = BoatModel.load(tmp_path / "model.json")
        assert model.hallucinate([[100, 0, 120, 40]]).xyxy[0] == pytest.approx(
            [60, 30, 160, 50], abs=0.1
        )
        assert boat_fitting.score(model, pairs)["paper"]["iou_1d"] > 0.8


def test_bad_files_name_the_cause(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps(next(paddlers(1))) + '\n{"width": 3}')
    with pytest.raises(InputError, match="line 2: 'boxes' is missing"):
        read_box_file(path)
    with pytest.raises(InputError, match="not a readable boat model"):
        BoatModel.load(path)
    with pytest.raises(InputError, match="a fit needs 50"):
        boat_fitting.fit([])
