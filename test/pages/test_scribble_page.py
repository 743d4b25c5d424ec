import http.client
import json
import shlex
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from support import LIMIT, MARKUP, VERSION_1, rendered

from usv_obstacle_detection.annotation.scribbles import Scribbles

expect.set_options(timeout=15_000)


@pytest.fixture
def serve(tmp_path):
    """Starts `usv-detect scribble`, by default on two new frames. Gives the process and address."""
    (tmp_path / "in").mkdir()
    for seed in range(2):
        cv2.imwrite(str(tmp_path / f"in/{seed}.png"), rendered(seed=seed).bgr)
    started = []

    def start(*words, out="s"):
        command = [sys.executable, "-m", "usv_obstacle_detection.cli", "scribble", "--no-browser"]
        words = ["--out", tmp_path / out, *map(str, words or [tmp_path / "in"])]
        started.append(subprocess.Popen(command + words, stdout=subprocess.PIPE, text=True))
        return started[-1], next(
            line for line in started[-1].stdout if line.startswith("Draw")
        ).split()[2]

    yield start
    for process in started:
        process.kill()


def stop(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(LIMIT) == 0


def locate(page, x, y, frame=0):
    """The point of the page at these shares of the picture, while that is not zoomed."""
    box = page.locator(f"canvas[data-shown$='/{frame}']").bounding_box()
    width = min(box["width"], box["height"] * 16 / 9)
    return box["x"] + box["width"] / 2 + (x - 0.5) * width, box["y"] + box["height"] / 2 + (
        y - 0.5
    ) * width * 9 / 16


def drag(page, start=(0.25, 0.75), end=(0.5, 0.75), frame=0):
    page.mouse.move(*locate(page, *start, frame))
    page.mouse.down()
    page.mouse.move(*locate(page, *end, frame), steps=3)
    page.mouse.up()


def stored(page, folder):
    expect(page.get_by_role("status")).to_have_text("Saved")
    return [[mark.label for mark in marks] for marks in Scribbles(folder).frames.values()]


def test_strokes_boxes_removal_undo_and_reload(serve, tabs, tmp_path):
    page, out = tabs(serve()[1]), tmp_path / "s"
    drag(page)
    page.keyboard.press("3")
    drag(page, (0.25, 0.6), (0.5, 0.6))
    page.get_by_label("Colour").select_option("red")
    drag(page, (0.8, 0.7), (0.7, 0.6))
    assert stored(page, out) == [["water", "obstacle", "buoy"], []]
    stroke, _, box = Scribbles(out).frames["0000.png"]
    assert [*stroke.points[0], *stroke.points[-1]] == pytest.approx(
        [0.25, 0.75, 0.5, 0.75], abs=0.005
    )
    assert box.colour == "red" and np.ravel(box.corners) == pytest.approx(
        [0.7, 0.6, 0.8, 0.7], abs=0.005
    )
    page.keyboard.press("e")
    page.mouse.click(*locate(page, 0.4, 0.75))
    assert stored(page, out) == [["obstacle", "buoy"], []]
    page.keyboard.press("Control+z")
    page.keyboard.press("ArrowRight")
    page.get_by_role("button", name="Sky").click()
    drag(page, frame=1)
    assert stored(page, out) == [["obstacle", "water", "buoy"], ["sky"]]
    page.reload()
    expect(page.locator("#place")).to_have_text("2 / 2")
    expect(page.locator("#left")).to_contain_text("needs marks on 1 more")


def test_a_single_click_is_a_dot_that_shows_and_zoom_makes_it_finer(serve, tabs, tmp_path):
    page = tabs(serve()[1])
    page.keyboard.press("3")
    x, y = locate(page, 0.3, 0.8)
    page.mouse.click(x, y)
    page.mouse.move(x + 200, y)
    _, green, red = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR)[
        int(y), int(x)
    ]
    assert red > 200 and green < 100
    page.mouse.move(x, y)
    page.mouse.wheel(0, -555)
    page.wait_for_timeout(200)
    page.mouse.click(x + 40, y)
    stored(page, tmp_path / "s")
    coarse, fine = Scribbles(tmp_path / "s").frames["0000.png"]
    step = 40 / (locate(page, 1, 0)[0] - locate(page, 0, 0)[0])
    assert fine.width == pytest.approx(coarse.width / 4, rel=0.05)
    assert fine.points[0] == pytest.approx([0.3 + step / 4, 0.8], abs=0.003)


def test_two_tabs_and_two_commands_keep_each_others_work(serve, tabs, tmp_path):
    url = serve()[1]
    first, second = tabs(url), tabs(url)
    cv2.imwrite(str(tmp_path / "more.png"), rendered(seed=7).bgr)
    third = tabs(serve(tmp_path / "more.png")[1] + "#2")
    for page, key, frame in ((first, "1", 0), (second, "2", 0), (third, "3", 2)):
        page.keyboard.press(key)
        drag(page, frame=frame)
        stored(page, tmp_path / "s")
    drag(first, (0.1, 0.9))
    assert stored(first, tmp_path / "s") == [["water", "sky", "water"], [], ["obstacle"]]
    expect(second.locator("#left")).to_contain_text("2 of 3 frames")


def test_a_tab_waits_out_a_lost_server_and_never_writes_to_another_folder(serve, tabs, tmp_path):
    server, url = serve()
    drag(page := tabs(url))
    stored(page, tmp_path / "s")
    stop(server)
    drag(page, (0.1, 0.9))
    expect(page.get_by_role("status")).to_contain_text("Not saved yet (1): the server is gone")
    other, _ = serve(tmp_path / "in", "--port", urlsplit(url).port, out="other")
    expect(page.get_by_role("status")).to_contain_text("another folder")
    stop(other)
    assert serve("--count", 1)[1] == url
    assert stored(page, tmp_path / "s") == [["water", "water"], []]
    assert not any(Scribbles(tmp_path / "other").frames.values())


def test_a_frame_that_fails_to_load_takes_no_stroke(serve, tabs, tmp_path):
    page = tabs(serve()[1])
    x, y = locate(page, 0.5, 0.2)
    (tmp_path / "s/frames/0001.png").write_bytes(b"")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#problem")).to_contain_text("Frame 2 cannot be shown")
    page.mouse.click(x, y)
    assert stored(page, tmp_path / "s") == [[], []]


def test_two_fingers_zoom_and_leave_no_scrawl(serve, tabs, tmp_path):
    page = tabs(serve()[1])
    (x, y), session = locate(page, 0.5, 0.5), page.context.new_cdp_session(page)
    for kind, offsets in (
        ("Start", [-20]),
        ("Move", [-30]),
        ("Start", [-30, 30]),
        ("Move", [-90, 90]),
        ("End", [90]),
        ("Move", [-70]),
        ("End", []),
    ):
        points = [{"x": x + offset, "y": y, "id": int(offset > 0)} for offset in offsets]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert stored(page, tmp_path / "s") == [[], []]
    page.touchscreen.tap(x, y)
    stored(page, tmp_path / "s")
    assert Scribbles(tmp_path / "s").frames["0000.png"][0].width == pytest.approx(
        0.012 / 3, rel=0.1
    )


def test_the_page_honours_the_hull_names_its_weights_and_keeps_names_as_text(serve, tabs, tmp_path):
    mask = np.zeros((288, 512), np.uint8)
    mask[220:] = 255
    cv2.imwrite(str(tmp_path / "hull.png"), mask)
    url = serve(tmp_path / "in", "--hull-mask", tmp_path / "hull.png", out=MARKUP)[1]
    out = tmp_path / MARKUP
    page = tabs(url)
    plain, answer = (
        cv2.imdecode(np.frombuffer(page.request.get(f"{url}{kind}/0").body(), np.uint8), 1)[
            240:
        ].mean()
        for kind in ("frame", "answer")
    )
    assert answer == pytest.approx(0.78 * plain, rel=0.02)  # darkened, as all that is unknown
    expect(page.locator("#weights")).to_contain_text("the shipped weights")
    words = shlex.split(page.locator("#command").inner_text())
    assert words == ["usv-detect", "adapt", str(out), "--out", str(out / "adapted-1.safetensors")]
    shutil.copy(VERSION_1 / "pen.safetensors", words[-1])
    page.get_by_role("button", name="After adapting").click()
    expect(page.locator("#weights")).to_contain_text(words[-1])
    expect(page.locator("canvas")).to_have_attribute("data-shown", "after/0")


def test_the_server_refuses_bad_requests_and_keeps_the_strokes(serve, tmp_path):
    good, url = {"label": "water", "points": [[0.5, 0.5]], "width": 0.01}, urlsplit(serve()[1])

    def put(body, path="strokes/0", **headers):
        connection = http.client.HTTPConnection(url.netloc, timeout=LIMIT)
        connection.request("PUT", url.path + path, json.dumps(body), headers)
        return connection.getresponse().status

    assert put([good]) == 200
    changes = (
        {"label": "lava"},
        {"points": [[2, 0]]},
        {"points": []},
        {"points": [[0, 0]] * 100_001},
    )
    assert [put([good | change]) for change in changes] == [400] * 4
    assert (put([], "strokes/7"), put([], Host="elsewhere.example"), put([good])) == (404, 403, 200)
    assert list(map(vars, Scribbles(tmp_path / "s").frames["0000.png"])) == [good]
