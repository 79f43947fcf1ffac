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
    clear = (5, 5, 5 + f)
    held = [(10, 20, 30), (100 + f, 0, 1)]
    fed = [(10 * n + f, 0, n) for n in (1, 2, 3, 4)]
    predicates = {
        "Taken": True,
        "Taken too": True,
        "Skipped": False,
        "Skipped too": False,
        "Inverted": True,
        "Odd": f % 2 == 1,
        "Even": f % 2 == 0,
        "Even too": f % 2 == 0,
    }
    shader_objects = [
        ("Linked", (10 + f, 2 * (f + 1), 1)),
        ("Unlinked", (20 + f, 2 * (f + 1), 2)),
        ("Swapped", (30 + f, 2 * (f + 1), 100 + f)),
        ("Pipeline", (40 + f, 0, 0)),
        ("Again", (50 + f, 2 * (f + 1), 1)),
    ]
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
        "conditional": [
            (marker, (10 * (n + 1) + f, n, 0) if shows else clear)
            for n, (marker, shows) in enumerate(predicates.items())
        ],
        "copies": [
            ("Buffer", (10 + f, 1, 0)),
            ("Image", (19 + f, 2, 0)),
            ("Blit", (20 + f, 2, 0)),
            ("Resolve", (30 + f, 3, 0)),
            ("Returned", (20 + f, 2, 0)),
        ],
        "dynamic_state": [
            ("Scissored", (10 + f, 0, 0)),
            ("Culled", (20 + f, 0, 0)),
            ("Depth", (30 + f, 0, 0)),
            ("Stencil", (40 + f, 0, 0)),
            ("Discarded", clear),
            ("Static", (50 + f, 0, 0)),
            ("Blended", (65 + f, 5, 5 + f)),
            ("Masked", (75 + f, 5, 5 + f)),
        ],
        "fd_memory": [("Stale", (99 + f, 1, 2)), ("Exported", (100 + f, 1, 2)), ("Imported", (100 + f, 1, 2))],
        "feedback": [
            *zip(["First", "Second", "Third", "Resumed"], fed, strict=True),
            ("Replayed", *(color[::-1] for color in fed)),
        ],
        "host_image_copy": [
            ("Before", (1, 2, 3)),
            ("Stale", (99 + f, 0, 9)),
            ("Rewritten", (100 + f, 0, 9)),
            *((marker, (0, 50 + f, 0)) for marker in ["Copied", "Raw", "Read"]),
        ],
        "host_memory": [("Written", (10 + f, 2 * f, 0)), ("Rewritten", (20 + f, 2 * (f + 1), 2 * (f + 1)))],
        "imageless": [("First", (10 + f, 0, 0)), ("Second", (20 + f, 0, 0)), ("Other", (1, 2, f))],
        "libraries": [
            ("Fast", (10 + f, 77, 1)),
            ("Optimised", (20 + f, 77, 2)),
            ("Nested", (30 + f, 77, 3)),
            ("Fresh", (40 + f, 77, 100 + f)),
        ],
        "local_read": [
            ("Read", (30, 20, 10 + f)),
            ("Read again", (30, 21, 10 + f)),
            ("Read anew", (60, 50, 40 + f)),
            ("Own", (5 + f, 105, 5)),
        ],
        "mesh": [
            ("Direct", (10 + f, 0, 0)),
            ("Task", (20 + f, 100, 0)),
            ("Indirect", (30 + f, 0, 0), (30 + f, 0, 10)),
            ("Counted", (40 + f, 100, 0), (40 + f, 100, 10)),
        ],
        "multi_draw": [
            ("Plain", (10 + f, 0, 1), (10 + f, 10, 2)),
            ("Indexed", (20 + f, 0, 3), (20 + f, 10, 5)),
            ("Shared", (30 + f, 0, 7), (30 + f, 10, 8)),
            ("Indirect", (40 + f, 0, 9), (40 + f, 10, f)),
        ],
        "multiview": [
            (f"{kind} {view}", (9, 9, 9) if view == 1 else (red, 100 + f, 50 * view))
            for kind, red in [("Dynamic", 0), ("Pass", 20)]
            for view in range(3)
        ],
        "mutable_descriptors": [
            ("Image", held[0]),
            ("Buffer", held[1]),
            ("Changing", held[f % 2]),
            ("Copied", held[1 - f % 2]),
        ],
        "push_descriptors": [
            ("Whole", (10 + f, 20 + f, 100 + f)),
            ("Partial", (10 + f, 30 + f, 100 + f)),
            ("Template", (40 + f, 50 + f, 150 + f)),
            ("One entry", (60 + f, 50 + f, 150 + f)),
            ("Push 2", (60 + f, 50 + f, 100 + f)),
            ("Template 2", (70 + f, 10 + f, 150 + f)),
            ("Bind 2", (70 + f, 10 + f, 170 + f)),
            ("Constants 2", (71 + f, 12 + f, 173 + f)),
        ],
        "shader_binaries": shader_objects,
        "shader_objects": shader_objects,
        "stages": [
            ("Geometry", (10 + f, 0, 0), (10 + f, 100, 0)),
            ("Tessellated", (20 + f, 0, 40)),
            ("Both", (30 + f, 0, 40), (30 + f, 100, 40)),
        ],
        "swapchains": [("Paint", (100 + f, 0, 0))],
        "texel_buffers": [
            ("Stale", (10 + f, 3 * f, 1)),
            ("Counted", (10 + f, 3 * (f + 1), 1)),
            ("Fresh", (20 + f, 3 * (f + 1), 2)),
        ],
        "vertex_input": [
            ("Mixed", (1, 2, 3)),
            ("Beyond", (30 + f, 3, 0)),
            ("Zero", (40 + f, 4, 0)),
            ("Restarted", (40 + f, 4, 0)),
            ("Strided", (1, 2, 3)),
        ],
        "ycbcr": [
            ("Joint stale", (30, 99 + f, 20)),
            ("Disjoint stale", (50, 149 + f, 40)),
            ("Joint", (30, 100 + f, 20)),
            ("Disjoint", (50, 150 + f, 40)),
            ("Plane", (20, 30, 0)),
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


def replayed_target(capture, name, marker):
    if name == "copies":  # --marker looks for a draw
        last = [event["id"] for event in capture.events(kind="copy") if event["path"] == marker][-1]
        return capture.picture(event=last, resource="Target")
    return capture.picture(marker=marker, resource="Target")


def assert_each_step(capture, name, f):
    for done, (marker, *_) in enumerate(columns(f)[name], 1):
        picture = replayed_target(capture, name, marker)
        np.testing.assert_array_equal(picture, target_after(name, f, done), f"after {marker}")


def assert_right_from_the_start(capture, name):
    """`capture` holds frames 0 and 1."""
    assert_verifies(capture)
    last_marker = columns(1)[name][-1][0]
    np.testing.assert_array_equal(replayed_target(capture, name, last_marker), target_after(name, 1))
