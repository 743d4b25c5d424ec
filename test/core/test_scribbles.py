import http.client
import json
import shutil
import signal
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import LIMIT, cli, rendered

from usv_obstacle_detection.annotation import strokes
from usv_obstacle_detection.annotation.scribbles import Scribbles, pick_least_sure
from usv_obstacle_detection.annotation.server import ScribbleServer
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.errors import InputError

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


def test_the_least_sure_frames_are_picked_and_blank_ones_are_not(detector):
    pictures = [rendered(shore=True, seed=seed).bgr for seed in range(6)] + [
        np.zeros((288, 512, 3), np.uint8)
    ]
    doubts = [detector(bgr).doubt for bgr in pictures]
    picked = pick_least_sure(pictures, detector, 2)
    for bgr, index in zip(picked, sorted(np.argsort(doubts)[-2:]), strict=True):
        assert np.abs(bgr.astype(int) - pictures[index]).mean() < 2 and index != 6


def test_drawing_in_a_real_browser(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    for seed in range(2):
        cv2.imwrite(str(tmp_path / f"{seed}.png"), rendered(seed=seed).bgr)
    out = tmp_path / "scribbles"
    command = [
        sys.executable,
        "-m",
        "usv_obstacle_detection.cli",
        "scribble",
        tmp_path,
        "--out",
        out,
        "--no-browser",
    ]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def stored():
        expect(page.get_by_role("status")).to_have_text("Saved")
        return [[stroke.label for stroke in drawn] for drawn in Scribbles(out).frames.values()]

    def draw(index):
        canvas = page.locator(f"canvas[data-shown$='/{index}']").bounding_box()
        page.mouse.move(canvas["x"] + canvas["width"] / 4, canvas["y"] + canvas["height"] * 0.75)
        page.mouse.down()
        page.mouse.move(
            canvas["x"] + canvas["width"] / 2, canvas["y"] + canvas["height"] * 0.75, steps=3
        )
        page.mouse.up()

    try:
        url = next(line for line in server.stdout if line.startswith("Draw")).split()[2]
        assert url.startswith("http://127.0.0.1:")
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
            page.goto(url)
            draw(0)
            page.keyboard.press("3")
            draw(0)
            assert stored() == [["water", "obstacle"], []]
            page.keyboard.press("Control+z")
            assert stored() == [["water"], []]
            page.keyboard.press("y")
            page.keyboard.press("ArrowRight")
            page.get_by_role("button", name="Sky").click()
            draw(1)
            assert stored() == [["water", "obstacle"], ["sky"]]
            page.reload()
            draw(0)
            assert stored() == [["water", "obstacle", "water"], ["sky"]]
            page.screenshot(path=tmp_path / "page.png")
            server.send_signal(signal.SIGINT)
            assert server.wait(LIMIT) == 0
            draw(0)
            expect(page.get_by_role("status")).to_contain_text("Not saved")
    finally:
        server.kill()
    points = Scribbles(out).frames["0000.png"][0].points
    assert [*points[0], *points[-1]] == pytest.approx([0.25, 0.75, 0.5, 0.75], abs=0.01)


def test_the_server_refuses_bad_requests_and_keeps_the_strokes(tmp_path, detector, frame):
    good = {"label": "water", "points": [[0.5, 0.5]], "width": 0.01}
    (scribbles := Scribbles(tmp_path)).add(frame)
    with ScribbleServer(scribbles, detector, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def put(body, path="/strokes/0", **headers):
            connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
            connection.request("PUT", path, json.dumps(body), headers)
            return connection.getresponse().status

        assert put([good]) == 200
        assert [
            put([good | change])
            for change in ({"label": "lava"}, {"points": [[2, 0]]}, {"points": []})
        ] == [400] * 3
        assert (put([], "/strokes/7"), put([], Host="elsewhere.example")) == (404, 403)
        server.shutdown()
    assert Scribbles(tmp_path).frames == {"0000.png": [strokes.Stroke(**good)]}


def test_a_damaged_scribble_file_is_left_as_it_is(tmp_path):
    (tmp_path / "scribbles.json").write_text('{"format": "usv-scri')
    with pytest.raises(InputError, match="not a readable scribble file"):
        cli("scribble", "--out", tmp_path)
    assert (tmp_path / "scribbles.json").read_text() == '{"format": "usv-scri'


def weedy(seed):
    """Water with a mat of weed that the boat may cross, and that the detector takes for solid."""
    view, rng = rendered(shore=True, seed=seed, pitch=0.15), np.random.default_rng(seed)
    x, y = rng.integers((40, 150), (300, 200))
    view.bgr[y : y + 60, x : x + 160] = cv2.resize(
        rng.uniform(0.3, 1, (20, 40, 1)) * (40, 230, 120), (160, 60)
    )
    return view


def test_adapting_learns_from_strokes_and_refuses_what_is_no_better(tmp_path, detector):
    scribbles, rng = Scribbles(tmp_path), np.random.default_rng(0)
    for view in map(weedy, range(5)):
        wrong = detector(view.bgr).water_mask != (view.labels == 1)
        scribbles.add(
            view.bgr,
            strokes.generate(view.labels, rng) + strokes.generate(view.labels, rng, 5, 7, wrong),
        )
    scribbles.save()
    assert "Better" in cli("adapt", tmp_path, "--out", tmp_path / "w.safetensors", "--steps", 150)
    view, adapted = weedy(9), ObstacleDetector(weights=tmp_path / "w.safetensors")
    before, after = (
        (d(view.bgr).water_mask != (view.labels == 1)).mean() for d in (detector, adapted)
    )
    assert after < before / 2

    scribbles.frames = {
        name: [strokes.Stroke("sky", [[0.5, 0.02]], 0.01)] for name in scribbles.frames
    }
    scribbles.save()
    with pytest.raises(InputError, match="no better"):
        cli("adapt", tmp_path, "--out", tmp_path / "same.safetensors", "--steps", 3)
    assert not (tmp_path / "same.safetensors").exists()
