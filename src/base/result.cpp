#include "base/result.h"

namespace gpuwhy {

std::unexpected<Error> fail_formatted(std::string_view format, std::format_args args) {
  return std::unexpected(Error{std::vformat(format, args)});
}

}  // namespace gpuwhy
