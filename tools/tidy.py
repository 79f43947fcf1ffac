"""Runs clang-tidy on every hand-written unit of a finished build, skipping those that it has already passed.

A unit is what the compiler takes at once, which is mostly a batch of one folder's files.

A pass is remembered in the user's cache under a hash of all that could change the verdict: this script, clang-tidy's
version and configuration, the unit's flags, and every file that the compiler read for it. Paths are hashed relative to
the clone, so one clone's passes serve another.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FORGET_AFTER_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Unit:
    source: Path
    files: list[Path]
    compiler: str
    flags: list[str]
    dependencies: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def recorded_dependencies(build: Path) -> dict[str, list[Path]]:
    """What the compiler read for each object file, from Ninja's log."""
    found = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        heading, *files = record.splitlines() or [""]
        if heading.endswith("(VALID)"):
            found[heading.partition(": #deps")[0]] = [Path(os.path.normpath(build / file.strip())) for file in files]
    return found


def files_in(source: Path, build: Path) -> list[Path]:
    """The hand-written files that a unit consists of."""
    if source.parent.name == "Unity":
        named = [ROOT / name for name in re.findall(r'#include "(.*)"', source.read_text())]
        return [file.resolve() for file in named]
    return [] if source.is_relative_to(build) else [source]


def read_units(build: Path) -> list[Unit]:
    dependencies = recorded_dependencies(build)
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        files = files_in(source, build)
        if not files:
            continue
        compiler, *arguments = shlex.split(entry["command"])
        end = arguments.index("-o")
        # Warnings are the compiler's business, and clang knows other ones.
        flags = [flag for flag in arguments[:end] if not flag.startswith("-W")]
        units[source] = Unit(source, files, compiler, flags, dependencies.get(arguments[end + 1], []))
    return list(units.values())


@functools.cache
def toolchain_flags(compiler: str) -> list[str]:
    """Makes clang read the standard library and C library that GCC reads."""
    sysroot = output_of(compiler, "-print-sysroot")
    return [
        f"--target={output_of(compiler, '-dumpmachine')}",
        f"--gcc-install-dir={Path(output_of(compiler, '-print-libgcc-file-name')).parent}",
        *([f"--sysroot={sysroot}"] if sysroot else []),
    ]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else "missing"


def configurations_of(unit: Unit) -> list[Path]:
    """The nearest first."""
    places = [folder / ".clang-tidy" for folder in unit.files[0].parents if folder.is_relative_to(ROOT)]
    return [place for place in places if place.exists()]


def cache_key(unit: Unit, build: Path, version: str) -> str:
    files = {Path(__file__).resolve(), *configurations_of(unit), *unit.dependencies}
    places = {build: "<build>", Path(unit.compiler).parent.parent: "<toolchain>", ROOT: "<root>"}

    def portable(text: str) -> str:
        for place in sorted(places, key=lambda path: -len(path.parts)):
            text = text.replace(str(place), places[place])
        return text

    facts = [version, *map(portable, unit.flags), *sorted(f"{portable(str(file))} {digest(file)}" for file in files)]
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()


def check(unit: Unit, mark: Path) -> bool:
    command = ["clang-tidy", "--quiet", f"--config-file={configurations_of(unit)[0]}", str(unit.source)]
    command += ["--", *unit.flags, *toolchain_flags(unit.compiler), "-w"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"{result.stdout}clang-tidy failed on {unit.source}", flush=True)
    elif unit.dependencies:  # without them, the key would not change when the unit does
        mark.touch()
    return result.returncode == 0


def open_cache() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuwhy-tidy"
    cache.mkdir(parents=True, exist_ok=True)
    for mark in cache.iterdir():
        if time.time() - mark.stat().st_mtime > FORGET_AFTER_SECONDS:
            mark.unlink(missing_ok=True)
    return cache


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, which must be up to date")
    parser.add_argument("only", type=Path, nargs="*", help="check only these files or folders")
    options = parser.parse_args()
    build = options.build.resolve()
    only = [path.resolve() for path in options.only] or [ROOT]

    units = [unit for unit in read_units(build) if any(f.is_relative_to(path) for f in unit.files for path in only)]
    if not units:
        parser.error("the build has no such units")
    # The rest of what it prints names the processor.
    version = next(line for line in output_of("clang-tidy", "--version").splitlines() if "version" in line)
    cache = open_cache()
    marks = [(unit, cache / cache_key(unit, build, version)) for unit in units]
    pending = [(unit, mark) for unit, mark in marks if not mark.exists()]
    # The slowest first, so that no core idles at the end.
    pending.sort(key=lambda job: -len(job[0].dependencies))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda job: check(*job), pending)).count(False)
    print(f"clang-tidy: {len(units)} units, {len(units) - len(pending)} known to be clean, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
