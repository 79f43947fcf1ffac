"""A page that keeps running, from the command line and over MCP."""

import base64
import io
import json
import os
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pages
import pytest
from harness import ROOT, Capture, gpuwhy, gpuwhy_json, refusal, wait_until
from PIL import Image
from test_mcp import ask, converse

LIGHTING = (ROOT / "tests/pages/lighting.wgsl").read_text()
GREEN = LIGHTING.replace("lamp.reach", "64").replace("lamp.color", "vec3f(0, 1, 0)")


@pytest.fixture
def launch(site):
    yield lambda query: gpuwhy_json("launch-browser", site.url(query), "--software", "--viewport", "64,64")
    gpuwhy("close-browser")


def red_and_green_shown(folder):
    gpuwhy("screenshot-page", "-o", folder / "page.png", "--selector", "canvas")
    with Image.open(folder / "page.png") as picture:
        return picture.getpixel((0, 0))[:2]


def test_reading_and_replacing(launch, tmp_path):
    launch("chain")
    assert {one["name"] for one in gpuwhy_json("frame-stats")["passes"]} == {"Lighting", "Copy", "Present"}
    assert gpuwhy_json("read-buffer", "Lamp", "--as", "f32", "--offset", 12)["values"] == [64]
    assert gpuwhy_json("read-texture", "Lit", "--pixel", "48,0")["value"][:2] == [0.5, 0.25]
    assert red_and_green_shown(tmp_path) in [(255, 127), (255, 128)]

    assert "sqirt" in refusal("replace-shader", "lighting.wgsl", "--code", LIGHTING.replace("sqrt", "sqirt"))
    assert gpuwhy_json("replace-shader", "lighting.wgsl", "--code", GREEN)["pipelines"] == 1
    wait_until(lambda: red_and_green_shown(tmp_path) == (0, 255))
    capture = Capture(Path(gpuwhy_json("capture-frames")["file"]))
    assert capture.pixel(0, 0) == [0, 1, 0, 1]

    gpuwhy("restore-shader")
    wait_until(lambda: red_and_green_shown(tmp_path)[0] == 255)
    assert "no GPUBuffer" in refusal("read-buffer", "Nothing")


@pytest.mark.parametrize(
    ("query", "verdict"),
    [("chain&busy=200", "CPU"), ("chain&busy=200&awaits", "CPU"), ("chain&size=1024&copies=12", "GPU")],
)
def test_what_limits_a_slow_page(query, verdict, launch):
    launch(query)
    stats = gpuwhy_json("frame-stats")
    assert stats["bound"]["verdict"] == verdict, stats
    assert stats["bound"]["budget_ms"] < 21
    assert stats["dropped_frames"] > 0


def listening_ports():
    rows = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()[1:]]
    return {row[1] for row in rows if row[3] == "0A"}


def test_the_browser_opens_no_port_and_ends_when_closed(launch):
    before = listening_ports()
    launch("chain")
    assert listening_ports() <= before
    assert gpuwhy_json("close-browser")["closed"]
    assert "no browser is open" in refusal("list-pages")
    assert not list(Path(os.environ["TMPDIR"]).glob("*gpuwhy-browser-*"))
    assert "no debugging port" in refusal("launch-browser", "--browser-flag=--remote-debugging-port=0")


@pytest.fixture
def port(site, tmp_path):
    """Of a browser that has the page open already."""
    command = [*pages.CHROMIUM, f"--user-data-dir={tmp_path}", "--remote-debugging-port=0", site.url("chain")]
    browser = subprocess.Popen(
        command, env={"PATH": os.environ["PATH"], "HOME": str(tmp_path)}, stderr=subprocess.DEVNULL
    )
    active = tmp_path / "DevToolsActivePort"
    wait_until(lambda: active.exists() and "\n" in active.read_text())
    yield active.read_text().split()[0]
    gpuwhy("close-browser")
    assert browser.poll() is None
    browser.terminate()
    browser.wait()


def test_attaching(port, site, tmp_path):
    gpuwhy("capture", "-o", tmp_path / "a.gpuwhy", "--attach", port, "--url", site.url("compute"), "--submit", 1)
    assert Capture(tmp_path / "a.gpuwhy").buffer("Totals")[3] == 6
    assert [one["recorder"] for one in gpuwhy_json("attach-browser", port)["pages"]] == [False]
    gpuwhy("attach-browser", f"http://localhost:{port}", "--reload")
    assert gpuwhy_json("capture-frames")["counts"]["draws"] == 3


def test_a_tab_that_is_closed(port, site, tmp_path):
    def request(path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/json/{path}") as answer:
            return answer.read()

    def silent_tabs():
        return [one["id"] for one in json.loads(request("list")) if "silent" in one["url"] and "scenes" in one["title"]]

    with ThreadPoolExecutor() as pool:
        line = pool.submit(refusal, "capture", "-o", tmp_path / "a", "--attach", port, "--url", site.url("silent"))
        wait_until(silent_tabs)
        request(f"close/{silent_tabs()[0]}")
        assert "closed" in line.result()


def test_the_tools_of_webgpu_inspector(launch, site):
    async def talk(session):
        await ask(session, "launch_browser", url=site.url("memory"), headless=True, software=True)
        assert (await ask(session, "get_frame_stats", durationMs=200))["fps"] > 0
        shot = await session.call_tool("screenshot_page", {"selector": "canvas"})
        [picture] = [part for part in shot.content if part.type == "image"]
        assert Image.open(io.BytesIO(base64.b64decode(picture.data))).getpixel((20, 8))[:3] == (0, 0, 255)
        assert (await ask(session, "read_buffer", bufferId="Indices", type="uint16"))["values"] == [0, 1, 2, 2, 1, 3]

        await ask(session, "capture_frames", payloads="all", passLabel="Show", passType="render", maxBufferSize=8)
        assert (await ask(session, "get_capture_summary"))["lacks"]
        await ask(session, "capture_frames", profilePasses=True, maxBufferSize=-1)
        draw = (await ask(session, "get_commands", method="drawIndexedIndirect"))["events"][0]["id"]
        code = (await ask(session, "get_shader", objectId="show.wgsl"))["shaders"][0]["sources"][0]["text"]
        await ask(session, "replace_shader", shaderId="show.wgsl", code=code.replace("p.x / 8", "3"))
        assert len((await ask(session, "restore_shader", shaderId="show.wgsl"))["restored"]) == 1
        await ask(session, "close_browser")

        assert (await ask(session, "get_validation_errors"))["errors"] == 0
        vertices = (await ask(session, "decode_vertex_buffer", commandIndex=draw, firstN=2))["vertices"]
        assert [one["values"]["corner"] for one in vertices] == [[-1, -1], [1, -1]]
        assert (await ask(session, "get_pixel_history", x=20, y=8))["fragments"][-1]["event"] == draw
        assert (await ask(session, "debug_shader", commandIndex=draw, x=20, y=8))["event"] == draw
        assert "findings" in await ask(session, "get_frame_issues")
        assert "Show" in str(await ask(session, "get_render_graph"))
        for tool in ("analyze_performance", "get_bottlenecks", "get_overdraw"):
            assert "Show" in [one["name"] for one in (await ask(session, tool))["passes"]]
        assert "Show" in str(await ask(session, "get_shader_flame_graph"))
        assert (await ask(session, "measure_shader_cost", commandIndex=draw))["event"] == draw

    converse(talk)
