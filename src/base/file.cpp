#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace gpuwhy {
namespace {

std::string reason(int error_number) {
  return std::generic_category().message(error_number);
}

std::unexpected<Error> read_failure(const Path& path, int error_number) {
  return fail("cannot read {}: {}; check the path and its permissions", path.string(), reason(error_number));
}

}  // namespace

std::unexpected<Error> write_failure(const Path& path, int error_number) {
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG) {
    return fail("cannot write {}: the disk is full ({}); free some space, or write it elsewhere", path.string(),
                reason(error_number));
  }
  return fail("cannot write {}: {}; choose a folder that exists and that you may write to", path.string(),
              reason(error_number));
}

Result<File> File::open(const Path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return read_failure(path, errno);
  return File(descriptor, path);
}

Result<File> File::open_for_update(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return write_failure(path, errno);
  return File(descriptor, path);
}

Result<File> File::create(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) return write_failure(path, errno);
  return File(descriptor, path);
}

Result<File> File::create_scratch(const Path& folder) {
  std::string name = folder / "scratch-XXXXXX";
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return write_failure(folder, errno);
  ::unlink(name.c_str());
  return File(descriptor, name);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)), end_(other.end_) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  std::swap(end_, other.end_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Result<void> File::append(ByteView bytes) {
  TRY(write_at(end_, bytes));
  end_ += bytes.size();
  return {};
}

Result<void> File::write_at(uint64_t offset, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return write_failure(path_, errno);
    bytes = bytes.subspan(written);
    offset += written;
  }
  return {};
}

Result<size_t> File::read_at(uint64_t offset, std::span<uint8_t> into) const {
  size_t total = 0;
  while (total < into.size()) {
    const ssize_t got =
        ::pread(descriptor_, into.data() + total, into.size() - total, static_cast<off_t>(offset + total));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return read_failure(path_, errno);
    if (got == 0) break;
    total += got;
  }
  return total;
}

Result<uint64_t> File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) return read_failure(path_, errno);
  return status.st_size;
}

Result<TemporaryFolder> TemporaryFolder::beside(const Path& path, const std::string& name_start) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    return fail("cannot write {}: it is a folder; name a file inside it", path.string());
  }
  // Renaming over a device or a pipe would destroy it.
  if (std::filesystem::is_other(path, error)) {
    return fail("cannot write {}: it is not an ordinary file; name one with -o", path.string());
  }
  std::string name = std::filesystem::absolute(path, error).parent_path() / (name_start + "XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) return write_failure(path, errno);
  return TemporaryFolder(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

Result<void> replace_file(const Path& finished, const Path& destination) {
  const File file = TRY(File::open(finished));
  if (::fsync(file.descriptor()) != 0) return write_failure(destination, errno);
  if (::rename(finished.c_str(), destination.c_str()) != 0) return write_failure(destination, errno);
  return {};
}

Result<std::string> read_file(const Path& path) {
  constexpr uint64_t largest = uint64_t{1} << 30;
  const File file = TRY(File::open(path));
  const uint64_t size = TRY(file.size());
  if (size > largest) return fail("{} is larger than 1 GiB; check the path", path.string());
  std::string text(size, '\0');
  text.resize(TRY(file.read_at(0, {reinterpret_cast<uint8_t*>(text.data()), text.size()})));
  return text;
}

Result<void> write_file(const Path& path, ByteView bytes) {
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(path));
  const Path draft = folder.path() / path.filename();
  TRY(TRY(File::create(draft)).append(bytes));
  return replace_file(draft, path);
}

}  // namespace gpuwhy
