"""Each mistake gets status 2 and one line with the cause and the next step, and nothing is lost."""

import os
import resource
import shutil
import sqlite3
import subprocess

import pytest
from harness import BUILD, gpuwhy, program, refusal

READERS = [["info"], ["events"], ["passes"], ["objects"], ["shader"], ["replay", "--verify"], ["pixel", "0,0"]]
PRECIOUS = b"an earlier file"


@pytest.fixture
def output(tmp_path):
    """A file that a failed command must leave as it is, with nothing beside it."""
    folder = tmp_path / "output"
    folder.mkdir()
    path = folder / "kept.png"
    path.write_bytes(PRECIOUS)
    yield path
    assert path.read_bytes() == PRECIOUS
    assert list(folder.iterdir()) == [path]


def disk_with_room_for(size):
    """Programs that a test starts see a full disk at this size of file."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program"], "no-such-program"),
        (["true"], "never used Vulkan"),
        (["sh", "-c", "exit 3"], "status 3"),
        (program("steps"), "--frame 7"),
        (program("compute"), "--submit"),
    ],
)
def test_program_that_gives_no_such_frame(output, command, cause):
    assert cause in refusal("capture", "-o", output, "--frame", 100, "--", *command)


def test_program_that_waits_for_ever(output):
    assert "timed out" in refusal("capture", "-o", output, "--timeout", 0.2, "--", "sleep", 1000)


def test_output_in_a_missing_folder(tmp_path):
    assert "folder that exists" in refusal("capture", "-o", tmp_path / "no/f.gpuwhy", "--", *program("steps"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["event", 99999], "no event 99999"),
        (["event", "first"], "whole number"),
        (["events", "--marker", "Nowhere"], "Nowhere"),
        (["events", "--kind", "drawing"], "dispatch"),
        (["events", "--name", "Nothing"], "vkCmdDraw"),
        (["events", "--pass", "(.*)*(.*)*(.*)*(.*)*(.*)*!"], "no pass matches"),
        (["sql", "SELECT * FROM passes WHERE name REGEXP 'O'"], "GLOB"),
        (["object", "Nothing"], "Nothing"),
        (["objects", "--type", "teapot"], "image_view"),
        (["pixel", "0,0", "--event", 99999], "no event 99999"),
        (["pixel", "0,0", "--marker", "Nowhere"], "Nowhere"),
        (["pixel", "0,0", "--resource", "Nothing"], "Nothing"),
        (["pixel", "0,0", "--resource", "Palette"], "is no image"),
        (["pixel", "0,0", "--marker", "Back", "--color", 3], "--color 0"),
        (["pixel", "0,0", "--mip", 1], "no mip 1"),
        (["pixel", "0,0", "--depth", "--stencil"], "contradict"),
        (["pixel", "64,0"], "63,63"),
        (["pixel", "middle"], "X,Y"),
        (["buffer", "--resource", "Nothing"], "Nothing"),
        (["buffer", "--resource", "Palette", "--as", "f128"], "f32"),
        (["replay", "--gpu", "Voodoo"], "llvmpipe"),
        (["replay", "--memory", "plenty"], "512M"),
        (["replay", "--verfy"], "--verfy"),
    ],
)
def test_question_about_what_is_not_there(captured, words, cause):
    assert cause in refusal(words[0], captured("steps").path, *words[1:])


def test_list_is_not_written_over_its_capture(captured, tmp_path):
    path = shutil.copy(captured("steps").path, tmp_path)
    assert "the capture itself" in refusal("events", path, "--csv", path)
    assert "Back" in gpuwhy("events", path).stdout


def test_unknown_command():
    assert "--help" in refusal("explode")


def damaged(kind, whole, path):
    if kind == "empty":
        path.touch()
    elif kind == "truncated":
        path.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    elif kind == "text":
        path.write_text("This is a note about a frame.\n" * 10)
    elif kind != "missing":
        shutil.copy(whole, path)
        database = sqlite3.connect(path)
        database.execute("PRAGMA user_version = 1000" if kind == "newer" else "PRAGMA application_id = 7")
        database.close()
    return path


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("missing", "No such file"),
        ("empty", "is empty"),
        ("truncated", "is truncated"),
        ("text", "not a gpuwhy capture"),
        ("other database", "not a gpuwhy capture"),
        ("newer", "update gpuwhy"),
    ],
)
def test_file_that_is_no_whole_capture(captured, tmp_path, kind, cause):
    path = damaged(kind, captured("steps").path, tmp_path / "f.gpuwhy")
    for verb, *rest in READERS:
        assert cause in refusal(verb, path, *rest)


def test_full_disk_while_capturing(output):
    # The software GPU's memory is a file too, so the journal must outgrow it: each frame adds its picture of 16 KiB.
    # The shell lets the program see an error, as on a full disk, and not a signal.
    command = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh", *program("steps"), "--frames", 5000]
    line = refusal("capture", "-o", output, "--frames", 5000, "--", *command, **disk_with_room_for(16 << 20))
    assert "the disk is full" in line


def test_full_disk_while_writing_a_list(captured, output):
    assert "the disk is full" in refusal("events", captured("many").path, "--csv", output, **disk_with_room_for(1000))


def test_full_disk_while_writing_a_picture(captured, output):
    line = refusal("image", captured("demo").path, "--screenshot", "-o", output, **disk_with_room_for(1000))
    assert "the disk is full" in line


def test_full_disk_under_the_standard_output(captured):
    with open("/dev/full", "w") as full:
        command = [BUILD / "bin/gpuwhy", "info", captured("steps").path]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "the disk is full" in done.stderr) == (2, True)


def test_no_driver(captured, tmp_path):
    broken = os.environ | {"VK_DRIVER_FILES": str(tmp_path / "missing.json")}
    assert "gpuwhy doctor" in refusal("replay", captured("steps").path, env=broken)
    assert "missing.json" in gpuwhy("doctor", status=1, env=broken).stdout
    assert "Back" in gpuwhy("events", captured("steps").path, env=broken).stdout


def test_complete_capture_replaces_the_old_file(tmp_path):
    path = tmp_path / "f.gpuwhy"
    path.write_bytes(PRECIOUS)
    gpuwhy("capture", "-o", path, "--", *program("steps"))
    assert "frame 0" in gpuwhy("info", path).stdout
    assert list(tmp_path.iterdir()) == [path]
