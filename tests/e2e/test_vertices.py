"""What a draw's vertex shader is given."""

import pytest
from harness import F, gpuwhy, refusal
from test_features_common import capturer


@pytest.fixture
def meshes(faulty):
    return faulty("meshes")


def vertex(i):
    return {"position": [i, 2 * i, 0], "tint": [0, 0, i / 2]}


def test_indices_and_their_offset(meshes):
    answer = meshes.ask("vertices", marker="Indexed")
    indices = [2, 1, 0, 5, 4, 3]
    assert [(one["index"], one["vertex_index"], one["values"]) for one in answer["vertices"]] == [
        (index, index + 6, vertex(index + 6)) for index in indices
    ]
    assert [(one["type"], one["offset"], one["stride"], one["resource"]["name"]) for one in answer["attributes"]] == [
        ("vec3", 0, 24, "Mesh"),
        ("vec3", 12, 24, "Mesh"),
    ]
    assert answer["problems"] == []
    page = meshes.ask("vertices", marker="Indexed", offset=4, limit=1)
    assert (page["vertices"], page["total"]) == (answer["vertices"][4:5], 6)


def test_indirect_arguments_as_they_were_at_the_draw(meshes):
    answer = meshes.ask("vertices", marker="Indirect", instance=1)
    assert [one["values"] for one in answer["vertices"]] == [vertex(i) for i in range(3, 9)]
    assert "choose one from 0 to 1" in refusal("vertices", meshes.path, "--marker", "Indirect", "--instance", 2)


def test_a_wrong_stride_is_told_even_beyond_the_page(meshes):
    problems = meshes.ask("vertices", marker="Long stride", limit=1)["problems"]
    assert len(problems) == 2
    assert all("beyond its vertex buffer" in one and "one of 24 would fill" in one for one in problems)
    assert problems[0] in gpuwhy("vertices", meshes.path, "--marker", "Long stride").stdout


def test_too_many_vertices_are_not_blamed_on_the_stride(meshes):
    answer = meshes.ask("vertices", marker="Too many")
    assert [one["values"] for one in answer["vertices"][11:13]] == [vertex(11), {"position": None, "tint": None}]
    assert ["element 17" in one and "may be wrong" not in one for one in answer["problems"]] == [True, True]


def test_too_many_indices(meshes):
    answer = meshes.ask("vertices", marker="Past indices")
    assert answer["problems"] == ["it reads 9 indices, but the index buffer holds 8"]
    assert answer["vertices"][8]["vertex_index"] is None


def test_unusual_layouts_that_are_right(tmp_path_factory):
    capture = capturer(tmp_path_factory)("vertex_input")
    colors = {"Mixed": (1, 2, 3), "Beyond": (30 + F, 3, 0), "Zero": (40 + F, 4, 0), "Strided": (1, 2, 3)}
    for marker, color in colors.items():
        answer = capture.ask("vertices", marker=marker)
        values = answer["vertices"][-1]["values"][answer["attributes"][1]["name"]]
        assert ([round(255 * value) for value in values[:3]], answer["problems"]) == (list(color), [])
    restarted = capture.ask("vertices", marker="Restarted")
    assert (sum(one["restart"] for one in restarted["vertices"]), restarted["problems"]) == (1, [])


def test_a_dispatch_has_none(faulty):
    assert "no vertex shader" in refusal("vertices", faulty("prints").path, "--marker", "First")
