#include "export/sources.h"

namespace gpuwhy::repro {
namespace {

constexpr size_t function_bytes = 32 << 10;
constexpr size_t file_bytes = 512 << 10;
constexpr std::string_view includes = "#include \"objects.h\"\n";

}  // namespace

void Sources::enter(std::string_view stem, std::string_view function) {
  enter(function);
  end_file();
  stem_ = stem;
}

void Sources::enter(std::string_view function) {
  end_function();
  function_ = function;
}

void Sources::heading(std::string_view text) {
  end_function();
  main_ += std::format("\n  // {}\n", text);
}

void Sources::add(std::string_view statement) {
  if (body_.size() > function_bytes) end_function();
  if (std::exchange(wants_gap_, false) && !body_.empty()) body_ += '\n';
  body_.append("  ").append(statement).append("\n");
}

void Sources::declare(std::string_view type, std::string_view name) {
  variables_ += std::format("inline {} {};\n", type, name);
}

void Sources::end_function() {
  if (body_.empty()) return;
  const int part = ++counts_[function_ + "()"];
  const std::string name = part == 1 ? function_ : std::format("{}_part_{}", function_, part);
  file_ += std::format("\nvoid {}() {{\n{}}}\n", name, std::exchange(body_, {}));
  prototypes_ += std::format("void {}();\n", name);
  main_ += std::format("  {}();\n", name);
  if (file_.size() > file_bytes) end_file();
}

void Sources::end_file() {
  if (file_.empty()) return;
  paths_.push_back(std::format("src/{}_{}.cpp", stem_, ++counts_[stem_]));
  folder_.write(paths_.back(), std::string(includes) + std::exchange(file_, {}));
}

std::vector<std::string> Sources::finish(std::string_view loads) {
  end_function();
  end_file();
  folder_.write("src/objects.h",
                std::format("#pragma once\n\n#include \"runtime.h\"\n\nvoid load_functions();\n\n{}", variables_));
  paths_.emplace_back("src/main.cpp");
  folder_.write(
      paths_.back(),
      std::format("{}\n{}\nint main(int count, char** arguments) {{\n  read_arguments(count, arguments);\n{}}}\n"
                  "\nvoid load_functions() {{\n{}}}\n",
                  includes, prototypes_, main_, loads));
  return paths_;
}

}  // namespace gpuwhy::repro
