#pragma once

#include <vector>

#include "export/project_folder.h"

namespace gpuwhy::repro {

// Deals statements out to functions, which main() calls in order, and those to files. Both are kept small, since a
// compiler's time and memory grow faster than a function does.
class Sources {
 public:
  explicit Sources(ProjectFolder& folder) : folder_(folder) {}

  // The next statements go to files whose names start with `stem`, and to functions whose names start with `function`.
  void enter(std::string_view stem, std::string_view function);
  // The same, in the same files.
  void enter(std::string_view function);
  // A comment in main(), before the next function.
  void heading(std::string_view text);

  // Without the indentation of its first line.
  void add(std::string_view statement);
  // Before the next statement, unless that begins a function.
  void leave_line() { wants_gap_ = true; }
  // A variable that all functions see.
  void declare(std::string_view type, std::string_view name);

  // `loads` are the statements that find the Vulkan functions. Gives the paths of the files to compile.
  std::vector<std::string> finish(std::string_view loads);

 private:
  void end_function();
  void end_file();

  ProjectFolder& folder_;
  std::string stem_;
  std::string function_;
  std::map<std::string, int> counts_;  // of each stem's files, and of each function's parts
  std::string body_;
  bool wants_gap_ = false;
  std::string file_;
  std::vector<std::string> paths_;
  std::string variables_;
  std::string prototypes_;
  std::string main_;
};

}  // namespace gpuwhy::repro
