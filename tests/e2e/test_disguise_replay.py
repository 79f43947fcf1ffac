"""The scenes and the demo, captured on one disguised device and replayed on the other."""

import pytest
from disguise import PROFILES, device_name, disguised
from harness import NEVER_PRESENTING, SCENES, Capture, F, gpuwhy, program
from test_scenes_alone import VALIDATION
from test_traps_alone import MESSAGE_ID

VALIDATED = 'Inserted device layer "VK_LAYER_KHRONOS_validation"'


@pytest.mark.parametrize(("captured_on", "replayed_on"), [PROFILES, PROFILES[::-1]])
@pytest.mark.parametrize("name", [*SCENES, "demo"])
def test_from_one_disguise_to_the_other(tmp_path, monkeypatch, name, captured_on, replayed_on):
    def wear(profile):
        for variable, value in (VALIDATION | disguised(profile)).items():
            monkeypatch.setenv(variable, value)

    # The validation layer lies under ours, so it judges the snapshot's own calls.
    wear(captured_on)
    capture = Capture(tmp_path / f"{name}.gpuwhy")
    when = ["--submit", F] if name in NEVER_PRESENTING else ["--frame", 1 if name == "demo" else F]
    done = gpuwhy("capture", "-o", capture.path, *when, "--", *program(name))
    assert VALIDATED in done.stderr
    assert "disguise: " not in done.stderr
    assert MESSAGE_ID.findall(done.stdout + done.stderr) == []

    wear(replayed_on)
    monkeypatch.delenv("VK_INSTANCE_LAYERS")
    answer = capture.ask("replay", verify=True, validate=True)
    assert (answer["device"], answer["verified"], answer["validation"]) == (device_name(replayed_on), True, [])
