"""Makes the files that tests/viewer opens, and runs its Playwright tests in Debian's Chromium."""

import os
import shutil
import subprocess

import crashes
import dumps
import exports
import wgpuc
from conftest import require
from harness import BUILD, ROOT, SCENES_PROGRAM, F, gpuwhy, program, refusal
from paced import paced
from programs import INSTALL
from test_recordings import STEPS, gfxr
from viewing import viewing

MARKUP = "<img src=x onerror=alert(1)><b>"


def test_the_viewer_in_chromium(tmp_path):
    require(shutil.which("chromium") is not None, f"chromium is missing; {INSTALL}")
    for name in ("spread_glsl", "spread_sound", "meshes", "threads", "textures"):
        gpuwhy("capture", "-o", tmp_path / name, "--frame", F, "--", *program(name))
    many = [SCENES_PROGRAM, "many", "--frames", 3, "--draws", 3000, "--passes", 3, "--megabytes", 0]
    gpuwhy("capture", "-o", tmp_path / "many", "--frame", 1, "--", *many)
    for name, words in (("tidy", ()), ("painted", ("texture",))):
        gpuwhy("capture", "-o", tmp_path / name, "--frame", 2, "--", BUILD / "tests/changes/changes", "tidy", *words)
    gpuwhy("record", "-o", tmp_path / "run", "--", *paced(frames=20, cpu=8, leak=1))
    crashes.watch(tmp_path / "fault", "fill-freed", "--capture", "--precise", status=139)
    (tmp_path / "pix.csv").write_text(exports.pixtool_text(exports.table_of(exports.rows_of(exports.unreal()))))
    (tmp_path / "crash.rgd").write_bytes(dumps.dump())
    document = wgpuc.frame(label=MARKUP)
    document["objects"]["2"]["descriptor"]["code"] += f"\n// {MARKUP}"
    (tmp_path / "page.wgpuc").write_bytes(wgpuc.as_wgpuc(document))
    invalid = wgpuc.frame() | {"validationErrors": [{"message": "It is invalid."}]}
    (tmp_path / "invalid.wgpuc").write_bytes(wgpuc.as_wgpuc(invalid))

    variables = {"VIEWER_FILES": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [
        ROOT / "node_modules/.bin/playwright",
        "test",
        "--config",
        ROOT / "tests/viewer",
        *os.environ.get("PLAYWRIGHT_FLAGS", "").split(),
    ]
    assert subprocess.run(command, env=os.environ | variables, check=False).returncode == 0


def test_another_tool_s_recording_has_rows_and_is_not_overwritten(tmp_path, monkeypatch):
    require(shutil.which("gfxrecon-replay") is not None, f"gfxrecon-replay is missing; {INSTALL}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    trace = gfxr(STEPS, tmp_path / "steps.gfxr")
    with viewing(f"{trace}@2", env=STEPS.base_environment()) as viewer:
        [row] = viewer.ask("rows", search="Back draw", flat=True)["rows"]
        assert round(255 * viewer.ask("pixel", at="30,30", event=row["id"])["value"][0]) == 102
    assert "another name" in refusal("report", f"{trace}@2", "-o", trace)
