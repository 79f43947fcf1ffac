#include "launch/environment.h"

#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace gpuwhy::launch {

Environment Environment::current() {
  Environment environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.variables_.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::string Environment::get(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? std::string() : found->second;
}

std::vector<std::string> Environment::list(const std::string& name) const {
  std::vector<std::string> parts;
  std::istringstream stream(get(name));
  for (std::string part; std::getline(stream, part, ':');) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

std::vector<std::string> Environment::assignments() const {
  std::vector<std::string> all;
  all.reserve(variables_.size());
  for (const auto& [name, value] : variables_) all.push_back(name + "=" + value);
  return all;
}

void Environment::set(const std::string& name, std::string value) {
  variables_[name] = std::move(value);
}

void Environment::unset(const std::string& name) {
  variables_.erase(name);
}

Result<void> Environment::assign(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return fail("'{}' does not set a variable; write it as NAME=VALUE", assignment);
  }
  set(std::string(assignment.substr(0, equals)), std::string(assignment.substr(equals + 1)));
  return {};
}

void Environment::prepend(const std::string& name, const std::string& part) {
  std::string& value = variables_[name];
  value = value.empty() ? part : part + ":" + value;
}

void Environment::append(const std::string& name, const std::string& part) {
  std::string& value = variables_[name];
  value = value.empty() ? part : value + ":" + part;
}

void Environment::preload(const std::string& library) {
  append("LD_PRELOAD", library);
  // A program built with the address sanitizer otherwise refuses to start after any preloaded library.
  const std::string option = "verify_asan_link_order=0";
  if (!get("ASAN_OPTIONS").contains(option)) prepend("ASAN_OPTIONS", option);
}

void Environment::install() const {
  for (const auto& [name, value] : current().variables_) {
    if (!variables_.contains(name)) ::unsetenv(name.c_str());
  }
  for (const auto& [name, value] : variables_) ::setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace gpuwhy::launch
