#include "probe/printer.h"

#include "edit/creations.h"
#include "vulkan/state/shaders.h"

namespace gpuwhy::probe {
namespace {

using spirv::PrintHeader;
using spirv::PrintRecord;
using spirv::PrintSite;

constexpr uint64_t buffer_bytes = 16 << 20;
// No invocation is of this sort.
constexpr PrintHeader silent{.only = {PrintHeader::any - 1}};

}  // namespace

Printer::Printer(replay::Replayer& replayer) : replayer_(replayer), owner_(replayer.device().gpu()) {
  replayer.objects().set_adapter(
      [this](const vulkan::Object&, vulkan::CallRef creation, Arena& arena) { return adapt(creation, arena); });
}

Result<Printer::Module> Printer::module_of(ByteView code) {
  if (!spirv::may_print(code)) return Module{};
  const Hash128 hash = hash128(code);
  if (const auto known = modules_.find(hash); known != modules_.end()) return known->second;
  const size_t first = sites_.size();
  std::ranges::move(spirv::print_sites(TRY(spirv::Binary::parse(code))), std::back_inserter(sites_));
  return modules_[hash] = {first, sites_.size() - first};
}

Result<void> Printer::adapt(vulkan::CallRef creation, Arena& arena) {
  for (size_t index = 0; const vulkan::ShaderUse& shader : vulkan::shaders_in(creation)) {
    const Module module = TRY(module_of(shader.code));
    if (module.sites > 0) {
      const Bytes code =
          spirv::recording_prints(TRY(spirv::Binary::parse(shader.code)), buffer_.address, module.first_site);
      edit::set_code(creation, index, code, arena);
    }
    ++index;
  }
  return {};
}

Result<std::vector<const PrintSite*>> Printer::sites_of(const capture::Event& work) {
  std::vector<const PrintSite*> sites;
  if (!work.program) return sites;
  if (const auto known = programs_.find(*work.program); known != programs_.end()) return known->second;
  for (const capture::Shader& shader : TRY(replayer_.capture().shaders(*work.program))) {
    const Module module = TRY(module_of(TRY(replayer_.capture().chunk(shader.code))));
    for (size_t index = 0; index < module.sites; ++index) sites.push_back(&sites_[module.first_site + index]);
  }
  return programs_[*work.program] = std::move(sites);
}

Result<void> Printer::prepare() {
  if (buffer_.buffer != VK_NULL_HANDLE) return {};
  const replay::ProbeFeatures& features = replayer_.device().probe_features();
  if (!features.addresses || !features.fragment_stores || !features.vertex_stores) {
    return fail(
        "{} lacks device addresses, or stores from vertex and fragment shaders, which printing needs; choose "
        "another device with --gpu",
        replayer_.device().name());
  }
  buffer_ = TRY(vulkan::AddressedBuffer::create(replayer_.device().gpu(), owner_, buffer_bytes));
  return write(silent);
}

Result<void> Printer::write(const PrintHeader& header) {
  const vulkan::Transfer::BufferWrite one{buffer_.offset, bytes_of(header)};
  TRY(replayer_.transfer().write(buffer_.buffer, {&one, 1}));
  return replayer_.transfer().flush();
}

Result<Bytes> Printer::read(uint64_t offset, uint64_t size) {
  Bytes bytes;
  if (size == 0) return bytes;
  TRY(replayer_.transfer().read(buffer_.buffer, ByteRange{offset, offset + size}.shifted(buffer_.offset),
                                [&](uint64_t, std::span<uint8_t> piece) -> Result<void> {
                                  bytes.insert(bytes.end(), piece.begin(), piece.end());
                                  return {};
                                }));
  TRY(replayer_.transfer().flush());
  return bytes;
}

Result<Prints> Printer::run(const capture::Event& work, const std::array<uint32_t, 4>& only, uint64_t most) {
  TRY(prepare());
  uint32_t argument_words = 0;
  for (const PrintSite* site : TRY(sites_of(work))) argument_words = std::max(argument_words, site->words());
  const uint64_t record_bytes = sizeof(PrintRecord) + uint64_t{4} * argument_words;
  const PrintHeader header{
      .capacity = static_cast<uint32_t>(std::min(most, (buffer_bytes - sizeof header) / record_bytes)),
      .record_words = static_cast<uint32_t>(record_bytes / 4),
      .only = only};

  // Not a second seek, which might go back to a checkpoint and print what lies between.
  TRY(replayer_.seek(capture::EventId{std::to_underlying(work.id) - 1}));
  TRY(write(header));
  TRY(replayer_.play_to(work.id));
  Prints prints{.total = load<uint32_t>(TRY(read(0, sizeof(uint32_t))).data())};
  const Bytes bytes = TRY(read(sizeof header, std::min<uint64_t>(prints.total, header.capacity) * record_bytes));
  TRY(write(silent));

  for (uint64_t at = 0; at < bytes.size(); at += record_bytes) {
    const auto record = load<PrintRecord>(&bytes[at]);
    if (record.site >= sites_.size() || sites_[record.site].words() > argument_words) {
      return fail("event {} wrote over what its shaders printed; look for a wild address with `gpuwhy validate`",
                  std::to_underlying(work.id));
    }
    Print& print = prints.kept.emplace_back(&sites_[record.site], record);
    for (uint32_t index = 0; index < print.site->words(); ++index)
      print.words.push_back(load<uint32_t>(&bytes[at + sizeof record + uint64_t{4} * index]));
  }
  std::ranges::stable_sort(prints.kept, {}, [](const Print& one) {
    const auto [x, y, z] = one.record.invocation;
    const bool by_primitive = one.record.invoked == spirv::Invoked::per_primitive;
    return std::tuple(one.record.invoked == spirv::Invoked::per_pixel, one.record.model, z, by_primitive ? x : y,
                      by_primitive ? y : x);
  });
  return prints;
}

}  // namespace gpuwhy::probe
