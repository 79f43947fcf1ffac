"""Runs docs/recipes.md as it is printed. The causes are those that demo/bugs.cpp and demo/renderer.cpp plant."""

import os
import re
import subprocess

import pytest
from crashes import OWN_SIGNALS
from harness import BUILD, BUNDLE, ROOT, gpuwhy
from projects import pixels

SECTIONS = re.split(r"^## (.+)\n", (ROOT / "docs/recipes.md").read_text(), flags=re.MULTILINE)
RECIPES = dict(zip(SECTIONS[1::2], SECTIONS[2::2], strict=True))

# What each command must say, to the digit.
CAUSES = {
    "Black pixel": {
        "explain": r"instance\.color = \(0, 0, 0\).*\n\nOrigin: event \d+ in Lighting/Red ball",
        "debug": r"light \+= ambient; +light = \(0, 0, 0\)",
    },
    "Missing mesh": {"explain": r"^culled: .*\n.* in Lighting/Floor", "state": r"model\[0\] +-200, "},
    "NaN": {
        "nan": r"Origin: event \d+ in Lighting/Teal cube, lighting\.frag:84: .* from \(0, 0, 0\)",
        "vertices": r"normal\n.*  0, 0, 0$",
    },
    "Slow frame": {
        "profile": r"  Downsample 1$",
        "bottlenecks": r"^Downsample 1 .*: fragment-arithmetic",
        "shader-cost": r"statement\n.*blur_wide\.frag:17 ",
    },
    "Hitch": {"profile": r"^ +8 .* pipeline +vkCreateGraphicsPipelines for Material \d+ .* of 80 such calls"},
    "GPU crash": {
        "watch": r'^Page fault .* in "Lighting/.*image "Shadow map" was used .* after it was destroyed',
        "crash": r"^Frame: 8$",
    },
    "Regression in CI": {
        "assert": r"^1 of 2 checks passed",
        "diff": r"in Lighting/Gold knot$(.|\n)*roughness \(in instance\)\n +A  0\.3\n +B  0\.4$",
    },
    "Repro for a driver team": {"validate": r"^0 errors and 0 warnings", "trim": r"^Kept 2 of 43 draws"},
}
STATUSES = {"watch": 128 + 11, "assert": 1, "diff": 1}


def steps(recipe):
    """Each command, and the lines that the page shows of its output."""
    (block,) = re.findall(r"```console\n(.*?)```", recipe, flags=re.DOTALL)
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        yield command, shown


def shape(line):
    """Times, addresses and the widths of columns vary from run to run."""
    return " ".join(re.sub(r"0x[0-9a-f]+|\d+(\.\d+)?( [mu]?s\b)?", "#", line).split())


def is_among(shown, lines):
    pattern = ".*".join(re.escape(part.strip()) for part in shape(shown).split("..."))
    return any(re.fullmatch(pattern, shape(line)) for line in lines)


def environment():
    toolchain = {
        "CXX": str(BUNDLE / "bin/x86_64-conda-linux-gnu-g++"),
        "CMAKE_GENERATOR": "Ninja",
        "LDFLAGS": f"-Wl,-rpath,{BUNDLE / 'lib'}",
    }
    return os.environ | OWN_SIGNALS | toolchain | {"PATH": f"{BUILD / 'bin'}:{BUNDLE / 'bin'}:{os.environ['PATH']}"}


def follow(title, folder):
    said = {}
    for command, shown in steps(RECIPES[title]):
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        verb = command.split()[1]
        assert done.returncode == STATUSES.get(verb, 0), f"{command}\n{done.stdout}"
        for line in shown:
            assert is_among(line, done.stdout.splitlines()), f"{command} does not print\n{line}\nbut\n{done.stdout}"
        said[verb] = done.stdout
    for verb, cause in CAUSES[title].items():
        assert re.search(cause, said[verb], flags=re.MULTILINE), said[verb]


@pytest.mark.parametrize("title", [title for title in RECIPES | CAUSES if not title.startswith("Repro")])
def test_a_recipe_names_its_planted_cause(title, tmp_path):
    follow(title, tmp_path)


def test_the_repro_draws_the_black_ball(tmp_path):
    follow("Repro for a driver team", tmp_path)
    gpuwhy("image", tmp_path / "bug.gpuwhy", "--marker", "Lighting", "-o", tmp_path / "whole.png")
    drawn = pixels(tmp_path / "repro.png")[383, 177]
    assert list(drawn) == list(pixels(tmp_path / "whole.png")[383, 177])
    assert 0 < max(drawn[:3]) < 4  # The haze tells the ball from the clear colour.
