import functools
import os

import pytest

pytest.register_assert_rewrite("harness")

from faults import capture_of  # noqa: E402
from harness import BUNDLE, NEVER_PRESENTING, Capture, F, gpuwhy, program  # noqa: E402

os.environ.setdefault("VK_DRIVER_FILES", str(BUNDLE / "share/vulkan/icd.d/lvp_icd.x86_64.json"))
# The driver's compiler keeps memory to the end. The unit tests still look for leaks.
os.environ.setdefault("ASAN_OPTIONS", "detect_leaks=0")


@pytest.fixture(scope="session", autouse=True)
def own_workers(tmp_path_factory):
    """Keeps the tests' workers apart from the user's, and ends them."""
    os.environ["TMPDIR"] = str(tmp_path_factory.mktemp("workers"))
    yield
    gpuwhy("close")


@pytest.fixture(scope="session")
def captured(tmp_path_factory):
    """`captured(name)` is frame or submit F of a scene or the demo, captured once and shared: do not change it."""

    @functools.cache
    def capture(name, first=F, count=1):
        path = tmp_path_factory.mktemp(name) / f"{name}.gpuwhy"
        unit = "submit" if name in NEVER_PRESENTING else "frame"
        several = [f"--{unit}s", count] if count > 1 else []
        gpuwhy("capture", "-o", path, f"--{unit}", first, *several, "--", *program(name))
        return Capture(path)

    return capture


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """`faulty(name, *flags)` is all that a program of tests/faults submits after setting up: do not change it."""
    return functools.cache(functools.partial(capture_of, tmp_path_factory))
