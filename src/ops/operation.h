#pragma once

// One row of the table from which every front is made. A handler returns data and prints nothing.

#include <functional>
#include <optional>
#include <vector>

#include "base/file.h"
#include "base/json.h"

namespace gpuwhy::ops {

enum class Type : uint8_t {
  flag,
  integer,  // never negative
  number,   // above zero
  text,
  path,
  texts,    // may be given several times
  command,  // a program and its arguments, after `--`
};

struct Param {
  std::string_view name;  // its key in the arguments; the flag has hyphens for underscores
  Type type = Type::text;
  std::string_view value;  // what the help calls its value, such as ID
  std::string_view help;
  bool positional = false;
  bool required = false;
  char letter = 0;  // of its short flag
  int64_t least = 0;
  int64_t most = INT64_MAX;
  std::vector<std::string_view> choices;

  // As the command line spells it, for messages.
  [[nodiscard]] std::string spelling() const;
};
using Params = std::vector<Param>;

inline Params operator+(Params first, const Params& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Arguments that have been checked against an operation's parameters.
class Args {
 public:
  // Takes numbers as text and text as numbers, since a command line has only the one and an id may be either.
  static Result<Args> check(const Params& params, const Json& given);

  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] std::optional<int64_t> integer(std::string_view name) const;
  [[nodiscard]] std::optional<double> number(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  // Fails if more than one of these is given.
  [[nodiscard]] Result<void> at_most_one(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] const Json& values() const { return values_; }

 private:
  Json values_ = Json::object();
};

struct Answer {
  Json data;
  bool failed = false;  // a check that was asked for
  int status = 0;       // of a program that was run, for the command line to exit with
};

// What the front that runs an operation offers it.
struct Front {
  std::function<void(std::string_view line)> progress = [](std::string_view) {};
  bool owns_stdout = false;  // so a program that we start must print elsewhere
};

class Workspace;

struct Request {
  const Args& args;
  const Front& front;
  Workspace* workspace;  // null if the operation needs nothing
};

enum class Needs : uint8_t {
  nothing,
  capture,  // the table adds the parameter `file`
  device,   // also `gpu`, and the handler runs in another process
};

struct Operation {
  std::string_view name;
  std::string_view summary;
  std::string_view details;
  std::string_view returns;  // its JSON keys
  Needs needs = Needs::nothing;
  Params params;
  Result<Answer> (*handler)(const Request&) = nullptr;
};
using Operations = std::vector<Operation>;

}  // namespace gpuwhy::ops
