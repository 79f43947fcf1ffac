#include "recorder/record_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>

namespace gpuwhy::recorder {
namespace {

constexpr uint64_t smallest_block = 128;
constexpr uint64_t growth_bytes = 256 << 10;

// Allocated, not merely sized: a store to a hole in a file on a full disk raises SIGBUS.
bool grow(const File& file, uint64_t from, uint64_t to) {
  return ::posix_fallocate(file.descriptor(), static_cast<off_t>(from), static_cast<off_t>(to - from)) == 0;
}

}  // namespace

std::unique_ptr<RecordFile> RecordFile::create() {
  const char* folder = std::getenv(flight::folder_variable);  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) return nullptr;
  const flight::Time started = flight::now();
  const Path path = Path(folder) / std::format("{}-{}{}", ::getpid(), started, flight::record_extension);
  std::error_code ignored;
  Result<File> file = File::create(path).and_then([&](const File&) { return File::open_for_update(path); });
  void* base = file && grow(*file, 0, sizeof(flight::Header))
                   ? ::mmap(nullptr, flight::largest_record, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor(), 0)
                   : MAP_FAILED;
  if (base == MAP_FAILED) {
    std::filesystem::remove(path, ignored);
    return nullptr;
  }
  std::unique_ptr<RecordFile> record(new RecordFile(path, *std::move(file), static_cast<uint8_t*>(base)));
  flight::Facts& facts = record->facts();
  facts.process = ::getpid();
  facts.started = started;
  facts.program.set(std::filesystem::read_symlink("/proc/self/exe", ignored).native());
  facts.crumbs = 1;
  flight::publish(facts.signature, flight::record_signature);
  return record;
}

RecordFile::~RecordFile() {
  if (!frozen_) ::unlink(path_.c_str());
  ::munmap(base_, flight::largest_record);
}

flight::Offset RecordFile::allocate(size_t bytes) {
  const uint64_t size = std::bit_ceil(std::max(bytes + sizeof(flight::Block), smallest_block));
  const std::scoped_lock lock(mutex_);
  if (frozen_) return 0;
  if (size < flight::largest_record) {
    if (std::vector<flight::Offset>& unused = free_blocks_[std::countr_zero(size)]; !unused.empty()) {
      const flight::Offset block = unused.back();
      unused.pop_back();
      return block;
    }
  }
  const uint64_t wanted = round_up(end_ + size, growth_bytes);
  if (wanted > flight::largest_record || (wanted > file_size_ && !grow(file_, file_size_, wanted))) {
    ++facts().refused_blocks;
    return 0;
  }
  file_size_ = wanted;
  const auto block = static_cast<flight::Offset>(std::exchange(end_, end_ + size));
  head(block).size = size;
  return block;
}

void RecordFile::release(flight::Offset block) {
  const std::scoped_lock lock(mutex_);
  if (block == 0 || frozen_) return;
  publish(block, flight::Block::Kind::free);
  free_blocks_[std::countr_zero(head(block).size)].push_back(block);
}

uint32_t RecordFile::take_crumb() {
  const std::scoped_lock lock(mutex_);
  if (frozen_) return 0;
  if (free_crumbs_.empty()) return facts().crumbs < flight::most_crumbs ? facts().crumbs++ : 0;
  const uint32_t crumb = free_crumbs_.back();
  free_crumbs_.pop_back();
  return crumb;
}

void RecordFile::release_crumb(uint32_t crumb) {
  const std::scoped_lock lock(mutex_);
  if (crumb != 0) free_crumbs_.push_back(crumb);
}

}  // namespace gpuwhy::recorder
