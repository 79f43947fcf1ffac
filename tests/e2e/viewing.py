"""Runs `gpuwhy view`, and asks it as its page does."""

import contextlib
import http.client
import json
import subprocess
from urllib.parse import urlsplit

from harness import BUILD


class Viewer:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        self.port = urlsplit(self.url).port
        self.query = urlsplit(self.url).query

    def send(self, path, body=None, headers=None):
        """Gives the connection, whose response is still to be read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        return connection

    def request(self, *args, **more):
        with contextlib.closing(self.send(*args, **more)) as connection:
            response = connection.getresponse()
            response.body = response.read()
            return response

    def reply(self, verb, **arguments):
        """The last line of JSON, and the bytes after it."""
        rest = self.request(f"/api/{verb}?{self.query}", json.dumps(arguments)).body
        while True:
            line, rest = rest.split(b"\n", 1)
            if "progress" not in (message := json.loads(line)):
                return message, rest

    def ask(self, verb, **arguments):
        message, _ = self.reply(verb, **arguments)
        assert "answer" in message, message
        return message["answer"]

    def refusal(self, verb, **arguments):
        return self.reply(verb, **arguments)[0]["error"]


@contextlib.contextmanager
def viewing(*words, opens=False, env=None):
    command = [str(word) for word in (BUILD / "bin/gpuwhy", "view", *words, *["--no-open"] * (not opens))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield Viewer(process)
        finally:
            process.terminate()
