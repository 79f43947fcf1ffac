"""The scripts for shells, and the manual page."""

import re
import subprocess

import pytest
from harness import ROOT, gpuwhy, refusal


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("expl", ["explain"]),
        ("pixt", ["pixtool"]),
        ("diff a.gpuwhy --no-", ["--no-timing", "--no-replay"]),
        ("export f.gpuwhy --format p", ["perfetto"]),
        ("image f", []),
        ("capture -- game --fr", []),
    ],
)
def test_bash_completes(line, offered):
    ask = """COMP_WORDS=(gpuwhy "$@"); COMP_CWORD=$#
        _gpuwhy gpuwhy "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    script = gpuwhy("completion", "bash").stdout + ask
    assert subprocess.check_output(["bash", "-c", script, "bash", *line.split()], text=True).split() == offered


@pytest.mark.parametrize("words", [["completion", "zsh"], ["completion", "fish"], ["manual"]])
def test_every_command_is_named(words):
    named = set(re.findall(r"[\w-]+", gpuwhy(*words).stdout.replace("\\-", "-")))
    commands = re.findall(r"^## (.*)", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)
    assert {*commands, "mcp"} <= named


def test_another_shell_is_refused():
    assert "bash" in refusal("completion", "csh")


def test_the_conda_recipe_has_our_version():
    version = gpuwhy("--version").stdout.split()[1]
    assert f"version: {version}\n" in (ROOT / "packaging/conda/recipe.yaml").read_text()
