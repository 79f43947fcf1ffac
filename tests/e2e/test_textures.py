"""Texels of the scene `textures`, which uploaded them before the capture began."""

import pytest
from harness import F, color


@pytest.mark.parametrize(
    ("name", "x", "y", "mip", "layer"),
    [
        ("Mips", 7, 6, 0, 0),
        ("Mips", 3, 2, 1, 0),
        ("Mips", 0, 0, 3, 0),
        ("Layers", 3, 2, 0, 1),
        ("Layers", 1, 0, 1, 2),
        ("Cube", 1, 2, 0, 0),
        ("Cube", 3, 0, 0, 5),
        ("Volume", 1, 2, 0, 3),
        ("Volume", 0, 1, 1, 1),
        ("Linear", 0, 0, 0, 0),
        ("Linear", 4, 3, 0, 0),
    ],
)
def test_texel_by_position(captured, name, x, y, mip, layer):
    value = captured("textures").pixel(x, y, resource=name, mip=mip, layer=layer)
    assert value == color(10 * x + 1, 10 * y + 2, 60 * mip + 10 * layer + 3)


@pytest.mark.parametrize(
    ("name", "x", "y", "expected"),
    [
        ("Half", 3, 0, [1.75, -2, 1024, 0.5]),
        ("Special", 2, 3, [2, 3, 0, 1]),
        ("Special", 1, 1, ["nan", "inf", "-inf", 1.5]),
        ("Srgb", 0, 0, color(188, 0, 255)),
        ("Blocks", 0, 0, color(255, 0, 0)),
        ("Blocks", 1, 0, color(0, 0, 0)),
        ("Blocks", 6, 2, color(0, 255, 0)),
        ("Blocks", 2, 6, color(0, 0, 255)),
        ("Blocks", 7, 7, color(255, 255, 255)),
        ("Linear", 1, 2, color(150 + F, 0, 0)),
    ],
)
def test_texel_by_format(captured, name, x, y, expected):
    assert captured("textures").pixel(x, y, marker="Sample", resource=name) == expected


def test_integer_too_long_for_a_float(captured):
    assert captured("textures").pixel(1, 2, resource="Integers")[0] == 0xF0000009


def test_the_draw_samples_what_was_restored(captured):
    assert captured("textures").picture(marker="Sample")[0, 0:44:4].tolist() == [
        [11, 2, 123],
        [11, 12, 83],
        [21, 22, 43],
        [11, 22, 33],
        [150, 20, 128],
        [240, 9, 0],
        [255, 255, 255],
        [128, 0, 255],
        [0, 255, 0],
        [41, 32, 3],
        [150 + F, 0, 0],
    ]
