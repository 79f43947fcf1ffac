#include "ops/operation.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace gpuwhy::ops {
namespace {

std::string flag_for(std::string_view name) {
  std::string flag = "--" + std::string(name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string as_typed(const Json& value) {
  return value.is_string() ? value.get<std::string>() : json_text(value);
}

Result<Json> check_text(const Param& param, const Json& value) {
  if (!value.is_string() && !value.is_number())
    return fail("{} takes text, not {}; see --help", param.spelling(), as_typed(value));
  std::string text = as_typed(value);
  if (param.type == Type::path && text.empty()) return fail("{} is empty; give a path", param.spelling());
  if (param.choices.empty()) return text;
  if (std::ranges::contains(param.choices, lower_case(text))) return lower_case(text);
  return fail("{} cannot be `{}`; give one of: {}", param.spelling(), text, joined(param.choices, ", "));
}

Result<Json> check_value(const Param& param, const Json& value) {
  switch (param.type) {
    case Type::flag:
      if (value.is_boolean()) return value;
      return fail("{} takes true or false, not {}; see --help", param.spelling(), as_typed(value));
    case Type::integer: {
      const std::optional<int64_t> number = parse_number<int64_t>(as_typed(value));
      if (number && *number >= param.least && *number <= param.most) return *number;
      const std::string limit = param.most == INT64_MAX ? " up" : std::format(" to {}", param.most);
      return fail("{} cannot be `{}`; give a whole number from {}{}", param.spelling(), as_typed(value), param.least,
                  limit);
    }
    case Type::number: {
      const std::optional<double> number = parse_number<double>(as_typed(value));
      // A lower bound of 0 leaves nothing out.
      const bool is_allowed_zero = number == 0 && param.name.starts_with("min_");
      if (number && std::isfinite(*number) && (*number > 0 || is_allowed_zero)) return *number;
      return fail("{} cannot be `{}`; give a number above 0", param.spelling(), as_typed(value));
    }
    case Type::texts:
    case Type::command:
      if (value.is_array() && std::ranges::all_of(value, &Json::is_string)) return value;
      return fail("{} takes a list of words, not {}; see --help", param.spelling(), as_typed(value));
    default: return check_text(param, value);
  }
}

template <class T>
std::optional<T> value_in(const Json& values, std::string_view name) {
  const auto found = values.find(name);
  return found != values.end() ? std::optional(found->get<T>()) : std::nullopt;
}

}  // namespace

std::string Param::spelling() const {
  return positional || type == Type::command ? std::string(value) : flag_for(name);
}

Result<Args> Args::check(const Params& params, const Json& given) {
  Args args;
  for (const auto& [name, value] : given.items()) {
    const auto param = std::ranges::find(params, name, &Param::name);
    if (param == params.end())
      return fail("there is no parameter `{}`; give any of: {}", name,
                  joined(params | std::views::transform(&Param::name), ", "));
    if (value.is_null() || (param->type == Type::flag && value == false) || value == Json::array()) continue;
    args.values_[name] = TRY(check_value(*param, value));
  }
  for (const Param& param : params) {
    if (param.required && !args.has(param.name)) return fail("{} is missing; give {}", param.spelling(), param.help);
  }
  return args;
}

std::optional<int64_t> Args::integer(std::string_view name) const {
  return value_in<int64_t>(values_, name);
}

std::optional<double> Args::number(std::string_view name) const {
  return value_in<double>(values_, name);
}

std::optional<std::string> Args::text(std::string_view name) const {
  return value_in<std::string>(values_, name);
}

std::vector<std::string> Args::texts(std::string_view name) const {
  return value_in<std::vector<std::string>>(values_, name).value_or(std::vector<std::string>{});
}

Result<void> Args::at_most_one(std::initializer_list<std::string_view> names) const {
  std::vector<std::string> given;
  for (const std::string_view name : names) {
    if (has(name)) given.push_back(flag_for(name));
  }
  if (given.size() > 1) return fail("{} contradict each other; give only one", joined(given, " and "));
  return {};
}

}  // namespace gpuwhy::ops
