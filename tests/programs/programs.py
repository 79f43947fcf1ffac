"""The real programs that gpuwhy is tried on, and how to run them with and without it."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUWHY_BUILD", ROOT / "build"))
BUNDLE = Path(os.environ.get("GPUWHY_BUNDLE", ROOT / ".env"))
PYGFX = Path(os.environ.get("GPUWHY_PYGFX", ROOT / ".tools/pygfx"))
SCENES = Path(os.environ.get("GPUWHY_SHARED", ROOT.parent / "shared")) / "programs"
GPUWHY = BUILD / "bin/gpuwhy"
# The bundled lavapipe cannot present to Wayland. This is Debian's, which install.sh unpacks.
WAYLAND_DRIVER = ROOT / ".tools/debian-mesa/lavapipe.json"

INSTALL = "run tests/programs/install.sh"

Display = Literal["x11", "wayland", "none"]


@dataclass(frozen=True)
class Program:
    name: str
    executable: str | Path
    source: str  # how to get the executable
    display: Display
    arguments: tuple[str, ...] = ()
    scene: Path | None = None  # a last argument, which is not part of this repository
    environment: dict[str, str] = field(default_factory=dict)
    trigger: tuple[str, ...] = ("--frame", "10")  # one whole frame from the middle of the run
    ends: bool = True  # by itself

    @property
    def command(self) -> list[str]:
        return [str(self.executable), *self.arguments, *([str(self.scene)] if self.scene else [])]

    @property
    def installed(self) -> bool:
        return shutil.which(self.executable) is not None

    @property
    def driver(self) -> Path:
        """The manifest of the software GPU that runs it, and replays it."""
        if self.display == "wayland":
            return WAYLAND_DRIVER
        return next((BUNDLE / "share/vulkan/icd.d").glob("lvp_icd*.json"))

    def base_environment(self) -> dict[str, str]:
        """For gpuwhy: ours, with that driver in place of the user's drivers, layers and display."""
        users = ("VK_", "DISPLAY", "WAYLAND_", "LD_PRELOAD")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(users)}
        return inherited | self.environment | {"VK_DRIVER_FILES": str(self.driver)}

    def plain_environment(self) -> dict[str, str]:
        """For a run with no launcher to preload what the bundle's driver and validation layer need."""
        libraries = ("libstdc++.so.6", "libxcb-dri3.so.0", "libxcb-present.so.0")
        return self.base_environment() | {"LD_PRELOAD": ":".join(str(BUNDLE / "lib" / name) for name in libraries)}


def vkcube(wsi: str, display: Display) -> Program:
    return Program(f"vkcube-{wsi}", BUNDLE / "bin/vkcube", "run `make build`", display, ("--wsi", wsi, "--c", "60"))


PROGRAMS = [
    vkcube("xcb", "x11"),
    vkcube("xlib", "x11"),
    vkcube("wayland", "wayland"),
    Program("vkd3d-gears", "vkd3d-gears", INSTALL, "x11", ends=False),
    Program(
        "qt-quick-3d",
        "/usr/lib/qt6/bin/qml",
        INSTALL,
        "x11",
        scene=SCENES / "cubes.qml",
        environment={"QT_QPA_PLATFORM": "xcb", "QSG_RHI_BACKEND": "vulkan", "QSG_RENDER_LOOP": "basic"},
    ),
    Program(
        "pygfx",
        PYGFX / "bin/python",
        "run `make pygfx`",
        "none",
        scene=SCENES / "knots.py",
        environment={"WGPU_BACKEND_TYPE": "Vulkan"},
        # It never presents. Each of its ten frames takes three submits, so these are frame 5.
        trigger=("--submit", "15", "--submits", "3"),
    ),
]
