#include "replay/checkpoints.h"

#include <chrono>

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

// Less play than this is lost in the time that starting a command takes.
constexpr double shortest_spacing_seconds = 0.002;
// Saving may take this share of the time that playing does.
constexpr double saving_share = 0.25;
// Each is an allocation, and a driver may allow only 4,096.
constexpr uint64_t most_image_copies = 2500;
constexpr uint64_t bound_state_bytes = 4096;

}  // namespace

Checkpoints::Checkpoints(Setup& setup, const Survey& survey, Batch& batch)
    : survey_(survey), batch_(batch), copies_(batch), record_bytes_(bound_state_bytes) {
  for (const auto& [id, layouts] : setup.first_layouts)
    first_layouts_.emplace_back(setup.graph.find<Image>(id), &layouts);
  uint64_t images = 0;
  for (const Part& part : survey.parts) {
    whole_bytes_ += part.bytes;
    record_bytes_ += sizeof(std::shared_ptr<PartCopy>) + (part.image != nullptr ? 128 : 0);
    if (part.image != nullptr) ++images;
  }
  if (images > most_image_copies) whole_bytes_ = UINT64_MAX / 2;
}

void Checkpoints::set_budget(uint64_t bytes) {
  if (bytes > budget_) least_seconds_ = shortest_spacing_seconds;
  budget_ = bytes;
  while (this->bytes() > budget_) drop_one();
}

void Checkpoints::drop_one() {
  // The first spares a restart, and play is likely to go on from the last.
  auto victim = std::prev(all_.end());
  double shortest = HUGE_VAL;
  for (auto one = std::next(all_.begin()); one != all_.end() && std::next(one) != all_.end(); ++one) {
    const double joined = one->second.seconds + std::next(one)->second.seconds;
    if (joined < shortest) std::tie(shortest, victim) = std::pair(joined, one);
  }
  if (const auto next = std::next(victim); next != all_.end()) next->second.seconds = shortest;
  least_seconds_ = std::max(least_seconds_, victim->second.seconds);
  all_.erase(victim);
}

std::shared_ptr<const PartCopy> Checkpoints::shared_copy(size_t part, Position position, Iterator next) const {
  for (const auto neighbour : {next != all_.begin() ? std::prev(next) : all_.end(), next}) {
    if (neighbour != all_.end() && !survey_.parts[part].may_differ(neighbour->first, position))
      return neighbour->second.parts[part];
  }
  return nullptr;
}

uint64_t Checkpoints::new_bytes(Position position) const {
  const auto next = all_.upper_bound(position);
  uint64_t sum = record_bytes_;
  for (size_t part = 0; part < survey_.parts.size(); ++part) {
    if (shared_copy(part, position, next) == nullptr) sum += survey_.parts[part].bytes;
  }
  return sum;
}

double Checkpoints::spacing_seconds(Position position) const {
  return std::max(least_seconds_, static_cast<double>(new_bytes(position)) * seconds_per_byte_ / saving_share);
}

const Checkpoint* Checkpoints::last_up_to(Position position) const {
  const auto next = all_.upper_bound(position);
  return next != all_.begin() ? &std::prev(next)->second : nullptr;
}

Result<void> Checkpoints::save(Position position, Player::Paused paused, double seconds) {
  if (!has_room_for_one() || all_.contains(position)) return {};
  while (!all_.empty() && (bytes() + new_bytes(position) > budget_ || copies_.images() > most_image_copies)) drop_one();

  const auto start = std::chrono::steady_clock::now();
  const uint64_t bytes_before = copies_.bytes();
  const auto next = all_.upper_bound(position);
  Checkpoint checkpoint{position, std::move(paused), seconds};
  for (const auto& [image, first] : first_layouts_) {
    if (image->layouts != *first || image->displaced || std::ranges::contains(image->discarded, true))
      checkpoint.images[image] = {image->layouts, image->discarded, image->displaced};
  }
  for (size_t part = 0; part < survey_.parts.size(); ++part) {
    std::shared_ptr<const PartCopy> copy = shared_copy(part, position, next);
    if (copy == nullptr) copy = copies_.save(survey_.parts[part]).value_or(nullptr);
    if (copy == nullptr) break;
    checkpoint.parts.push_back(std::move(copy));
  }
  TRY(batch_.run());
  if (checkpoint.parts.size() < survey_.parts.size()) {
    checkpoint.parts.clear();
    set_budget(bytes() / 2);
    return {};
  }

  // A small copy is all overhead, which the shortest spacing covers.
  if (const uint64_t copied = copies_.bytes() - bytes_before; copied >= 1 << 20) {
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    seconds_per_byte_ = taken.count() / static_cast<double>(copied);
  }
  if (next != all_.end()) next->second.seconds = std::max(next->second.seconds - seconds, 0.0);
  all_.emplace(position, std::move(checkpoint));
  return {};
}

void Checkpoints::restore(const Checkpoint& checkpoint, Position first, Position last) {
  // Layouts first, as changing those of a dead alias may spoil the live one.
  for (const auto& [image, at_first] : first_layouts_) {
    const auto changed = checkpoint.images.find(image);
    const bool as_first = changed == checkpoint.images.end();
    const std::vector<VkImageLayout>& layouts = as_first ? *at_first : changed->second.layouts;
    if (image->layouts != layouts) {
      batch_.transition(*image, layouts);
      image->layouts = layouts;
    }
    image->displaced = !as_first && changed->second.displaced;
    if (as_first) image->discarded.assign(layouts.size(), false);
    if (!as_first) image->discarded = changed->second.discarded;
  }
  batch_.barrier();
  for (size_t part = 0; part < survey_.parts.size(); ++part) {
    if (survey_.parts[part].may_differ(first, last)) copies_.restore(survey_.parts[part], *checkpoint.parts[part]);
  }
  batch_.barrier();
}

}  // namespace gpuwhy::replay
