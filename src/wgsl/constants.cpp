#include "wgsl/constants.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "wgsl/tokens.h"

namespace gpuwhy::wgsl {
namespace {

// Constants that are made of each other can double in length at each level.
constexpr size_t most_growth = size_t{1} << 20;
constexpr int most_constant_levels = 16;

bool is_late_function(std::string_view name) {
  constexpr auto names =
      std::to_array<std::string_view>({"bitcast", "cross", "determinant", "distance", "dot", "extractBits",
                                       "faceForward", "frexp", "insertBits", "ldexp", "length", "mix", "modf",
                                       "normalize", "quantizeToF16", "reflect", "refract", "smoothstep", "transpose"});
  return std::ranges::contains(names, name) || name.starts_with("pack") || name.starts_with("unpack");
}

bool is_plain_fraction(std::string_view token) {
  return token.size() > 1 && token.contains('.') && token.find_first_not_of("0123456789.") == std::string_view::npos;
}

class LateConstants {
 public:
  explicit LateConstants(std::string_view source) : source_(source), tokens_(source) {
    count_declarations();
    for (int level = 0; level < most_constant_levels && find_more();) ++level;
  }

  std::string rewritten() {
    size_t done = 0;
    for (size_t at = 0, local_end = 0; at < tokens_.size() && !overgrown(); ++at) {
      text_ += source_.substr(done, tokens_.offset_of(at) - done);
      done = tokens_.offset_of(at);
      if (is_global_declaration(at)) {
        at = tokens_.find(at, ";");
        const std::string_view declaration = source_.substr(done, end_of(at) - done);
        text_.append(std::ranges::count(declaration, '\n'), '\n');
      } else if (locals_.contains(at)) {
        text_ += "let";
        local_end = tokens_.find(at, ";");
      } else {
        write(at, at < local_end ? 1 : 0);
      }
      done = end_of(at);
    }
    return overgrown() ? std::string(source_) : text_.append(source_.substr(done));
  }

 private:
  [[nodiscard]] bool overgrown() const { return spent_ > most_growth; }
  [[nodiscard]] size_t end_of(size_t at) const { return tokens_.offset_of(at) + tokens_[at].size(); }
  [[nodiscard]] bool is_global_declaration(size_t at) const {
    return tokens_[at] == "const" && globals_.contains(tokens_[at + 1]);
  }

  void count_declarations() {
    for (size_t at = 1; at < tokens_.size(); ++at) {
      const std::string_view before = tokens_[at - 1];
      const bool after_keyword = before == "let" || before == "var" || before == "const" || before == "override";
      const bool after_space = before == ">" && tokens_[at + 1] == "=";
      if (tokens_.is_name(at) && (after_keyword || after_space || tokens_[at + 1] == ":")) ++declarations_[tokens_[at]];
    }
  }

  bool find_more() {
    const size_t known = late_names_.size() + locals_.size();
    for (size_t at = 0, body_end = 0; at < tokens_.size(); ++at) {
      if (tokens_[at] == "{" && at >= body_end) body_end = tokens_.after(at);
      if (tokens_[at] != "const") continue;
      const size_t end = tokens_.find(at, ";");
      bool is_late = false;
      // A name that is declared twice may mean another thing where the constant is used.
      bool is_movable = end < tokens_.size() && tokens_.find(at, "=") < end;
      for (size_t part = at + 1; part < end; ++part) {
        is_late |= is_late_function(tokens_[part]) || late_names_.contains(tokens_[part]);
        is_movable &= tokens_[part - 1] == "." || declarations_[tokens_[part]] <= 1;
      }
      const bool is_local = at < body_end;
      if (is_late && is_local) locals_.insert(at);
      if (is_late && !is_local && is_movable) globals_[tokens_[at + 1]] = at;
      if (is_late && (is_local || is_movable)) late_names_.insert(tokens_[at + 1]);
      at = end;
    }
    return late_names_.size() + locals_.size() > known;
  }

  void write(size_t at, int level) {
    const auto global = tokens_[at - 1] != "." ? globals_.find(tokens_[at]) : globals_.end();
    if (global == globals_.end() || level > most_constant_levels) {
      text_ += tokens_[at];
      // With no type among its arguments, wgpu would still try to evaluate the call.
      if (level > 0 && is_plain_fraction(tokens_[at])) text_ += 'f';
      return;
    }
    const size_t equals = tokens_.find(global->second, "=");
    const bool is_typed = tokens_[global->second + 2] == ":";
    // An array's constructor takes elements, and not an array.
    if (is_typed && tokens_[global->second + 3] != "array") write_all(global->second + 3, equals, level);
    text_ += '(';
    write_all(equals + 1, tokens_.find(equals, ";"), level);
    text_ += ')';
  }

  void write_all(size_t first, size_t end, int level) {
    for (size_t at = first; at < end && !overgrown(); ++at) {
      spent_ += tokens_[at].size() + 1;
      if (tokens_.offset_of(at) != end_of(at - 1)) text_ += ' ';
      write(at, level + 1);
    }
  }

  std::string_view source_;
  Tokens tokens_;
  std::map<std::string_view, int> declarations_;
  std::set<std::string_view> late_names_;
  std::map<std::string_view, size_t> globals_;  // each with the place of its keyword
  std::set<size_t> locals_;
  std::string text_;
  size_t spent_ = 0;
};

}  // namespace

std::string with_late_constants(std::string_view source) {
  return LateConstants(source).rewritten();
}

}  // namespace gpuwhy::wgsl
