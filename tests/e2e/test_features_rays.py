"""Captures of ray queries and of a ray-tracing pipeline."""

import pytest
import test_features_common as common
from harness import F, gpuwhy_json

each_scene = pytest.mark.parametrize("name", common.RAY_SCENES)


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    return common.capturer(tmp_path_factory)


@each_scene
def test_verifies(captured, name):
    common.assert_verifies(captured(name))
    assert captured(name).ask("replay", verify=True)["mismatches"] == []


@each_scene
def test_replay_is_valid_vulkan(captured, name):
    common.assert_valid(captured(name))


@each_scene
def test_target_after_each_step(captured, name):
    common.assert_each_step(captured(name), name, F)


@each_scene
def test_from_the_start(captured, name):
    common.assert_right_from_the_start(captured(name, first=0, count=2), name)


def test_traces_are_dispatches_with_their_shaders(captured):
    capture = captured("ray_pipeline")
    *traces, _ = capture.events(kind="dispatch")
    assert [trace["name"] for trace in traces] == ["vkCmdTraceRaysKHR"] * 5 + ["vkCmdTraceRaysIndirectKHR"]
    shaders = capture.ask("shader", event=traces[0]["id"])["shaders"]
    assert [shader["stage"] for shader in shaders] == ["raygen", "closest_hit", "miss", "intersection", "callable"]


def test_compute_pipeline_stays_bound_across_traces(captured):
    assert captured("ray_pipeline").buffer("Tally", offset=1, count=1) == [2 * (F + 1)]


def test_diff_does_not_blame_an_image_that_a_trace_only_writes(captured):
    """Before "Boxes", the earlier traces have left other colours in Target in each frame."""
    a, b = (captured("ray_pipeline", first=frame) for frame in (F, F + 1))
    events = [one.ask("state", marker="Boxes")["event"] for one in (a, b)]
    target = next(one for one in a.ask("state", marker="Boxes")["descriptors"] if one["name"] == "target")
    assert target["may_be_read"] is False
    answer = gpuwhy_json("diff", a.path, b.path, "--events", ",".join(map(str, events)), status=None)
    assert "target" not in [one["name"] for one in answer["differences"]]
