"""Device addresses on drivers other than lavapipe, which the disguised device stands in for."""

import numpy as np
import pytest
import test_features_common as common
from disguise import device_name, disguised
from harness import Capture, F, gpuwhy, refusal
from test_scenes_alone import VALIDATION
from test_traps_alone import MESSAGE_ID


def wear(monkeypatch, addresses):
    for variable, value in disguised("amber", addresses).items():
        monkeypatch.setenv(variable, value)


# In two frames of `addresses`, a buffer is freed and another is made that could get its address.
@pytest.mark.parametrize("first", [0, F])
@pytest.mark.parametrize("name", ["addresses", *common.RAY_SCENES])
def test_capture_replay_gives_the_addresses_again(tmp_path, monkeypatch, name, first):
    wear(monkeypatch, "opaque")
    capture = Capture(tmp_path / "opaque.gpuwhy")
    with monkeypatch.context() as validated:
        for variable, value in VALIDATION.items():
            validated.setenv(variable, value)
        when = ["--frame", first, "--frames", 2, "--keep-running"]
        done = gpuwhy("capture", "-o", capture.path, *when, "--", *common.program(name))
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    assert MESSAGE_ID.findall(done.stdout + done.stderr) == []

    answer = capture.ask("replay", verify=True, validate=True, loop=2)
    assert (answer["verified"], answer["validation"]) == (True, [])
    # A structure does not fill its buffer, and the rest is never written.
    assert [one for one in answer["mismatches"] if one["unstable"] or first != 0] == []
    last_marker = common.columns(0)[name][-1][0]
    picture = common.replayed_target(capture, name, last_marker)
    np.testing.assert_array_equal(picture, common.target_after(name, first + 1))


@pytest.mark.parametrize(
    ("captured_with", "replayed_with", "lack"),
    [
        ("opaque", "plain", "(bufferDeviceAddressCaptureReplay)"),
        ("plain", "opaque", "(not all of them were captured with bufferDeviceAddressCaptureReplay)"),
    ],
)
def test_device_that_cannot_keep_them_is_refused_by_name(
    tmp_path_factory, monkeypatch, captured_with, replayed_with, lack
):
    wear(monkeypatch, captured_with)
    capture = common.capturer(tmp_path_factory)("addresses")
    wear(monkeypatch, replayed_with)
    line = refusal("replay", capture.path)
    assert f"{device_name('amber')} lacks a way to keep the capture's device addresses {lack}" in line


def test_lavapipe_maps_the_addresses_of_another_driver(tmp_path_factory, monkeypatch):
    with monkeypatch.context() as worn:
        wear(worn, "opaque")
        capture = common.capturer(tmp_path_factory)("addresses")
    common.assert_verifies(capture)
