"""Each real program is captured in the middle of its run, and replayed with no display."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from plain_validation import own_message_ids
from programs import GPUWHY, Program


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


@pytest.fixture(scope="session")
def capture(program: Program, display: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp(program.name) / "frame.gpuwhy"
    gpuwhy(program, "capture", "-o", path, *program.trigger, "--", *program.command, display=display)
    return path


def test_replay_verifies(program: Program, capture: Path) -> None:
    answer = json.loads(gpuwhy(program, "replay", capture, "--verify", "--json"))
    assert answer["verified"] is True
    assert answer["compared"] > 0


def test_replay_draws_what_the_program_drew(program: Program, capture: Path, tmp_path: Path) -> None:
    replayed = picture(program, capture, tmp_path / "replayed.png")
    screenshot = picture(program, capture, tmp_path / "screenshot.png", "--screenshot")
    assert replayed.shape == screenshot.shape
    assert np.count_nonzero((replayed != screenshot).any(axis=2)) == 0

    _, counts = np.unique(replayed[..., :3].reshape(-1, 3), axis=0, return_counts=True)
    assert len(counts) > 10, "a lit scene has many colours"
    assert counts.max() < 0.98 * counts.sum(), "nearly all is background"


def test_replay_adds_no_validation_message(
    program: Program, display: dict[str, str], capture: Path, tmp_path: Path
) -> None:
    own = own_message_ids(program, display, tmp_path)
    # The program's own messages may make the check fail, which is status 1.
    answer = json.loads(gpuwhy(program, "replay", capture, "--validate", "--json", statuses=(0, 1)))
    assert [message for message in answer["validation"] if message["id"] not in own] == []
