// A pipeline's name, and its stages from the metadata of its code object.

#include <elf.h>

#include <map>

#include "crash/rgd/parts.h"

namespace gpuwhy::crash::rgd {
namespace {

constexpr size_t correlation_bytes = 96;
constexpr uint32_t metadata_note = 32;
constexpr size_t deepest_metadata = 16;

// Picks `.shaders: {.STAGE: {.api_shader_hash: [LOW, HIGH]}}` out of MessagePack, and keeps none of the rest.
class StageReader : public nlohmann::json_sax<Json> {
 public:
  bool key(string_t& name) override {
    keys_.back() = name;
    if (at(1, ".shaders") && name.starts_with('.')) shaders.push_back({.stage = name.substr(1)});
    return true;
  }
  bool number_unsigned(number_unsigned_t value) override {
    if (at(1, ".api_shader_hash") && at(3, ".shaders") && !shaders.empty() && shaders.back().hash.size() < 32)
      shaders.back().hash.insert(0, std::format("{:016x}", value));
    return true;
  }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

  std::vector<Shader> shaders;

 private:
  [[nodiscard]] bool at(size_t levels_up, std::string_view name) const {
    return keys_.size() > levels_up && keys_[keys_.size() - 1 - levels_up] == name;
  }
  bool enter() {
    keys_.emplace_back();
    return keys_.size() < deepest_metadata;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::string> keys_;
};

ByteView part_of(ByteView bytes, uint64_t at, uint64_t size) {
  return at <= bytes.size() && size <= bytes.size() - at ? bytes.subspan(at, size) : ByteView();
}

std::vector<Shader> shaders_in(ByteView elf) {
  const auto head = field<Elf64_Ehdr>(elf, 0);
  const ByteView sections = part_of(elf, head.e_shoff, head.e_shnum * sizeof(Elf64_Shdr));
  for (size_t at = 0; at < sections.size(); at += sizeof(Elf64_Shdr)) {
    const auto section = field<Elf64_Shdr>(sections, at);
    if (section.sh_type != SHT_NOTE) continue;
    const ByteView notes = part_of(elf, section.sh_offset, section.sh_size);
    for (uint64_t next = 0; next < notes.size();) {
      const auto note = field<Elf64_Nhdr>(notes, next);
      const uint64_t start = next + sizeof(note) + round_up(note.n_namesz, 4);
      next = start + round_up(note.n_descsz, 4);
      if (note.n_type != metadata_note) continue;
      StageReader reader;
      const ByteView metadata = part_of(notes, start, note.n_descsz);
      Json::sax_parse(metadata.begin(), metadata.end(), &reader, Json::input_format_t::msgpack, false);
      return std::move(reader.shaders);
    }
    break;
  }
  return {};
}

}  // namespace

Result<void> describe_pipelines(Container& container, Crash& crash) {
  std::map<uint64_t, Pipeline*> wanted;
  for (Pipeline& pipeline : crash.pipelines) wanted[pipeline.id] = &pipeline;
  using Hash = std::pair<uint64_t, uint64_t>;
  std::map<Hash, Pipeline*> by_code;
  for (const Chunk* chunk : container.named("PsoCorrelation")) {
    const Bytes rows = TRY(container.data(*chunk));
    for (size_t at = 0; chunk->version == 3 && at + correlation_bytes <= rows.size(); at += correlation_bytes) {
      const auto found = wanted.find(field<uint64_t>(rows, at + 8));
      if (found == wanted.end()) continue;
      found->second->name = text_at(rows, at + 32, 64);
      by_code[{field<uint64_t>(rows, at + 16), field<uint64_t>(rows, at + 24)}] = found->second;
    }
  }
  for (const Chunk* chunk : container.named("CodeObject")) {
    const Bytes head = TRY(container.header(*chunk));
    const auto found = by_code.extract({field<uint64_t>(head, 8), field<uint64_t>(head, 16)});
    if (!found.empty()) found.mapped()->shaders = shaders_in(TRY(container.data(*chunk)));
  }
  return {};
}

}  // namespace gpuwhy::crash::rgd
