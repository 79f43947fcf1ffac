"""The event tree and the passes, which need no GPU."""

from itertools import accumulate

import pytest
from harness import NEVER_PRESENTING, F, color, gpuwhy

OPAQUE = "Queue/Frame/Opaque"
BLOOM = [f"Downsample {level}" for level in range(1, 6)] + [f"Upsample {level}" for level in range(4, 0, -1)]

# The path of every draw or dispatch, in order.
WORK = {
    "steps": [f"{OPAQUE}/{name}" for name in ("Back", "Middle", "Near/Front", "Near/Hidden")],
    "history": ["Accumulate/Red", "Accumulate/Green", "Stripes/Stripe"],
    "textures": ["Sample"],
    "msaa": [f"Samples/Sample {s}" for s in range(4)] + ["Samples/Depth probe", "Samples/Stencil probe"],
    "subpasses": [f"Deferred/{name}" for name in ("Fill/First", "Fill/Second", "Light/Swap", "Light/Overlay")],
    "dynamic": [f"Split/{name}" for name in ("Pieces", "One piece", "Pushed", "Spilled", "Template", "Copied")]
    + ["Inherited", "Contained"],
    "reuse": ["Add", "Add"],
    "debug_marker": ["Outer/Inner", "Outer"],
    "many": [f"Pass {p}" for p in range(6) for _ in range(50)],
    "compute": ["Add one", "Add step", "Indirect", "Paint", "Share"],
    "timeline": ["Gather"],
}


@pytest.mark.parametrize("scene", WORK)
def test_work_and_its_markers(captured, scene):
    capture = captured(scene)
    events = capture.events()
    assert [event["path"] for event in events if event["kind"] in ("draw", "dispatch")] == WORK[scene]
    ids = [event["id"] for event in events]
    assert ids == sorted(set(ids))

    counts = capture.ask("info")["counts"]
    work = len(WORK[scene])
    assert (counts["draws"], counts["dispatches"]) == ((0, work) if scene in NEVER_PRESENTING else (work, 0))
    assert counts["events"] == len(events)


def test_marker_tree_crosses_command_buffers_and_submits(captured):
    assert [(marker["path"], marker["name"]) for marker in captured("steps").events(kind="marker")] == [
        ("", "Queue"),
        ("Queue", "Frame"),
        ("Queue/Frame", "Prepare"),
        ("Queue/Frame", "Opaque"),
        (OPAQUE, "Back"),
        (OPAQUE, "Middle"),
        (OPAQUE, "Halfway"),
        (OPAQUE, "Near"),
        (f"{OPAQUE}/Near", "Front"),
        (f"{OPAQUE}/Near", "Hidden"),
        ("Queue/Frame", "Finish"),
    ]


def test_older_marker_extension(captured):
    markers = captured("debug_marker").events(kind="marker")
    assert [(marker["path"], marker["name"]) for marker in markers] == [
        ("", "Outer"),
        ("Outer", "Inner"),
        ("Outer", "Note"),
    ]


def test_command_buffer_that_was_never_submitted_has_no_events(captured):
    assert [marker["name"] for marker in captured("reuse").events(kind="marker")] == ["Add", "Add", "Stamp"]


@pytest.mark.parametrize(
    ("scene", "kind", "names"),
    [
        ("steps", "draw", ["vkCmdDraw"] * 4),
        ("steps", "pass", ["vkCmdBeginRenderPass"]),
        ("steps", "submit", ["vkQueueSubmit"] * 2),
        ("steps", "present", ["vkQueuePresentKHR"]),
        ("steps", "barrier", ["vkCmdPipelineBarrier"]),
        ("reuse", "copy", ["vkCmdCopyBufferToImage", "vkCmdCopyImage", "vkCmdBlitImage"]),
        ("many", "clear", ["vkCmdClearColorImage"]),
        ("compute", "dispatch", ["vkCmdDispatch"] * 2 + ["vkCmdDispatchIndirect"] + ["vkCmdDispatch"] * 2),
        ("compute", "submit", ["vkQueueSubmit"]),
        ("compute", "present", []),
    ],
)
def test_kinds(captured, scene, kind, names):
    assert [event["name"] for event in captured(scene).events(kind=kind)] == names


def test_filter_by_marker(captured):
    assert [draw["path"] for draw in captured("steps").events(kind="draw", marker="Near")] == WORK["steps"][2:]


def test_children(captured):
    capture = captured("steps")
    [near] = capture.ids("Near")
    children = capture.events(children=near)
    assert [(child["name"], child["parent"]) for child in children] == [("Front", near), ("Hidden", near)]


def test_paging(captured):
    capture = captured("many")
    page = capture.ask("events", kind="draw", offset=100, limit=7)
    assert page["total"] == 300
    assert page["events"] == capture.events(kind="draw")[100:107]


@pytest.mark.parametrize("marker", ["Middle", "Mid*", f"{OPAQUE}/Middle", "*/Opaque/Middle"])
def test_marker_by_name_path_or_glob(captured, marker):
    assert captured("steps").pixel(36, 36, marker=marker) == color(0, 100 + F, 0)


def test_marker_stands_for_its_last_draw(captured):
    assert captured("steps").pixel(60, 60, marker="Near") == color(255, 255, F)


def test_one_event(captured):
    capture = captured("steps")
    event = capture.ask("event", capture.ids("vkCmdDraw")[2])
    assert event["arguments"].items() >= {"vertexCount": 6, "instanceCount": 1, "firstVertex": 0}.items()
    assert {"Queue", "Frame", "Opaque", "Near", "Front"} <= {parent["name"] for parent in event["parents"]}
    [fill] = capture.ids("vkCmdFillBuffer")
    assert capture.ask("event", fill)["arguments"]["data"] == F


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("steps", [("Opaque", 4, 2)]),
        ("history", [("Accumulate", 2, 1), ("Stripes", 1, 1)]),
        ("dynamic", [("Split", 6, 1), ("Inherited", 1, 1), ("Contained", 1, 1)]),
        ("reuse", [("Add", 1, 1)] * 2),
        ("many", [(f"Pass {p}", 50, 1) for p in range(6)]),
    ],
)
def test_render_passes(captured, scene, expected):
    capture = captured(scene)
    passes = capture.ask("passes")["passes"]
    assert [(one["name"].split("/")[-1], one["draws"], len(one["targets"])) for one in passes] == expected
    assert {one["type"] for one in passes} == {"render"}
    draws = capture.ids("vkCmdDraw")
    assert [one["last_draw"] for one in passes] == [
        draws[end - 1] for end in accumulate(one["draws"] for one in passes)
    ]


def test_compute_passes(captured):
    assert {one["type"] for one in captured("compute").ask("passes")["passes"]} == {"compute"}


def test_demo_passes(captured):
    names = [one["name"].split("/")[-1] for one in captured("demo").ask("passes")["passes"]]
    assert names == ["Shadow", "Lighting", *BLOOM, "Tonemap"]


@pytest.mark.parametrize(("verb", "word"), [("events", "Halfway"), ("passes", "Opaque"), ("objects", "Palette")])
def test_text_needs_no_driver(captured, monkeypatch, tmp_path, verb, word):
    path = captured("steps").path
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "no-driver.json"))
    text = gpuwhy(verb, path).stdout
    assert word in text
    assert "\x1b" not in text
