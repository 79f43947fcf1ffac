"""Display servers of our own. Each gives the variables that lead a program to it."""

import os
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

START_SECONDS = 60


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is ended, if it still runs, when the block ends."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def x11() -> Iterator[dict[str, str]]:
    # With -displayfd the server takes a free number, and writes it once it is ready.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp", "-noreset"]
    with tempfile.TemporaryFile("w+") as log, running(command, stdout=subprocess.PIPE, stderr=log) as server:
        assert server.stdout
        ready = select.select([server.stdout], [], [], START_SECONDS)[0]
        number = server.stdout.readline().decode().strip() if ready else ""
        if not number:
            log.seek(0)
            raise RuntimeError(f"Xvfb did not start:\n{log.read()}")
        yield {"DISPLAY": f":{number}"}


@contextmanager
def wayland() -> Iterator[dict[str, str]]:
    # The default shell: with no keyboard, the kiosk one never shows a window, and so never asks for a second frame.
    command = ["weston", "--backend=headless-backend.so", "--socket=wayland", "--no-config"]
    command += ["--use-pixman", "--width=640", "--height=480", "--idle-time=0"]
    # Not under pytest's own folder, as a socket's path is limited to about a hundred bytes.
    with tempfile.TemporaryDirectory(prefix="gpuwhy-") as folder, tempfile.TemporaryFile("w+") as log:
        variables = {"XDG_RUNTIME_DIR": folder}
        with running(command, env=os.environ | variables, stdout=log, stderr=log) as server:
            deadline = time.monotonic() + START_SECONDS
            while not Path(folder, "wayland").exists():
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"weston did not start:\n{log.read()}")
                time.sleep(0.02)
            yield variables | {"WAYLAND_DISPLAY": "wayland"}
