"""`mesh`, and the overlays and statistics of `image`. The scenes are those of tests/bugs."""

import numpy as np
import pytest
from harness import gpuwhy, refusal


def test_transformed_vertices(captured):
    answer = captured("meshes").ask("mesh", marker="Reversed")
    assert (answer["topology"], answer["total"], answer["primitives"]["culled"]) == ("triangles", 3, 1)
    assert [vertex["screen"] for vertex in answer["vertices"]] == [[16, 0, 0.5], [24, 0, 0.5], [16, 8, 0.5]]
    assert (
        answer["vertices"][1].items()
        >= {
            "vertex_index": 1,
            "position": [-0.25, -1, 0.5, 1],
            "outputs": {"color": [0, 0, 1, 1]},
        }.items()
    )
    assert captured("meshes").ask("mesh", marker="Reversed", offset=2, limit=5)["vertices"] == answer["vertices"][2:]
    assert "1 primitive: 1 culled" in gpuwhy("mesh", captured("meshes").path, "--marker", "Reversed").stdout


def test_obj_joins_equal_corners(captured, tmp_path):
    path = tmp_path / "wall.obj"
    captured("meshes").ask("mesh", "-o", path, marker="Wall")
    rows = [row.split() for row in path.read_text().splitlines()]
    points = [tuple(map(float, row[1:])) for row in rows if row[0] == "v"]
    assert sorted(points) == [(0, -1, 0.25), (0, -0.5, 0.25), (0.5, -1, 0.25), (0.5, -0.5, 0.25)]
    faces = [set(row[1:]) for row in rows if row[0] == "f"]
    assert [len(faces[0]), len(faces[1]), faces[0] | faces[1]] == [3, 3, set("1234")]
    assert "end its name in .obj" in refusal("mesh", captured("meshes").path, "-o", tmp_path / "wall.fbx")


def painted(picture, color):
    return {(int(x), int(y)) for y, x in np.argwhere((picture == color).all(axis=2))}


def triangle(left, top):
    return {(left + x, top + y) for x in range(8) for y in range(8) if x + y < 7}


def test_the_draw_overlay_shows_even_what_is_culled(captured):
    assert painted(captured("meshes").picture(marker="Reversed", overlay="draw"), (255, 0, 255)) == triangle(16, 0)


def test_the_wireframe_overlay(captured):
    edges = painted(captured("spread_glsl").picture(marker="Rock", overlay="wireframe"), (255, 255, 0))
    on_a_line = {
        (x, y)
        for x in range(23, 41)
        for y in range(23, 41)
        if {x, y} & {23, 24, 39, 40} or 62 <= x + y <= 64 or abs(x - y) <= 1
    }
    assert len(edges) > 60
    assert edges <= on_a_line


def test_the_depth_test_overlay(captured):
    capture = captured("meshes")
    behind = capture.picture(marker="Behind", overlay="depth-test")
    assert (painted(behind, (255, 0, 0)), painted(behind, (0, 255, 0))) == (triangle(34, 2), set())
    fine = capture.picture(marker="Fine", overlay="depth-test")
    assert (painted(fine, (255, 0, 0)), painted(fine, (0, 255, 0))) == (set(), triangle(0, 0))


def test_the_nan_overlay(captured):
    picture = captured("spread_glsl").picture(resource="Blurred", overlay="nan")
    assert painted(picture, (255, 0, 0)) == {(x, y) for x in range(47, 57) for y in range(15, 25)}


def test_statistics(captured):
    capture = captured("spread_glsl")
    _, green, blue, alpha = capture.ask("image", resource="Normals", stats=True)["statistics"]
    assert green.items() >= {"min": 0, "max": 1, "min_at": [24, 24], "nans": 64, "first_not_finite": [8, 16]}.items()
    assert green["mean"] == pytest.approx((4096 - 64 - 256) / (4096 - 64))
    assert (blue["max"], alpha["nans"]) == (pytest.approx(0.8, abs=1e-3), 0)
    (depth,) = capture.ask("image", marker="Rock", depth=True, stats=True)["statistics"]
    assert (depth["channel"], depth["min"], depth["max"]) == ("depth", 0.25, 0.5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o a.png --overlay draw", "choose it with --event"),
        ("-o a.exr --overlay nan", "write an overlay to a PNG"),
        ("-o a.png --overlay draw --marker Rock --resource Lit", "does not draw to"),
        ("", "--output is missing"),
    ],
)
def test_bad_overlays(captured, tmp_path, words, cause):
    assert cause in refusal("image", captured("spread_glsl").path, *words.split(), cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
