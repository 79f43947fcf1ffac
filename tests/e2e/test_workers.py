"""The process that keeps a capture ready: it is shared, kept within a budget, and never believed when stale or dead."""

import os
import shutil
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, SANITIZED, Capture, F, color, gpuwhy, gpuwhy_json, refusal, wait_until

CLEARED = color(10, 20, 30 + F)


@pytest.fixture
def steps(captured, tmp_path, monkeypatch):
    """A copy of a capture, with no worker anywhere yet."""
    capture = Capture(Path(shutil.copy(captured("steps").path, tmp_path)))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield capture
    gpuwhy("close")


def workers():
    """Those of this test: a worker has the variables of the command that started it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            named = (process / "comm").read_text() == "gpuwhy-worker\n"
            if named and f"TMPDIR={os.environ['TMPDIR']}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found.append(int(process.name))
        except OSError:
            continue
    return found


def copies(capture, count):
    return [Capture(Path(shutil.copy(capture.path, capture.path.with_stem(f"copy {n}")))) for n in range(count)]


def start_endless_replay(capture, *options):
    """Returns the command and its worker, once that is at work on it."""
    capture.pixel(4, 4)
    [worker] = workers()
    command = [BUILD / "bin/gpuwhy", "replay", capture.path, "--loop", str(10**9), *options]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: os.readlink(f"/proc/{worker}/fd/2").startswith("pipe"))
    return process, worker


def test_one_worker_serves_until_it_is_closed(steps):
    assert steps.pixel(4, 4) == CLEARED
    first = workers()
    assert steps.pixel(12, 12, marker="Back") == color(100 + F, 0, 0)
    assert len(first) == 1
    assert workers() == first
    assert gpuwhy_json("close") == {"closed": 1, "files": [str(steps.path)]}
    assert workers() == []
    assert gpuwhy_json("close")["closed"] == 0


def test_close_can_name_one_capture(steps):
    [other] = copies(steps, 1)
    assert [steps.pixel(4, 4), other.pixel(4, 4)] == [CLEARED, CLEARED]
    assert gpuwhy_json("close", other.path)["files"] == [str(other.path)]
    assert len(workers()) == 1


def test_relative_paths_are_each_commands_own(steps, tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        gpuwhy("image", f"../{steps.path.name}", "-o", "out.png", cwd=tmp_path / name)
        assert (tmp_path / name / "out.png").exists()
    assert len(workers()) == 1


def test_verifying_and_seeking_share_a_worker(steps):
    for _ in range(2):
        assert steps.pixel(20, 20, marker="Middle") == color(0, 100 + F, 0)
        assert steps.ask("replay", verify=True)["verified"] is True


def test_only_the_user_can_reach_it(steps, tmp_path):
    steps.pixel(4, 4)
    [folder] = tmp_path.glob("gpuwhy-*")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    assert "only you" in refusal("pixel", steps.path, "4,4")
    folder.chmod(0o700)


def test_parallel_commands_on_one_capture_share_its_worker(steps):
    expected = {"Back": color(100 + F, 0, 0), "Middle": color(0, 100 + F, 0), "Front": color(188, 0, 100 + F)}
    markers = [*expected] * 3
    with ThreadPoolExecutor(len(markers)) as pool:
        assert list(pool.map(lambda at: steps.pixel(30, 30, marker=at), markers)) == [expected[at] for at in markers]
    assert len(workers()) == 1


def test_parallel_commands_on_many_captures_keep_to_the_budget(steps, monkeypatch):
    # A worker is counted as at least 128 MiB.
    monkeypatch.setenv("GPUWHY_MEMORY", "200M")
    most = 0
    with ThreadPoolExecutor(5) as pool:
        answers = [pool.submit(one.pixel, 4, 4) for one in copies(steps, 5)]
        while not all(answer.done() for answer in answers):
            # A listing takes time, so only those that are also in the next one ran together.
            most = max(most, len(set(workers()) & set(workers())))
    assert [answer.result() for answer in answers] == [CLEARED] * 5
    assert most == 1


@pytest.mark.parametrize("how", ["renamed", "overwritten"])
def test_replaced_capture_is_not_answered_from_the_old_worker(steps, captured, tmp_path, how):
    assert steps.pixel(4, 4) == CLEARED
    before = steps.path.stat()
    other = captured("steps", first=1).path
    if how == "renamed":
        Path(shutil.copy(other, tmp_path / "new")).rename(steps.path)
    else:
        steps.path.write_bytes(other.read_bytes())
    os.utime(steps.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert steps.pixel(4, 4) == color(10, 20, 31)
    wait_until(lambda: len(workers()) == 1)


def test_worker_ends_when_its_capture_is_deleted(steps):
    steps.pixel(4, 4)
    assert len(workers()) == 1
    steps.path.unlink()
    wait_until(lambda: workers() == [])


def test_worker_killed_while_idle_is_replaced(steps):
    steps.pixel(4, 4)
    [worker] = workers()
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{worker}/fd/0").exists() and workers() == [])
    assert steps.pixel(4, 4) == CLEARED


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (signal.SIGKILL, "was killed"),
        (signal.SIGABRT if SANITIZED else signal.SIGSEGV, "was ended by SIG"),
        (signal.SIGSTOP, "did not respond"),
    ],
)
def test_worker_that_fails_at_work_gives_one_error(steps, sent, cause):
    process, worker = start_endless_replay(steps, "--hang-timeout", "3")
    os.kill(worker, sent)
    assert cause in process.communicate(timeout=120)[1].splitlines()[-1]
    assert process.returncode == 2
    assert steps.pixel(4, 4) == CLEARED
    assert worker not in workers()


def test_work_that_does_not_move_on_is_ended(steps):
    # No step is this quick, so the replay looks as it does when a shader hangs.
    assert "--hang-timeout" in refusal("replay", steps.path, "--loop", 10**9, "--hang-timeout", "1e-9")
    assert steps.pixel(4, 4) == CLEARED


def test_interrupting_a_command_ends_its_work(steps):
    process, worker = start_endless_replay(steps)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=120)
    # At once, while the old worker may still be listening.
    assert steps.pixel(4, 4) == CLEARED
    assert worker not in workers()
