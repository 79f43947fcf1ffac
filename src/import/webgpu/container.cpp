#include "import/webgpu/container.h"

#include <fstream>

#include "base/base64.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "capture/blobs.h"
#include "webgpu/forms.h"

namespace gpuwhy::import::wgpuc {
namespace {

using namespace webgpu;

constexpr std::string_view magic = "WGPUCAP ";
constexpr uint64_t blob_alignment = 8;
constexpr uint64_t piece_bytes = capture::Blobs::piece_bytes;
// Of one command or object. More would not fit the memory that an import may take.
constexpr size_t most_values_in_a_part = 4'000'000;

std::unexpected<Error> cut_off(const std::string& shown) {
  return fail("{} is cut off; copy it again from its source, or export it again", shown);
}

// Builds the values of a document one at a time, so that the document is never whole in memory.
class Splitter : public nlohmann::json_sax<Json> {
 public:
  using Take = std::function<Result<void>(std::string_view key, Json value)>;

  Splitter(const std::string& shown, Take take) : shown_(shown), take_(std::move(take)) {}

  Result<void> read(std::istream& in) {
    Json::sax_parse(in, this, Json::input_format_t::json, false);
    return !state_ && in.eof() ? cut_off(shown_) : state_;
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    if (!open_.empty())
      open_.back().key = std::move(name);
    else if (depth_ == 1)
      section_ = std::move(name);
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    state_ = fail("{} is not valid JSON, {} bytes into its text; export it again", shown_, position);
    return false;
  }

 private:
  struct Open {
    Json value;
    std::string key;
  };

  [[nodiscard]] bool is_split() const {
    return section_ == "objects" || section_ == "commands" || section_ == "validationErrors" ||
           section_ == "payloadTable";
  }

  bool open(Json empty) {
    if (++depth_ > deepest_json) {
      state_ =
          fail("{} nests its JSON more than {} deep, which no capture does; export it again", shown_, deepest_json);
      return false;
    }
    if (depth_ > 2 || (depth_ == 2 && !is_split())) open_.push_back({std::move(empty)});
    return true;
  }

  bool close() {
    --depth_;
    if (open_.empty()) return true;
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(value));
  }

  bool add(Json value) {
    if (open_.empty()) {
      values_ = 0;
      if (depth_ > 1 || !is_split()) state_ = take_(section_, std::move(value));
    } else if (++values_ > most_values_in_a_part) {
      state_ = fail("{} has a command or an object of more than {} values; capture a smaller frame", shown_,
                    most_values_in_a_part);
    } else if (Open& holder = open_.back(); holder.value.is_array()) {
      holder.value.push_back(std::move(value));
    } else {
      holder.value.get_ref<Json::object_t&>().emplace_back(std::move(holder.key), std::move(value));
    }
    return state_.has_value();
  }

  const std::string& shown_;
  Take take_;
  std::vector<Open> open_;
  std::string section_;
  int depth_ = 0;
  size_t values_ = 0;
  Result<void> state_;
};

// Gives where the JSON begins and ends.
Result<std::pair<uint64_t, uint64_t>> read_header(std::string_view head, uint64_t size, const std::string& shown) {
  const size_t end = head.find('\n');
  if (end == std::string_view::npos && size <= head.size()) return cut_off(shown);
  const std::string_view line = head.substr(magic.size(), end - magic.size());
  const size_t space = std::min(line.find(' '), line.size());
  const auto version = parse_number<uint64_t>(line.substr(0, space));
  const auto length = parse_number<uint64_t>(line.substr(std::min(space + 1, line.size())));
  if (version > 1)
    return fail("{} has container version {}, which is newer than gpuwhy reads; update gpuwhy", shown, *version);
  if (!version || !length || end == std::string_view::npos)
    return fail("{} has a damaged first line; copy it again as a binary file, or export it again", shown);
  if (*length > size - end - 1) return cut_off(shown);
  return std::pair(end + 1, end + 1 + *length);
}

Result<void> read_blobs(const File& file, uint64_t base, std::span<const std::array<uint64_t, 3>> table,
                        const std::string& shown, const Parts& parts) {
  const uint64_t size = TRY(file.size());
  uint64_t total = 0;
  for (const auto& [payload, offset, length] : table) {
    if (base + offset + length > size && length > 0) {
      return fail(
          "payload {} of {} ends at byte {}, outside the file's {}, so it is cut off or damaged; copy it again, or "
          "export it again",
          payload, shown, base + offset + length, size);
    }
    if ((total += length) > 2 * size) return fail("the payloads of {} overlap; export it again", shown);
  }
  Bytes piece(piece_bytes);
  for (const auto& [payload, offset, length] : table) {
    for (uint64_t done = 0; done < length; done += piece_bytes) {
      const std::span<uint8_t> part = std::span(piece).first(std::min(piece_bytes, length - done));
      if (TRY(file.read_at(base + offset + done, part)) < part.size()) return cut_off(shown);
      TRY(parts.bytes(static_cast<int64_t>(payload), done, part));
    }
  }
  return {};
}

Result<void> read_payload_lines(std::istream& in, const std::string& shown, const Parts& parts) {
  while (!(in >> std::ws).eof()) {
    Json line = Json::object();
    TRY(Splitter(shown, [&](std::string_view key, Json value) -> Result<void> {
          if (key == "base64" || key == "__payloadId") line[key] = std::move(value);
          return {};
        }).read(in));
    if (!at(line, "__payloadId").is_number_unsigned())
      return fail("{} has a line that is no payload after its first; export it again", shown);
    TRY(give_base64(parts, static_cast<int64_t>(whole_in(line["__payloadId"])), at(line, "base64"), shown));
  }
  return {};
}

}  // namespace

Result<void> give_base64(const Parts& parts, int64_t payload, const Json& text, const std::string& shown) {
  const std::optional<Bytes> bytes = from_base64(text_in(text));
  if (!bytes) return fail("{} has a payload that is not base64; export it again", shown);
  for (uint64_t done = 0; done < bytes->size(); done += piece_bytes)
    TRY(parts.bytes(payload, done, ByteView(*bytes).subspan(done, std::min(piece_bytes, bytes->size() - done))));
  return {};
}

Result<void> read_container(const Path& path, const std::string& shown, const Parts& parts) {
  const File file = TRY(File::open(path));
  std::array<uint8_t, 64> first{};
  const std::string_view head = as_text(std::span(first).first(TRY(file.read_at(0, first))));
  const bool is_binary = head.starts_with(magic);
  const auto [begin, end] =
      is_binary ? TRY(read_header(head, TRY(file.size()), shown)) : std::pair<uint64_t, uint64_t>();

  std::ifstream in(path, std::ios::binary);
  in.seekg(static_cast<std::streamoff>(begin));
  std::vector<std::array<uint64_t, 3>> table;
  uint64_t slots = 0;
  TRY(Splitter(shown, [&](std::string_view key, Json value) -> Result<void> {
        TRY(InterruptGuard::check());
        if (key != "payloadTable") return parts.value(key, std::move(value));
        const uint64_t payload = slots++;
        if (value.is_null()) return {};
        if (!item(value, 0).is_number_unsigned() || !item(value, 1).is_number_unsigned())
          return fail("payload {} of {} lies outside the file; export it again", payload, shown);
        table.push_back({payload, whole_in(value[0]), whole_in(value[1])});
        return {};
      }).read(in));
  if (!is_binary) return read_payload_lines(in, shown, parts);
  if (std::cmp_greater(std::streamoff(in.tellg()), end))
    return fail("the JSON of {} is longer than its first line says; copy it again as a binary file", shown);
  return read_blobs(file, round_up(end, blob_alignment), table, shown, parts);
}

}  // namespace gpuwhy::import::wgpuc
