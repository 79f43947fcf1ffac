#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpuwhy::launch {

// A set of environment variables, as a value. An empty variable counts as unset, as it does for the Vulkan loader.
class Environment {
 public:
  static Environment current();

  // Empty when unset.
  [[nodiscard]] std::string get(const std::string& name) const;
  // The parts of a list separated by colons, less the empty ones.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;
  // Each as NAME=VALUE.
  [[nodiscard]] std::vector<std::string> assignments() const;

  void set(const std::string& name, std::string value);
  void unset(const std::string& name);
  // Takes NAME=VALUE as the user wrote it.
  Result<void> assign(std::string_view assignment);
  // These add to a list separated by colons.
  void prepend(const std::string& name, const std::string& part);
  void append(const std::string& name, const std::string& part);

  // Has the dynamic linker load a library before the program's own.
  void preload(const std::string& library);

  // Makes this the environment of this process. No other thread may be running.
  void install() const;

 private:
  std::map<std::string, std::string> variables_;
};

}  // namespace gpuwhy::launch
