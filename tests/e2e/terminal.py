"""A command in a real pseudo-terminal, whose screen is kept by pyte."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pyte


class Terminal:
    def __init__(self, command, columns=100, lines=30, **how):
        self.screen = pyte.Screen(columns, lines)
        self.stream = pyte.ByteStream(self.screen)
        self.master, self.device = pty.openpty()
        self.resize(columns, lines)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        environment = os.environ | {"TERM": "xterm-256color"}
        self.process = subprocess.Popen([str(word) for word in command], env=environment, **streams, **how)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.until(lambda _: self.process.poll() is not None)
        os.close(self.master)
        os.close(self.device)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    def read(self):
        """Until there is a pause, so that the screen is a whole one."""
        while select.select([self.master], [], [], 0.05)[0]:
            self.stream.feed(os.read(self.master, 1 << 16))
        return self.text

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition(self.read()):
            assert time.monotonic() < deadline, self.text
        return self.text

    def press(self, keys, then):
        """Gives the screen once it shows `then`."""
        os.write(self.master, keys.encode())
        return self.until(lambda text: then in text)
