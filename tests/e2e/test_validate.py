"""Planted mistakes are found at their events, and right programs give nothing."""

import pytest
import test_features_common as features
from faults import program, work_in, write
from harness import gpuwhy, gpuwhy_json, refusal
from sources import altered
from test_scenes_alone import VALIDATION

IN_ONE_SUBMIT = ["Dispatches", "Passes", "Early event"]
ACROSS_SUBMITS = ["Submitted dispatches", "Submitted passes", "Late semaphore", "Old fence"]

RECORDED = [
    ("Unwritten texture", "VUID-vkCmdDraw-None-08114"),
    ("Missing usage", "VUID-vkCmdFillBuffer-dstBuffer-00029"),
    ("No viewport", "VUID-vkCmdDraw-None-07831"),
    ("No viewport", "VUID-vkCmdDraw-None-07832"),
]
WRONG_LAYOUT = ("Wrong layout", "VUID-vkCmdDraw-None-09600")
OUT_OF_BOUNDS = ("Out of bounds", "VUID-vkCmdDispatch-storageBuffers-06936")
BAD_SAMPLER = ("", "VUID-VkSamplerCreateInfo-maxLod-01973")


def validate(capture, *flags, status=1):
    answer = gpuwhy_json("validate", capture.path, *flags, status=status)
    assert answer["complete"], answer["missing"]
    return answer


def places(answer):
    return sorted((one["path"], one["rule"]) for one in answer["findings"])


def names(finding):
    return [one["name"] for one in finding["objects"]]


def test_each_race_and_no_other(faulty):
    capture = faulty("races")
    answer = validate(capture)
    assert [(one["rule"], one["event"], one["earlier"]["path"]) for one in answer["findings"]] == [
        ("SYNC-HAZARD-READ-AFTER-WRITE", work_in(capture, f"{case}/Read"), f"{case}/Write")
        for case in IN_ONE_SUBMIT + ACROSS_SUBMITS
    ]
    first = answer["findings"][0]
    assert (first["severity"], first["certainty"], first["path"]) == ("error", "possible", "Dispatches/Read")
    assert "Dispatches data" in names(first)
    assert "(Dispatches data)" in first["why"]
    assert "0x" not in first["why"]
    assert answer["missing"] == []


def test_without_the_hosts_waits_no_race_between_submits_is_claimed(faulty, tmp_path):
    answer = validate(
        altered(faulty("races"), tmp_path, "DELETE FROM meta WHERE key = 'host_waits'"), "--checks", "sync"
    )
    assert [one["path"] for one in answer["findings"]] == [f"{case}/Read" for case in IN_ONE_SUBMIT]
    assert "between submits" in answer["missing"][0]


def test_each_invalid_command_at_its_event(faulty):
    capture = faulty("invalid")
    answer = validate(capture)
    assert places(answer) == sorted([*RECORDED, WRONG_LAYOUT, OUT_OF_BOUNDS])
    found = {one["path"]: one for one in answer["findings"]}
    for marker, name in {"Unwritten texture": "Empty", "Wrong layout": "Texture", "Out of bounds": "Copy"}.items():
        assert found[marker]["event"] == work_in(capture, marker)
        assert name in names(found[marker])
    assert (found["Out of bounds"]["line"], found["Out of bounds"]["certainty"]) == (9, "certain")
    assert "TRANSFER_DST" in found["Missing usage"]["fix"]


def test_the_checks_can_be_chosen(faulty):
    capture = faulty("invalid")
    assert validate(capture, "--checks", "sync", status=0)["findings"] == []
    text = gpuwhy("validate", capture.path, "--checks", "core", status=1).stdout
    assert f"at event {work_in(capture, 'Wrong layout')} in Wrong layout" in text
    assert "5 errors and 0 warnings" in text
    assert "best-practices" in refusal("validate", capture.path, "--checks", "core,speed")


def test_best_practices_are_warnings(faulty, tmp_path):
    text = "#version 450\nlayout(location = 0) out vec4 result;\nvoid main() { result = vec4(1); }\n"
    source = write(tmp_path, "new.frag", text)
    answer = validate(faulty("prints"), "--checks", "best-practices", "--replace", f"Loud={source}", status=0)
    assert answer["findings"]


def test_messages_raised_while_capturing(faulty):
    capture = faulty("invalid", "--validate")
    alone = validate(capture, "--checks", "none")
    assert places(alone) == sorted([*RECORDED, BAD_SAMPLER, ("", WRONG_LAYOUT[1])])
    both = {one["rule"]: one["raised"] for one in validate(capture, "--checks", "core")["findings"]}
    assert both[RECORDED[0][1]] == both[WRONG_LAYOUT[1]] == ["replay", "capture"]
    assert both[BAD_SAMPLER[1]] == ["capture"]


def test_a_layer_that_the_user_enabled_is_heard_and_still_prints(tmp_path, monkeypatch):
    for variable, value in VALIDATION.items():
        monkeypatch.setenv(variable, value)
    done = gpuwhy("capture", "-o", tmp_path / "a.gpuwhy", "--submit", 1, "--keep-running", "--", *program("invalid"))
    assert BAD_SAMPLER[1] in done.stdout + done.stderr
    assert BAD_SAMPLER in places(gpuwhy_json("validate", tmp_path / "a.gpuwhy", "--checks", "none", status=1))


@pytest.mark.parametrize(
    ("name", "count"), [("compute", 2), ("timeline", 3), ("dynamic", 1), ("reuse", 2), ("subpasses", 1)]
)
def test_a_right_program_gives_nothing(captured, name, count):
    answer = validate(captured(name, count=count), status=0)
    assert (answer["findings"], answer["missing"]) == ([], [])


@pytest.mark.parametrize("name", ["libraries", "ray_query", "shader_objects", "multiview", "feedback"])
def test_valid_feature_scenes_raise_nothing(tmp_path_factory, name):
    assert validate(features.capturer(tmp_path_factory)(name), status=0)["errors"] == 0
