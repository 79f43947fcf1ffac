"""Finds which validation messages a program causes by itself, with no gpuwhy involved."""

import json
import re
import subprocess
import time
from pathlib import Path

from displays import running
from programs import BUNDLE, Program

TIMEOUT_SECONDS = 300
# How long a program that never ends is watched, once it has an instance. Too short only makes the comparison stricter.
ENDLESS_SECONDS = 5
# The layer's greeting, which proves that it was loaded and that its messages reach us.
GREETING = "WARNING-CreateInstance-status-message"


def validation_variables(folder: Path) -> dict[str, str]:
    # The bundled manifest names its library without a folder, where only the bundled loader would find it.
    manifest = json.loads((BUNDLE / "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json").read_text())
    manifest["layer"]["library_path"] = str(BUNDLE / "lib" / Path(manifest["layer"]["library_path"]).name)
    (folder / "validation.json").write_text(json.dumps(manifest))
    return {
        "VK_LAYER_PATH": str(folder),
        "VK_INSTANCE_LAYERS": manifest["layer"]["name"],
        "VK_KHRONOS_VALIDATION_DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG",
        "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn,perf,info",
        # Not a file of the layer's own, which each new instance would empty.
        "VK_KHRONOS_VALIDATION_LOG_FILENAME": "stdout",
    }


def own_message_ids(program: Program, display: dict[str, str], folder: Path) -> set[str]:
    """`folder` is an empty one to work in."""
    log = folder / "output"
    environment = program.plain_environment() | display | validation_variables(folder)
    with (
        log.open("w") as output,
        running(program.command, env=environment, stdout=output, stderr=subprocess.STDOUT) as process,
    ):
        if program.ends:
            healthy = process.wait(TIMEOUT_SECONDS) == 0
        else:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while GREETING not in log.read_text() and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
            time.sleep(ENDLESS_SECONDS)
            healthy = process.poll() is None
    text = log.read_text(errors="replace")
    ids = set(re.findall(r"Validation [A-Za-z ]+: \[ (\S+) \]", text))
    if not healthy or GREETING not in ids:
        raise RuntimeError(f"{program.name} did not run under the validation layer:\n{text[-4000:]}")
    return ids - {GREETING}
