"""Files that RenderDoc and GFXReconstruct make here of our scenes and of vkcube, opened with no display."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import require
from PIL import Image
from programs import BUILD, GPUWHY, INSTALL, PROGRAMS, ROOT, Program, vkcube

PYTHON = "/usr/bin/python3"


def scene(executable: str, *arguments: str) -> Program:
    return Program(executable, BUILD / executable, "", "none", arguments)


STEPS = scene("tests/scenes/scenes", "steps", "--frames", "8")
CUBE = vkcube("xcb", "x11")


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory: pytest.TempPathFactory):
    for tool in ("renderdoccmd", "gfxrecon-replay"):
        require(shutil.which(tool) is not None, f"{tool} is missing; {INSTALL}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield tmp_path_factory.mktemp("recordings")


def run(*arguments: Any, status: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [GPUWHY, *map(str, arguments)]
    done = subprocess.run(
        command, env=STEPS.base_environment() | variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def ask(verb: str, *arguments: Any) -> Any:
    return json.loads(run(verb, "--json", *arguments).stdout)


def refusal(*arguments: Any, **variables: str) -> str:
    return run(*arguments, status=2, **variables).stderr.splitlines()[-1]


def color(file: Any, at: str, *flags: Any) -> list[int]:
    return [round(255 * value) for value in ask("pixel", file, at, *flags)["value"][:3]]


def picture(file: Any, folder: Path) -> np.ndarray:
    run("image", file, "-o", folder / "picture.png")
    return np.asarray(Image.open(folder / "picture.png"))


def commands(file: Any) -> list[tuple[str, str]]:
    return [(one["name"], one["path"]) for one in ask("events", file)["events"] if one["queue"] is not None]


def own_capture(program: Program, frame: int, path: Path, **variables: str) -> Path:
    run("capture", "-o", path, "--frame", frame, "--", *program.command, **variables)
    return path


def rdc(program: Program, frame: int, path: Path, **variables: str) -> Path:
    command = [PYTHON, ROOT / "tests/bench/renderdoc_peer.py", "capture", path, str(frame), *program.command]
    subprocess.run(command, env=program.plain_environment() | variables, check=True, capture_output=True, timeout=300)
    return path


def gfxr(program: Program, path: Path, **variables: str) -> Path:
    variables |= {"VK_INSTANCE_LAYERS": "VK_LAYER_LUNARG_gfxreconstruct", "GFXRECON_CAPTURE_FILE": str(path)}
    subprocess.run(program.command, env=program.plain_environment() | variables, check=True, capture_output=True)
    [made] = path.parent.glob(f"{path.stem}_*.gfxr")
    return made.rename(path)


@pytest.fixture(scope="module")
def steps(folder: Path) -> Path:
    return gfxr(STEPS, folder / "steps.gfxr")


@pytest.fixture(scope="module")
def fates(folder: Path) -> Path:
    # Under a name that does not say what it is.
    return rdc(scene("tests/pixels/pixels", "fates", "--frames", "1000000"), 3, folder / "fates.rdc").rename(
        folder / "fates.bin"
    )


def test_a_trace_opens_at_its_last_frame_or_the_chosen_ones(steps: Path) -> None:
    summary = ask("info", steps)
    assert (summary["file"], summary["bytes"], summary["first_frame"]) == (str(steps), steps.stat().st_size, 7)
    assert summary["replayed_from"] == {"tool": "GFXReconstruct", "first_frame": 0, "last_frame": 7}
    assert color(steps, "1,1") == [10, 20, 37]
    assert color(f"{steps}@2", "30,30", "--marker", "Back") == color(steps, "10,10", "--frame", 2) == [102, 0, 0]
    assert color(f"{steps}@3-4", "1,1", "--frame", 3) == [10, 20, 33]
    assert ask("replay", f"{steps}@3-4", "--verify")["pixels"] == 2 * 64 * 64
    assert ask("validate", f"{steps}@3-4")["errors"] == 0
    run("assert", steps, "--frame", 2, "--pixel", "1,1=#0a1420", "--count", "draws=4")
    assert "holds frames 0 to 7" in refusal("info", f"{steps}@8")
    assert "no frame or range" in refusal("info", f"{steps}@4-3")


def test_a_trace_s_frame_is_the_program_s_and_no_more(steps: Path, tmp_path: Path) -> None:
    own = own_capture(STEPS, 2, tmp_path / "own.gpuwhy")
    assert commands(f"{steps}@2") == commands(own)
    for verb, key, fields in [("history", "fragments", ("path", "result")), ("lint", "findings", ("rule", "path"))]:
        ours, theirs = (ask(verb, file, *["30,30"] * (verb == "history"))[key] for file in (own, f"{steps}@2"))
        assert [[one[field] for field in fields] for one in theirs] == [
            [one[field] for field in fields] for one in ours
        ]


def test_recordings_are_compared_and_cut(steps: Path, tmp_path: Path) -> None:
    found = json.loads(run("diff", "--json", "--no-timing", f"{steps}@2", f"{steps}@3", status=1).stdout)
    assert found["pixels"]["changed"] == 64 * 64
    run("diff", "--no-timing", f"{steps}@2", own_capture(STEPS, 2, tmp_path / "own.gpuwhy"))
    assert ask("trim", f"{steps}@2", "--marker", "Back", "-o", tmp_path / "back.gpuwhy")["verified"]
    assert color(tmp_path / "back.gpuwhy", "10,10") == [102, 0, 0]


def test_a_trimmed_trace_s_state_is_no_part_of_its_first_frame(steps: Path, tmp_path: Path) -> None:
    trimmed = gfxr(STEPS, tmp_path / "trimmed.gfxr", GFXRECON_CAPTURE_FRAMES="5-6")
    assert color(trimmed, "1,1") == [10, 20, 35]
    assert color(f"{trimmed}@4", "1,1") == [10, 20, 34]
    assert commands(f"{trimmed}@4") == commands(f"{steps}@4")
    assert ask("info", f"{trimmed}@4")["lacks"] == []


def test_a_trace_that_never_presents(tmp_path: Path) -> None:
    trace = gfxr(scene("tests/scenes/scenes", "compute", "--frames", "3"), tmp_path / "compute.gfxr")
    assert ask("buffer", trace, "--resource", "Shared", "--as", "u32")["values"][0] == 1 + 2 + 3
    assert ask("buffer", f"{trace}@2", "--resource", "Shared", "--as", "u32")["values"][0] == 1 + 2


def test_a_renderdoc_capture_has_the_program_s_frame(fates: Path, tmp_path: Path) -> None:
    own = own_capture(scene("tests/pixels/pixels", "fates", "--frames", "8"), 3, tmp_path / "own.gpuwhy")
    summary = ask("info", fates)
    assert (summary["replayed_from"]["tool"], summary["first_frame"]) == ("RenderDoc", 3)
    assert "RenderDoc" in run("info", fates).stdout
    # The scene copies its target to the swapchain, so the last draw's target would not do.
    assert ask("frames", fates)["frames"][0]["image"]["name"] == ask("frames", own)["frames"][0]["image"]["name"]
    assert np.array_equal(picture(fates, tmp_path), picture(own, tmp_path))
    assert color(fates, "1,1") == [30, 0, 0]
    ours, theirs = ([one for one in commands(file) if not one[0].startswith("vkQueue")] for file in (own, fates))
    assert theirs == ours
    history = ask("history", fates, "1,1", "--marker", "Overlap")["fragments"]
    assert [one["result"] for one in history if one["kind"] == "fragment"] == ["passed", "depth-failed", "passed"]
    assert ask("replay", fates, "--verify")["verified"]
    assert "RenderDoc's replay changes" in refusal("assert", fates, "--no-validation-errors", "--checks", "core")
    run("pixtool", "open-capture", fates, "save-screenshot", tmp_path / "shot.png", "save-capture", tmp_path / "kept")
    assert color(tmp_path / "kept", "1,1") == [30, 0, 0]


def test_vkcube_through_both_tools(x11: dict[str, str], tmp_path: Path) -> None:
    """It turns by the same angle in each frame. Its swapchain's images come in another order without a window."""
    expected = picture(own_capture(CUBE, 59, tmp_path / "own.gpuwhy", **x11), tmp_path)
    endless = Program("vkcube", CUBE.executable, "", "x11", ("--wsi", "xcb"))
    for file in (gfxr(CUBE, tmp_path / "cube.gfxr", **x11), rdc(endless, 59, tmp_path / "cube.rdc", **x11)):
        assert np.array_equal(picture(file, tmp_path), expected)
        assert ask("info", file)["counts"]["draws"] == 1


@pytest.mark.parametrize("program", [one for one in PROGRAMS if one.name == "qt-quick-3d"], indirect=True, ids=["qt"])
def test_a_program_that_enables_every_feature(program: Program, x11: dict[str, str], tmp_path: Path) -> None:
    """RenderDoc requires them all of the device, even sparse binding, which the layer hides from programs."""
    file = rdc(program, 2, tmp_path / "qt.rdc", **x11)
    own = own_capture(program, 2, tmp_path / "own.gpuwhy", **program.environment, **x11)
    run("image", own, "--screenshot", "-o", tmp_path / "own.png")
    # Qt may lay out its glyphs in another way, which rounds a few pixels of the text differently.
    picture_check = ["--image", tmp_path / "own.png", "--tolerance", "2/255"]
    run("assert", file, *picture_check, "--count", f"draws={ask('info', own)['counts']['draws']}")


def test_the_tool_is_needed_once(steps: Path, fates: Path, tmp_path: Path) -> None:
    for file, tool in [(steps, "gfxrecon-replay"), (fates, "renderdoccmd")]:
        ask("info", file)
        assert run("events", file, PATH=str(tmp_path)).stderr == ""
        line = refusal("info", shutil.copy(file, tmp_path), PATH=str(tmp_path))
        assert f"{tool}, which is not in PATH; install" in line


def test_damaged_files(steps: Path, fates: Path, tmp_path: Path) -> None:
    def written(name: str, content: bytes) -> Path:
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    capture, trace = fates.read_bytes(), steps.read_bytes()
    assert "damaged or cut short" in refusal("info", written("head.rdc", capture[:50]))
    assert "RenderDoc could not replay" in refusal("info", written("cut.rdc", capture[:-9000]))
    opengl = capture.replace(b"\x08\0\0\0\x07Vulkan", b"\x02\0\0\0\x07OpenGL", 1)
    assert "capture of OpenGL" in refusal("info", written("opengl.rdc", opengl))
    assert "does not begin as" in refusal("info", written("text.rdc", b"some text"))
    assert "cut short before" in refusal("info", written("head.gfxr", trace[:3000]))
    # Inside a block, as a trace that ends between two is whole.
    block = 16 + 8 * int.from_bytes(trace[12:16], "little")
    while block < len(trace) - 8000:
        block += 12 + int.from_bytes(trace[block : block + 8], "little")
    cut = written("cut.gfxr", trace[: block + 14])
    summary = ask("info", cut)
    assert 0 < summary["first_frame"] < 7 and "cut short" in summary["notes"][-1]
    assert color(cut, "1,1") == [10, 20, 30 + summary["first_frame"]]
    assert "would overwrite" in refusal("events", fates, "--csv", fates)
    assert fates.read_bytes() == capture
