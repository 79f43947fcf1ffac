"""Real programs' frames are trimmed, and exported as C++ that is built and run, with no display."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from plain_validation import GREETING, own_message_ids, validation_variables
from programs import PROGRAMS, Program
from projects import MESSAGE_ID, Workbench, pixels
from test_real_programs import capture_arguments, gpuwhy

CHOSEN = [one for one in PROGRAMS if one.name in ("vkcube-xcb", "qt-quick-3d", "glmark2")]
pytestmark = pytest.mark.parametrize("program", CHOSEN, ids=lambda one: one.name, indirect=True, scope="session")


@pytest.fixture(scope="module")
def bench(tmp_path_factory: pytest.TempPathFactory) -> Workbench:
    return Workbench(tmp_path_factory.mktemp("projects"))


@pytest.fixture(scope="module")
def capture(program: Program, display: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp(program.name) / "late.gpuwhy"
    gpuwhy(program, *capture_arguments(program, path, program.late), display=display)
    return path


@pytest.fixture(scope="module")
def screenshot(program: Program, capture: Path) -> np.ndarray:
    """What the program itself presented."""
    picture = image(program, capture, "--screenshot")
    assert len(np.unique(picture[..., 1])) > 10, "a lit scene has many colours"
    return picture


def ask(program: Program, *arguments: object) -> Any:
    return json.loads(gpuwhy(program, *map(str, arguments), "--json"))


def image(program: Program, capture: Path, *flags: str) -> np.ndarray:
    gpuwhy(program, "image", capture, "-o", capture.with_suffix(".png"), *flags)
    return pixels(capture.with_suffix(".png"))


def test_the_last_draws_alone_give_the_picture(
    program: Program, capture: Path, screenshot: np.ndarray, tmp_path: Path
) -> None:
    small = tmp_path / "small.gpuwhy"
    draws = ask(program, "events", capture, "--kind", "draw")["events"]
    kept = draws[len(draws) * 7 // 8 :]
    answer = ask(program, "trim", capture, "-o", small, "--start", kept[0]["id"])
    assert (answer["verified"], answer["notes"], answer["counts"]["draws"]) == (True, [], len(kept))
    assert answer["counts"]["objects"] < answer["original"]["counts"]["objects"]
    np.testing.assert_array_equal(image(program, small), screenshot, strict=True)


def test_a_pixel_keeps_its_colour(program: Program, capture: Path, screenshot: np.ndarray, tmp_path: Path) -> None:
    small = tmp_path / "small.gpuwhy"
    y, x = (side // 2 for side in screenshot.shape[:2])
    assert screenshot[y, x].tolist() != screenshot[0, -1].tolist(), "it is background"
    answer = ask(program, "trim", capture, "-o", small, "--pixel", f"{x},{y}")
    assert (answer["verified"], answer["precision"]) == (True, "texels")
    assert image(program, small)[y, x].tolist() == screenshot[y, x].tolist()
    if program.name == "qt-quick-3d":
        whole, kept = (ask(program, "events", one, "--kind", "draw")["total"] for one in (capture, small))
        assert 0 < kept < whole / 2


def test_the_project_draws_what_the_program_drew(
    program: Program, capture: Path, screenshot: np.ndarray, display: dict[str, str], bench: Workbench, tmp_path: Path
) -> None:
    gpuwhy(program, "export", capture, "-o", bench.project, "--format", "cpp", "--force")
    bench.compile()
    picture, done = bench.run(program.base_environment() | validation_variables(tmp_path))
    np.testing.assert_array_equal(picture, screenshot, strict=True)

    # The layer says so the first time that it runs, when it has no cache yet.
    messages = set(MESSAGE_ID.findall(done.stdout)) - {"WARNING-cache-file-error"}
    assert GREETING in messages
    if messages != {GREETING}:
        assert messages - {GREETING} <= own_message_ids(program, display, tmp_path)
