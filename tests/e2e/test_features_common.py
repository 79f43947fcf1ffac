"""What the scenes in tests/features draw, and the checks that their captures share."""

import functools
import subprocess

import numpy as np
import pytest
from harness import BUILD, Capture, F, gpuwhy

LACKS_FEATURE = 77


def columns(f):
    """For each scene, its steps in frame f: the marker, then the colour of each column that the step fills."""
    from_node = [(10, f, 100), (10, f, 30), (0, f, 30), (0, 0, 30)]
    walked = from_node[(f + 1) % 4]
    shades = [(10, 20, 30), (40, 50, 60)]
    return {
        "addresses": [
            ("Pushed", from_node[1]),
            ("Uniform", from_node[2]),
            ("Storage", from_node[0]),
            ("Constant", from_node[3]),
            ("Walked", (walked[0] + 3 * (f + 1), *walked[1:])),
            ("Transient", (100 + f, 0, 30)),
        ],
        "bindless": [
            ("Early", shades[0]),
            ("Last", shades[1]),
            ("Late", shades[f % 2]),
            ("Copied", shades[1 - f % 2]),
            ("Fresh", (100 + f, 0, 7)),
            ("Buffer", (0, 100 + f, f % 2)),
        ],
        "ray_query": [
            ("Baked", (11, 13, 101)),
            ("Boxes", (12, 24, 102)),
            ("Stale", (49 + f, 14 + f, 101)),
            ("Updated", (50 + f, 15 + f, 101)),
            ("Rebuilt", (80 + f, 32 + f, 101)),
            ("Address", (11, 13, 101)),
        ],
        "ray_pipeline": [
            ("Triangles", (20 + f, 13, 60 + f)),
            ("Compacted", (30 + f, 15 + f, 70 + f)),
            ("Boxes", (40 + f, 24, 80 + f)),
            ("Miss", (1, 2, 90 + f)),
            ("Callable", (3, 4, 77)),
            ("Indirect", (30 + f, 15 + f, 70 + f)),
        ],
    }


SCENES = list(columns(0))
RAY_SCENES = ["ray_query", "ray_pipeline"]


def program(name, frames=8):
    return [BUILD / "tests/features/features", name, "--frames", str(frames)]


def capturer(tmp_path_factory):
    """A function that captures frames of a scene once, for tests to share."""

    @functools.cache
    def capture(name, first=F, count=1):
        path = tmp_path_factory.mktemp(name) / f"{name}.gpuwhy"
        done = gpuwhy("capture", "-o", path, "--frame", first, "--frames", count, "--", *program(name), status=None)
        if done.returncode != 0:
            # A feature that only gpuwhy hides is a failure, so the scene is asked alone.
            alone = subprocess.run(program(name, 1), capture_output=True, text=True, timeout=300)
            if alone.returncode == LACKS_FEATURE:
                pytest.skip(alone.stderr)
            pytest.fail(done.stderr)
        return Capture(path)

    return capture


def target_after(name, f, steps=None):
    """The picture in Target after that many steps of frame f, or after all."""
    picture = np.full((64, 64, 3), (5, 5, 5 + f), np.uint8)
    colors = [color for _, *filled in columns(f)[name][:steps] for color in filled]
    for column, color in enumerate(colors):
        picture[:, 8 * column : 8 * column + 8] = color
    return picture


def assert_verifies(capture):
    answer = capture.ask("replay", verify=True, loop=2)
    assert answer["verified"] is True
    assert answer["compared"] > 0


def assert_valid(capture):
    assert capture.ask("replay", validate=True)["validation"] == []


def assert_each_step(capture, name, f):
    for done, (marker, *_) in enumerate(columns(f)[name], 1):
        picture = capture.picture(marker=marker, resource="Target")
        np.testing.assert_array_equal(picture, target_after(name, f, done), f"after {marker}")


def assert_right_from_the_start(capture, name):
    """`capture` holds frames 0 and 1."""
    assert_verifies(capture)
    last_marker = columns(1)[name][-1][0]
    np.testing.assert_array_equal(capture.picture(marker=last_marker, resource="Target"), target_after(name, 1))
