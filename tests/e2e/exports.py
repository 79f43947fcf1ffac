"""Writes PIX event lists and O3DE pass data whose answers are known by construction."""

import json
from dataclasses import dataclass, field

import pytest

EOP = "EOP to EOP Duration (ns)"
TOP = "TOP to EOP Duration (ns)"
TIMES = ["EOP Start Time (ns)", EOP, "Execution Start Time (ns)", TOP]
# How long before the end of the work ahead of it each call starts, which only TOP to EOP counts.
OVERLAP = 700


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Lists the imports in a cache of this test's own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: sorted(path for path in (tmp_path / "cache/gpuwhy/imports").iterdir() if path.name != "locks")


@dataclass
class Node:
    """A call, which takes `ns` unless that is None, or a marker, which has a list of children."""

    name: str
    ns: int | None = None
    children: list | None = None
    counters: dict = field(default_factory=dict)


def marker(name, *children):
    return Node(name, children=list(children))


def draw(ns, pixels=0):
    return Node("DrawIndexedInstanced", ns, counters={"PS Invocations": pixels, "Busy(%)": 50})


def dispatch(ns):
    return Node("Dispatch", ns, counters={"PS Invocations": 0, "Busy(%)": 90})


STATE = Node("SetPipelineState")
PRESENT = Node("Present")


def scene(*passes):
    inner = marker("RenderGraphExecute - /ViewFamilies", marker("Scene", *passes))
    return marker("SceneRender - ViewFamilies", inner)


def unreal():
    """Two frames as Unreal's captures have them: 0.34 ms of Slate with a Present, then 15.66 ms of the scene."""
    slate = marker("RenderGraphExecute - Slate", marker('SlateUI Title = "Editor, Main"', STATE, draw(340_000)))
    passes = scene(
        marker("BasePass", marker("Draw (Index: 1, Num: 2)", STATE, draw(2_518_490, 1000), draw(1_481_510, 234))),
        Node("Wait", 1_250_000),
        marker("ShadowDepths", Node("ClearDepthStencilView", 30_000), draw(970_000)),
        marker("LumenSceneUpdate", marker("LumenCards 64x64, 3 lights", dispatch(7_000_000))),
        marker("EnqueueCopy(Readback)", Node("CopyBufferRegion", 410_000)),
        marker("Unused", draw(0)),
        marker(
            "PostProcessing",
            marker("Bloom", draw(600_000), Node("ResourceBarrier", 1_167)),
            marker("Tonemap 1920x1080", draw(898_833)),
            marker("EyeAdaptation", dispatch(100_000)),
        ),
        marker("Debug", draw(400_000)),
    )
    return [marker("Frame 41", slate, PRESENT), marker("Frame 42", passes)]


def rows_of(nodes, timed_markers=True):
    """Each row as a dict by column, in which an empty cell is missing. "range" has a marker's Global IDs."""
    rows = []
    now = global_id = 0

    def add(node, parent):
        nonlocal now, global_id
        row = {"Queue ID": len(rows), "Parent": parent, "Name": node.name} | node.counters
        rows.append(row)
        start, first = now, global_id + 1
        if node.ns is not None or node.name in ("Present", "Dispatch", "DrawIndexedInstanced"):
            row["Global ID"] = global_id = global_id + 1
        for child in node.children or []:
            add(child, row["Queue ID"])
        now += node.ns or 0
        if node.children and global_id >= first:
            row["range"] = f"{first}-{global_id}" if global_id > first else first
        if node.ns is not None or (node.children and timed_markers):
            early = min(OVERLAP, start)
            row |= dict(zip(TIMES, (start, now - start, start - early, now - start + early), strict=True))

    for node in nodes:
        add(node, -1)
    return rows


def table_of(rows, counters=(*TIMES, "PS Invocations", "Busy(%)")):
    header = ["Queue ID", "Parent", "Name", "Global ID", *counters]
    return [header, *([str(row.get(column, "")) for column in header] for row in rows)]


def pixtool_text(table):
    """With a byte-order mark, CRLF, and a space after each comma, even before a quote."""

    def cell(text):
        return '"' + text.replace('"', '""') + '"' if "," in text or "\n" in text else text

    return "\ufeff" + "".join(", ".join(map(cell, row)) + "\r\n" for row in table)


def window_text(rows):
    """As the PIX window copies them: no parents, but ranges of Global IDs, and calls with their arguments."""
    lines = [f"Global ID\tName\tQueue ID\t{EOP}"]
    for row in rows:
        arguments = "" if "range" in row else "(Count:3, View:{Heap:obj#7, Color:{Element:0, Element:0.5}})"
        ids = row.get("range", row.get("Global ID", ""))
        lines.append(f"{ids}\t {row['Name']}{arguments}\t{row['Queue ID']}\t{row.get(EOP, '')}")
    return "\n".join(lines) + "\n"


def o3de_text(class_name, **data):
    return json.dumps({"Type": "JsonSerialization", "Version": 1, "ClassName": class_name, "ClassData": data}, indent=4)


def timestamps_text(passes):
    entries = [{"passName": name, "timestampResultInNanoseconds": ns} for name, ns in passes]
    return o3de_text("TimestampSerializer", timestampEntries=entries)


def statistics_text(passes):
    entries = [
        {"passName": name, "pipelineStatisticsResult": {"vertexCount": vertices, "primitiveCount": vertices // 3}}
        for name, vertices in passes
    ]
    return o3de_text("PipelineStatisticsSerializer", pipelineStatisticsEntries=entries)
