"""Captures of WebGPU pages in Chromium. The comment that opens each scene of tests/pages gives its values."""

import functools
import json
import math

import numpy as np
import pytest
from harness import ROOT, Capture, F, color, gpuwhy, gpuwhy_json, refusal

LIGHTING = (ROOT / "tests/pages/lighting.wgsl").read_text()
PLANTED = 1 + next(number for number, line in enumerate(LIGHTING.splitlines()) if "planted" in line)
STRIPES = [(4 * (F + 1), 0, 0), (0, 4 * (F + 1), 0), (0, 0, 255), (255, 255, 255)]
STRIPES += [(F, 200, 0), (10, F, 30), (40, 50, F), (F + 1, 0, 100)]


@pytest.fixture(scope="module")
def page(site, tmp_path_factory):
    @functools.cache
    def capture(query, *flags):
        path = tmp_path_factory.mktemp("page") / "page.gpuwhy"
        gpuwhy("capture", "-o", path, "--url", site.url(query), "--software", *(flags or ("--frame", F)))
        return Capture(path)

    return capture


def lit(x, frame=F):
    return pytest.approx([*(one * math.sqrt(64 - x) / 8 for one in (1, 0.5, frame / 64)), 1], abs=1.01 / 255)


@pytest.mark.parametrize("query", ["chain", "chain&worker"])
def test_a_frame_is_the_one_asked_for_and_replays(query, page):
    capture = page(query)
    assert [one["name"] for one in capture.ask("passes")["passes"]] == ["Lighting", "Copy", "Present"]
    assert capture.ask("replay", verify=True)["mismatches"] == []
    assert capture.pixel(0, 0) == lit(0) == capture.pixel(0, 0, marker="Lighting")
    [lamp] = capture.ask("state", marker="Lighting")["descriptors"]
    assert lamp["slots"][0]["values"] == {"color": [1, 0.5, F / 64], "reach": 64}


def test_descriptors_are_as_they_were_at_the_call(page):
    properties = page("chain").ask("object", "Lit")["properties"]
    assert (properties["width"], properties["format"]) == (64, "rgba16float")


def test_several_frames(page):
    capture = page("chain", "--frame", 2, "--frames", 3)
    assert [one["frame"] for one in capture.ask("frames")["frames"]] == [2, 3, 4]
    assert [capture.pixel(0, 0, frame=frame) for frame in (2, 3, 4)] == [lit(0, frame) for frame in (2, 3, 4)]
    assert capture.ask("replay", verify=True)["compared"] == 3


def test_the_starting_state_is_whole(page):
    capture = page("memory")
    assert capture.ask("replay", verify=True)["mismatches"] == []
    picture = capture.picture()
    assert [tuple(pixel) for pixel in picture[8, 4::8]] == STRIPES
    assert not picture[40, 16:32].any()
    assert capture.buffer("Count") == [F + 1]
    assert capture.ask("info")["lacks"] == []


def test_each_offered_feature_replays(page):
    capture = page("features")
    assert capture.ask("validate")["errors"] == 0
    assert [tuple(pixel) for pixel in capture.picture()[8, 4::8]] == [(51, 102, 153)] * 7


def test_what_browsers_take_and_wgpu_does_not(page):
    answer = page("dialect").ask("pixel", "5,5")
    assert (answer["value"], answer["exact"]) == (pytest.approx([0.25, 0.5, 1, 1], abs=1 / 255), True)


def test_a_replay_that_is_not_the_browsers_picture_is_not_exact(page):
    answer = page("dialect&beyond").ask("pixel", "5,5")
    assert not answer["exact"]
    assert "differs from the browser's" in answer["capture_lacks"][0]


def test_small_numbers_that_differ_do_not_verify(page):
    capture = page("compute&beyond", "--submit", F)
    assert not gpuwhy_json("replay", capture.path, "--verify", status=1)["verified"]


def test_the_first_frame_has_objects_made_in_it(page):
    capture = page("memory", "--frame", 0)
    assert capture.ask("replay", verify=True)["mismatches"] == []
    assert capture.pixel(20, 8) == color(0, 0, 255)


@pytest.mark.parametrize(
    ("query", "flags", "runs"), [("compute", ("--submit", F), F + 1), ("compute&once", ("--frame", 0), 1)]
)
def test_a_page_with_no_canvas(query, flags, runs, page):
    capture = page(query, *flags)
    assert capture.buffer("Totals") == [runs * index for index in range(32)]
    assert capture.ask("replay", verify=True)["mismatches"] == []
    assert str(17 * (runs - 1)) in gpuwhy("debug", capture.path, "--thread", "17,0,0", "--watch", "before").stdout


def test_a_nan_is_traced_to_its_wgsl_line(page):
    capture = page("chain&reach=40")
    draw = capture.events(kind="draw")[0]["id"]
    found = gpuwhy_json("nan", capture.path, status=None)["first"]
    origin = capture.ask("explain", "50,10")["origin"]
    for answer in (found, origin):
        assert (answer["event"], answer["line"], answer["file"]) == (draw, PLANTED, "lighting.wgsl")
    assert "let falloff = sqrt(left);" in gpuwhy("explain", capture.path, "50,10").stdout


def test_debug_shows_only_the_pages_own_names_and_lines(page):
    text = gpuwhy("debug", page("chain").path, "--marker", "Lighting", "--pixel", "0,0").stdout
    assert "lamp.reach " in text
    assert "falloff = 8" in text
    assert "falloff = 0" not in text


def test_measurements_use_the_pages_terms(page, tmp_path):
    capture = page("chain&size=256")
    draws = [one["id"] for one in capture.events(kind="draw")]
    for verb in ("profile", "overdraw", "bottlenecks"):
        assert {one["name"] for one in capture.ask(verb)["passes"]} == {"Lighting", "Copy", "Present"}
    assert "sqrt(left)" in gpuwhy("shader-cost", capture.path, "--event", draws[0]).stdout
    assert capture.ask("object", capture.ask("shader-cost", event=draws[0])["shader"])["name"] == "lighting.wgsl"
    capture.ask("flamegraph", "-o", tmp_path / "flame.svg")
    assert "Lighting" in (tmp_path / "flame.svg").read_text()


def test_passes_are_timed_in_the_browser(page):
    profile = page("chain&copies=2", "--frame", F, "--profile-passes").ask("profile")
    assert "browser" in profile["timed_by"]
    assert [one["gpu_ms"] > 0 for one in profile["passes"]] == [True] * 4


@pytest.mark.parametrize(
    ("flags", "kept", "cut"),
    [
        (("--payloads", "buffers"), "Count", "Sum"),
        (("--payloads", "textures"), "Sum", "Count"),
        (("--pass-label", "^Su"), "Sum", "Count"),
        (("--pass-type", "compute"), "Count", "Sum"),
        (("--max-buffer-size", 16), "Count", "Corners"),
        (("--max-texture-size", 100), "Count", "Sum"),
    ],
)
def test_payloads_are_limited_and_what_was_cut_is_marked(flags, kept, cut, page):
    capture = page("memory", "--frame", F, *flags)
    assert "limits cut" in capture.ask("info")["lacks"][0]
    assert "cut_from" in json.dumps(capture.ask("object", cut))
    assert "cut_from" not in json.dumps(capture.ask("object", kept))
    assert "data that the capture lacks" in refusal("replay", capture.path)


def test_the_browsers_errors_are_kept(page):
    capture = page("chain&invalid")
    findings = gpuwhy_json("validate", capture.path, status=1)["findings"]
    assert [name in one["why"] for name, one in zip(("Useless", "Source", "Depth"), findings, strict=True)] == [
        True
    ] * 3


@pytest.mark.parametrize("engine", ["three_scene", "babylon_scene"])
def test_engines_replay_to_the_pages_picture(engine, page):
    capture = page(engine)
    answer = capture.ask("replay", verify=True)
    assert (answer["exact"], answer["pixels"]) == (True, 320 * 240)
    assert len(np.unique(capture.picture().reshape(-1, 3), axis=0)) > 500
    assert capture.ask("history", "160,160")["verified"]
    assert len(capture.ask("explain", "160,160")["steps"]) >= 1
    assert gpuwhy_json("validate", capture.path)["errors"] == 0


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("silent", "has not used WebGPU"),
        ("silent&throws", "no model was found"),
        ("silent&device", "never draws"),
    ],
)
def test_a_page_that_gives_no_frame(query, cause, site, tmp_path):
    assert cause in refusal("capture", "-o", tmp_path / "a.gpuwhy", "--url", site.url(query), "--timeout", 5)
    assert list(tmp_path.iterdir()) == []
