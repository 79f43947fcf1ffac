"""Real programs under the timer."""

import json
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import displays
import numpy as np
import pytest
from PIL import ImageGrab
from programs import GPUWHY, PROGRAMS, Program
from test_real_programs import gpuwhy, picture

HUD_BACKGROUND = (24, 26, 30)


def only(*names: str) -> pytest.MarkDecorator:
    chosen = [one for one in PROGRAMS if one.name in names]
    return pytest.mark.parametrize("program", chosen, ids=lambda one: one.name, indirect=True)


@only("vkcube-xcb", "qt-quick-3d", "pygfx", "glmark2", "mpv")
def test_passes_are_timed(program: Program, display: dict[str, str], tmp_path: Path) -> None:
    path = tmp_path / "times.gpuwhy"
    flags = ["--frames", "12", *(["--gl"] if program.gl else [])]
    told = json.loads(gpuwhy(program, "record", "--json", "-o", path, *flags, "--", *program.command, display=display))
    assert told["frames"] == 12
    profile = json.loads(gpuwhy(program, "profile", "--json", path))
    assert any(one["draws"] > 0 and one["gpu_ms"] > 0 for one in profile["passes"])
    assert sum(one["gpu_ms"] for one in profile["passes"]) <= profile["gpu_ms"] * 1.01


@only("vkd3d-gears")
def test_commands_recorded_once(program: Program, display: dict[str, str], tmp_path: Path) -> None:
    """Each run of a command buffer has its own times, which lie after its submit and apart from the others'."""
    path = tmp_path / "times.gpuwhy"
    gpuwhy(program, "record", "-o", path, "--frames", "100", "--", *program.command, display=display)
    query = """SELECT min(start_ms) AS start, max(start_ms + gpu_ms) AS end, sum(draws) AS draws,
        (SELECT min(start_ms) FROM calls WHERE calls.frame_id = spans.frame_id AND type = 'submit') AS submitted
        FROM spans WHERE type = 'render' GROUP BY frame_id ORDER BY frame_id"""
    frames = json.loads(gpuwhy(program, "sql", "--json", path, query))["rows"]
    assert len(frames) == 100
    assert len({one["draws"] for one in frames}) == 1
    for one, following in pairwise(frames):
        assert one["submitted"] <= one["start"] < one["end"] <= following["start"]


@only("vkcube-xcb")
def test_the_hud_is_on_the_screen_and_not_in_a_capture(program: Program, tmp_path: Path) -> None:
    def share_of_hud(pixels: np.ndarray) -> float:
        return float((pixels[..., :3] == HUD_BACKGROUND).all(axis=-1).sum() / 500**2)

    command = [str(word) for word in (GPUWHY, "top", "--hud", "--json", "--", *program.command[:3])]
    with (
        displays.x11() as display,
        displays.running(
            command, env=program.base_environment() | display, cwd=tmp_path, stdout=subprocess.DEVNULL
        ) as top,
    ):
        deadline = time.monotonic() + 120
        while share_of_hud(np.asarray(ImageGrab.grab(xdisplay=display["DISPLAY"]))) < 0.15:
            assert time.monotonic() < deadline
            time.sleep(0.2)
        capture = Path(json.loads(gpuwhy(program, "trigger", "--json", str(top.pid)))["file"])
    assert share_of_hud(picture(program, capture, tmp_path / "own.png", "--screenshot")) < 0.001
    assert json.loads(gpuwhy(program, "replay", "--verify", "--json", capture))["verified"]
