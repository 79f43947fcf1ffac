"""Every scene replays as it ran, from wherever the capture starts."""

import numpy as np
import pytest
from harness import PRESENTING, SCENES, Capture, F, color, gpuwhy, program, wait_until


def assert_verified(capture):
    answer = capture.ask("replay", verify=True)
    assert answer["verified"] is True
    assert answer["compared"] > 0


@pytest.mark.parametrize("name", [*SCENES, "demo"])
def test_verifies(captured, name):
    assert_verified(captured(name))


@pytest.mark.parametrize("name", [*SCENES, "demo"])
def test_replay_is_valid_vulkan(captured, name):
    assert captured(name).ask("replay", validate=True)["validation"] == []


@pytest.mark.parametrize("name", [*PRESENTING, "demo"])
def test_replayed_picture_is_the_screenshot(captured, name):
    screenshot = captured(name).picture(screenshot=True)
    assert len(np.unique(screenshot.reshape(-1, 3), axis=0)) > 1
    np.testing.assert_array_equal(captured(name).picture(), screenshot)


@pytest.mark.parametrize("name", SCENES)
def test_verifies_from_the_start(captured, name):
    assert_verified(captured(name, first=0, count=2))


@pytest.mark.parametrize("name", ["history", "msaa", "reuse", "compute", "timeline"])
def test_each_loop_starts_from_the_snapshot(captured, name):
    assert captured(name).ask("replay", verify=True, loop=3)["verified"] is True


@pytest.mark.parametrize("frame", [0, 1, 6])
def test_captures_the_frame_asked_for(captured, frame):
    assert captured("steps", first=frame).pixel(4, 4) == color(10, 20, 30 + frame)


def test_several_frames(captured):
    capture = captured("history", first=3, count=3)
    assert_verified(capture)
    frames = capture.ask("frames")["frames"]
    assert [frame["frame"] for frame in frames] == [3, 4, 5]
    assert all(frame["image"] is not None for frame in frames)
    assert len(capture.events(kind="present")) == 3
    greens = [draw["id"] for draw in capture.events(kind="draw") if draw["path"] == "Accumulate/Green"]
    assert [capture.pixel(8, 8, event=draw) for draw in greens] == [color(8, 6, 0), color(10, 10, 0), color(12, 15, 0)]


def test_buffer_at_the_end_of_each_frame(captured):
    capture = captured("steps", first=2, count=2)
    assert [capture.buffer("Frame number", frame=frame, count=1) for frame in (2, 3)] == [[2], [3]]


def test_several_submits(captured):
    capture = captured("compute", first=2, count=3)
    assert_verified(capture)
    assert len(capture.events(kind="submit")) == 3
    # The GPU's word and the host's word of one mapping, each made from the other.
    shares = [dispatch["id"] for dispatch in capture.events(kind="dispatch") if dispatch["path"] == "Share"]
    assert [capture.buffer("Shared", event=share) for share in shares] == [[3, 1001], [6, 1003], [10, 1006]]


def test_several_submits_that_wait_for_the_host(captured):
    capture = captured("timeline", first=2, count=3)
    assert_verified(capture)
    sums = [capture.buffer("Sum", event=dispatch, count=1) for dispatch in capture.ids("vkCmdDispatch")]
    assert sums == [[300], [600], [1000]]


@pytest.mark.parametrize("name", SCENES)
def test_program_still_gets_its_own_answer_after_a_capture(tmp_path, name):
    # The shell records the scene's own verdict, whatever gpuwhy makes of it.
    capture, verdict = Capture(tmp_path / "kept.gpuwhy"), tmp_path / "verdict"
    start = "--frame" if name in PRESENTING else "--submit"
    wrapper = ["sh", "-c", '"$@"; echo $? > "$0"', verdict]
    gpuwhy("capture", "-o", capture.path, start, F, "--keep-running", "--", *wrapper, *program(name))
    wait_until(lambda: verdict.exists() and verdict.read_text())
    assert verdict.read_text() == "0\n"
    assert_verified(capture)
