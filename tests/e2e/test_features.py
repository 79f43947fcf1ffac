"""Captures of the scenes in tests/features replay to the values that their opening comments give."""

import numpy as np
import pytest
import test_features_common as common
from disguise import device_name, disguised
from harness import F, color

each_scene = pytest.mark.parametrize("name", [name for name in common.SCENES if name not in common.RAY_SCENES])


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    return common.capturer(tmp_path_factory)


@each_scene
def test_verifies(captured, name):
    common.assert_verifies(captured(name))


@each_scene
def test_replay_is_valid_vulkan(captured, name):
    common.assert_valid(captured(name))


@each_scene
def test_target_after_each_step(captured, name):
    common.assert_each_step(captured(name), name, F)


@each_scene
def test_from_the_start(captured, name):
    common.assert_right_from_the_start(captured(name, first=0, count=2), name)


@pytest.mark.parametrize("name", common.SCENES)
def test_captured_on_one_disguise_and_replayed_on_another(tmp_path_factory, monkeypatch, name):
    def wear(profile):
        for variable, value in disguised(profile).items():
            monkeypatch.setenv(variable, value)

    wear("amber")
    capture = common.capturer(tmp_path_factory)(name)
    wear("cobalt")
    answer = capture.ask("replay", verify=True, validate=True)
    assert (answer["verified"], answer["validation"]) == (True, [])
    assert answer["device"] == device_name("cobalt")


@pytest.mark.parametrize(
    ("name", "marker", "where", "x", "y", "expected"),
    [
        ("imageless", "Half", {}, 8, 8, (200, F, 0)),
        ("imageless", "First", {}, 4, 8, (10 + F, 0, 0)),
        ("local_read", "Paint", {"resource": "Extra"}, 8, 8, (10 + F, 20, 30)),
        ("local_read", "Read again", {"color": 1}, 8, 8, (10 + F, 20, 30)),
        ("local_read", "Repaint", {"resource": "Extra"}, 8, 8, (40 + F, 50, 60)),
        ("multiview", "Dynamic/Top", {"layer": 2}, 40, 8, (100 + F, 0, 100)),
        ("multiview", "Dynamic/Top", {"layer": 1}, 40, 8, (9, 9, 9)),
        ("multiview", "Pass/Top", {"layer": 2}, 40, 40, (1, 1, F)),
        ("multiview", "Pass/Top", {"layer": 1}, 40, 8, (9, 9, 9)),
        ("multiview", "Pass/Right", {"layer": 2}, 40, 8, (20, 100 + F, 100)),
        ("host_image_copy", "Stale", {"resource": "Changing"}, 5, 5, (99 + F, 0, 9)),
        ("host_image_copy", "Rewritten", {"resource": "Changing"}, 5, 5, (100 + F, 0, 9)),
        ("ycbcr", "Disjoint stale", {"resource": "Disjoint", "plane": 0}, 1, 1, (149 + F, 0, 0)),
        ("ycbcr", "Plane", {"resource": "Joint", "plane": 1}, 1, 1, (20, 30, 0)),
        ("bindless", "Fresh", {"resource": "Fresh"}, 0, 0, (100 + F, 0, 7)),
    ],
)
def test_other_images(captured, name, marker, where, x, y, expected):
    assert captured(name).pixel(x, y, marker=marker, **where) == color(*expected)


def test_depth_and_stencil_that_are_not_stored(captured):
    capture = captured("dynamic_state")
    assert capture.pixel(20, 8, marker="Depth", depth=True)[0] == pytest.approx(0.25, abs=1e-6)
    assert capture.pixel(28, 8, marker="Stencil", stencil=True)[0] == 7


@pytest.mark.parametrize(
    ("name", "marker", "buffer", "offset", "expected"),
    [
        ("addresses", "Advance", "Cursor", 0, [3 * (F + 1)]),
        ("conditional", "Odd", "Predicates", 0, [1, 0, F % 2]),
        ("fd_memory", "Imported", "Imported", 0, [100 + F, 1, 2]),
        ("feedback", "Replayed", "Counter", 0, [576]),
        ("feedback", "Replayed", "Written", 0, [6, 6]),
        ("host_memory", "Count", "Imported", 0, [10 + F, 2 * (F + 1), 0]),
        ("mesh", "Counted", "Arguments", 15, [2]),
        ("shader_objects", "Count", "Tally", 1, [2 * (F + 1)]),
        ("texel_buffers", "Stale", "Counts", 65, [3 * F]),
        ("texel_buffers", "Count", "Counts", 65, [3 * (F + 1)]),
    ],
)
def test_buffers(captured, name, marker, buffer, offset, expected):
    assert captured(name).buffer(buffer, marker=marker, offset=offset, count=len(expected)) == expected


@pytest.mark.parametrize(("marker", "rectangles"), [("First", 1), ("Second", 2), ("Resumed", 4)])
def test_feedback_so_far(captured, marker, rectangles):
    expected = np.zeros((5, 6, 6))
    for n in range(rectangles):
        for vertex, (x, y) in enumerate([(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)]):
            expected[n, vertex] = [8 * (n + x), 64 * y, (n + 1) / 255, 0, (10 * (n + 1) + F) / 255, 1]
    assert captured("feedback").buffer("Fed back", "f32", marker=marker, count=180) == pytest.approx(expected.ravel())


def test_query_takes_a_slot_for_each_view(captured):
    samples = captured("multiview").buffer("Samples")
    assert [sum(samples[:2]), sum(samples[2:])] == [8192, 8192]


@pytest.mark.parametrize(("first", "count", "scale"), [(F, 1, 2), (6, 1, 2), (2, 3, 1)])
def test_presented_picture_follows_the_swapchain(captured, first, count, scale):
    capture = captured("swapchains", first, count)
    common.assert_verifies(capture)
    expected = common.target_after("swapchains", first + count - 1).repeat(scale, axis=0).repeat(scale, axis=1)
    np.testing.assert_array_equal(capture.picture(), expected)
    np.testing.assert_array_equal(capture.picture(screenshot=True), expected)
