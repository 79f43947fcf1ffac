#pragma once

#include <map>
#include <optional>

#include "base/file.h"
#include "base/hash.h"

namespace gpuwhy::repro {

// The files of a project. They are written to a draft, so that the user's folder changes only once all are there.
// Every path is our own: none comes from a capture.
class ProjectFolder {
 public:
  // Without `force`, the folder must be empty or missing.
  static Result<ProjectFolder> begin(const Path& folder, bool force);

  // These three keep their first error for check().
  void write(const std::string& path, std::string_view text);
  // Gives their offset in data.bin. Equal bytes are stored once.
  uint64_t store(ByteView bytes);
  // Gives its path.
  std::string store_shader(ByteView code);
  [[nodiscard]] Result<void> check() const { return status_; }
  [[nodiscard]] uint64_t data_bytes() const { return data_bytes_; }

  // Replaces files of the same names, unless one is `input`. Of the others it removes only those that an earlier export
  // wrote, and that nobody has changed.
  Result<void> install(const Path& input);

 private:
  ProjectFolder(Path folder, TemporaryFolder draft, File data)
      : folder_(std::move(folder)), draft_(std::move(draft)), data_(std::move(data)) {}

  [[nodiscard]] Result<void> check_room_for(const Path& path, const Path& input) const;
  [[nodiscard]] std::vector<Path> leftovers() const;

  Path folder_;
  TemporaryFolder draft_;
  File data_;
  uint64_t data_bytes_ = 0;
  std::map<Hash128, uint64_t> offsets_;
  std::map<Hash128, std::string> shaders_;
  std::map<std::string, uint64_t> hashes_;  // by path
  Result<void> status_;
};

}  // namespace gpuwhy::repro
