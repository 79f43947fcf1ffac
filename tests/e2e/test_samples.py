"""Each sample of the multisampled targets of the scene `msaa`."""

import pytest
from harness import F, color

LEFT, RIGHT = (8, 8), (40, 8)


@pytest.mark.parametrize("sample", range(4))
@pytest.mark.parametrize("drawn", [0, 2, 3])
def test_sample_has_this_frames_values_only_once_drawn(captured, drawn, sample):
    capture = captured("msaa")
    where = {"marker": f"Sample {drawn}", "sample": sample}
    f = F if sample <= drawn else F - 1
    assert capture.pixel(*LEFT, **where) == color(4 * (sample + 1) * (f + 1), 0, 0)
    assert capture.pixel(*LEFT, **where, depth=True)[0] == pytest.approx((sample + 1) / 8 + f / 256, abs=1e-6)
    assert capture.pixel(*LEFT, **where, stencil=True)[0] == 16 * sample + f + 1


@pytest.mark.parametrize(
    ("marker", "sample", "expected"),
    [
        ("Depth probe", 1, (8, 0, 4 * F)),
        ("Depth probe", 2, (12, 4 * (F + 1), 0)),
        ("Stencil probe", 0, (4, 0, 0)),
        ("Stencil probe", 1, (8, 0, 4 * (F + 1))),
    ],
)
def test_draws_are_tested_against_restored_depth_and_stencil(captured, marker, sample, expected):
    assert captured("msaa").pixel(*RIGHT, marker=marker, sample=sample) == color(*expected)


def test_without_a_sample_color_is_the_mean_and_the_rest_sample_0(captured):
    capture = captured("msaa")
    assert capture.pixel(*LEFT, marker="Sample 0") == color(10 * F + 1, 0, 0)
    assert capture.pixel(*RIGHT, resource="Depth 4x", depth=True)[0] == pytest.approx(1 / 8, abs=1e-6)
    assert capture.pixel(*RIGHT, resource="Depth 4x", stencil=True)[0] == 1


def test_resolved_target(captured):
    capture = captured("msaa")
    assert capture.pixel(*LEFT, resource="Resolved") == color(10 * (F + 1), 0, 0)
    assert capture.pixel(*RIGHT, resource="Resolved") == color(10, 2 * (F + 1), F + 1)
