"""The feature scenes without gpuwhy. If one fails here, the fault is in the scene or the driver."""

import os
import subprocess

import pytest
from disguise import PROFILES, disguised
from harness import F
from test_features_common import LACKS_FEATURE, SCENES, program
from test_scenes_alone import VALIDATION


@pytest.mark.parametrize("profile", [None, *PROFILES])
@pytest.mark.parametrize("name", SCENES)
def test_is_valid_vulkan_and_gets_its_own_answer(name, profile):
    environment = os.environ | VALIDATION | (disguised(profile) if profile else {})
    done = subprocess.run(program(name, F + 1), env=environment, capture_output=True, text=True, timeout=300)
    if done.returncode == LACKS_FEATURE:
        pytest.skip(done.stderr.splitlines()[-1])
    assert done.returncode == 0, done.stderr
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    assert "disguise: " not in done.stderr
    assert done.stdout == ""


def test_every_scene_is_tested():
    usage = subprocess.run(program("?"), capture_output=True, text=True, timeout=300).stderr
    assert sorted(usage.partition("names:")[2].split()) == sorted(SCENES)
