"""The archive of `make package`, as a user gets it: elsewhere, with a bare environment, and the checkout hidden."""

import json
import subprocess
import sys
import tarfile

import pytest
import wgpuc
from harness import BUILD, BUNDLE, ROOT

HIDE = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ROOT]
RED = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(1, 0, 0, 1); }\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    said = subprocess.check_output([sys.executable, ROOT / "tools/package.py", BUILD, BUNDLE], text=True)
    folder = tmp_path_factory.mktemp("package") / "with a space"
    with tarfile.open(said.removeprefix("Wrote ").rpartition(" (")[0]) as archive:
        archive.extractall(folder, filter="data")
    [unpacked] = folder.iterdir()
    return unpacked


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="module")
def run(prefix, work):
    if subprocess.run([*HIDE, "true"], capture_output=True).returncode != 0:
        pytest.skip("the checkout cannot be hidden, as `unshare` is not allowed here")

    def gpuwhy(line, status=0):
        bare = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": work, "TMPDIR": work}
        done = subprocess.run([*HIDE, "gpuwhy", *line.split()], env=bare, cwd=work, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "preload" not in done.stderr
        return done.stdout

    gpuwhy("capture -o f.gpuwhy --frame 3 -- gpuwhy-demo --frames 5")
    yield gpuwhy
    gpuwhy("close")


def test_it_replays_validates_and_compiles_shaders(run, work):
    assert json.loads(run("replay f.gpuwhy --verify --validate --json"))["verified"]
    (work / "red.frag").write_text(RED)
    red = json.loads(run("pixel f.gpuwhy 5,5 --replace tonemap.frag=red.frag --json"))
    assert red["value"] == [1, 0, 0, 1]


def test_its_other_layers_load(run):
    run("watch -o crash.gpuwhy -- gpuwhy-demo --frames 2")
    run("record -o run.gpuwhy --hud -- gpuwhy-demo --frames 4")
    assert json.loads(run("profile run.gpuwhy --json"))["passes"]


def test_it_replays_webgpu(run, work):
    (work / "f.wgpuc").write_bytes(wgpuc.as_wgpuc(wgpuc.frame()))
    assert json.loads(run("diff f.wgpuc f.wgpuc --no-timing --json"))["pixels"]["changed"] == 0


def test_it_holds_licences_and_help_and_no_path_of_the_checkout(prefix):
    for name in ("mesa-lavapipe", "vulkan-validation-layers", "wgpu-native", "libstdcxx", "cli11", "preact"):
        assert any((prefix / "share/doc/gpuwhy/licences" / name).iterdir())
    assert "gpuwhy explain" in (prefix / "share/man/man1/gpuwhy.1").read_text()
    assert (prefix / "share/bash-completion/completions/gpuwhy").is_file()
    for binary in [*prefix.glob("bin/*"), *prefix.glob("lib/*.so")]:
        listing = subprocess.check_output([*BUNDLE.glob("bin/*-gnu-readelf"), "-d", binary], text=True)
        assert str(ROOT) not in listing
