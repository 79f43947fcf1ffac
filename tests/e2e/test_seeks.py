"""Seeks in any order, under any budget, give the bytes that playing from the start does. tests/seeks compares them."""

import os
import random
import subprocess

import pytest
import test_features_common as features
from disguise import disguised
from harness import BUILD, SCENES, F, color, gpuwhy
from test_scenes_alone import VALIDATION
from test_traps_alone import TRAPS, TRAPS_PROGRAM


def events_played(path, *options, **variables):
    """By each way of seeking, once all have been found right."""
    command = [BUILD / "tests/seeks/seeks", path, *options]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "Validation" not in done.stdout, done.stdout
    assert "disguise: " not in done.stderr
    return {how: int(count) for how, count in (line.split(": ") for line in done.stdout.splitlines())}


@pytest.mark.parametrize("name", SCENES)
def test_scene(captured, name):
    assert events_played(captured(name, first=3, count=2).path)["ample"] > 0


@pytest.mark.parametrize("name", ["steps", "msaa", "subpasses", "dynamic"])
def test_scene_on_a_device_that_discards_with_validation(captured, name):
    assert events_played(captured(name).path, "--defined", **VALIDATION, **disguised("cobalt"))["ample"] > 0


@pytest.mark.parametrize("name", TRAPS)
def test_trap(tmp_path, name):
    gpuwhy("capture", "-o", tmp_path / "f.gpuwhy", "--frame", F, "--", TRAPS_PROGRAM, name, "--frames", F + 2)
    assert events_played(tmp_path / "f.gpuwhy", "--defined")["ample"] > 0


@pytest.mark.parametrize("name", features.SCENES)
def test_feature(tmp_path_factory, name):
    assert events_played(features.capturer(tmp_path_factory)(name).path, "--defined")["ample"] > 0


def test_work_done_does_not_grow_with_the_position(captured):
    capture = captured("many")
    events = capture.ask("info")["counts"]["events"]
    played = events_played(capture.path)
    # There are 40 seeks, and a checkpoint at every 200th part of the frame.
    assert played["again"] <= 40 * events / 200
    assert played["again"] < played["dropping"] < played["none"]
    assert played["stepping"] <= events


@pytest.mark.parametrize("memory", ["1G", "1M"])
def test_draws_of_a_frame_in_a_random_order(captured, memory):
    capture = captured("many")
    # Each of a pass's 50 draws but the first makes the next pixel blue.
    draws = [draw["id"] for draw in capture.events(kind="draw")]
    for number in random.Random(1).sample([n for n in range(len(draws)) if n % 50 > 0], 10):
        dot = number - number // 50 - 1
        picture = capture.picture(event=draws[number], memory=memory).reshape(-1, 3)
        assert picture[dot : dot + 2].tolist() == [[F, number // 50 + 1, 1], [F, number // 50 + 1, 0]]
    assert capture.pixel(0, 0, memory=memory) == color(F, 6, 1)
