"""The flags of `image` that change how values are shown. "Half" is 1 + x/4, -2, 1024, 0.5."""

import pytest
from harness import refusal


def test_channels_fit_gamma_and_size(captured):
    capture = captured("textures")
    width = capture.ask("image", resource="Half", stats=True)["width"]
    fitted = capture.picture(resource="Half", channels="r", fit=True)
    assert fitted[0].tolist() == [[round(255 * x / (width - 1))] * 3 for x in range(width)]
    assert capture.picture(resource="Half", channels="a", gamma=True)[0, 0].tolist() == [188] * 3
    assert capture.picture(resource="Half", channels="gb", **{"max-size": 1}).tolist() == [[[0, 0, 255]]]


def test_the_histogram_counts_each_texel_of_a_channel(captured):
    answer = captured("textures").ask("image", resource="Half", histogram=True)
    texels = answer["width"] * answer["height"]
    assert answer["histogram"]["range"] == [-2, 1024]
    assert [answer["histogram"]["counts"][channel][at] for channel, at in (("g", 0), ("b", -1))] == [texels] * 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o x.png --channels ra", "--channels"),
        ("-o x.png --fit --range 0,1", "contradict"),
        ("-o x.exr --gamma", "EXR"),
    ],
)
def test_what_cannot_be_shown_is_refused(captured, tmp_path, flags, cause):
    assert cause in refusal("image", captured("textures").path, *flags.split(), cwd=tmp_path)
