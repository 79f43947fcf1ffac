"""The scenes on the disguised device, without gpuwhy. If one fails here, the fault is in the scene or the disguise."""

import os
import subprocess

import pytest
from disguise import PROFILES, device_name, disguised
from harness import SCENES, program
from test_scenes_alone import VALIDATION


def run(name, environment):
    frames = ["--frames", "2"] if name == "demo" else []
    command = [*program(name), *frames]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("name", [*SCENES, "demo"])
def test_is_valid_vulkan_and_gets_its_own_answer(name, profile):
    done = run(name, VALIDATION | disguised(profile) | {"VK_LOADER_DEBUG": "layer,driver"})
    assert done.returncode == 0, done.stderr
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    assert f'Using "{device_name(profile)}"' in done.stderr
    assert "disguise: " not in done.stderr
    assert done.stdout == ""


def test_an_unknown_profile_gives_no_device():
    done = run("compute", disguised("plaid"))
    assert done.returncode == 2
    assert "GPUWHY_DISGUISE names no profile; set it to amber or cobalt" in done.stderr
