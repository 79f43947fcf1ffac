"""Files of each format version, which every later release must open, whole. Never make them again: add new ones.

version-1-frame holds frame 5 of the scene `steps`, version-1-timing six frames of tests/paced, and version-1-crash the
fault `use-after-free` of tests/crashes.
"""

import shutil

import pytest
from harness import ROOT, Capture, gpuwhy_json


@pytest.fixture
def kept(tmp_path):
    return lambda name: shutil.copy(ROOT / f"tests/formats/{name}.gpuwhy", tmp_path)


def test_a_frame_of_version_1(kept, captured):
    old, new = Capture(kept("version-1-frame")), captured("steps")
    assert old.ask("replay", verify=True)["verified"]
    assert [(one["name"], one["path"]) for one in old.events()] == [(one["name"], one["path"]) for one in new.events()]
    assert gpuwhy_json("diff", old.path, new.path, "--no-timing")["same"]
    draw = old.events(kind="draw")[-1]["id"]
    assert old.ask("state", event=draw)["push_constants"] == new.ask("state", event=draw)["push_constants"]


def test_a_timing_capture_of_version_1(kept):
    path = kept("version-1-timing")
    assert len(gpuwhy_json("sql", path, "SELECT * FROM frames")["rows"]) == 6
    assert gpuwhy_json("profile", path)["passes"][0]["name"] == "Heavy"


def test_a_crash_record_of_version_1(kept):
    answer = gpuwhy_json("crash", kept("version-1-crash"))
    assert (answer["cause"], answer["page_fault"]["resources"][0]["name"]) == ("page-fault", "Particles")
