"""`--callstacks` says where each command was recorded, and names nothing that it does not know."""

import shutil
import subprocess

import pytest
from harness import BUNDLE, ROOT, SCENES_PROGRAM, Capture, gpuwhy

SOURCE = ROOT / "tests/scenes/stacks.cpp"


def line_of(comment):
    return next(
        number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith("// " + comment)
    )


def capture_stacks(folder, *command):
    gpuwhy("capture", "-o", folder / "stacks.gpuwhy", "--callstacks", "--submit", 2, "--submits", 2, "--", *command)
    return Capture(folder / "stacks.gpuwhy")


def stack_of(capture, name, which=0):
    return capture.ask("event", capture.ids(name)[which])["callstack"]


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return capture_stacks(tmp_path_factory.mktemp("stacks"), SCENES_PROGRAM, "stacks")


@pytest.mark.parametrize("submit", [0, 1])
def test_functions_files_and_lines(capture, submit):
    expected = [
        ("fill_inline", "the inlined fill"),
        ("record_primary(", "the call of the inlined fill"),
        ("scenes::stacks(", "the call of the primary's recording"),
    ]
    stack = stack_of(capture, "vkCmdFillBuffer", submit)
    for frame, (function, comment) in zip(stack[:3], expected, strict=True):
        assert function in frame["function"]
        assert frame["file"].endswith("tests/scenes/stacks.cpp")
        assert (frame["line"], frame["module"]) == (line_of(comment), str(SCENES_PROGRAM))
    assert stack[3]["function"] == "main"


def test_command_recorded_before_the_capture(capture):
    frame = stack_of(capture, "vkCmdUpdateBuffer")[0]
    assert "record_secondary" in frame["function"]
    assert frame["line"] == line_of("the secondary's update")


def test_text_and_replay(capture):
    text = gpuwhy("event", capture.path, capture.ids("vkCmdFillBuffer")[0]).stdout
    assert f"stacks.cpp:{line_of('the inlined fill')}\n" in text
    assert capture.ask("info")["callstacks"] is True
    assert capture.ask("replay", verify=True)["verified"] is True


@pytest.mark.parametrize(("strip", "function"), [("--strip-debug", "record_secondary"), ("--strip-all", None)])
def test_stripped_program(tmp_path, strip, function):
    stripped = tmp_path / "stripped"
    subprocess.run([next((BUNDLE / "bin").glob("*-gnu-strip")), strip, "-o", stripped, SCENES_PROGRAM], check=True)
    frame = stack_of(capture_stacks(tmp_path, stripped, "stacks"), "vkCmdUpdateBuffer")[0]
    assert (frame["file"], frame["line"], frame["module"]) == (None, None, str(stripped))
    assert function in frame["function"] if function else frame["function"] is None


def test_program_rebuilt_while_it_runs(tmp_path):
    copy = shutil.copy(SCENES_PROGRAM, tmp_path / "copy")
    # Ignoring SIGTERM lets the script change the file after the capture, and before it is read.
    capture = capture_stacks(
        tmp_path, "sh", "-c", 'trap "" TERM; "$0" stacks --frames 4; touch -t 200001010000 "$0"', copy
    )
    assert stack_of(capture, "vkCmdUpdateBuffer")[0]["function"] is None
    assert "changed while the program ran" in capture.ask("info")["lacks"][0]


def test_none_unless_asked_for(captured):
    assert stack_of(captured("steps"), "vkCmdDraw") == []
    assert captured("steps").ask("info")["callstacks"] is False
