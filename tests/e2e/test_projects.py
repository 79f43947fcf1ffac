"""`export --format cpp`: the projects are built and run, and must draw what the programs drew."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess

import crashes
import exports
import numpy as np
import pytest
import test_features_common as features
import wgpuc
from disguise import device_name, disguised
from harness import SANITIZED, SCENES_PROGRAM, Capture, F, gpuwhy, gpuwhy_json, refusal
from projects import Workbench, pixels
from test_bad_input import disk_with_room_for
from test_scenes_alone import VALIDATION
from test_traps_alone import TRAPS_PROGRAM


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """Keeps imports out of the user's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Workbench(tmp_path_factory.mktemp("projects"))


@pytest.fixture(scope="module")
def featured(tmp_path_factory):
    return features.capturer(tmp_path_factory)


def built(bench, path, *flags):
    answer = gpuwhy_json("export", path, "-o", bench.project, "--format", "cpp", "--force", *flags)
    bench.compile()
    return answer


def drawn_validly(bench, **variables):
    picture, done = bench.run(os.environ | VALIDATION | variables)
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    assert "Validation" not in done.stdout, done.stdout
    assert "disguise: " not in done.stderr
    return picture, done.stdout


def image(path, folder, *flags):
    gpuwhy("image", path, "-o", folder / "image.png", *flags)
    return pixels(folder / "image.png")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def source(folder):
    return "".join(path.read_text() for path in sorted((folder / "src").iterdir()))


def assert_draws_the_same_anywhere(bench, path, folder):
    built(bench, path)
    original = image(path, folder, "--screenshot")
    np.testing.assert_array_equal(drawn_validly(bench)[0], original, strict=True)
    if SANITIZED:
        return  # the disguise is then built with the sanitizers, and the project is not
    # It has other memory types, alignments, row pitches and queue families, and spoils what is undefined.
    picture, said = drawn_validly(bench, **disguised("cobalt"))
    assert device_name("cobalt") in said
    np.testing.assert_array_equal(picture, original, strict=True)


@pytest.mark.parametrize("name", ["textures", "msaa"])
def test_a_scene_is_drawn_as_it_was(bench, captured, tmp_path, name):
    assert_draws_the_same_anywhere(bench, captured(name).path, tmp_path)


@pytest.mark.parametrize("name", ["bindless", "host_image_copy"])
def test_a_feature_is_drawn_as_it_was(bench, featured, tmp_path, name):
    assert_draws_the_same_anywhere(bench, featured(name).path, tmp_path)


@pytest.mark.parametrize("name", ["aliases", "alias_successor"])
def test_resources_that_overlapped(bench, tmp_path, name):
    path = tmp_path / "trap.gpuwhy"
    gpuwhy("capture", "-o", path, "--frame", F, "--", TRAPS_PROGRAM, name, "--frames", 8)
    assert_draws_the_same_anywhere(bench, path, tmp_path)
    assert "share_memory" in source(bench.project)


@pytest.mark.skipif(SANITIZED, reason="the disguise is built with the sanitizers, and the project is not")
def test_buffers_get_their_device_addresses_again(bench, tmp_path):
    path, replaying = tmp_path / "addresses.gpuwhy", disguised("amber", "opaque")
    gpuwhy("capture", "-o", path, "--frame", F, "--", *features.program("addresses"), env=os.environ | replaying)
    assert any("device addresses" in note for note in built(bench, path, "--resource", "Target", "--opaque")["notes"])
    # Through capture-replay on the captured model, and through mapped pages on lavapipe.
    for device in (replaying, {}):
        np.testing.assert_array_equal(drawn_validly(bench, **device)[0], features.target_after("addresses", F))
    lacking = os.environ | disguised("amber", "plain")
    done = subprocess.run([bench.build / "repro", tmp_path / "no.png"], env=lacking, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "no.png").exists()) == (1, False)
    assert "cannot give buffers the addresses that they had" in done.stderr


@pytest.mark.parametrize("name", features.RAY_SCENES)
def test_rays_hit_what_they_hit(bench, featured, name):
    answer = built(bench, featured(name).path, "--resource", "Target", "--opaque")
    assert any("acceleration structures" in note for note in answer["notes"])
    np.testing.assert_array_equal(drawn_validly(bench)[0], features.target_after(name, F))


def test_a_long_capture_is_split_into_files_and_functions(bench, tmp_path):
    path = tmp_path / "many.gpuwhy"
    command = [SCENES_PROGRAM, "many", "--draws", 1500]
    gpuwhy("capture", "-o", path, "--frame", 1, "--frames", 2, "--", *command, "--passes", 2, "--frames", 4)
    assert "src/play_2.cpp" in built(bench, path)["sources"]
    main = (bench.project / "src/main.cpp").read_text()
    assert main.index("// Frame 1") < main.index("  pass_1_pass_0_part_2();") < main.index("// Frame 2")
    picture, _ = drawn_validly(bench)
    assert picture[0, 0].tolist() == [2, 2, 1]
    np.testing.assert_array_equal(picture, image(path, tmp_path, "--screenshot"), strict=True)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("msaa", ["Color 4x"]),
        ("msaa", ["Depth 4x"]),
        ("textures", ["Integers"]),
        ("textures", ["Volume", "--mip", 1, "--layer", 1]),
    ],
)
def test_another_image_is_written_as_image_writes_it(bench, captured, tmp_path, name, flags):
    path = captured(name).path
    assert built(bench, path, "--resource", *flags)["resource"]["name"] == flags[0]
    picture, _ = bench.run(os.environ)
    np.testing.assert_array_equal(picture, image(path, tmp_path, "--resource", *flags), strict=True)


def test_the_calls_read_like_the_programs(captured, tmp_path, monkeypatch):
    capture = captured("steps")
    monkeypatch.setenv("VK_DRIVER_FILES", "/nonexistent.json")
    done = gpuwhy("export", capture.path, "-o", tmp_path)
    assert (done.stdout.split()[0], done.stderr) == ("Wrote", "")
    text = source(tmp_path)
    [pipeline] = capture.ask("objects", type="pipeline")["objects"]
    assert f"vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline_rectangles_{pipeline['id']});" in text
    assert "vkCmdSetScissor(cmd, 0, 1, one(VkRect2D{.extent = {.width = 64, .height = 64}}));" in text
    assert "{.depthStencil = {1, 0}}" in text
    assert "void pass_1_opaque() {" in text
    front = text[text.index('begin_label("Front");') :].split("end_label();")[0]
    assert f"// event {capture.events(kind='draw', marker='Front')[0]['id']}\n" in front
    # Only the swapchain's image that this frame presents.
    assert text.count("vkCreateImage(") == 2 < len(capture.ask("objects", type="image")["objects"])


HOSTILE = [
    b'"); abort(); ("',
    b"a\nb\r\n#error",
    b"*/ abort(); /*",
    b"ends in \\",
    b"??/",
    b"int",
    b"device",
    b"same",
    b"same",
    b"\xff\xfe\x017\xc0\xaf",
    b"../../escaped",
    b"${X} @SOURCES@ ;)",
    "Größe 影 \u202e".encode(),
    b"9" * 5000,
]


def test_names_stay_text(bench, captured, tmp_path):
    path = shutil.copy(captured("steps").path, tmp_path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        used = ("image", "image_view", "buffer", "render_pass", "framebuffer", "shader_module", "pipeline")
        objects = [id for id, type in database.execute("SELECT id, type FROM objects") if type in used]
        for index, id in enumerate(objects):
            name = HOSTILE[index % len(HOSTILE)]
            database.execute("UPDATE objects SET name = CAST(? AS TEXT) WHERE id = ?", (name, id))
        every_name = b" ".join([*HOSTILE, b"\\"])
        markers = "SELECT name FROM event_rows WHERE kind = 0"
        database.execute(f"UPDATE strings SET text = CAST(? AS TEXT) WHERE id IN ({markers})", (every_name,))
        database.execute("UPDATE passes SET name = CAST(? AS TEXT)", (every_name,))
    gpuwhy("export", captured("steps").path, "-o", tmp_path / "plain")
    gpuwhy("export", path, "-o", bench.project, "--force")
    plain, hostile = contents(tmp_path / "plain"), contents(bench.project)
    assert hostile.keys() == plain.keys()
    assert hostile["CMakeLists.txt"] == plain["CMakeLists.txt"]
    assert "Größe 影 " in source(bench.project)
    assert "\u202e" not in source(bench.project)

    bench.compile()
    np.testing.assert_array_equal(drawn_validly(bench)[0], image(path, tmp_path, "--screenshot"))
    assert every_name in (bench.build / "repro").read_bytes()


def test_a_capture_of_the_project_has_the_programs_markers_and_names(bench, captured, tmp_path):
    original, again = captured("steps"), Capture(tmp_path / "again.gpuwhy")
    built(bench, original.path)
    command = [bench.build / "repro", tmp_path / "drawn.png"]
    gpuwhy("capture", "-o", again.path, "--submit", 0, "--submits", 3, "--", *command)
    assert [one["path"] for one in again.events(kind="draw")] == [one["path"] for one in original.events(kind="draw")]
    assert again.buffer("Palette") == original.buffer("Palette")


def test_a_webgpu_capture_gives_wgpus_calls(bench, cache, tmp_path):
    path = tmp_path / "frame.wgpuc"
    path.write_bytes(wgpuc.as_wgpuc(wgpuc.frame()))
    assert any("wgpu" in note for note in built(bench, path)["notes"])
    np.testing.assert_array_equal(bench.run(os.environ)[0], image(path, tmp_path), strict=True)


def test_a_frame_that_hung_is_exported_without_being_run(tmp_path):
    path = tmp_path / "hang.gpuwhy"
    crashes.watch(path, "loop Rock", "--capture-from", 2, status=crashes.HUNG, timeout=3)
    assert gpuwhy_json("export", path, "-o", tmp_path / "project")["resource"]["name"] == "Target"
    assert 'begin_label("Rock");' in source(tmp_path / "project")


def test_a_use_after_free_faults_again(bench, tmp_path):
    path = tmp_path / "fault.gpuwhy"
    crashes.watch(path, "use-after-free", "--capture", status=128 + signal.SIGSEGV)
    built(bench, path)
    done = subprocess.run([bench.build / "repro", tmp_path / "no.png"], capture_output=True)
    assert done.returncode == -signal.SIGSEGV


class TestTheFolder:
    def test_one_that_is_not_empty_is_left_alone(self, captured, tmp_path):
        (tmp_path / "README.md").write_text("mine")
        assert "--force" in refusal("export", captured("steps").path, "-o", tmp_path)
        assert "not a folder" in refusal("export", captured("steps").path, "-o", tmp_path / "README.md", "--force")
        assert os.listdir(tmp_path) == ["README.md"]
        assert contents(tmp_path) == {"README.md": b"mine"}

    def test_force_removes_only_what_an_export_wrote(self, captured, tmp_path):
        fresh, used = tmp_path / "fresh", tmp_path / "used"
        gpuwhy("export", captured("steps").path, "-o", f"{fresh}/")
        gpuwhy("export", captured("demo").path, "-o", used)
        assert {"shaders/3.spv", "shaders/4.spv"} <= contents(used).keys() - contents(fresh).keys()
        mine = {"notes.txt": b"a", "src/play_9.cpp": b"b", "shaders/4.spv": b"edited"}
        for name, text in mine.items():
            (used / name).write_bytes(text)
        gpuwhy("export", captured("steps").path, "-o", used, "--force")
        assert contents(used) == contents(fresh) | mine

    def test_force_follows_no_link_and_spares_the_capture(self, captured, tmp_path):
        elsewhere, folder = tmp_path / "elsewhere", tmp_path / "project"
        elsewhere.mkdir()
        folder.mkdir()
        (folder / "src").symlink_to(elsewhere)
        assert "src is in the project's way" in refusal("export", captured("steps").path, "-o", folder, "--force")
        assert (os.listdir(folder), os.listdir(elsewhere)) == (["src"], [])
        path = shutil.copy(captured("steps").path, elsewhere / "data.bin")
        assert "data.bin is in the project's way" in refusal("export", path, "-o", elsewhere, "--force")
        assert contents(elsewhere) == {"data.bin": captured("steps").path.read_bytes()}

    def test_a_full_disk_leaves_nothing(self, captured, tmp_path):
        line = refusal("export", captured("many").path, "-o", tmp_path / "project", **disk_with_room_for(1 << 20))
        assert "the disk is full" in line
        assert os.listdir(tmp_path) == []


def test_what_has_no_picture_or_no_calls_is_refused(captured, cache, tmp_path):
    output = ["-o", tmp_path / "project"]
    assert "BC1" in refusal("export", captured("textures").path, *output, "--resource", "Blocks")
    assert "Nothing" in refusal("export", captured("textures").path, *output, "--resource", "Nothing")
    listed = tmp_path / "events.csv"
    listed.write_text(exports.pixtool_text(exports.table_of(exports.rows_of(exports.unreal()))))
    assert "PIX event list" in refusal("export", listed, *output)
    assert not (tmp_path / "project").exists()
