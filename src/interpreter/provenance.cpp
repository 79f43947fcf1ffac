#include "interpreter/provenance.h"

namespace gpuwhy::interpreter {
namespace {

constexpr size_t most_nodes = 1 << 22;
constexpr size_t most_origins = 1 << 15;
constexpr uint64_t most_visits = 1 << 25;
constexpr size_t recent_nodes = 1 << 10;

void sort_unique(std::vector<uint32_t>& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace

Provenance::Provenance() : recent_(recent_nodes), origins_(1) {
  for (uint8_t bits = 0; bits < never_written; ++bits) nodes_.push_back({.doubts = bits});
  for (const char* text : {"a value is never written", "the compiler left a value undefined (OpUndef)"}) {
    nodes_.push_back({.a = static_cast<uint32_t>(causes_.size()), .kind = Kind::cause, .doubts = undefined});
    causes_.push_back({.doubt = undefined, .text = text});
  }
  nodes_.emplace_back();  // lost_read
}

Source Provenance::add(Kind kind, uint32_t a, uint32_t b) {
  Node node{.a = a, .b = b, .kind = kind};
  if (kind != Kind::read) node.doubts = nodes_[a].doubts | nodes_[b].doubts;
  if (kind == Kind::both && nodes_[a].kind == Kind::both && (nodes_[a].a == b || nodes_[a].b == b)) return a;

  Source& recent = recent_[(a * 31 + b * 7 + static_cast<uint32_t>(kind)) % recent_nodes];
  if (nodes_[recent].kind == kind && nodes_[recent].a == a && nodes_[recent].b == b) return recent;
  if (nodes_.size() >= most_nodes) {
    complete_ = false;
    return node.doubts;
  }
  nodes_.push_back(node);
  return recent = nodes_.size() - 1;
}

Source Provenance::join(std::span<const Cell> cells) {
  Source all = 0;
  for (const Cell& cell : cells) all = join(all, cell.source);
  return all;
}

Source Provenance::doubt(const Code& code, uint8_t doubt, const char* text, Id subject) {
  const auto [found, is_new] = cause_nodes_.try_emplace({&code, text}, nodes_.size());
  if (is_new) {
    nodes_.push_back({.a = static_cast<uint32_t>(causes_.size()), .kind = Kind::cause, .doubts = doubt});
    causes_.push_back({.code = &code, .doubt = doubt, .text = text, .subject = subject});
  }
  return found->second;
}

std::optional<uint32_t> Provenance::direct_read(Source source) const {
  // A read may be joined to what chose its index.
  const Node& node = nodes_[source];
  if (node.kind == Kind::both && nodes_[node.a].kind == Kind::choice) source = node.b;
  if (node.kind == Kind::both && nodes_[node.b].kind == Kind::choice) source = node.a;
  return nodes_[source].kind == Kind::read ? std::optional(nodes_[source].a) : std::nullopt;
}

Dependencies Provenance::resolve(Source source) {
  visited_.resize(nodes_.size());
  cause_matters_.resize(causes_.size());
  ++visit_;

  // Data comes first, so that a read which is both counts as data.
  Dependencies found;
  std::vector<Source> open{source};
  std::vector<Source> choices;
  for (std::vector<uint32_t>* reads : {&found.data, &found.control}) {
    while (!open.empty()) {
      const Source at = open.back();
      open.pop_back();
      if (std::exchange(visited_[at], visit_) == visit_) continue;
      if (++visits_ > most_visits) {
        complete_ = false;
        break;
      }
      const Node& node = nodes_[at];
      switch (node.kind) {
        case Kind::both:
          open.push_back(node.a);
          open.push_back(node.b);
          break;
        case Kind::choice: (reads == &found.data ? choices : open).push_back(node.a); break;
        case Kind::read: reads->push_back(node.a); break;
        case Kind::cause: cause_matters_[node.a] = true; break;
        case Kind::bare: complete_ &= at != lost_read; break;
      }
    }
    sort_unique(*reads);
    open = choices;
  }
  std::erase_if(found.control, [&](uint32_t read) { return std::ranges::binary_search(found.data, read); });
  return found;
}

std::vector<Cause> Provenance::causes() const {
  std::vector<Cause> found;
  for (size_t i = 0; i < cause_matters_.size(); ++i)
    if (cause_matters_[i]) found.push_back(causes_[i]);
  return found;
}

uint32_t Provenance::add_origin(Origin origin) {
  const auto index = static_cast<uint32_t>(origins_.size());
  if (index >= most_origins) {
    // From here on an instruction has one origin, whichever lane or turn of a loop it is in.
    const auto [found, is_new] = late_origins_.try_emplace({origin.code, origin.became_nan}, index);
    if (!is_new) return found->second;
  }
  if (origin.first == 0) origin.first = index;
  origins_.push_back(std::move(origin));
  return index;
}

}  // namespace gpuwhy::interpreter
