"""What `state` says of draws and dispatches. The comment that opens each scene gives the values."""

import pytest
import sources
from harness import F, color, gpuwhy, refusal
from sources import DRAWS, SLOTS, altered

source = sources.source


def descriptor(state, name):
    [found] = [one for one in state["descriptors"] if one["name"] == name]
    return found


def only_slot(state, name):
    [slot] = descriptor(state, name)["slots"]
    return slot


def test_a_plain_draw(source):
    capture = source("steps")
    state = capture.ask("state", marker="Middle")
    assert (state["event"], state["path"]) == (capture.ids("vkCmdDraw")[1], "Queue/Frame/Opaque/Middle")
    assert [(one["stage"], one["object"]["name"]) for one in state["shaders"]] == [
        ("vertex", "rect.vert"),
        ("fragment", "palette.frag"),
    ]
    assert [target["slot"] for target in state["targets"]] == ["color", "depth_stencil"]
    settings = state["settings"]
    assert (settings["depth_write"], settings["stencil_front_reference"]) == (True, 20 + F)
    assert settings["viewports"] == [{"x": 0, "y": 0, "width": 64, "height": 64, "minDepth": 0, "maxDepth": 1}]
    assert state["dynamic"]["stencil_back_reference"] == capture.ids("vkCmdSetStencilReference")[1]
    assert "depth_write" not in state["dynamic"]
    assert "blend_color_op" not in settings

    [constants] = state["push_constants"]
    assert (constants["name"], constants["stages"]) == ("rect", ["vertex"])
    assert constants["values"].items() >= {"area": [16, 16, 32, 32], "depth": 0.5, "slot": 1}.items()
    palette = only_slot(state, "palette")
    assert palette["resource"]["name"] == "Palette"
    assert palette["values"]["colors"][1] == color(0, 100 + F, 0)
    assert (state["problems"], state["missing"]) == ([], [])


def test_a_dispatch_sees_the_values_before_it(source):
    state = source("compute").ask("state", marker="Add step", elements=3)
    before = F - 1 + (F - 1) * F // 2 + 100 * (F - 1) + 1
    words = only_slot(state, "Words")
    assert (words["values"], words["shortened"]) == ({"words": [before, before + 1, before + 2]}, {"words": 64})
    assert state["push_constants"][0]["values"] == {"amount": F, "count": 64}
    assert [one["used"] for one in state["descriptors"]] == [True, False]
    assert (state["settings"], state["pass"]) == ({}, None)


def test_uniforms_as_each_submit_found_them(source):
    capture = source("reuse")
    states = [capture.ask("state", event=draw) for draw in capture.ids("vkCmdDraw")]
    assert [only_slot(one, "palette")["values"]["colors"][0] for one in states] == [color(F, 0, 0), color(0, 3, 0)]


def test_inline_blocks_and_updates_after_binding(source):
    capture = source("trap descriptors")
    for draw, blue in zip(capture.ids("vkCmdDraw"), (100, 150), strict=True):
        block, slots = capture.ask("state", event=draw)["descriptors"]
        assert list(block["slots"][0]["values"].values()) == [color(50, 0, 0), color(0, F, 0, 0)]
        assert [(one["index"], one["resource"]["name"]) for one in slots["slots"]] == [(1, f"Blue {blue}")]


@pytest.mark.parametrize(
    ("marker", "slots"), [("Spilled", [0, 1, 2]), ("Template", [3 + F % 2, 5, 6]), ("Copied", [0, 1, 3 + F % 2])]
)
def test_writes_that_spill_and_copies(source, marker, slots):
    state = source("dynamic").ask("state", marker=marker)
    held = [slot for one in state["descriptors"] if one["used"] for slot in one["slots"]]
    assert [next(iter(slot["values"].values()))[0] for slot in held] == pytest.approx(
        [(20 * k + F) / 255 for k in slots]
    )


def test_constants_pushed_in_pieces(source):
    [constants] = source("dynamic").ask("state", marker="One piece")["push_constants"]
    assert constants["values"]["color"] == color(60 + F, 170, 80)
    assert constants["values"]["area"] == [8, 0, 8, F % 8 + 1]


@pytest.mark.parametrize(
    ("marker", "red", "green", "texture", "more_blue"),
    [
        ("Partial", 10, 30, "Dim", 0),
        ("One entry", 60, 50, "Bright", 0),
        ("Push 2", 60, 50, "Dim", 0),
        ("Bind 2", 70, 10, "Bright", 20),
    ],
)
def test_push_descriptors_and_dynamic_offsets(source, marker, red, green, texture, more_blue):
    state = source("feature push_descriptors").ask("state", marker=marker)
    assert [only_slot(state, name)["values"] for name in ("Red", "Green", "Bound")] == [
        {"red": red + F},
        {"green": green + F},
        {"more_blue": more_blue + F},
    ]
    assert only_slot(state, "blue")["resource"]["name"] == texture
    assert [(one["status"], one["pushed"]) for one in state["sets"]] == [("bound", False), ("bound", True)]


def test_bindless_slots(source):
    state = source("feature bindless").ask("state", marker="Late")
    textures = descriptor(state, "textures")
    late, copied = ("Last", "Early") if F % 2 else ("Early", "Last")
    assert (textures["count"], textures["total"]) == (100, 5)
    held = {one["index"]: one["resource"]["name"] for one in textures["slots"]}
    assert held == {3: "Early", 10: late, 11: copied, 20 + F: "Fresh", 99: "Last"}
    assert {one["certainty"] for one in textures["slots"]} == {"possible"}
    assert only_slot(state, "buffers")["values"]["bytes"][:3] == [0, 100 + F, F % 2]


def test_arrays_are_paged(source):
    capture = source("bindings")
    state = capture.ask("state", "--first-slot", 30, event=capture.ids("vkCmdDraw")[0], binding="1,0", slots=3)
    [materials] = state["descriptors"]
    assert materials["total"] == SLOTS
    assert [one["resource"]["name"] for one in materials["slots"]] == ["Material 30", "Material 31", "Material 32"]
    assert "no binding 7 in set 0" in refusal("state", capture.path, "--binding", "0,7")
    assert "such as 0,2" in refusal("state", capture.path, "--binding", "7")


def test_mutable_descriptors(source):
    [binding] = source("feature mutable_descriptors").ask("state", marker="Buffer")["descriptors"]
    assert [one["type"] for one in binding["slots"][:2]] == ["sampled_image", "storage_buffer"]
    assert binding["slots"][1]["values"]["bytes"][:3] == [100 + F, 0, 1]


def test_immutable_samplers(source):
    [binding] = source("feature ycbcr").ask("state", marker="Joint")["descriptors"]
    [slot] = binding["slots"]
    assert (slot["resource"]["name"], slot["sampler"]["type"], slot["immutable_sampler"]) == ("Joint", "sampler", True)


@pytest.mark.parametrize(("marker", "blue", "libraries"), [("Fast", 1, 4), ("Nested", 3, 6), ("Fresh", 100 + F, 4)])
def test_libraries(source, marker, blue, libraries):
    state = source("feature libraries").ask("state", marker=marker)
    assert (state["pipeline"]["name"], len(state["libraries"])) == (marker, libraries)
    assert [(one["stage"], one["constants"]) for one in state["shaders"]] == [
        ("vertex", {}),
        ("fragment", {"blue": blue}),
    ]
    assert only_slot(state, "Stored")["values"]["bytes"][1] == 77
    assert state["settings"].keys() >= {"topology", "viewports", "cull_mode", "samples", "color_write_mask"}


def test_shader_objects(source):
    capture = source("feature shader_objects")
    swapped = capture.ask("state", marker="Swapped")
    assert (swapped["pipeline"], swapped["shaders"][1]["constants"]) == (None, {"blue": 100 + F})
    assert swapped["dynamic"].keys() == swapped["settings"].keys() >= {"topology", "polygon_mode", "blend"}
    assert only_slot(swapped, "Stored")["values"]["bytes"][1] == 2 * (F + 1)
    assert capture.ask("state", marker="Pipeline")["pipeline"] is not None
    assert capture.ask("state", marker="Again")["shaders"][1]["constants"] == {"blue": 1}


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        ("Culled", {"front_face": "VK_FRONT_FACE_COUNTER_CLOCKWISE", "cull_mode": ["VK_CULL_MODE_BACK_BIT"]}),
        ("Depth", {"depth_write": True, "depth_compare": "VK_COMPARE_OP_LESS"}),
        ("Stencil", {"depth_write": None, "stencil_back_compare": "VK_COMPARE_OP_EQUAL", "stencil_front_reference": 8}),
        ("Discarded", {"rasterizer_discard": True, "viewports": None, "blend": None}),
        ("Static", {"rasterizer_discard": False, "cull_mode": []}),
        ("Blended", {"blend": [True], "blend_color_destination": ["VK_BLEND_FACTOR_ONE"]}),
        ("Masked", {"color_write_mask": [["VK_COLOR_COMPONENT_R_BIT"]]}),
    ],
)
def test_dynamic_state(source, marker, expected):
    settings = source("feature dynamic_state").ask("state", marker=marker)["settings"]
    assert {name: settings.get(name) for name in expected} == expected


def test_a_pipelines_own_scissor_replaces_a_dynamic_one(source):
    state = source("trap rebind").ask("state", marker="Static again")
    assert state["settings"]["scissors"][0]["offset"] == {"x": 8, "y": 0}
    assert "scissors" not in state["dynamic"]


def test_vertex_layouts(source):
    capture = source("feature vertex_input")

    def layout(marker):
        return [
            (
                one["resource"]["name"],
                one["offset"],
                one["stride"],
                one["rate"],
                [a["offset"] for a in one["attributes"]],
            )
            for one in capture.ask("state", marker=marker)["vertex_buffers"]
        ]

    assert layout("Beyond") == [("Corners", 0, 8, "vertex", [16]), ("Colors", 4, 4, "instance", [8])]
    assert layout("Strided") == [("Mixed", 0, 12, "vertex", [0, 8])]
    indexed = capture.ask("state", marker="Restarted")
    assert (indexed["index_buffer"]["resource"]["name"], indexed["index_buffer"]["size"]) == ("Indices", 16)
    assert indexed["vertex_buffers"][0]["attributes"][0]["name"] == "corner"
    assert capture.ask("state", marker="Zero")["index_buffer"] is None


def test_secondaries_keep_the_pass_and_their_own_state(source):
    capture = source("trap secondaries")
    new, inline = (capture.ask("state", marker=marker) for marker in ("New", "Inline"))
    assert (new["pass"]["subpass"], inline["pass"]["subpass"]) == (0, 1)
    assert [one["settings"]["scissors"][0]["offset"]["x"] for one in (new, inline)] == [8, 0]
    assert new["command_buffer"] != inline["command_buffer"]


def test_predicates_and_feedback(source):
    predicate = source("feature conditional").ask("state", marker="Even too")["predicate"]
    assert (predicate["resource"]["name"], predicate["offset"], predicate["inverted"]) == ("Predicates", 8, True)
    capture = source("feature feedback")
    assert [one["resource"]["name"] for one in capture.ask("state", marker="Third")["feedback_buffers"]] == ["Fed back"]
    assert capture.ask("state", marker="Replayed")["feedback_buffers"] == []


@pytest.mark.parametrize("number", [0, 1022, 1023, DRAWS - 1, 2 * DRAWS - 1])
def test_state_that_was_set_long_before(source, number):
    capture = source("bindings")
    [draw] = capture.events(kind="draw", offset=number, limit=1)
    state = capture.ask("state", event=draw["id"], slots=3)
    assert state["push_constants"][0]["values"].items() >= {"depth": 0.5, "slot": number % DRAWS % SLOTS}.items()
    assert state["settings"]["scissors"] == [{"offset": {"x": 1, "y": 2}, "extent": {"width": 3, "height": 4}}]
    assert only_slot(state, "camera")["values"] == {"view": [list(range(k, k + 4)) for k in range(0, 16, 4)]}
    assert descriptor(state, "materials")["slots"][2]["resource"]["name"] == (
        "Spare" if number >= DRAWS else "Material 2"
    )
    assert state["problems"] == []


def test_a_late_draw_does_not_read_the_draws_long_before_it(source, tmp_path):
    capture = source("bindings")
    draws = capture.ids("vkCmdDraw")
    broken = altered(capture, tmp_path, f"UPDATE event_rows SET payload = x'05' WHERE id = {draws[500]}")
    late = ("state", "--no-replay", "--event", draws[DRAWS - 1])
    assert broken.ask(*late) == capture.ask(*late)
    assert "damaged" in refusal("state", broken.path, "--no-replay", "--event", draws[501])


@pytest.mark.parametrize(
    ("marker", "sets", "problems"),
    [
        ("Overwritten", ["bound", "bound"], ["scissors is undefined"]),
        ("Disturbed", ["bound", "disturbed"], ["set 1 is undefined"]),
        ("Incompatible", ["incompatible"] * 2, ["set 0 is undefined", "set 1 is undefined", "push constants"]),
        (
            "Forgotten",
            ["unbound"] * 2,
            ["viewports is dynamic", "scissors is dynamic", "set 0", "set 1", "push constants"],
        ),
    ],
)
def test_what_the_program_left_undefined(source, marker, sets, problems):
    state = source("bindings").ask("state", "--no-replay", marker=marker)
    assert [one["status"] for one in state["sets"]] == sets
    assert [bool(one["slots"]) for one in state["descriptors"]] == [status == "bound" for status in sets]
    assert all(words in problem for words, problem in zip(problems, state["problems"], strict=True))


@pytest.mark.parametrize(
    "name",
    [
        *("demo", "dynamic", "msaa", "subpasses", "trap garbage", "trap garbage_parts", "trap rebind", "trap remap"),
        *("feature mesh", "feature stages", "feature shader_objects", "feature multiview", "feature local_read"),
    ],
)
def test_a_valid_program_has_no_problems(source, name):
    capture = source(name)
    draws = capture.events(kind="draw")
    assert draws
    for draw in draws[:: 1 + len(draws) // 10]:
        state = capture.ask("state", "--no-replay", event=draw["id"])
        assert (state["problems"], state["missing"]) == ([], [])


def test_without_a_device_only_the_values_are_missing(source, monkeypatch, tmp_path):
    capture = source("steps")
    whole = capture.ask("state")
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "no-driver.json"))
    state = capture.ask("state")
    [missing] = state["missing"]
    assert missing.startswith("the values in buffers: ")
    only_slot(whole, "palette")["values"] = None
    assert state == whole | {"missing": [missing]}


def test_text(source):
    text = gpuwhy("state", source("steps").path, "--marker", "Middle").stdout
    for words in ("palette.frag", "TRIANGLE_LIST", "colors[1]", "16, 16, 32, 32"):
        assert words in text


def test_tracing_rays(source):
    state = source("feature ray_pipeline").ask("state", marker="Boxes")
    assert {one["stage"] for one in state["shaders"]} == {"raygen", "intersection", "closest_hit", "miss", "callable"}
    held = {one["type"]: one["slots"][0]["resource"]["name"] for one in state["descriptors"]}
    assert held == {"acceleration_structure": "World", "storage_image": "Target"}
    assert (state["problems"], state["missing"]) == ([], [])


def test_shaders_that_cannot_be_read_are_not_guessed_at(source, tmp_path):
    capture = altered(source("compute"), tmp_path, "UPDATE objects SET payload = NULL WHERE name = 'add.comp'")
    state = capture.ask("state", "--no-replay", marker="Share")
    assert [lack.split(":")[0] for lack in state["missing"]] == ["what the compute shader uses"]
    assert {one["used"] for one in state["descriptors"]} == {None}
    uses = capture.ask("usage", "Canvas")["uses"]
    assert {use["path"]: use["certainty"] for use in uses}.items() >= {"Share": "possible", "Paint": "bound"}.items()
