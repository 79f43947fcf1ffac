"""What render targets hold after each draw."""

import pytest
from harness import F, color

STEPS_CLEAR = (10, 20, 30 + F)
TRIANGULAR = F * (F + 1) // 2

# scene, marker, x, y, colour of the draw's own target
AFTER_DRAW = [
    ("steps", "Back", 4, 4, STEPS_CLEAR),
    ("steps", "Back", 36, 36, (100 + F, 0, 0)),
    ("steps", "Back", 44, 44, STEPS_CLEAR),
    ("steps", "Middle", 12, 12, (100 + F, 0, 0)),
    ("steps", "Middle", 36, 36, (0, 100 + F, 0)),
    ("steps", "Front", 36, 36, (188, 0, 100 + F)),
    ("steps", "Front", 60, 60, STEPS_CLEAR),
    ("steps", "Hidden", 36, 36, (188, 0, 100 + F)),
    ("steps", "Hidden", 60, 60, (255, 255, F)),
    ("history", "Red", 8, 8, (2 * (F + 1), TRIANGULAR - F, 0)),
    ("history", "Green", 8, 8, (2 * (F + 1), TRIANGULAR, 0)),
    ("history", "Green", 40, 8, (2 * (F + 1), 0, 0)),
    ("history", "Stripe", F, 8, (200, F, 0)),
    ("history", "Stripe", 40, 8, (0, 60, 120)),
    ("subpasses", "First", 8, 8, (100 + F, 50, 0)),
    ("subpasses", "First", 8, 40, (1, 2, 3 + F)),
    ("subpasses", "Second", 8, 8, (0, 60, 110 + F)),
    ("subpasses", "Swap", 8, 8, (110 + F, 60, 0)),
    ("subpasses", "Swap", 24, 8, (0, 50, 100 + F)),
    ("subpasses", "Swap", 8, 56, (3 + F, 2, 1)),
    ("subpasses", "Swap", 40, 8, (40, 40 + F, 40)),
    ("subpasses", "Overlay", 8, 56, (200, 200, F)),
    ("subpasses", "Overlay", 8, 8, (110 + F, 60, 0)),
    ("dynamic", "One piece", 8, F, (60 + F, 170, 80)),
    ("dynamic", "One piece", 8, F + 1, (5, 5, 5 + F)),
    ("debug_marker", "Inner", 8, 8, (30, 60, 90 + F)),
    ("debug_marker", "Outer", 8, 8, (120 + F, 0, 0)),
    # Each pass of `many` has 49 draws of one pixel.
    ("many", "Pass 0", 48, 0, (F, 1, 1)),
    ("many", "Pass 0", 49, 0, (F, 1, 0)),
    ("many", "Pass 1", 49, 0, (F, 2, 1)),
    ("many", "Pass 5", 37, 4, (F, 6, 1)),
    ("many", "Pass 5", 38, 4, (F, 6, 0)),
]


@pytest.mark.parametrize(("scene", "marker", "x", "y", "expected"), AFTER_DRAW)
def test_color_after_draw(captured, scene, marker, x, y, expected):
    assert captured(scene).pixel(x, y, marker=marker) == color(*expected)


@pytest.mark.parametrize(
    ("scene", "x", "y", "expected"),
    [
        ("steps", 36, 36, STEPS_CLEAR),
        ("subpasses", 8, 8, (1, 2, 3 + F)),
        ("dynamic", 0, 0, (5, 5, 5 + F)),
        ("history", 8, 8, (2 * F, TRIANGULAR - F, 0)),
        ("reuse", 32, 32, (TRIANGULAR - F, 3 * F, 0)),
        ("reuse", 4, 4, (200, F - 1, 0)),
    ],
)
def test_first_pass_begins_cleared_or_loaded(captured, scene, x, y, expected):
    capture = captured(scene)
    assert capture.pixel(x, y, event=capture.events(kind="pass")[0]["id"]) == color(*expected)


@pytest.mark.parametrize(
    ("marker", "at", "depth", "stencil"),
    [
        ("Back", 4, 1, 0),
        ("Back", 36, 0.75, 10 + F),
        ("Middle", 36, 0.5, 20 + F),
        ("Front", 36, 0.25, 30 + F),
        ("Hidden", 36, 0.25, 30 + F),
        ("Hidden", 60, 0.625, 40 + F),
    ],
)
def test_depth_and_stencil_that_the_pass_does_not_store(captured, marker, at, depth, stencil):
    capture = captured("steps")
    assert capture.pixel(at, at, marker=marker, depth=True)[0] == pytest.approx(depth, abs=1e-6)
    assert capture.pixel(at, at, marker=marker, stencil=True)[0] == stencil


def test_answers_do_not_depend_on_the_order_of_questions(captured):
    capture = captured("history")
    markers = ["Green", "Red", "Green", "Green", "Red"]
    expected = {"Red": color(2 * (F + 1), TRIANGULAR - F, 0), "Green": color(2 * (F + 1), TRIANGULAR, 0)}
    assert [capture.pixel(8, 8, marker=marker) for marker in markers] == [expected[marker] for marker in markers]


def test_swapchain_image_keeps_its_earlier_stripes(captured):
    # The driver chooses each frame's image, so look for a frame that did not get a fresh one, which it would clear.
    frame = next(f for f in (F, 6, 7, 4) if not captured("history", first=f).ids("vkCmdClearColorImage"))
    capture = captured("history", first=frame)
    row = capture.picture(event=capture.events(kind="pass")[-1]["id"])[0].tolist()
    stripes = {x: pixel for x, pixel in enumerate(row) if pixel != [0, 60, 120]}
    assert stripes
    assert all(x < frame and pixel == [200, x, 0] for x, pixel in stripes.items())


def test_input_attachment_is_readable_in_the_second_subpass(captured):
    assert captured("subpasses").pixel(8, 8, marker="Swap", resource="Albedo") == color(0, 60, 110 + F)


VARYING_SLOT = 20 * (3 + F % 2) + F
DYNAMIC_COLUMNS = {
    "Pieces": [60 + F, 70, 80],
    "One piece": [60 + F, 170, 80],
    "Pushed": [140 + F] * 3,
    "Spilled": [F, 20 + F, 40 + F],
    "Template": [VARYING_SLOT, 100 + F, 120 + F],
    "Copied": [F, 20 + F, VARYING_SLOT],
    "Inherited": [90, F, 0],
    "Contained": [0, F, 90],
}


@pytest.mark.parametrize(("drawn", "marker"), list(enumerate(DYNAMIC_COLUMNS, start=1)))
def test_dynamic_rendering_has_only_the_columns_drawn_so_far(captured, drawn, marker):
    expected = list(DYNAMIC_COLUMNS.values())[:drawn] + [[5, 5, 5 + F]] * (8 - drawn)
    assert captured("dynamic").picture(marker=marker)[0, ::8].tolist() == expected


def test_command_buffer_submitted_twice(captured):
    capture = captured("reuse")
    first, second = capture.ids("vkCmdDraw")
    assert capture.pixel(32, 32, event=first) == color(TRIANGULAR, 3 * F, 0)
    assert capture.pixel(32, 32, event=second) == color(TRIANGULAR, 3 * (F + 1), 0)
    assert capture.pixel(32, 32, marker="Add") == color(TRIANGULAR, 3 * (F + 1), 0)


def test_image_that_lives_only_within_the_frame(captured):
    capture = captured("reuse")
    [upload], [copy] = capture.ids("vkCmdCopyBufferToImage"), capture.ids("vkCmdCopyImage")
    assert capture.pixel(4, 4, event=upload, resource="Transient image") == color(200, F, 0)
    assert capture.pixel(4, 4, event=upload, resource="Total") == color(200 + F, F - 1 + 3, 0)
    assert capture.pixel(4, 4, event=copy, resource="Total") == color(200, F, 0)


def test_storage_image(captured):
    capture = captured("compute")
    before, after = (63 + s + s * (s + 1) // 2 for s in (F - 1, F))
    assert capture.pixel(9, 50, marker="Indirect", resource="Canvas") == color(9, 50, before)
    assert capture.pixel(9, 50, marker="Paint", resource="Canvas") == color(9, 50, after)


def test_image_whose_layout_an_event_changes(captured):
    capture = captured("timeline")
    [copy] = capture.ids("vkCmdCopyBufferToImage")
    assert capture.pixel(3, 0, event=copy, resource="Relay image")[0] == 100 * F + 3
    assert capture.pixel(3, 0, marker="Gather", resource="Relay image")[0] == 100 * F + 3
