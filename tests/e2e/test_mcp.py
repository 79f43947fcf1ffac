"""The MCP server, through the official client, and by hand for what that client never sends."""

import asyncio
import base64
import io
import json
import os
import re
import subprocess
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import sources
from harness import BUILD, F, gpuwhy, program, wait_until
from mcp import ClientSession, McpError, StdioServerParameters
from mcp.client.stdio import stdio_client
from PIL import Image

source = sources.source

SERVER = [str(BUILD / "bin/gpuwhy"), "mcp"]
RENAMED = {
    "info": "get_capture_summary",
    "events": "get_commands",
    "object": "get_object",
    "shader": "get_shader",
    "state": "get_draw_state",
    "frame-stats": "get_frame_stats",
}
for words in [
    *(
        "launch browser",
        "attach browser",
        "close browser",
        "open page",
        "list pages",
        "screenshot page",
        "page objects",
    ),
    *("capture frames", "read buffer", "read texture", "replace shader", "restore shader"),
]:
    RENAMED[words.replace(" ", "-")] = words.replace(" ", "_")
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
LARGEST_TEXT = 45_000


def converse(talk, capture=None):
    """Runs `talk(session)` against a new server, once that has loaded the capture."""

    async def run():
        server = StdioServerParameters(command=SERVER[0], args=SERVER[1:], env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            if capture:
                await ask(session, "load_capture_file", path=str(capture.path))
            return await talk(session)

    return asyncio.run(run())


async def ask(session, tool, /, **arguments):
    result = await session.call_tool(tool, arguments)
    assert not result.isError, result.content[0].text
    assert json.loads(result.content[0].text) == result.structuredContent
    assert len(result.content[0].text.encode()) < LARGEST_TEXT
    return result.structuredContent


async def complaint(session, tool, /, **arguments):
    result = await session.call_tool(tool, arguments)
    assert result.isError
    return result.content[0].text


def test_every_command_is_a_tool_with_a_schema():
    tools = {tool.name: tool for tool in converse(lambda session: session.list_tools()).tools}
    verbs = re.findall(r"^## (\S+)", gpuwhy("reference").stdout, re.M)
    first_names = [name for name, tool in tools.items() if "WebGPU Inspector's name for" not in tool.description]
    assert first_names == [
        "load_capture_file",
        "list_captures",
        *(RENAMED.get(verb, verb) for verb in verbs if verb != "view"),
    ]
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.inputSchema)
    commands = tools["get_commands"].inputSchema
    assert commands["properties"].keys() >= {"captureId", "method", "passLabel", "offset", "limit"}
    assert (commands["properties"]["limit"]["type"], commands.get("required")) == ("integer", None)
    assert "draw" in commands["properties"]["kind"]["enum"]
    assert tools["load_capture_file"].inputSchema["required"] == ["path"]
    assert tools["get_object"].inputSchema["required"] == ["objectId"]
    assert [tools[name].annotations.readOnlyHint for name in ("sql", "capture")] == [True, False]


def test_the_tools_of_webgpu_inspector(source):
    capture = source("history")

    async def talk(session):
        assert (await ask(session, "get_capture_summary"))["counts"]["draws"] == 3
        draws = await ask(session, "get_commands", method="draw", passLabel=r"^Accum\w+$")
        assert [draw["path"] for draw in draws["events"]] == ["Accumulate/Red", "Accumulate/Green"]
        state = await ask(session, "get_draw_state", commandIndex=draws["events"][1]["id"])
        assert state == capture.ask("state", marker="Green") | {"captureId": "cap-1"}
        assert (await ask(session, "get_object", objectId=state["targets"][0]["id"]))["name"] == "Accumulator"
        shader = await ask(session, "get_shader", objectId=state["shaders"][0]["object"]["id"])
        assert "gl_Position" in shader["shaders"][0]["sources"][0]["text"]

    converse(talk, capture)


def test_a_call_that_names_no_capture_means_the_one_loaded_last(source):
    paths = [str(source(name).path) for name in ("steps", "compute")]

    async def talk(session):
        async def draws(**which):
            return (await ask(session, "get_capture_summary", **which))["counts"]["draws"]

        assert "load_capture_file" in await complaint(session, "passes")
        first, second = [(await ask(session, "load_capture_file", path=path))["captureId"] for path in paths]
        assert [await draws(), await draws(captureId=first), await draws(file=paths[0])] == [0, 4, 4]
        assert "not a gpuwhy capture" in await complaint(session, "load_capture_file", path=__file__)
        assert (await ask(session, "list_captures"))["captures"] == [
            {"captureId": first, "path": paths[0], "current": False},
            {"captureId": second, "path": paths[1], "current": True},
        ]
        assert (await ask(session, "load_capture_file", path=paths[0]))["captureId"] == first
        assert await draws() == 4

    converse(talk)


def test_mistakes_are_told_and_the_server_goes_on(source):
    async def talk(session):
        assert "list_captures" in await complaint(session, "passes", captureId="cap-9")
        assert "no parameter `colour`" in await complaint(session, "passes", colour=1)
        assert "whole number" in await complaint(session, "get_commands", limit=-1)
        assert "regular expression" in await complaint(session, "get_commands", passLabel="(")
        assert "no pass matches" in await complaint(session, "get_commands", passLabel="Shadow")
        assert "no part" in await complaint(session, "passes", part="nowhere")
        with pytest.raises(McpError, match="no tool"):
            await session.call_tool("nothing", {})
        assert (await ask(session, "passes"))["total"] == 1

    converse(talk, source("steps"))


def test_pages_are_small_and_together_are_the_whole(source):
    capture = source("many")

    async def talk(session):
        first = await ask(session, "get_commands")
        assert (len(first["events"]), first["next_offset"]) == (50, 50)
        pages = [{"next_offset": 0}]
        while "next_offset" in pages[-1]:
            pages.append(await ask(session, "get_commands", limit=10**9, offset=pages[-1]["next_offset"]))
        assert len(pages) > 2
        assert [event for page in pages[1:] for event in page["events"]] == capture.events()

    converse(talk, capture)


@pytest.mark.parametrize(
    ("tool", "arguments", "verb"),
    [
        ("sql", {"query": "SELECT 1 one, replace(hex(zeroblob(20000)), '0', 'é\n') text"}, "sql"),
        ("get_draw_state", {"marker": "Overwritten", "slots": 999, "no_replay": True}, None),
    ],
)
def test_what_is_cut_can_be_fetched(tmp_path, tool, arguments, verb):
    path = tmp_path / "wide.gpuwhy"
    gpuwhy("capture", "-o", path, "--submit", 2, "--", BUILD / "tests/scenes/bindings", 1, 999)
    words = [verb, arguments["query"]] if verb else ["state", "--marker", "Overwritten", "--slots", 999, "--no-replay"]
    whole = sources.Capture(path).ask(*words)

    async def talk(session):
        answer = await ask(session, tool, file=str(path), **arguments)
        [cut] = answer.pop("cut")
        *steps, last = (int(step) if step.isdigit() else step for step in cut["part"].split("/")[1:])
        holder = answer
        for step in steps:
            holder = holder[step]
        while cut:
            rest = await ask(
                session, tool, file=str(path), part=cut["part"], part_offset=cut["part_offset"], **arguments
            )
            holder[last] += rest["value"]
            [cut] = rest.get("cut", [None])
        assert answer == whole

    converse(talk)


def picture_in(result):
    assert result.content[1].mimeType == "image/png"
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(result.content[1].data, validate=True))).convert("RGB"))


def test_a_picture_needs_no_path(source):
    capture = source("steps")
    result = converse(lambda session: session.call_tool("image", {"marker": "Middle"}), capture)
    np.testing.assert_array_equal(picture_in(result), capture.picture(marker="Middle"))
    assert result.structuredContent["picture"] == {"width": 64, "height": 64, "scale": 1}
    assert list(Path(os.environ["TMPDIR"]).glob(".gpuwhy-*")) == []


def test_a_huge_picture_is_scaled_and_its_file_is_not(source, tmp_path):
    output = tmp_path / "wide.png"
    arguments = {"marker": "Forgotten", "resource": "Wide", "output": str(output)}
    result = converse(lambda session: session.call_tool("image", arguments), source("bindings"))
    assert result.structuredContent["picture"] == {"width": 1366, "height": 3, "scale": 3}
    assert (picture_in(result) == (10, 20, 30)).all()
    with Image.open(output) as written:
        assert written.size == (4096, 8)


def test_capturing_tells_its_progress_and_keeps_the_programs_output_apart(tmp_path):
    command = ["sh", "-c", 'echo not JSON; cat; exec "$@"', "sh", *map(str, program("steps"))]
    told = []

    async def note(progress, total, message):
        told.append(progress)

    async def talk(session):
        arguments = {"output": str(tmp_path / "new.gpuwhy"), "frame": F, "command": command}
        made = await session.call_tool("capture", arguments, progress_callback=note)
        assert made.structuredContent["captureId"] == "cap-1"
        assert (await ask(session, "pixel", at="36,36", marker="Middle"))["value"][1] == pytest.approx((100 + F) / 255)

    converse(talk)
    assert told == list(range(1, len(told) + 1)) != []


class Wire:
    def __init__(self, server):
        self.server = server

    def send(self, method, identifier=None, /, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        self.write(json.dumps(message if identifier is None else message | {"id": identifier}))

    def write(self, line):
        self.server.stdin.write(line + "\n")
        self.server.stdin.flush()

    def read(self):
        return json.loads(self.server.stdout.readline())

    def finish(self):
        """All else that the server says."""
        self.server.stdin.close()
        lines = self.server.stdout.readlines()
        assert self.server.wait() == 0
        return [json.loads(line) for line in lines]

    def children(self):
        return Path(f"/proc/{self.server.pid}/task/{self.server.pid}/children").read_text().split()


@pytest.fixture
def wire():
    with subprocess.Popen(SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield Wire(server)
        server.kill()


def start_endless_query(wire, capture):
    arguments = {"file": str(capture.path), "query": ENDLESS, "timeout": 1000}
    wire.send("tools/call", "slow", name="sql", arguments=arguments, _meta={"progressToken": "token"})
    assert wire.read()["params"].items() >= {"progressToken": "token", "progress": 1}.items()


def answers(messages):
    return {message["id"]: message for message in messages if "id" in message}


def test_a_cancelled_call_ends_with_no_answer(wire, source):
    start_endless_query(wire, source("steps"))
    wire.send("tools/call", 2, name="passes", arguments={"file": str(source("steps").path)})
    while wire.read().get("id") != 2:
        pass
    wire.send("notifications/cancelled", requestId="slow")
    wire.send("notifications/cancelled", requestId="unknown")
    assert answers(wire.finish()) == {}


def test_cancelling_a_capture_ends_its_program(wire, tmp_path):
    pid = tmp_path / "pid"
    command = ["sh", "-c", f"echo $$ > {pid}; exec sleep 1000"]
    wire.send("tools/call", 1, name="capture", arguments={"output": str(tmp_path / "never.gpuwhy"), "command": command})
    wait_until(lambda: pid.exists() and pid.read_text())
    wire.send("notifications/cancelled", requestId=1)
    assert wire.finish() == []
    assert not Path("/proc", pid.read_text().strip()).exists()
    assert list(tmp_path.iterdir()) == [pid]


def test_a_call_that_dies_is_an_error(wire, source):
    start_endless_query(wire, source("steps"))
    [child] = wire.children()
    os.kill(int(child), 9)
    result = answers(wire.finish())["slow"]["result"]
    assert result["isError"] and "SIGKILL" in result["content"][0]["text"]


def test_calls_sent_together_wait_for_a_load(wire, source):
    wire.send("tools/call", 1, name="load_capture_file", arguments={"path": str(source("steps").path)})
    for number in range(2, 22):
        wire.send("tools/call", number, name="passes")
    got = answers(wire.finish())
    assert [got[number]["result"]["structuredContent"]["total"] for number in range(2, 22)] == [1] * 20


def test_bad_messages(wire):
    for line in [
        "{",
        "[" * 10**5 + "]" * 10**5,
        "7",
        '{"id": 1, "method": "ping"}',
        '{"jsonrpc": "2.0", "id": 5, "result": {}}',
        "",
    ]:
        wire.write(line)
    wire.send("resources/list", 2)
    wire.send("tools/call", 3, name="passes", arguments=[])
    wire.send("notifications/unknown")
    wire.send("ping", 4)
    assert [(one["id"], one.get("error", {}).get("code")) for one in wire.finish()] == [
        *[(None, -32700), (None, -32700), (None, -32600)],
        *[(1, -32600), (2, -32601), (3, -32602), (4, None)],
    ]


def test_versions(wire):
    def meta(version):
        return {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}}

    wire.send("server/discover", 1, _meta=meta("2026-07-28"))
    wire.send("tools/call", 2, name="list_captures", _meta=meta("2026-07-28"))
    wire.send("tools/list", 3, _meta=meta("1900-01-01"))
    wire.send("initialize", 4, protocolVersion="2024-11-05")
    wire.send("initialize", 5, protocolVersion="1900-01-01")
    got = answers(wire.finish())
    assert got[1]["result"]["supportedVersions"] == got[3]["error"]["data"]["supported"]
    assert (got[2]["result"]["resultType"], got[3]["error"]["code"]) == ("complete", -32022)
    assert [got[number]["result"]["protocolVersion"] for number in (4, 5)] == ["2024-11-05", "2025-11-25"]
