"""`history` beside that of Debian's RenderDoc, on our own scenes. Where they differ, a readback decides."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest
from programs import BUILD, ROOT, Program
from test_real_programs import gpuwhy

PYTHON = "/usr/bin/python3"
FRAME = "3"

# Not Counted, whose history RenderDoc 1.24 does not answer.
FATES = {
    "Overlap": "1,1",
    "Culled": "9,1",
    "Scissored": "17,1",
    "Late": "25,1",
    "Early": "33,1",
    "Written": "41,1",
    "Stencil": "49,1",
    "Masked": "57,1",
    "Blended": "1,9",
}


class Pair:
    """One frame of a scene, as each tool has captured it."""

    def __init__(self, folder: Path, executable: str, *arguments: str) -> None:
        if (
            not Path(PYTHON).exists()
            or subprocess.run([PYTHON, "-c", "import renderdoc"], capture_output=True).returncode
        ):
            pytest.skip("RenderDoc is missing; install Debian's renderdoccmd and python3-renderdoc")
        self.program = Program(executable, BUILD / executable, "", "none", (*arguments, "--frames", "1000000"))
        self.our_file, self.their_file = folder / "ours.gpuwhy", folder / "theirs.rdc"
        gpuwhy(self.program, "capture", "-o", self.our_file, "--frame", FRAME, "--", *self.program.command)
        self.peer("capture", self.their_file, FRAME, *self.program.command)

    def peer(self, *arguments: str | Path) -> str:
        command = [PYTHON, ROOT / "tests/bench/renderdoc_peer.py", *arguments]
        done = subprocess.run(
            command, env=self.program.plain_environment(), capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def theirs(self, questions: list[tuple[str, str]]) -> Any:
        words = [word for question in questions for word in question]
        return json.loads(self.peer("fragments", self.their_file, *words).splitlines()[-1])

    def ours(self, verb: str, marker: str, pixel: str, *flags: str) -> Any:
        return json.loads(gpuwhy(self.program, verb, self.our_file, pixel, "--json", "--marker", marker, *flags))


def disagreements(ours: Any, theirs: Any, tolerance: float) -> list[tuple[str, str]]:
    """The pairs of results that differ, once all else has been found to agree."""
    assert ours["verified"]
    assert ours["value"] == pytest.approx(theirs["value"], abs=1e-6)
    # RenderDoc lists a culled fragment only where its draw has no other.
    our_rows = [row for row in ours["fragments"] if row["kind"] == "fragment" and row["result"] != "culled"]
    their_rows = [row for row in theirs["rows"] if row["result"] != "culled"]
    assert our_rows
    differing = []
    for our, their in zip(our_rows, their_rows, strict=True):
        assert (our["path"].split("/")[-1], our["primitive"]) == (their["marker"], their["primitive"])
        if our["result"] != their["result"]:
            differing.append((our["result"], their["result"]))
        elif our["result"] == "passed":
            assert our["output"] == pytest.approx(their["output"], abs=tolerance)
        # After a fragment that it wrongly lets through the stencil, RenderDoc's values leave its own readback.
        if ("stencil-failed", "passed") not in differing:
            assert our["after"] == pytest.approx(their["after"], abs=tolerance)
    return differing


@pytest.fixture(scope="module")
def fates(tmp_path_factory: pytest.TempPathFactory) -> tuple[Pair, dict[str, Any]]:
    pair = Pair(tmp_path_factory.mktemp("fates"), "tests/pixels/pixels", "fates")
    return pair, dict(zip(FATES, pair.theirs(list(FATES.items())), strict=True))


@pytest.mark.parametrize("marker", FATES)
def test_each_fate(fates: tuple[Pair, dict[str, Any]], marker: str) -> None:
    pair, theirs = fates
    ours = pair.ours("history", marker, FATES[marker])
    for our, their in disagreements(ours, theirs[marker], 1.01 / 255):
        if marker != "Stencil":
            # RenderDoc's own readback shows that nothing has been written since the clear.
            assert (marker, our, their) in [("Early", "discarded", "passed"), ("Masked", "masked", "passed")]
            assert theirs[marker]["value"] == pytest.approx(ours["fragments"][0]["after"], abs=1e-6)
        else:
            # The first sheet has left a stencil that fails all later ones, before their depth is tested.
            assert our == "stencil-failed"
            assert theirs[marker]["value"] == pytest.approx(ours["fragments"][1]["output"], abs=1.01 / 255)
            assert pair.ours("pixel", marker, FATES[marker], "--stencil")["value"][0] == 4


def test_the_demo(tmp_path: Path) -> None:
    pair = Pair(tmp_path, "bin/gpuwhy-demo")
    questions = [("Sky", pixel) for pixel in ["480,270", "240,405", "720,135"]]
    for question, theirs in zip(questions, pair.theirs(questions), strict=True):
        assert disagreements(pair.ours("history", *question, "--sample", "0"), theirs, 2e-3) == []
