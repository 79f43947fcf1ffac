"""The scenes of tests/traps without gpuwhy. If one fails here, the fault is in the scene or the driver."""

import os
import re
import subprocess

import pytest
from disguise import PROFILES, disguised
from harness import BUILD, ROOT, F
from test_scenes_alone import VALIDATION

TRAPS_PROGRAM = BUILD / "tests/traps/traps"
TRAPS = sorted(re.findall(r"^void (\w+)\(", (ROOT / "tests/traps/traps.h").read_text(), re.MULTILINE))
MESSAGE_ID = re.compile(r"^Validation [\w ]+: \[ (\S+) \]", re.MULTILINE)

# What the validation layer says of the scenes that are wrong on purpose.
MISTAKES = {
    "late_event": {"VUID-vkSetEvent-event-09543"},
    "misuse": {
        "VUID-vkCmdCopyBuffer-srcBuffer-00118",
        "VUID-vkCmdEndDebugUtilsLabelEXT-commandBuffer-01912",
        "VUID-vkDestroyDevice-device-05137",
    },
    "undefined": {"VUID-VkAttachmentDescription-format-06699"},
}


def run(name, **environment):
    # A scene checks its last frame, so this ends it on the one that the other tests capture.
    command = [TRAPS_PROGRAM, name, "--frames", str(F + 1)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=30)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("profile", [None, *PROFILES])
@pytest.mark.parametrize("name", [name for name in TRAPS if name != "garbage_parts"])
def test_is_valid_vulkan_and_gets_its_own_answer(name, profile):
    done = run(name, **VALIDATION, **(disguised(profile) if profile else {}))
    assert "disguise: " not in done.stderr
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    if name in MISTAKES:
        assert set(MESSAGE_ID.findall(done.stdout)) == MISTAKES[name]
    else:
        assert done.stdout == ""


def test_garbage_in_libraries_gets_its_own_answer():
    # Without the validation layer, which follows those pointers itself and crashes.
    run("garbage_parts")


def test_the_driver_does_reuse_handles():
    assert "a handle came back: yes" in run("handles").stderr


def test_every_scene_is_in_the_table():
    table = (ROOT / "tests/traps/README.md").read_text()
    assert [name for name in TRAPS if f"`{name}`" not in table] == []
