"""The real programs that gpuwhy is tried on, and how to run them with and without it."""

import functools
import json
import os
import shutil
import subprocess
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

# What `capture --gl` sets, for a run without it.
ZINK = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "GALLIUM_DRIVER": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}

Display = Literal["x11", "wayland", "none"]


@functools.cache
def device_name(driver: Path) -> str:
    done = subprocess.run([GPUWHY, "doctor", "--json"], env={"VK_DRIVER_FILES": str(driver)}, capture_output=True)
    return str(json.loads(done.stdout)["devices"][0]["name"])


@dataclass(frozen=True)
class Program:
    name: str
    executable: str | Path
    source: str  # how to get the executable
    display: Display
    arguments: tuple[str, ...] = ()
    scene: Path | None = None  # a last argument, which is not part of this repository
    environment: dict[str, str] = field(default_factory=dict)
    # Each is a whole frame: the first that shows the scene, and one when the program has settled.
    early: str = "--frame 0"
    late: str = "--frame 25"
    gl: bool = False
    ends: bool = True  # by itself
    in_ci: bool = True
    device_option: str | None = None  # without which it refuses a software device
    digest: str | None = None  # finds the hash of its result in its output, if that is the same in every run

    @property
    def command(self) -> list[str]:
        device = [f"{self.device_option}={device_name(self.driver)}"] if self.device_option else []
        return [str(self.executable), *device, *self.arguments, *([str(self.scene)] if self.scene else [])]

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
        # Games and players keep their settings here, and the user's own must be neither read nor changed.
        home = {f"XDG_{kind}_HOME": str(BUILD / "tests/programs" / kind.lower()) for kind in ("CONFIG", "DATA")}
        return inherited | home | self.environment | {"VK_DRIVER_FILES": str(self.driver)}

    def plain_environment(self) -> dict[str, str]:
        """For a run with no launcher to preload what the bundle's driver and validation layer need."""
        libraries = ("libstdc++.so.6", "libxcb-dri3.so.0", "libxcb-present.so.0")
        preload = {"LD_PRELOAD": ":".join(str(BUNDLE / "lib" / name) for name in libraries)}
        return self.base_environment() | preload | (ZINK if self.gl else {})


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def vkcube(wsi: str, display: Display) -> Program:
    return Program(f"vkcube-{wsi}", BUNDLE / "bin/vkcube", "run `make build`", display, ("--wsi", wsi, "--c", "60"))


FFMPEG_FILTERS = "format=rgba,hwupload,gblur_vulkan,nlmeans_vulkan=r=3,libplacebo=w=640:h=360,hwdownload,format=rgba"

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
        # It never presents. Each of its ten frames takes three submits.
        early="--submit 0 --submits 3",
        late="--submit 24 --submits 3",
        digest=r"md5 (\w+)",
    ),
    Program(
        "glmark2",
        "glmark2",
        INSTALL,
        "x11",
        words("-s 640x480 -b shadow:nframes=10 -b terrain:nframes=2 -b buffer:update-method=map:nframes=10"),
        late="--frame 11",
        gl=True,
    ),
    Program(
        "mpv",
        "mpv",
        INSTALL,
        "x11",
        words("--no-config --vo=gpu-next --gpu-api=vulkan --gpu-context=x11vk --ao=null --untimed --frames=30")
        + words("--profile=gpu-hq --dither-depth=no --geometry=480x270 av://lavfi:testsrc2=s=320x180"),
        device_option="--vulkan-device",
    ),
    Program(
        "ffmpeg",
        PYGFX / "bin/ffmpeg",
        "run `make pygfx`",
        "none",
        words("-nostdin -init_hw_device vulkan=v -filter_hw_device v -f lavfi -i testsrc2=s=320x180 -frames:v 5")
        + words(f"-vf {FFMPEG_FILTERS} -f md5 -"),
        early="--submit 0 --submits 6",
        late="--submit 18 --submits 6",
        digest=r"MD5=(\w+)",
    ),
    Program(
        "supertuxkart",
        "/usr/games/supertuxkart",
        "install Debian's supertuxkart",
        "x11",
        words("--no-sound -R --windowed --screensize=640x480 --seed=1 --track=lighthouse --numkarts=4")
        + words("--render-driver=vulkan"),
        early="--frame 1",
        late="--frame 40",  # the race, after the loading screen
        ends=False,
        in_ci=False,
    ),
]
