"""What is built, and how it finds the user's program and driver."""

import os
import re
import subprocess
import sys

import pytest
from harness import BUILD, BUNDLE, ROOT, SANITIZED, Capture, F, color, gpuwhy, gpuwhy_json, program

LAYER = BUILD / "lib/libVkLayer_gpuwhy.so"


def binutil(name, *args):
    [tool] = (BUNDLE / "bin").glob(f"*-conda-linux-gnu-{name}")
    return subprocess.run([tool, *args], capture_output=True, text=True, check=True).stdout


@pytest.mark.skipif(SANITIZED, reason="a sanitized layer needs the sanitizers' libraries")
def test_layer_needs_only_the_c_library():
    dynamic = binutil("readelf", "--dynamic", LAYER)
    needed = set(re.findall(r"\(NEEDED\).*\[(.+?)[.-](?:so|linux)", dynamic))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld"}


def test_layer_shows_only_its_entry_points():
    symbols = binutil("nm", "--dynamic", "--defined-only", "--just-symbols", LAYER).split()
    assert "vkNegotiateLoaderLayerInterfaceVersion" in symbols
    assert [name for name in symbols if not name.startswith(("vkNegotiate", "gpuwhy_"))] == []


@pytest.mark.parametrize(
    "wrapper",
    [
        ["sh", "-c", 'cd /; "$@"; true', "sh"],
        ["sh", "-c", '"$@" &', "sh"],
        [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], start_new_session=True)"],
    ],
    ids=["script", "orphan", "new session"],
)
def test_capture_through_a_wrapper(tmp_path, wrapper):
    gpuwhy("capture", "-o", "relative.gpuwhy", "--frame", F, "--", *wrapper, *program("steps"), cwd=tmp_path)
    assert Capture(tmp_path / "relative.gpuwhy").pixel(4, 4) == color(10, 20, 30 + F)


def test_program_gets_its_folder_and_variables(tmp_path):
    script = 'echo "$WORD" > said; exec "$@"'
    options = ["--cwd", tmp_path, "--env", "WORD=a b=c"]
    gpuwhy("capture", "-o", tmp_path / "f.gpuwhy", *options, "--", "sh", "-c", script, "sh", *program("steps"))
    assert (tmp_path / "said").read_text() == "a b=c\n"


def test_runs_with_nothing_set_up(tmp_path):
    bare = {name: os.environ[name] for name in ("TMPDIR", "ASAN_OPTIONS", "LSAN_OPTIONS") if name in os.environ}
    gpuwhy("capture", "-o", tmp_path / "f.gpuwhy", "--", *program("steps"), env=bare)
    assert "Verified" in gpuwhy("replay", tmp_path / "f.gpuwhy", "--verify", env=bare).stdout


def test_doctor_names_what_it_found():
    found = gpuwhy_json("doctor")
    assert found["ready"] is True
    assert found["loader"]["version"].startswith("1.4.")
    assert [device["driver"] for device in found["devices"]] == ["llvmpipe"]
    assert (found["layer"]["works"], found["layer"]["library"]) == (True, str(LAYER))


def test_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == gpuwhy("reference").stdout, "run `make docs`"
