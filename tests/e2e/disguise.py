"""The disguised device of tests/disguise: lavapipe, made to look and behave like a discrete GPU."""

from harness import BUILD

PROFILES = ["amber", "cobalt"]


def disguised(profile):
    """The environment variables under which this profile is the only Vulkan device."""
    return {"VK_DRIVER_FILES": str(BUILD / "tests/disguise/disguise_icd.json"), "GPUWHY_DISGUISE": profile}


def device_name(profile):
    return f"Disguise {profile.capitalize()}"
