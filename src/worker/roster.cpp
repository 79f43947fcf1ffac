#include "worker/roster.h"

#include <algorithm>
#include <fstream>

#include "base/text.h"

namespace gpuwhy::worker {
namespace {

constexpr uint64_t admission_lock = 0;
// Each holds a device, of which drivers have a limited number.
constexpr size_t most_workers = 8;

}  // namespace

Result<Roster> Roster::open() {
  const char* variable = std::getenv("TMPDIR");
  const Path temporary = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  const Path folder = std::filesystem::absolute(temporary / std::format("gpuwhy-{}", user_number()));
  TRY(make_private_folder(folder));
  return Roster(folder, TRY(Locks::open(folder / "locks")));
}

Path Roster::socket_of(Key key) const {
  return folder_ / std::format("{}.socket", key);
}

Path Roster::record_of(Key key) const {
  return folder_ / std::format("{}.memory", key);
}

std::optional<Holding> Roster::holding_of(Key key) const {
  Holding holding;
  std::ifstream stream(record_of(key));
  return stream >> holding.needed_bytes >> holding.spare_bytes >> holding.file ? std::optional(holding) : std::nullopt;
}

void Roster::record(Key key, const Holding& holding) const {
  // Over the old one, never after emptying it: a reader that found it empty would think the memory free.
  const Path path = record_of(key);
  std::fstream stream(path, std::filesystem::exists(path) ? std::ios::in | std::ios::out : std::ios::out);
  stream << std::format("{:20} {:20} ", holding.needed_bytes, holding.spare_bytes) << holding.file;
}

void Roster::forget(Key key) const {
  std::error_code ignored;
  std::filesystem::remove(socket_of(key), ignored);
  std::filesystem::remove(record_of(key), ignored);
}

std::vector<Key> Roster::keys() const {
  std::vector<std::pair<std::filesystem::file_time_type, Key>> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, ignored)) {
    const std::optional<Key> key = parse_number<Key>(entry.path().stem().native());
    if (key && entry.path().extension() == ".memory") found.emplace_back(entry.last_write_time(ignored), *key);
  }
  std::ranges::sort(found);
  std::vector<Key> keys;
  for (const auto& [time, key] : found) keys.push_back(key);
  return keys;
}

bool Roster::end(Key key) const {
  const std::optional<Channel> channel = Channel::connect(socket_of(key));
  forget(key);
  if (channel) channel->end_listener();
  return channel.has_value();
}

std::optional<uint64_t> Roster::admit(Key key, Holding wanted, uint64_t budget_bytes, bool running) const {
  locks_.lock(admission_lock);
  std::vector<std::pair<Key, uint64_t>> others;
  uint64_t held = 0;
  for (const Key other : keys()) {
    const Holding holding = holding_of(other).value_or(Holding{});
    if (other != key) held += others.emplace_back(other, holding.needed_bytes + holding.spare_bytes).second;
  }
  size_t count = others.size();
  for (const auto& [other, bytes] : others) {
    if (count < most_workers && held + wanted.needed_bytes + wanted.spare_bytes <= budget_bytes) break;
    if (!try_turn(other)) continue;
    end(other);
    locks_.unlock(other);
    held -= bytes;
    --count;
  }

  const uint64_t taken = held + wanted.needed_bytes;
  const bool admitted = running || count == 0 || (count < most_workers && taken <= budget_bytes);
  wanted.spare_bytes = std::min(wanted.spare_bytes, budget_bytes - std::min(taken, budget_bytes));
  if (admitted) record(key, wanted);
  locks_.unlock(admission_lock);
  return admitted ? std::optional(wanted.spare_bytes) : std::nullopt;
}

}  // namespace gpuwhy::worker
