"""The PNG and EXR files that `image` writes."""

import numpy as np
import pytest
from exr import read_exr
from harness import F

SQUARES = {"Back": (8, (100 + F, 0, 0)), "Middle": (16, (0, 100 + F, 0)), "Front": (24, (188, 0, 100 + F))}


def steps_after(marker):
    """The whole target of the scene `steps`, as far as its last draw that hides behind nothing."""
    picture = np.full((64, 64, 3), (10, 20, 30 + F))
    for name, (corner, fill) in SQUARES.items():
        picture[corner : corner + 32, corner : corner + 32] = fill
        if name == marker:
            return picture
    raise KeyError(marker)


def exr(capture, folder, **flags):
    capture.ask("image", "-o", folder / "out.exr", **flags)
    channels = read_exr(folder / "out.exr")
    return np.dstack([channels[name] for name in "RGBA"])


@pytest.mark.parametrize("marker", SQUARES)
def test_png_in_the_middle_of_a_pass(captured, marker):
    np.testing.assert_array_equal(captured("steps").picture(marker=marker), steps_after(marker))


def test_screenshot(captured):
    expected = np.full((64, 64, 3), (10, 20, 30 + F))
    expected[8:56, 8:56] = steps_after("Front")[8:56, 8:56]
    expected[56:, 32:] = expected[32:, 56:] = (255, 255, F)
    np.testing.assert_array_equal(captured("steps").picture(screenshot=True), expected)


def test_png_of_one_mip_and_layer(captured):
    picture = captured("textures").picture(resource="Layers", mip=1, layer=2)
    assert picture.tolist() == [[[1, 2, 83], [11, 2, 83]], [[1, 12, 83], [11, 12, 83]]]


def test_png_range(captured):
    picture = captured("steps").picture(marker="Front", depth=True, range="0.25,0.75")
    assert [picture[at, at, 0] for at in (36, 12, 4)] == [0, 255, 255]
    assert 0 < picture[20, 20, 0] < 255


def test_exr_keeps_values_beyond_0_to_1(captured, tmp_path):
    expected = [[[1 + x / 4, -2, 1024, 0.5] for x in range(4)]] * 4
    assert exr(captured("textures"), tmp_path, resource="Half").tolist() == expected


def test_exr_keeps_nan_and_infinity(captured, tmp_path):
    expected = np.array([[[x, y, 0, 1] for x in range(4)] for y in range(4)], float)
    expected[1, 1] = (np.nan, np.inf, -np.inf, 1.5)
    np.testing.assert_array_equal(exr(captured("textures"), tmp_path, resource="Special"), expected)


def test_exr_of_the_demo_has_light_brighter_than_white(captured, tmp_path):
    light = exr(captured("demo"), tmp_path, resource="HDR color")
    assert light.shape == (540, 960, 4)
    assert np.isfinite(light).all()
    assert light.max() > 10
