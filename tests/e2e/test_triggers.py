"""Each way to say what is captured takes that, and nothing else. The scenes' comments give the values."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from disguise import device_name, disguised
from harness import (
    BUILD,
    BUNDLE,
    ROOT,
    SANITIZED,
    SCENES_PROGRAM,
    Capture,
    color,
    gpuwhy,
    gpuwhy_json,
    program,
    refusal,
    wait_until,
)

ENDLESS = ["--frames", "4000000000"]


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.gpuwhy"


def capture_of(output, name, *how):
    gpuwhy("capture", "-o", output, *how, "--", *program(name))
    capture = Capture(output)
    assert capture.ask("replay", verify=True)["verified"] is True
    return capture


def steps_in(capture):
    """The steps of tests/scenes/tally.h that a capture holds."""
    return [capture.buffer("Tally", event=fill)[0] for fill in capture.ids("vkCmdFillBuffer")]


def frames_in(capture):
    return [frame["frame"] for frame in capture.ask("frames")["frames"]]


@pytest.mark.parametrize(
    ("how", "frames", "steps"),
    [
        (["--label", "Rare*"], [2], [21]),
        (["--label", "Rare step", "--frame", "3"], [5], [51]),
        (["--label", "Rare*", "--frames", "2"], [2, 3], [21, 30, 31]),
        (["--label", "Step"], [0], [0, 1]),
        (["--label", "Blip [3]"], [3], [31]),
        (["--label", "Outer/In?er"], [4], [41]),
        (["--label", "Late", "--frame", "7"], [7], [70, 71]),
        (["--label", "Rare*", "--submit", "8"], [None], [51]),
    ],
)
def test_label(output, how, frames, steps):
    capture = capture_of(output, "labels", *how)
    assert (frames_in(capture), steps_in(capture)) == (frames, steps)
    assert capture.events(marker=how[1])
    assert capture.pixel(1, 1) == color(steps[-1], 50, 0)
    begins_within_frame = frames != [None] and steps[0] % 10 == 1
    assert ["the first submit of frame" in lack for lack in capture.ask("info")["lacks"]] == [
        True
    ] * begins_within_frame


def test_label_of_a_program_that_never_presents(output):
    capture = capture_of(output, "compute", "--label", "Shar?")
    assert capture.ask("info")["first_submit"] == 1
    assert capture.buffer("Shared") == [1, 1000]


def test_label_that_never_comes(output):
    assert "no debug label matched `Absent`" in refusal(
        "capture", "-o", output, "--label", "Absent", "--", *program("labels")
    )
    assert "no debug label;" in refusal("capture", "-o", output, "--label", "*", "--", *program("stacks"))
    assert "before frame 9" in refusal("capture", "-o", output, "--label", "*", "--frame", 9, "--", *program("labels"))
    assert not output.exists()


@pytest.mark.parametrize("frame", [0, 2, 4])
def test_frame_boundary_ends_a_frame_with_its_image(output, frame):
    capture = capture_of(output, "boundaries", "--frame", frame)
    assert (frames_in(capture), steps_in(capture)) == ([frame], [10 * frame, 10 * frame + 1])
    assert capture.pixel(1, 1) == color(0, frame, 200)
    assert capture.picture(screenshot=True)[1, 1].tolist() == [0, frame, 200]
    assert capture.ask("replay", validate=True)["validation"] == []


def test_frame_boundary_without_an_image_leaves_the_last_target(output):
    capture = capture_of(output, "boundaries", "--label", "Step 40", "--frames", 2)
    assert frames_in(capture) == [4, 5]
    assert capture.pixel(1, 1) == color(51, 50, 0)


def test_present_after_a_frame_boundary_is_the_same_frame(output):
    capture = capture_of(output, "shown_boundaries", "--frame", 3, "--frames", 2)
    assert (frames_in(capture), steps_in(capture)) == ([3, 4], [3, 4])
    assert capture.picture(screenshot=True)[1, 1].tolist() == [0, 4, 200]


def test_marks(output):
    done = gpuwhy("capture", "-o", output, "--programmatic", "--keep-running", "--", *program("marks"))
    assert "10 11 00 " in done.stdout
    assert steps_in(Capture(output)) == [2, 3]
    assert Capture(output).pixel(1, 1) == color(3, 50, 0)
    assert Capture(output).ask("replay", verify=True)["verified"] is True


def test_marks_not_before_a_submit(output):
    assert steps_in(capture_of(output, "marks", "--programmatic", "--submit", 3)) == [6]


def test_marks_around_the_life_of_a_device(output):
    gpuwhy("capture", "-o", output, "--programmatic", "--", *program("outer_marks"))
    assert steps_in(Capture(output)) == [9]


def test_marks_do_nothing_unless_asked_for(output):
    assert subprocess.run(program("marks"), capture_output=True, text=True, check=True).stdout == "00 00 00 "
    assert steps_in(capture_of(output, "marks", "--submit", 5)) == [5]


def test_program_without_marks(output):
    assert "asked for no capture" in refusal("capture", "-o", output, "--programmatic", "--", *program("steps"))
    assert "contradict" in refusal("capture", "-o", output, "--programmatic", "--frames", 2, "--", "true")


@pytest.mark.parametrize(
    "language", [["-xc", "-std=c89"], ["-xc++", "-Wold-style-cast", "-Wzero-as-null-pointer-constant"]]
)
def test_header_needs_nothing_linked(tmp_path, output, language):
    source, built = tmp_path / "user.c", tmp_path / "user"
    source.write_text('#include "gpuwhy.h"\nint main(void) { return 40 + gpuwhy_begin_capture(); }\n')
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    compiler = next((BUNDLE / "bin").glob("*-gnu-gcc"))
    subprocess.run([compiler, *language, *strict, "-O2", "-I", ROOT / "include", source, "-o", built], check=True)
    assert subprocess.run([built]).returncode == 40
    if not SANITIZED:  # that layer loads only into a program with the sanitizers
        assert "status 41" in refusal("capture", "-o", output, "--programmatic", "--", built)


def test_renderdoc_start_discard_and_end(output, tmp_path):
    verdict = tmp_path / "verdict"
    wrapper = ["sh", "-c", '"$@"; echo $? > "$0"', verdict]
    gpuwhy("capture", "-o", output, "--programmatic", "--keep-running", "--", *wrapper, *program("renderdoc_marks"))
    capture = Capture(output)
    assert verdict.read_text() == "0\n"
    assert (frames_in(capture), steps_in(capture)) == ([3], [3])
    assert capture.ask("replay", verify=True)["verified"] is True


@pytest.mark.parametrize(("how", "frames"), [([], [3]), (["--frame", "3"], [5, 6])])
def test_renderdoc_trigger(output, how, frames):
    capture = capture_of(output, "renderdoc_trigger", "--programmatic", *how)
    assert frames_in(capture) == steps_in(capture) == frames


@contextmanager
def on_demand(output, *command, how=()):
    """Gives the waiting gpuwhy, and the id that it tells the user."""
    words = [BUILD / "bin/gpuwhy", "capture", "--json", "-o", output, "--on-demand", *how, "--", *command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
        try:
            yield waiting, int(re.search(r"`gpuwhy trigger (\d+)`", waiting.stderr.readline())[1])
        finally:
            waiting.terminate()


@pytest.mark.parametrize("whose", ["program", "descendant", "gpuwhy"])
def test_on_demand(output, tmp_path, whose):
    noted = tmp_path / "descendant"
    wrapper = ["sh", "-c", '"$@" & echo $! > "$0"; wait', noted]
    with on_demand(output, *wrapper, SCENES_PROGRAM, "steps", *ENDLESS) as (waiting, told):
        wait_until(lambda: noted.exists() and noted.read_text())
        descendant = int(noted.read_text())
        assert not output.exists()
        answer = gpuwhy_json("trigger", {"program": told, "descendant": descendant, "gpuwhy": waiting.pid}[whose])
        assert Capture(Path(answer["file"])).buffer("Frame number")[0] == answer["first_frame"]
        assert json.loads(waiting.communicate()[0]) == answer
        assert waiting.returncode == 0
    assert answer["counts"]["frames"] == 1
    assert Capture(output).ask("replay", verify=True)["verified"] is True


def test_trigger_straight_after_the_start(output):
    script = (
        '"$0" capture -o "$1" --on-demand -- "$2" steps --frames 99999999 & "$0" trigger $! || { kill $!; exit 1; }'
    )
    subprocess.run(["sh", "-c", script, BUILD / "bin/gpuwhy", output, SCENES_PROGRAM], capture_output=True, check=True)
    assert Capture(output).ask("info")["counts"]["frames"] == 1


def test_on_demand_of_a_program_that_never_presents(output):
    with on_demand(output, SCENES_PROGRAM, "compute", *ENDLESS, how=["--label", "Share"]) as (_, told):
        submit = gpuwhy_json("trigger", told)["first_submit"]
    assert Capture(output).buffer("Shared")[0] == submit * (submit + 1) // 2 % 2**32
    with on_demand(output, SCENES_PROGRAM, "stacks", *ENDLESS) as (_, told):
        assert "Captured submit" in gpuwhy("trigger", told).stdout
    assert Capture(output).buffer("Word") == [2]


def test_trigger_learns_of_a_failure(output):
    with on_demand(output, "sleep", "300") as (waiting, told):
        assert "still asked for" in refusal("trigger", told, "--timeout", 0.1)
        # It cannot answer while it is stopped, so the trigger is there before it sees the program end.
        waiting.send_signal(signal.SIGSTOP)
        words = [BUILD / "bin/gpuwhy", "trigger", str(waiting.pid)]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as asking:
            try:
                wait_until(lambda: Path("/proc/net/unix").read_text().count(f"/{waiting.pid}@") == 3)
                os.kill(told, signal.SIGKILL)
            finally:
                waiting.send_signal(signal.SIGCONT)
            assert "SIGKILL" in asking.communicate()[1]
        assert (asking.returncode, waiting.wait()) == (2, 2)


def test_trigger_with_nothing_waiting(output):
    assert "not waiting for a trigger" in refusal("trigger", os.getpid())
    assert "there is no process" in refusal("trigger", 2**31 - 1)
    assert "no trigger came" in refusal("capture", "-o", output, "--on-demand", "--", *program("steps"))


@pytest.mark.parametrize("name", ["AMBER", "llvmpipe"])
def test_gpu_is_the_only_one_that_the_program_sees(output, name):
    two = os.environ | disguised("amber")
    two["VK_DRIVER_FILES"] += ":" + os.environ["VK_DRIVER_FILES"]
    gpuwhy("capture", "-o", output, "--gpu", name, "--", *program("steps"), env=two)
    assert name.lower() in Capture(output).ask("info")["device"]["name"].lower()

    line = refusal("capture", "-o", output, "--gpu", "absent", "--", *program("steps"), env=two)
    assert device_name("amber") in line
    assert "llvmpipe" in line
    assert "several devices" in refusal("capture", "-o", output, "--gpu", "e", "--", *program("steps"), env=two)


@pytest.mark.parametrize(("variables", "software"), [({}, "1"), (disguised("amber"), "")])
def test_gl_asks_for_software_only_on_a_software_device(output, variables, software):
    script = 'echo "[$GALLIUM_DRIVER $LIBGL_ALWAYS_SOFTWARE]"'
    done = gpuwhy("capture", "-o", output, "--gl", "--", "sh", "-c", script, status=2, env=os.environ | variables)
    assert done.stdout == f"[zink {software}]\n"
    assert "did not get OpenGL from Zink" in done.stderr
