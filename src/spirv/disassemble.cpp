#include <spirv-tools/libspirv.hpp>

#include "spirv/binary.h"
#include "spirv/module.h"

namespace gpuwhy::spirv {

Result<std::string> disassemble(ByteView spirv) {
  const Binary binary = TRY(Binary::parse(spirv));

  std::string cause = "the disassembler gave no reason";
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
    const std::string_view lines = message;
    cause = lines.substr(0, lines.find('\n'));
  });

  std::string text;
  if (!tools.Disassemble(binary.words().data(), binary.words().size(), &text,
                         SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT))
    return fail("the shader cannot be disassembled ({}); if it is valid, build gpuwhy with a newer SPIRV-Tools", cause);
  return text;
}

}  // namespace gpuwhy::spirv
