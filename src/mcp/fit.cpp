#include "mcp/fit.h"

#include <algorithm>

namespace gpuwhy::mcp {
namespace {

using Pointer = Json::json_pointer;

// The items of a short list, such as a draw's shaders, share its room. A longer list keeps whole items.
constexpr size_t longest_short_list = 8;
// Anything this small is kept whole, and a member gets at least this much room.
constexpr size_t least_room = 200;

size_t size_of(const Json& value) {
  return json_text(value).size();
}

// How many of the first items, or members, fit. At least one does, so that paging always gets on.
size_t whole_items(const Json& value, size_t room) {
  size_t count = 0;
  size_t used = 0;
  for (const auto& [key, item] : value.items()) {
    used += value.is_object() ? key.size() + 4 + std::min(size_of(item), least_room) : size_of(item) + 1;
    if (used > room) break;
    ++count;
  }
  return std::min(std::max<size_t>(count, 1), value.size());
}

size_t whole_bytes(const std::string& text, size_t room) {
  size_t count = 0;
  for (size_t used = 0; count < text.size() && used < room; ++count) {
    const auto byte = static_cast<uint8_t>(text[count]);
    used += byte == '\n' || byte == '\t' || byte == '"' || byte == '\\' ? 2 : byte < 0x20 ? 6 : 1;
  }
  // A character of UTF-8 has at most three more bytes.
  for (int more = 0; more < 3 && count < text.size() && (text[count] & 0xc0) == 0x80; ++more) ++count;
  return count;
}

void erase_items(Json& value, size_t first, size_t end) {
  value.erase(std::next(value.begin(), first), std::next(value.begin(), end));
}

class Cutter {
 public:
  // `skipped` of its items, members or bytes have been taken off its start.
  void fit(Json& value, size_t room, const Pointer& at, size_t skipped = 0) {
    room = std::max(room, least_room);
    if (value.empty() || size_of(value) <= room) return;
    if (value.is_string()) {
      auto& text = value.get_ref<std::string&>();
      const size_t kept = whole_bytes(text, room);
      note(at, skipped + kept, skipped + text.size());
      return text.resize(kept);
    }
    if (value.is_object() || value.size() > std::min(longest_short_list, room / least_room)) {
      const size_t kept = whole_items(value, room);
      note(at, skipped + kept, skipped + value.size());
      erase_items(value, kept, value.size());
    }
    share(value, room, at, skipped);
  }

  void add_notes(Json& answer) {
    if (!notes_.empty()) answer["cut"] = std::move(notes_);
  }

 private:
  // Small items stay whole, and the large ones get equal parts of what they leave.
  void share(Json& value, size_t room, const Pointer& at, size_t skipped) {
    struct Item {
      size_t size;
      Json* value;
      Pointer at;
    };
    std::vector<Item> items;
    for (const auto& [key, item] : value.items()) {
      items.push_back({size_of(item), &item, value.is_object() ? at / key : at / (skipped + items.size())});
      room -= std::min(room, value.is_object() ? key.size() + 4 : 1);
    }
    std::ranges::stable_sort(items, {}, &Item::size);
    for (size_t left = items.size(); const Item& item : items) {
      const size_t part = room / left--;
      if (item.size > part) fit(*item.value, part, item.at);
      room -= std::min(item.size, part);
    }
  }

  void note(const Pointer& at, size_t kept, size_t total) {
    if (kept < total) notes_.push_back({{"part", at.to_string()}, {"part_offset", kept}, {"total", total}});
  }

  Json notes_ = Json::array();
};

// The last list, since a table's rows follow its columns.
Json* paged_list(Json& answer) {
  Json* list = nullptr;
  for (Json& member : answer) {
    if (member.is_array()) list = &member;
  }
  return answer.value("total", Json()).is_number_integer() ? list : nullptr;
}

}  // namespace

Json fit_answer(Json answer, std::optional<int64_t> offset) {
  std::optional<int64_t> next;
  if (Json* list = offset ? paged_list(answer) : nullptr) {
    const size_t besides = size_of(answer) - size_of(*list);
    const size_t room = most_answer_bytes - std::min(besides + least_room, most_answer_bytes);
    erase_items(*list, whole_items(*list, room), list->size());
    if (std::ssize(*list) < answer["total"].get<int64_t>() - *offset) next = *offset + std::ssize(*list);
  }
  Cutter cutter;
  cutter.fit(answer, most_answer_bytes, Pointer());
  if (next) answer["next_offset"] = *next;
  cutter.add_notes(answer);
  return answer;
}

Result<Json> fit_part(Json answer, const std::string& pointer, size_t offset) {
  Json value;
  try {
    value = std::move(answer.at(Pointer(pointer)));
  } catch (const Json::exception&) {
    return fail("the answer has no part `{}`; give one from its `cut`, with the other arguments unchanged", pointer);
  }
  if (value.is_string()) value.get_ref<std::string&>().erase(0, offset);
  if (value.is_structured()) erase_items(value, 0, std::min(offset, value.size()));
  Cutter cutter;
  cutter.fit(value, most_answer_bytes, Pointer(pointer), offset);
  Json part{{"part", pointer}, {"part_offset", offset}, {"value", std::move(value)}};
  cutter.add_notes(part);
  return part;
}

}  // namespace gpuwhy::mcp
