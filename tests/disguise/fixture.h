// These tests misuse Vulkan on purpose, to show what the disguise does about it, and so run without validation.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "kit/passes.h"

namespace disguise_test {

using namespace kit;
using testing::Each;
using testing::ElementsAre;

// Stated here again, so that the tests do not take their answers from the code that they test.
struct Expected {
  const char* profile;
  uint32_t poison_word;
  uint32_t poison_rgba;
  float poison_depth;
};
constexpr Expected amber{"amber", 0xa5a5a5a5, 0x663399ff, 0.3125F};
constexpr Expected cobalt{"cobalt", 0xc7c7c7c7, 0x99ff6633, 0.6875F};

inline void PrintTo(const Expected& expected, std::ostream* out) {
  *out << expected.profile;
}

inline Needs disguised_as(const Expected& expected) {
  setenv("VK_DRIVER_FILES", DISGUISE_MANIFEST, 1);
  setenv("GPUWHY_DISGUISE", expected.profile, 1);
  return {.program = "disguise_test", .optional_extensions = {VK_EXT_HOST_IMAGE_COPY_EXTENSION_NAME}};
}

struct Disguised : testing::TestWithParam<Expected> {
  Gpu gpu{disguised_as(GetParam())};
};

#define UNDER_EACH_PROFILE(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(amber, cobalt), testing::PrintToStringParamName())

}  // namespace disguise_test
