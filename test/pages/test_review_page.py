import shlex
from dataclasses import replace

import cv2
import numpy as np
from playwright.sync_api import expect
from support import MARKUP, METRES, cli, rendered, run_voyage

from usv_obstacle_detection.annotation.scribbles import Scribbles
from usv_obstacle_detection.annotation.server import ScribbleServer
from usv_obstacle_detection.offline.review import Origin, Review
from usv_obstacle_detection.offline.runner import Pipeline
from usv_obstacle_detection.recordings.frames import Frame
from usv_obstacle_detection.settings import AllSettings


def test_it_plays_lists_moments_and_gives_the_command_to_teach_from_one(
    tabs, tmp_path, monkeypatch
):
    (trip := tmp_path / MARKUP).mkdir()
    for i in range(30):
        bgr = rendered([("buoy", 7 - i / 6, 0.5)], x=i / 100).bgr * (not 5 <= i < 8)
        cv2.imwrite(str(trip / f"{i:02} #{MARKUP}.png"), bgr)
    cli("run", trip, "--out", tmp_path / "out", "--camera-height", 1, "--hfov", 80)
    page = tabs((tmp_path / "out/index.html").as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Review of {MARKUP}")
    expect(page.locator("#pictures canvas")).to_have_count(2)
    page.keyboard.press(" ")
    expect(page.locator("#place")).to_contain_text(f"frame 29 #{MARKUP}")
    page.locator("#moments button", has_text="blind").click()
    expect(page.get_by_role("status")).to_contain_text("unknown; the camera is blind")
    expect(page.locator("#command")).to_contain_text("--frames 5-7")
    page.locator("#moments button", has_text="near pass").click()
    expect(page.get_by_role("status")).to_contain_text("nearest obstacle at 2.")
    monkeypatch.setattr(ScribbleServer, "serve_forever", lambda _: None)
    cli(
        *shlex.split(page.locator("#command").inner_text())[1:],
        "--out",
        tmp_path / "s",
        "--no-browser",
        "--count",
        2,
    )
    assert len(Scribbles(tmp_path / "s").frames) == 2
    page.locator(".plot.strip div").click(position={"x": 2, "y": 5})
    expect(page.locator("#place")).to_contain_text("frame 00")


def test_two_cameras_with_odometry_show_the_route_and_the_map(tabs, tmp_path):
    run_voyage(tmp_path)
    page = tabs((tmp_path / "out/index.html").as_uri())
    expect(page.locator("#pictures canvas")).to_have_count(3)
    assert {
        title.split()[0] for title in page.locator("#map circle title").all_text_contents()
    } >= {"red", "green"}
    page.locator("#map circle").first.click()
    expect(page.locator("#place")).not_to_contain_text("000000")


def test_an_hour_makes_a_small_page_that_loads_only_what_it_shows(tabs, tmp_path, frame):
    pipeline = Pipeline(AllSettings(corridor_finder=METRES))
    good, blind = (pipeline(Frame("a", 1, lambda b=bgr: b))[0] for bgr in (frame, frame * 0))
    review = Review(tmp_path, METRES, Origin())
    for step, result in enumerate(np.where(np.arange(36_000) % 50 == 49, blind, good)):
        review.add(replace(result, frame=Frame(f"{step:06d}", step * 10**8, None)), True)
    review.finish([])
    assert (tmp_path / "index.html").stat().st_size < 100_000
    page = tabs((tmp_path / "index.html").as_uri() + "#35999")
    expect(page.locator("#place")).to_have_text("59:59.9 of 59:59.9, frame 035999")
    expect(page.locator("#moments")).to_contain_text("680 milder ones")
    expect(page.locator("#no-picture")).to_be_visible()


def test_the_report_explains_its_figures_and_opens_its_frames(tabs, tmp_path):
    for name, view in (("good", rendered()), (MARKUP, rendered())):
        view.labels[230:260, 100:130] *= name == "good"  # an obstacle that cannot be seen
        for part, image in (("images", view.bgr), ("masks", view.labels)):
            (tmp_path / "site" / part).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / "site" / part / f"{name}.png"), image)
    cli("evaluate", tmp_path / "site", "--out", tmp_path / "out", "--reliability")
    page = tabs((tmp_path / "out/report.html").as_uri())
    expect(page.get_by_role("row", name="Box precision")).to_contain_text("n/a")
    expect(page.get_by_role("row", name="Water IoU")).to_contain_text("higher")
    assert "the shipped weights" in (text := page.locator("body").inner_text()) and "{" not in text
    page.locator("#sets button").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{MARKUP}.png unsafe")
    expect(page.get_by_role("dialog")).to_contain_text("obstacles missed: 1")
    page.keyboard.press("Escape")
    area = page.locator(".plot div").first
    area.click(position={"x": area.bounding_box()["width"] - 5, "y": 20})
    expect(page.get_by_role("dialog")).to_contain_text("good.png")
