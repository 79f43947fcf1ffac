"""Questions to a running program. The validation layer lies under it, and must find nothing."""

import json
import os

import pytest
from harness import Capture, color, gpuwhy, gpuwhy_json, refusal, wait_until
from paced import ENDLESS, paced, running
from test_mcp import ask, converse
from test_scenes_alone import VALIDATION

RED = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(1, 0, 0, 1); }\n"
OWN = color(51, 102, 153)


@pytest.fixture(scope="module", params=[{}, {"once": 1, "window": 0}], ids=["window", "recorded once"])
def pid(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    log = folder / "validation.txt"
    logging = {"VK_LOADER_DEBUG": "", "VK_LAYER_REPORT_FLAGS": "error", "VK_LAYER_LOG_FILENAME": str(log)}
    command = paced(**ENDLESS, **request.param)
    with running("top", "--json", "--", *command, cwd=folder, env=os.environ | VALIDATION | logging) as (process, pid):
        yield pid
        process.terminate()
        assert json.loads(process.communicate()[0])["status"] is None
    assert log.read_text() == ""


def shown(pid):
    return gpuwhy_json("read-texture", "After colour", "--pid", pid, "--pixel", "5,5")["value"]


def test_statistics(pid):
    stats = gpuwhy_json("frame-stats", "--pid", pid, "--duration-ms", 100)
    assert stats["frames"] >= 3
    assert {"Before", "Heavy", "After", "Count"} <= {one["name"] for one in stats["passes"]}
    assert {"name": "Counter", "type": "buffer", "heap": 0, "count": 1, "bytes": 16} in stats["memory"]["resources"]


def test_reading(pid, tmp_path):
    wait_until(lambda: gpuwhy_json("read-buffer", "Counter", "--pid", pid)["values"][0] > 0)
    first = gpuwhy_json("read-buffer", "Counter", "--pid", pid)
    count = first["values"][0]
    assert first["values"] == [count, 2 * count, 3 * count, 4 * count]
    assert first["frames_presented"] in (count, 0)
    [listed] = gpuwhy_json("live-objects", "--pid", pid, "--type", "buffer")["objects"]
    [later] = gpuwhy_json("read-buffer", listed["id"], "--pid", pid, "--offset", 8, "--size", 4)["values"]
    assert later > 3 * count
    assert later % 3 == 0
    assert shown(pid) == OWN
    assert gpuwhy_json("read-texture", "After colour", "--pid", pid, "-o", tmp_path / "after.png")["width"] == 128
    assert "no buffer with the id or name" in refusal("read-buffer", "Nothing", "--pid", pid)
    assert "no layer 0 at mip 1" in refusal("read-texture", "After colour", "--pid", pid, "--mip", 1, "--stats")


def test_replacing_and_restoring(pid, tmp_path):
    source = tmp_path / "red.frag"
    source.write_text(RED)
    assert gpuwhy_json("replace-shader", "After fragment", source, "--pid", pid)["pipelines"] == 1
    assert shown(pid) == color(255, 0, 0)
    capture = Capture(tmp_path.joinpath(gpuwhy_json("trigger", pid)["file"]))
    assert capture.ask("replay", verify=True)["verified"]
    assert capture.pixel(5, 5, resource="After colour") == color(255, 0, 0)

    source.write_text(RED.replace("1, 0, 0", "0, 1, 0"))
    gpuwhy("replace-shader", "After pipeline", source, "--pid", pid)
    assert shown(pid) == color(0, 255, 0)
    source.write_text(
        RED.replace("void", "layout(binding = 3) uniform U { vec4 u; };\nvoid").replace("vec4(1, 0, 0, 1)", "u")
    )
    assert "layout" in refusal("replace-shader", "After pipeline", source, "--pid", pid)
    source.write_text("nonsense")
    assert "red.frag" in refusal("replace-shader", "After pipeline", source, "--pid", pid)
    assert shown(pid) == color(0, 255, 0)

    assert gpuwhy_json("restore-shader", "--pid", pid)["restored"] == ["After pipeline"]
    assert shown(pid) == OWN


def test_over_mcp(pid):
    async def talk(session):
        program = {"pid": int(pid)}
        texel = {"textureId": "After colour", "x": 1, "y": 1, **program}
        assert (await ask(session, "get_frame_stats", durationMs=50, **program))["fps"] > 0
        assert len((await ask(session, "read_buffer", bufferId="Counter", **program))["values"]) == 4
        await ask(session, "replace_shader", shaderId="After pipeline:fragment", code=RED, **program)
        assert (await ask(session, "read_texture", **texel))["value"] == color(255, 0, 0)
        await ask(session, "restore_shader", **program)
        assert (await ask(session, "read_texture", **texel))["value"] == OWN

    converse(talk)
