"""Each real program is captured early and late in its run, and replayed with no display."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from agreement import MATCHES, Sampler
from backdrop import Backdrop
from PIL import Image
from plain_validation import own_message_ids
from programs import GPUWHY, PROGRAMS, Program


def gpuwhy(
    program: Program, *arguments: str | Path, display: dict[str, str] | None = None, statuses: tuple[int, ...] = (0,)
) -> str:
    result = subprocess.run(
        [GPUWHY, *arguments],
        env=program.base_environment() | (display or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )
    assert result.returncode in statuses, f"{result.stdout[-4000:]}\n{result.stderr[-4000:]}"
    return result.stdout


def picture(program: Program, capture: Path, path: Path, *options: str) -> np.ndarray:
    gpuwhy(program, "image", capture, "-o", path, *options)
    with Image.open(path) as image:
        return np.asarray(image.convert("RGBA"))


def capture_arguments(program: Program, path: Path, when: str) -> list[str | Path]:
    return ["capture", "-o", path, *when.split(), *(["--gl"] if program.gl else []), "--", *program.command]


@pytest.fixture(scope="session")
def captures(program: Program, display: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    folder = tmp_path_factory.mktemp(program.name)
    paths = {"early": folder / "early.gpuwhy", "late": folder / "late.gpuwhy"}
    for when, path in paths.items():
        gpuwhy(program, *capture_arguments(program, path, getattr(program, when)), display=display)
    return paths


@pytest.fixture(scope="session")
def replays(program: Program, captures: dict[str, Path]) -> dict[str, Any]:
    # The program's own validation messages may make the check fail, which is status 1.
    how = ("--verify", "--validate", "--json")
    return {when: json.loads(gpuwhy(program, "replay", path, *how, statuses=(0, 1))) for when, path in captures.items()}


@pytest.mark.parametrize("when", ["early", "late"])
def test_replay_verifies(replays: dict[str, Any], when: str) -> None:
    assert replays[when]["verified"] is True
    assert replays[when]["pixels"] > 0
    assert [one for one in replays[when]["mismatches"] if one["frame"] is not None] == []


def test_replay_draws_what_the_program_drew(program: Program, captures: dict[str, Path], tmp_path: Path) -> None:
    capture = captures["late"]
    replayed = picture(program, capture, tmp_path / "replayed.png")
    screenshot = picture(program, capture, tmp_path / "screenshot.png", "--screenshot")
    assert replayed.shape == screenshot.shape
    assert np.count_nonzero((replayed != screenshot).any(axis=2)) == 0

    _, counts = np.unique(replayed[..., :3].reshape(-1, 3), axis=0, return_counts=True)
    assert len(counts) > 10, "a lit scene has many colours"
    assert counts.max() < 0.98 * counts.sum(), "nearly all is background"


def test_replay_adds_no_validation_message(
    program: Program, display: dict[str, str], replays: dict[str, Any], tmp_path: Path
) -> None:
    messages = [message for answer in replays.values() for message in answer["validation"]]
    own = own_message_ids(program, display, tmp_path) if messages else set()
    assert [message for message in messages if message["id"] not in own] == []


def test_the_interpreter_agrees_with_the_gpu(program: Program, captures: dict[str, Path]) -> None:
    samples = list(Sampler(captures["late"], program.base_environment()).samples(12))
    assert len(samples) == 12
    # Only a game filters anisotropically, which Vulkan leaves to the device.
    allowed = (*MATCHES, "unstable") if program.name == "supertuxkart" else MATCHES
    assert [one for one in samples if one.agreement not in allowed] == []


@pytest.mark.parametrize("question", ["lint", "graph", "nan", "profile --repeat 1", "bottlenecks --repeat 1 --top 1"])
def test_questions_about_the_whole_frame_are_answered(
    program: Program, captures: dict[str, Path], question: str
) -> None:
    verb, *flags = question.split()
    answer = json.loads(gpuwhy(program, verb, captures["late"], *flags, "--json"))
    if verb == "lint":
        assert [one for one in answer["findings"] if not (one["why"] and one["fix"])] == []
    elif verb == "nan":
        assert "first" in answer
    else:
        assert answer["passes"]


@pytest.mark.parametrize("flags", ["", "--precise", "--capture"])
@pytest.mark.parametrize("program", [one for one in PROGRAMS if one.ends], ids=lambda one: one.name, indirect=True)
def test_watch_leaves_a_sound_program_alone(
    program: Program, display: dict[str, str], flags: str, tmp_path: Path
) -> None:
    gl = ["--gl"] if program.gl else []
    told = gpuwhy(
        program,
        "watch",
        "-o",
        tmp_path / "crash",
        "--hang-timeout",
        "200",
        *flags.split(),
        *gl,
        "--",
        *program.command,
        display=display,
    )
    assert list(tmp_path.iterdir()) == []
    if program.digest:
        assert re.findall(program.digest, told) == re.findall(program.digest, run_plainly(program, {})) != []


def outputs_under_the_layer(program: Program, display: dict[str, str], folder: Path) -> Iterator[str]:
    """Runs it to its end twice: with the layer idle throughout, then with a capture late in the run."""
    path = folder / "kept.gpuwhy"
    yield gpuwhy(program, *capture_arguments(program, path, "--submit 1000000"), display=display, statuses=(2,))
    yield gpuwhy(program, *capture_arguments(program, path, program.late + " --keep-running"), display=display)


def run_plainly(program: Program, display: dict[str, str]) -> str:
    environment = program.plain_environment() | display
    return subprocess.run(
        program.command, env=environment, capture_output=True, text=True, timeout=300, check=True
    ).stdout


@pytest.mark.parametrize("program", [one for one in PROGRAMS if one.digest], ids=lambda one: one.name, indirect=True)
def test_result_is_the_same_under_the_layer(program: Program, tmp_path: Path) -> None:
    assert program.digest
    (plain,) = re.findall(program.digest, run_plainly(program, {}))
    assert [re.findall(program.digest, text) for text in outputs_under_the_layer(program, {}, tmp_path)] == [
        [plain]
    ] * 2


@pytest.mark.parametrize("program", [PROGRAMS[0]], ids=lambda one: one.name, indirect=True)
def test_screen_is_the_same_under_the_layer(program: Program, display: dict[str, str], tmp_path: Path) -> None:
    # The driver may drop the presents that are still queued when the window closes, so any of these may be the last.
    ending = tmp_path / "ending.gpuwhy"
    gpuwhy(program, *capture_arguments(program, ending, "--frame 56 --frames 4"), display=display)
    frames = [picture(program, ending, tmp_path / "frame.png", "--frame", str(n))[..., :3] for n in range(56, 60)]
    height, width, _ = frames[0].shape

    with Backdrop(display["DISPLAY"]) as backdrop:
        run_plainly(program, display)
        screens = [backdrop.take(), *(backdrop.take() for _ in outputs_under_the_layer(program, display, tmp_path))]
    for screen in screens:
        top, left = np.argwhere(screen.any(axis=2))[0]
        window = screen[top : top + height, left : left + width]
        assert sum(np.array_equal(window, frame) for frame in frames) == 1


def test_histories_lead_to_the_readback(program: Program, captures: dict[str, Path]) -> None:
    passes = json.loads(gpuwhy(program, "passes", captures["late"], "--json"))["passes"]
    largest = max((one for one in passes if one["type"] == "render"), key=lambda one: one["draws"], default=None)
    if not largest or not largest["draws"]:
        pytest.skip("it draws nothing")
    kinds = set()
    for x, y in [(2, 2), (1, 1), (3, 2), (2, 3)]:
        pixel = f"{largest['width'] * x // 4},{largest['height'] * y // 4}"
        answer = json.loads(
            gpuwhy(program, "history", captures["late"], pixel, "--json", "--event", str(largest["last_draw"]))
        )
        assert answer["verified"], answer["notes"]
        kinds |= {row["kind"] for row in answer["fragments"]}
    assert "fragment" in kinds
