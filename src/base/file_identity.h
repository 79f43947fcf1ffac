#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>

namespace gpuwhy {

// Recognises an open file again, without keeping it open.
struct FileIdentity {
  static std::optional<FileIdentity> of(int descriptor) {
    struct stat status{};
    if (::fstat(descriptor, &status) != 0) return std::nullopt;
    // Each opening of a device, and each anonymous file, is a thing of its own with the same inode as the others.
    const bool shares_inode = S_ISCHR(status.st_mode) || ((status.st_mode & S_IFMT) == 0 && status.st_size == 0);
    return FileIdentity{status.st_dev, status.st_ino, shares_inode ? descriptor : -1};
  }

  uint64_t device;
  uint64_t inode;
  int descriptor;  // only where the inode does not tell

  bool operator==(const FileIdentity&) const = default;
};

}  // namespace gpuwhy
