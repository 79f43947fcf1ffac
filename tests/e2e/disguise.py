"""The disguised device of tests/disguise: lavapipe, made to look and behave like a discrete GPU."""

from harness import BUILD

PROFILES = ["amber", "cobalt"]


def disguised(profile, addresses=""):
    """The environment variables under which this profile is the only Vulkan device."""
    driver = str(BUILD / "tests/disguise/disguise_icd.json")
    return {"VK_DRIVER_FILES": driver, "GPUWHY_DISGUISE": profile, "GPUWHY_DISGUISE_ADDRESSES": addresses}


def device_name(profile):
    return f"Disguise {profile.capitalize()}"
