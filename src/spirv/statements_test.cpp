#include "spirv/statements.h"

#include <gtest/gtest.h>

#include <set>
#include <spirv-tools/libspirv.hpp>

#include "base/wire.h"

#include "statements_bounds.spv.h"
#include "statements_core.spv.h"
#include "statements_non_semantic.spv.h"
#include "statements_stripped.spv.h"

namespace gpuwhy::spirv {
namespace {

TEST(Statements, TheShaderIsValidAndAnotherWithoutEach) {
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
  tools.SetMessageConsumer([](auto, auto, const auto&, const char* message) { ADD_FAILURE() << message; });
  for (const ByteView code :
       {bytes_of(statements_core), bytes_of(statements_non_semantic), bytes_of(statements_stripped)}) {
    const Shader shader = Shader::load(code, "fragment", "main", {}).value();
    const Statements statements(shader);
    ASSERT_GE(statements.all().size(), 8U);
    std::set<std::vector<uint32_t>> variants;
    for (size_t index = 0; index < statements.all().size(); ++index) {
      const std::vector<uint32_t> words = statements.without(index);
      EXPECT_TRUE(tools.Validate(words)) << "without statement " << index;
      variants.insert(words);
    }
    EXPECT_EQ(variants.size(), statements.all().size());
  }
}

TEST(Statements, ACheckOfBoundsIsKept) {
  const Shader shader = Shader::load(bytes_of(statements_bounds), "compute", "main", {}).value();
  const Statements statements(shader);
  EXPECT_EQ(statements.all().size(), 1U);
  EXPECT_EQ(statements.fixed().size(), 1U);
}

}  // namespace
}  // namespace gpuwhy::spirv
