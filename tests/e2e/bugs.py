"""What the tests of the scenes in tests/bugs share."""

from harness import ROOT


def line(shader, remark):
    """The number of the line of that shader which ends in this comment."""
    lines = (ROOT / "tests/bugs/shaders" / shader).read_text().splitlines()
    (number,) = [number for number, text in enumerate(lines, 1) if text.endswith(f"// {remark}")]
    return number


def work(capture, marker):
    """The draw or dispatch under a marker."""
    (event,) = [one["id"] for one in capture.events(marker=marker) if one["kind"] in ("draw", "dispatch")]
    return event
