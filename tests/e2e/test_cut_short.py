"""A program that dies during its capture leaves a file that holds what it did until then."""

import pytest
from harness import SCENES_PROGRAM, Capture, color, gpuwhy, program, refusal


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.gpuwhy"


def die_during(output, *how):
    """The scene is killed after step 70, in frame 7."""
    line = refusal("capture", "-o", output, *how, "--", *program("dying"))
    assert "SIGKILL" in line
    return line


def test_killed_in_the_only_frame(output):
    assert die_during(output, "--frame", 7).endswith(f" in {output}")
    capture = Capture(output)
    info = capture.ask("info")
    assert (info["complete"], info["counts"]["frames"], info["counts"]["draws"]) == (False, 0, 1)
    assert "ended during the capture" in info["lacks"][0]
    assert "cut short" in gpuwhy("info", output).stdout
    assert capture.buffer("Tally") == [70]
    assert capture.pixel(1, 1) == color(70, 50, 0)
    assert "ended during the capture" in refusal("replay", output, "--verify")


def test_killed_after_whole_frames(output):
    die_during(output, "--frame", 5, "--frames", 4)
    capture = Capture(output)
    assert [frame["frame"] for frame in capture.ask("frames")["frames"]] == [5, 6]
    assert [capture.buffer("Tally", event=fill)[0] for fill in capture.ids("vkCmdFillBuffer")] == [50, 51, 60, 61, 70]
    answer = capture.ask("replay", verify=True)
    assert (answer["verified"], answer["compared"], answer["complete"]) == (True, 2, False)
    assert "only its whole frames" in gpuwhy("replay", output, "--verify").stdout


def test_earlier_file_is_kept(output, tmp_path):
    output.write_text("earlier")
    beside = tmp_path / "out.partial.gpuwhy"
    assert die_during(output, "--frame", 7).endswith(f" in {beside}")
    assert output.read_text() == "earlier"
    assert Capture(beside).buffer("Tally") == [70]
    assert sorted(tmp_path.iterdir()) == [output, beside]


def test_death_behind_a_wrapper_that_ends_well(output):
    refusal("capture", "-o", output, "--frame", 7, "--", "sh", "-c", '"$@"; exit 0', "sh", *program("dying"))
    assert Capture(output).buffer("Tally") == [70]


def test_no_file_if_the_capture_never_began(output, tmp_path):
    die_during(output, "--frame", 9)
    refusal("capture", "-o", output, "--frame", 8, "--", *program("steps"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("percent", [5, 30, 55, 70, 85, 99])
def test_journal_torn_anywhere(output, percent):
    """A kill may come in the middle of a write. What opens then must still not be wrong."""
    tear = (
        f'"$@"; cd "$GPUWHY_CAPTURE_FOLDER"; truncate -s $(($(wc -c < 0.journal) * {percent} / 100)) 0.journal; exit 1'
    )
    refusal("capture", "-o", output, "--frame", 5, "--frames", 4, "--", "sh", "-c", tear, "sh", SCENES_PROGRAM, "dying")
    capture = Capture(output)
    info = capture.ask("info")
    assert info["complete"] is False
    assert len(capture.events()) == info["counts"]["events"]
    if info["counts"]["frames"] > 0:
        assert capture.ask("replay", verify=True)["compared"] == info["counts"]["frames"]
    else:
        assert "the program ended" in refusal("replay", output, "--verify")
