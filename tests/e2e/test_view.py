"""The viewer's server: whom it admits, what it refuses to do, and that its answers are the command line's."""

import io
import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from bugs import work
from harness import ROOT, gpuwhy, refusal, wait_until
from PIL import Image
from test_workers import workers
from viewing import viewing

SOURCE = (ROOT / "tests/bugs/shaders/normals.frag").read_text()
READERS = """info events event passes frames objects object shader replay image pixel history explain nan debug buffer
    state usage sql vertices mesh printf graph lint validate profile counters overdraw bottlenecks flamegraph crash
    shader-cost diff"""


@pytest.fixture(scope="module")
def spread(captured):
    return captured("spread_glsl")


@pytest.fixture(scope="module")
def viewer(spread):
    with viewing(spread.path) as served:
        yield served


def edit_of(viewer, spread, text, language="glsl"):
    shader = viewer.ask("shader", event=work(spread, "Dent"), stage="fragment")["shaders"][0]["object"]["id"]
    return [{"shader": f"{shader}:fragment", "language": language, "text": text}]


def test_it_listens_on_loopback_alone(viewer):
    sockets = [
        line.split()
        for name in ("tcp", "tcp6")
        if (path := Path("/proc/net", name)).exists()
        for line in path.read_text().splitlines()
    ]
    listening = [one[1] for one in sockets if one[1].endswith(f":{viewer.port:04X}") and one[3] == "0A"]
    assert listening == [f"0100007F:{viewer.port:04X}"]


@pytest.mark.parametrize(
    ("path", "body"), [("/", None), ("/viewer.js", None), ("/viewer.css", None), ("/api/info", "{}")]
)
def test_every_route_needs_the_token_its_host_and_its_origin(viewer, path, body):
    own = f"127.0.0.1:{viewer.port}"

    def status(query=viewer.query, **headers):
        return viewer.request(f"{path}?{query}", body, headers).status

    assert status() == status(Origin=f"http://{own}") == 200
    assert status(Host="localhost:8000", Origin="http://localhost:8000") == 200, "a tunnel has a port of its own"
    for query in ("", "token=", viewer.query[:-1], viewer.query[:-1] + "x", viewer.query + "0"):
        assert status(query) == 403
    for host in ("example.test", f"localhost.example.test:{viewer.port}", f"{own}@example.test", ""):
        assert status(Host=host) == 403
    for origin in ("null", "http://example.test", "http://127.0.0.1:1", f"https://{own}"):
        assert status(Origin=origin) == 403


def test_the_page_may_load_nothing_from_elsewhere(viewer):
    policy = viewer.request(f"/?{viewer.query}").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert {word for part in policy.split(";") for word in part.split()[1:]} == {"'none'", "'self'", "data:", "blob:"}


def test_answers_and_pictures_are_those_of_the_commands(viewer, spread):
    assert viewer.ask("passes") == spread.ask("passes")
    assert viewer.ask("explain", at="50,20") == spread.ask("explain", "50,20")
    message, png = viewer.reply("image", marker="Rock", picture="png")
    assert "file" not in message["answer"]
    assert (np.asarray(Image.open(io.BytesIO(png)).convert("RGB")) == spread.picture(marker="Rock")).all()


def test_rows_are_paged_and_get_their_times(viewer, spread):
    every = {"open": True, "every_call": True}
    page = viewer.ask("rows", **every, offset=10, limit=5)
    assert page["total"] == len(spread.events())
    assert [row["id"] for row in page["rows"]] == [event["id"] for event in spread.events()[10:15]]
    assert viewer.ask("locate", event=work(spread, "Hidden"))["next"]["work"] == work(spread, "Dent")

    assert viewer.ask("times", kept=True) is None
    profile = viewer.ask("times", repeat=1)
    assert viewer.ask("times", kept=True) == profile
    [row] = viewer.ask("rows", search=str(profile["events"][0]["id"]), flat=True)["rows"]
    assert row["gpu_ms"] == profile["events"][0]["gpu_ms"]


def test_it_runs_nothing_and_touches_no_other_file(viewer, spread, tmp_path):
    # From the reference, so that a new command, and a new flag for a file, are tried too.
    commands = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", gpuwhy("reference").stdout, re.M | re.S))
    assert {"capture", "trim", "export", "assert", "record", "top", "replace-shader", "read-buffer"} < set(commands)
    offered = {
        verb for verb in (*commands, "outline") if viewer.request(f"/api/{verb}?{viewer.query}", "[]").status != 404
    }
    assert offered == set(READERS.split())
    assert viewer.request(f"/api/info?{viewer.query}&file=1", "{}").status == 404
    assert viewer.request(f"/../{spread.path.name}?{viewer.query}").status == 404
    target = str(tmp_path / "out.png")
    attempts = [("times", "file"), ("diff", "other"), ("image", "gpu"), ("image", "memory")]
    for verb in offered:
        assert not re.search(r"^\| `(--pid|--page|--url|-- )", commands[verb], re.M), "it would reach a program"
        flags = re.findall(r"^\| `-+([\w-]+) (?:FILE|PATH|DIR|PROGRAM|\S*SOURCE)`", commands[verb], re.M)
        attempts += [(verb, "output" if flag == "o" else flag.replace("-", "_")) for flag in ("file", *flags)]
    assert {("events", "csv"), ("diff", "output"), ("pixel", "replace")} < set(attempts)
    for verb, name in attempts:
        assert f"may not give `{name}`" in viewer.refusal(verb, **{name: target})
    assert "no such picture" in viewer.refusal("image", picture="png/../../out.png")
    assert "no such picture" in viewer.refusal("mesh", picture="png")
    for change in ({"shader": f"1={target}"}, {"language": "glsl/../../out"}):
        assert "incomplete" in viewer.refusal(
            "pixel", at="0,0", edits=[{"shader": "1", "language": "glsl", "text": ""} | change]
        )
    for query in ("VACUUM INTO '{}'", "ATTACH '{}' AS other", "SELECT writefile('{}', 'x')"):
        assert viewer.refusal("sql", query=query.format(target))
    assert list(tmp_path.iterdir()) == []


def test_an_edit_changes_the_replay_and_its_errors_name_its_lines(viewer, spread):
    mended = SOURCE.replace("return direction / size;", "return vec3(0.25);  // does not include a division")
    assert viewer.ask("pixel", at="10,20", marker="Dent", edits=edit_of(viewer, spread, mended))["value"][0] == 0.25
    assert viewer.ask("pixel", at="10,20", marker="Dent")["value"][0] == "nan"
    error = viewer.refusal("replay", edits=edit_of(viewer, spread, SOURCE.replace("/ size", "/ lost")))
    assert error.startswith("edited.glsl does not compile: ERROR: edited.glsl:9:")


@pytest.mark.parametrize("directive", ["#include", "# /* */ include", "#inc\\\nlude", "#\\\r\ninclude", "#include\\\n"])
def test_an_edit_cannot_include_a_file(viewer, spread, tmp_path, directive):
    (tmp_path / "private.h").write_text("#error private_words\n")
    header = f"../{os.path.relpath(tmp_path, os.environ['TMPDIR'])}/private.h"
    text = f'#version 450\n#extension GL_GOOGLE_include_directive : require\n{directive} "{header}"\n'
    edits = edit_of(viewer, spread, text)
    assert viewer.refusal("replay", edits=edits).startswith("an edit cannot #include a file")

    # The same text does reach the file from the command line.
    (beside := Path(os.environ["TMPDIR"], "beside")).mkdir(exist_ok=True)
    (beside / "edit.glsl").write_text(text)
    assert "private_words" in refusal("replay", spread.path, "--replace", f"{edits[0]['shader']}={beside}/edit.glsl")


def test_bad_requests_are_refused_and_it_goes_on(viewer):
    for body in ("{", "[]", '{"a":' + "[" * 200_000 + "]" * 200_000 + "}"):
        assert viewer.request(f"/api/info?{viewer.query}", body).status == 400
    assert "wrong type" in viewer.refusal("rows", toggled="all")
    assert "no parameter `colour`" in viewer.refusal("image", colour=1)
    assert viewer.ask("rows", offset=2**63, limit=-1)["rows"] == []
    assert viewer.ask("timeline", from_ms=9, to_ms=-1, slices=0)["spans"] == []


def test_a_dead_worker_gives_a_message_and_a_dropped_question_ends(viewer):
    def endless_replay():
        gpuwhy("close")
        connection = viewer.send(f"/api/replay?{viewer.query}", json.dumps({"loop": 10**9}))
        # A worker prints to its client's stream while it has a job.
        wait_until(
            lambda: any(
                os.readlink(f"/proc/{one}/fd/2") != "/dev/null" and "lvp" in Path(f"/proc/{one}/maps").read_text()
                for one in workers()
            )
        )
        return connection

    connection = endless_replay()
    os.kill(workers()[0], signal.SIGKILL)
    assert "worker was killed" in json.loads(connection.getresponse().read().splitlines()[-1])["error"]
    endless_replay().close()
    wait_until(lambda: not workers())
    assert viewer.ask("pixel", at="30,30", marker="Floor")["value"] == [0, 1, 0, 1]


def test_a_file_that_is_replaced_is_read_again(spread, captured, tmp_path):
    path = shutil.copy(spread.path, tmp_path)
    with viewing(path) as viewer:

        def seen():
            version = viewer.request(f"/api/files?{viewer.query}", "{}").headers["Gpuwhy-Version"]
            return version, viewer.ask("rows", search="Dent")["total"]

        before = seen()
        shutil.copy(captured("steps").path, path)
        after = seen()
    assert before[0] != after[0]
    assert (before[1], after[1]) == (1, 0)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_leaves_nothing_behind(spread, tmp_path, ending):
    with viewing(spread.path, env=os.environ | {"TMPDIR": str(tmp_path)}) as viewer:
        viewer.ask("info")
        assert list(tmp_path.glob("gpuwhy-view-*"))
        viewer.process.send_signal(ending)
        assert viewer.process.wait() == (0 if ending == signal.SIGINT else -ending)
    wait_until(lambda: not list(tmp_path.glob("gpuwhy-view-*")))


def test_the_browser_gets_an_address_that_works_once(spread, tmp_path):
    (tmp_path / "xdg-open").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    (tmp_path / "xdg-open").chmod(0o755)
    with viewing(spread.path, opens=True, env=os.environ | {"PATH": str(tmp_path), "DISPLAY": "unused"}) as viewer:
        wait_until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
        path = (tmp_path / "opened").read_text().strip().removeprefix(f"http://127.0.0.1:{viewer.port}")
        assert viewer.query not in path
        assert viewer.request(path).headers["Location"] == f"/?{viewer.query}"
        assert viewer.request(path).status == 403


def test_it_refuses_a_bad_file_and_a_busy_port(viewer, spread, tmp_path):
    (tmp_path / "notes.txt").write_text("no capture")
    assert "notes.txt" in refusal("view", spread.path, tmp_path / "notes.txt", "--no-open")
    assert "--port" in refusal("view", spread.path, "--port", viewer.port, "--no-open")
