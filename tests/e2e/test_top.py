"""`top` in a terminal and out of one."""

import re
import signal
import termios
import time
from pathlib import Path

from harness import Capture, gpuwhy, gpuwhy_json, refusal, wait_until
from paced import ENDLESS, GPUWHY, paced, running
from terminal import Terminal


def names(text):
    """Of the table's rows, with their indentation."""
    return re.findall(r"^( *\S.*?) +\d+\.\d{3} +\d+\.\d{3}", text, re.MULTILINE)


def test_in_a_terminal(tmp_path):
    with Terminal([GPUWHY, "top", "--", *paced(**ENDLESS, rounds=400)], cwd=tmp_path) as terminal:
        text = terminal.until(lambda text: "GPU-bound" in text)
        assert names(text)[:6] == ["Scene", "  Before", "  Heavy", "  After", "  Count", "  Empty"]
        assert re.search(r"[\d.]+ fps.* dropped", text)
        assert re.search(r"^  Heavy .*█", text, re.MULTILINE)
        assert re.search(r"^graphics 0\.0 .*\|Heavy", text, re.MULTILINE)

        assert names(terminal.press("\x1b[D", "depth 1")) == ["Scene", "Copies and clears"]
        assert "  Empty" not in names(terminal.press(">z", "no zeros"))
        assert names(terminal.press("s", "tree by time"))[:2] == ["Scene", "  Heavy"]
        assert names(terminal.press("s", "tree by name"))[2:6] == ["  After", "  Before", "  Count", "  Heavy"]
        assert names(terminal.press("f", "flat by time"))[0] == "Scene/Heavy"
        assert names(terminal.press("/aftx\x7f\r", "filter aft |")) == ["Scene/After"]
        assert re.search(r"Scene/After +3 +1 +3 +\d +16384", terminal.press("i", "vertices"))
        assert re.search(r"64\.0 KiB +Heavy colour \(1 image\)", terminal.press("m", "heap 0"))

        paused = terminal.press("m\x1bp", "PAUSED")
        time.sleep(0.6)
        assert terminal.read() == paused
        terminal.press("p", "\nflat")
        terminal.until(lambda text: text.splitlines()[1] != paused.splitlines()[1])

        frame, name = re.search(r"captured frame (\d+) to (\S+)", terminal.press("c", "captured frame")).groups()
        assert Capture(tmp_path / name).buffer("Counter")[0] == int(frame) + 1

        for columns, lines in [(1, 1), (7, 3), (30, 6)]:
            terminal.resize(columns, lines)
            time.sleep(0.3)
            terminal.read()
        assert re.search(r"^Scene/Heavy +\d", terminal.until(lambda text: "q:quit" in text), re.MULTILINE)
        terminal.resize(100, 30)
        terminal.press("q", "The program was stopped")
        assert terminal.process.wait() == 0
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO


def test_names_cannot_command_the_terminal():
    with Terminal([GPUWHY, "top", "--no-capture", "--", *paced(**ENDLESS, odd=1)]) as terminal:
        text = terminal.until(lambda text: "unbalanced" in text)
        assert "  Heavy\\x1b[2J\\x0a" in text
        terminal.press("c", "without the capture layer")


def test_plain_lines_and_leaks():
    text = gpuwhy("top", "--flat", "--", *paced(frames=18, spin=100, leak=1)).stdout
    assert "\x1b" not in text
    assert text.count("CPU-bound") >= 2
    assert re.search(r"render +1 draw +Scene/Heavy", text)
    assert re.search(r"2 +buffer +Forgotten", text)


def test_a_reader_that_goes_away_ends_it_quietly():
    with running("top", "--", *paced(**ENDLESS)) as (process, pid):
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (-signal.SIGPIPE, "")
    wait_until(lambda: not Path("/proc", pid).exists())


def test_attaches_to_a_capture_on_demand(tmp_path):
    output = tmp_path / "frame.gpuwhy"
    with running("capture", "--on-demand", "-o", output, "--", *paced(**ENDLESS)) as (process, pid):
        gpuwhy_json("frame-stats", "--pid", pid, "--duration-ms", 1)
        seen = gpuwhy_json("top", pid, "--duration", 0.1)
        assert (seen["pid"], seen["ending"]) == (int(pid), "runs on")
        with Terminal([GPUWHY, "top", process.pid]) as terminal:
            terminal.until(lambda text: "  Heavy" in names(text))
            assert str(output) in terminal.press("c", "The program has ended").replace("\n", "")
        assert process.wait() == 0
    assert Capture(output).ask("replay", verify=True)["verified"]


def test_mistakes():
    assert "PROGRAM is missing" in refusal("top")
    assert "there is no process" in refusal("top", 2**31 - 1)
    assert "--hud is for a program that `top` starts" in refusal("top", 1, "--hud")
