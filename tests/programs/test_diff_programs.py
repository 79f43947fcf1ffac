"""`diff` on two runs of a real program."""

import json

import pytest
from programs import PROGRAMS
from test_real_programs import capture_arguments, gpuwhy, picture

BY_NAME = {one.name: one for one in PROGRAMS}


def captured(program, path, display, *more):
    gpuwhy(program, *capture_arguments(program, path, program.late), *more, display=display)
    return path


def diff(program, a, b, status):
    return json.loads(gpuwhy(program, "diff", a, b, "--no-timing", "--json", statuses=(status,)))


@pytest.mark.parametrize("program", [BY_NAME["vkcube-xcb"], BY_NAME["pygfx"]], indirect=True, ids=lambda one: one.name)
def test_two_runs_are_the_same(program, display, tmp_path):
    answer = diff(program, *(captured(program, tmp_path / f"{name}.gpuwhy", display) for name in "ab"), 0)
    assert (answer["first_divergence"], answer["pixels"]["changed"]) == (None, 0)


@pytest.mark.parametrize("program", [BY_NAME["glmark2"]], indirect=True, ids=lambda one: one.name)
def test_a_matrix_with_no_name_is_seen_to_be_read(program, display, tmp_path):
    path = tmp_path / "two.gpuwhy"
    gpuwhy(program, *capture_arguments(program, path, "--frame 5 --frames 2"), display=display)
    answer = json.loads(gpuwhy(program, "diff", path, "--frames", "5,6", "--no-timing", "--json", statuses=(1,)))
    assert answer["first_divergence"]["causes"][0]["kind"] == "uniform"


@pytest.mark.parametrize("program", [BY_NAME["qt-quick-3d"]], indirect=True, ids=lambda one: one.name)
def test_the_tinted_cube_is_named(program, display, tmp_path):
    # Or Qt packs its glyphs otherwise in each run, which changes a few pixels of the text.
    display = display | {"QT_HASH_SEED": "0"}
    plain, again = (captured(program, tmp_path / f"{name}.gpuwhy", display) for name in "ab")
    tinted = captured(program, tmp_path / "tinted.gpuwhy", display, "--", "tint")
    assert diff(program, plain, again, 0)["first_divergence"] is None

    answer = diff(program, plain, tinted, 1)
    shots = [picture(program, one, tmp_path / "shot.png", "--screenshot") for one in (plain, tinted)]
    assert answer["pixels"]["changed"] == (shots[0] != shots[1]).any(axis=2).sum() > 0
    found = answer["first_divergence"]
    [cause] = found["causes"]
    assert (found["name"], cause["name"]) == ("vkCmdDrawIndexed", "qt_material_base_color")

    # Cube 465 has these colours in the scene, which Qt makes linear by an approximation.
    def linear(green):
        return pytest.approx([*(((one + 0.055) / 1.055) ** 2.4 for one in (0.5, green, 465 / 900)), 1], abs=0.003)

    assert (cause["a"], cause["b"]) == (linear(0.2), linear(0.9))
