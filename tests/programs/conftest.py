import os
import shutil
import subprocess
from collections.abc import Iterator

import displays
import pages
import pytest
from programs import GPUWHY, INSTALL, PROGRAMS, Program


def require(installed: bool, message: str) -> None:
    """CI installs every program itself, so there a missing one is a fault and not a reason to skip."""
    if not installed:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)


@pytest.fixture(scope="session", autouse=True)
def own_workers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Keeps the tests' workers apart from the user's, and ends them."""
    os.environ["TMPDIR"] = str(tmp_path_factory.mktemp("workers"))
    yield
    subprocess.run([GPUWHY, "close"], check=True, capture_output=True)


@pytest.fixture(scope="session")
def x11() -> Iterator[dict[str, str]]:
    require(shutil.which("Xvfb") is not None, f"Xvfb is missing; {INSTALL}")
    with displays.x11() as variables:
        yield variables


@pytest.fixture(scope="session")
def wayland() -> Iterator[dict[str, str]]:
    require(shutil.which("weston") is not None, f"weston is missing; {INSTALL}")
    with displays.wayland() as variables:
        yield variables


@pytest.fixture(scope="session", params=PROGRAMS, ids=lambda program: program.name)
def program(request: pytest.FixtureRequest) -> Program:
    chosen: Program = request.param
    if chosen.scene and not chosen.scene.exists():
        pytest.skip(f"{chosen.scene} is missing; name the folder that holds programs/ in GPUWHY_SHARED")
    if not chosen.in_ci and not chosen.installed:
        pytest.skip(f"{chosen.executable} is missing; {chosen.source}")
    require(chosen.installed, f"{chosen.executable} is missing; {chosen.source}")
    require(chosen.driver.exists(), f"{chosen.driver} is missing; {INSTALL}")
    return chosen


@pytest.fixture(scope="session")
def display(program: Program, request: pytest.FixtureRequest) -> dict[str, str]:
    return {} if program.display == "none" else request.getfixturevalue(program.display)


@pytest.fixture(scope="session")
def site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[pages.Site]:
    require(shutil.which("chromium") is not None, f"chromium is missing; {INSTALL}")
    with pytest.MonkeyPatch.context() as patch, pages.serve() as served:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield served
