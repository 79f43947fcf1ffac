"""Captures of ray queries and of a ray-tracing pipeline."""

import pytest
import test_features_common as common
from harness import F

pytestmark = [
    pytest.mark.parametrize("name", common.RAY_SCENES),
    pytest.mark.xfail(strict=True, reason="the layer hides ray tracing"),
]


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    return common.capturer(tmp_path_factory)


def test_verifies(captured, name):
    common.assert_verifies(captured(name))


def test_replay_is_valid_vulkan(captured, name):
    common.assert_valid(captured(name))


def test_target_after_each_step(captured, name):
    common.assert_each_step(captured(name), name, F)


def test_from_the_start(captured, name):
    common.assert_right_from_the_start(captured(name, first=0, count=2), name)
