"""What buffers hold after each dispatch and transfer."""

import struct

import pytest
from harness import F, color


def counters(s):
    """The buffer "Counters" of the scene `compute` after submit s."""
    return [i + s + s * (s + 1) // 2 + (100 * s if i < 16 else 0) for i in range(64)]


def scratch(s):
    return [7000 + s] * 4 + [s, 2 * s, 3 * s, 4 * s] + counters(s)[:4]


@pytest.mark.parametrize(
    ("scene", "marker", "name", "expected"),
    [
        ("compute", "Add one", "Counters", [value + 1 for value in counters(F - 1)]),
        ("compute", "Add step", "Counters", [value + 1 + F for value in counters(F - 1)]),
        ("compute", "Indirect", "Counters", counters(F)),
        ("compute", "Indirect", "Arguments", [1, 1, 1]),
        ("compute", "Indirect", "Scratch", scratch(F - 1)),
        ("compute", "Paint", "Arguments", [0, 0, 0]),
        ("compute", "Paint", "Shared", [F * (F - 1) // 2, F * (F - 1) // 2 + 1000]),
        ("compute", "Share", "Shared", [F * (F + 1) // 2, F * (F - 1) // 2 + 1000]),
        ("timeline", "Gather", "Input", [100 * F + i for i in range(16)]),
        ("timeline", "Gather", "Sum", [50 * F * (F + 1) + F * i for i in range(16)]),
        ("steps", "Back", "Frame number", [F] * 4),
    ],
)
def test_after_a_marker(captured, scene, marker, name, expected):
    assert captured(scene).buffer(name, marker=marker, count=len(expected)) == expected


@pytest.mark.parametrize(
    ("scene", "name", "expected"),
    [
        ("compute", "Counters", counters(F)),
        ("compute", "Scratch", scratch(F)),
        ("dynamic", "This count", [512 + 8 * (F + 1)]),
        ("dynamic", "Last count", [512 + 8 * F]),
        ("many", "Digest", [F]),
    ],
)
def test_at_the_end(captured, scene, name, expected):
    assert captured(scene).buffer(name, count=len(expected)) == expected


@pytest.mark.parametrize(("call", "words"), [("vkCmdFillBuffer", 4), ("vkCmdUpdateBuffer", 8), ("vkCmdCopyBuffer", 12)])
def test_after_each_transfer(captured, call, words):
    capture = captured("compute")
    assert capture.buffer("Scratch", event=capture.ids(call)[-1]) == scratch(F)[:words] + scratch(F - 1)[words:]


def test_offset_and_count_are_in_elements(captured):
    assert captured("compute").buffer("Counters", offset=14, count=4) == counters(F)[14:18]


def test_floats(captured):
    [distinctive_red] = struct.unpack("<f", struct.pack("<I", 0x3F3CAFE0))
    values = captured("steps").buffer("Palette", "f32", marker="Front", offset=8, count=4)
    assert values == pytest.approx([distinctive_red, 0, (100 + F) / 255, 1], abs=1e-7)


def test_mapped_uniform_changes_between_submits(captured):
    capture = captured("reuse")
    addends = [capture.buffer("Addend", "f32", event=draw, count=4) for draw in capture.ids("vkCmdDraw")]
    assert addends == [color(F, 0, 0), color(0, 3, 0)]


def test_memory_written_before_it_was_bound(captured):
    capture = captured("reuse")
    [upload] = capture.ids("vkCmdCopyBufferToImage")
    assert capture.buffer("Transient buffer", event=upload, count=64) == [0xFF0000C8 | F << 8] * 64
