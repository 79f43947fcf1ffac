#pragma once

#include <filesystem>

#include "base/bytes.h"
#include "base/result.h"

namespace gpuwhy {

using Path = std::filesystem::path;

// An open file. Its errors name the file, the cause and the next step.
class File {
 public:
  static Result<File> open(const Path& path);
  static Result<File> open_for_update(const Path& path);
  static Result<File> create(const Path& path);
  // A file with no name, which disappears when it is closed.
  static Result<File> create_scratch(const Path& folder);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  Result<void> append(ByteView bytes);
  Result<void> write_at(uint64_t offset, ByteView bytes);
  // Returns how many bytes were read, which is less than asked only at the end of the file.
  [[nodiscard]] Result<size_t> read_at(uint64_t offset, std::span<uint8_t> into) const;
  [[nodiscard]] Result<uint64_t> size() const;
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  File(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  Path path_;
  uint64_t end_ = 0;
};

// The error for a failed write, from errno.
std::unexpected<Error> write_failure(const Path& path, int error_number);

// A new private folder, removed with all that it holds when this goes.
class TemporaryFolder {
 public:
  // Beside `path`, so that a file made in it can be renamed to `path`.
  static Result<TemporaryFolder> beside(const Path& path, const std::string& name_start = ".gpuwhy-");

  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  explicit TemporaryFolder(Path path) : path_(std::move(path)) {}

  Path path_;
};

// Flushes `finished` to the disk, then renames it, so that `destination` is either the old file or the whole new one.
Result<void> replace_file(const Path& finished, const Path& destination);

// Of up to 1 GiB.
Result<std::string> read_file(const Path& path);
// Writes a whole file by way of replace_file.
Result<void> write_file(const Path& path, ByteView bytes);

}  // namespace gpuwhy
