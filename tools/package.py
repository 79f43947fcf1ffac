"""Writes an archive of a finished build that runs wherever it is unpacked.

It is what `cmake --install` gives, with the link to the environment replaced by the files of it that are used.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DRIVER_MANIFEST = "share/vulkan/icd.d/lvp_icd.x86_64.json"
# What is opened by name, and so is in no binary's list of libraries. Dear ImGui needs SDL 2, which opens SDL 3.
OPENED = [
    "bin/glslang",
    "lib/libSDL3.so.0",
    "lib/libvulkan.so.1",
    "lib/libvulkan_lvp.so",
    "lib/libVkLayer_khronos_validation.so",
]
MANIFESTS = [DRIVER_MANIFEST, "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json"]
COMPILED_IN = [
    "cli11",
    "cpp-httplib",
    "libvulkan-headers",
    "nlohmann_json",
    "spirv-headers",
    "webgpu-headers",
    "xxhash",
]
# The layers are guests in other programs, and need only the C library.
RUN_PATHS = {
    "bin/*": "$ORIGIN/../lib/gpuwhy/bundle/lib",
    "lib/gpuwhy/gpuwhy-*": "$ORIGIN/bundle/lib",
    "lib/gpuwhy/*.so": "$ORIGIN/bundle/lib",
    "lib/*.so": "",
    "lib/gpuwhy/in-app/*": "",
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(binary: Path, environment: Path) -> set[str]:
    """Those that it loads from the environment, by their paths in it."""
    found = (Path(path) for path in re.findall(r"=> (/.*) \(0x", output_of("ldd", binary)))
    return {f"lib/{path.name}" for path in found if path.resolve().is_relative_to(environment)}


def fill_bundle(prefix: Path, environment: Path) -> set[str]:
    """Gives the files that it took."""
    own = {binary: run_path for pattern, run_path in RUN_PATHS.items() for binary in prefix.glob(pattern)}
    taken = {*OPENED, *MANIFESTS}
    for binary in [*own, *(environment / name for name in OPENED)]:
        taken |= libraries_of(binary, environment)
    bundle = prefix / "lib/gpuwhy/bundle"
    bundle.unlink()
    for name in taken:
        (bundle / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(environment / name, bundle / name)
    driver = json.loads((bundle / DRIVER_MANIFEST).read_text())
    driver["ICD"]["library_path"] = "../../../lib/libvulkan_lvp.so"
    (bundle / DRIVER_MANIFEST).write_text(json.dumps(driver, indent=2) + "\n")
    for binary, run_path in own.items():
        output_of("cmake", f"-DFILE={binary}", f"-DPATH={run_path}", "-P", ROOT / "cmake/set_run_path.cmake")
    return taken


def copy_licences(package: dict[str, Any], environment: Path, folder: Path) -> str:
    """Gives its row of the list."""
    info = Path(package["extracted_package_dir"]) / "info"
    if not info.is_dir():
        sys.exit(
            f"the licence of {package['name']} is gone with conda's cache; remove {environment}, and run make again"
        )
    about = json.loads((info / "about.json").read_text())
    if (info / "licenses").is_dir():
        shutil.copytree(info / "licenses", folder / package["name"])
    for name in package["files"]:
        if name.startswith("share/licenses/"):
            (folder / package["name"]).mkdir(exist_ok=True)
            shutil.copy(environment / name, folder / package["name"])
    return f"| {package['name']} | {package['version']} | {package['license']} | {about.get('home', '')} |"


def add_licences(prefix: Path, environment: Path, taken: set[str]) -> None:
    folder = prefix / "share/doc/gpuwhy/licences"
    (folder / "preact").mkdir(parents=True)
    real = {str((environment / name).resolve().relative_to(environment)) for name in taken}
    packages = [json.loads(record.read_text()) for record in sorted(environment.glob("conda-meta/*.json"))]
    rows = [
        copy_licences(package, environment, folder)
        for package in packages
        if package["name"] in COMPILED_IN or not real.isdisjoint(package["files"])
    ]
    preact = ROOT / "node_modules/preact"
    shutil.copy(preact / "LICENSE", folder / "preact")
    about = json.loads((preact / "package.json").read_text())
    rows.append(f"| preact | {about['version']} | {about['license']} | {about['homepage']} |")
    start = [
        "# What gpuwhy bundles\n",
        "The libraries in lib/gpuwhy/bundle are conda-forge's builds, and may be replaced. The rest is compiled in.\n",
        "| package | version | licence | source |\n| --- | --- | --- | --- |",
    ]
    (folder / "README.md").write_text("\n".join(start + rows) + "\n")


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("environment", type=Path)
    arguments = parser.parse_args()
    build, environment = arguments.build.resolve(), arguments.environment.resolve()
    name = "-".join([*output_of(build / "bin/gpuwhy", "--version").split(), "linux-x86_64"])
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        prefix = Path(scratch) / name
        output_of("cmake", "--install", build, "--prefix", prefix, "--strip")
        add_licences(prefix, environment, fill_bundle(prefix, environment))
        unfinished = Path(scratch) / f"{name}.tar.gz"
        with tarfile.open(unfinished, "w:gz", compresslevel=4) as archive:
            archive.add(prefix, name, filter=without_owner)
        written = unfinished.replace(build / unfinished.name)
    print(f"Wrote {written} ({written.stat().st_size / 2**20:.0f} MiB)")


if __name__ == "__main__":
    main()
