"""The scenes without gpuwhy. If one fails here, the fault is in the scene or the driver."""

import os
import subprocess

import pytest
from harness import BUGS, BUNDLE, NEVER_PRESENTING, SCENES, F, program

VALIDATION = {
    "VK_ADD_LAYER_PATH": str(BUNDLE / "share/vulkan/explicit_layer.d"),
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_VALIDATE_SYNC": "1",
    "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
    "VK_LAYER_REPORT_FLAGS": "error,warn,perf",
    "VK_LOADER_DEBUG": "layer",
}


@pytest.mark.parametrize("name", [*SCENES, *BUGS, "demo"])
def test_is_valid_vulkan_and_gets_its_own_answer(name):
    # A scene checks its last frame, so this ends it on the one that the other tests capture.
    command = [*program(name), "--frames", str(F if name in NEVER_PRESENTING else F + 1)]
    # These share a vertex shader with more outputs than they use.
    ignored = {"VK_LAYER_MESSAGE_ID_FILTER": "WARNING-Shader-OutputNotConsumed"} if name in BUGS else {}
    done = subprocess.run(command, env=os.environ | VALIDATION | ignored, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    assert done.stdout == ""
