#include "import/exports/source.h"

#include <bit>

#include "base/text.h"
#include "capture/schema.h"
#include "crash/files.h"
#include "import/exports/crash_events.h"
#include "import/exports/o3de.h"
#include "import/exports/pix.h"
#include "import/webgpu/wgpuc.h"

namespace gpuwhy::import {
namespace {

using Tool = ExportSource::Tool;

constexpr std::string_view sqlite_signature{"SQLite format 3\0", 16};
constexpr size_t application_id_place = 68;
constexpr uint64_t largest_export = uint64_t{4} << 30;
constexpr size_t most_files = 100'000;
// Enough for a title and a header of thousands of counters.
constexpr size_t head_bytes = size_t{256} << 10;
constexpr size_t first_look_bytes = size_t{16} << 10;

std::string extension_of(const Path& path) {
  return lower_case(path.extension().string());
}

// As UTF-8 without a byte-order mark. Excel's "Unicode Text" and PowerShell's `>` write UTF-16.
Result<std::string> read_text(const Path& path, uint64_t most_bytes) {
  const File file = TRY(File::open(path));
  std::string text;
  Result<size_t> got = 0;
  text.resize_and_overwrite(std::min(TRY(file.size()), most_bytes), [&](char* bytes, size_t size) {
    got = file.read_at(0, {reinterpret_cast<uint8_t*>(bytes), size});
    return got.value_or(0);
  });
  TRY(std::move(got));
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const bool big_endian = text.starts_with("\xfe\xff");
  if (!big_endian && !text.starts_with("\xff\xfe")) return text;

  std::u16string wide(text.size() / 2 - 1, 0);
  for (size_t index = 0; index < wide.size(); ++index) {
    const auto unit = load<uint16_t>(&text[2 * index + 2]);
    wide[index] = big_endian ? std::byteswap(unit) : unit;
  }
  // The start of a file may end in half a pair.
  if (!wide.empty() && (wide.back() & 0xfc00) == 0xd800) wide.pop_back();
  try {
    return Path(wide).string();
  } catch (const std::filesystem::filesystem_error&) {
    return fail("{} is not valid UTF-16; save it as UTF-8", path.string());
  }
}

// `gpuwhy pixtool` saves captures under the names that scripts give. Some of PIX's own are SQLite files too.
bool is_own_capture(const Path& path) {
  const std::string head = read_text(path, application_id_place + sizeof(int32_t)).value_or("");
  return head.starts_with(sqlite_signature) && head.size() == application_id_place + sizeof(int32_t) &&
         std::byteswap(load<int32_t>(&head[application_id_place])) == capture::application_id;
}

Result<ExportSource> folder_source(const Path& folder) {
  ExportSource source{Tool::o3de, folder};
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (extension_of(entry->path()) == ".json" && entry->is_regular_file(ignored))
      source.files.push_back(entry->path());
    if (source.files.size() > most_files)
      return fail("{} holds more than {} JSON files; give a folder with fewer frames", folder.string(), most_files);
  }
  if (error) return fail("cannot read {}: {}; check the path and its permissions", folder.string(), error.message());
  if (source.files.empty()) {
    return fail(
        "{} is a folder with no JSON files; give a capture, or the folder of one O3DE benchmark, which holds "
        "frame<N>_timestamps.json",
        folder.string());
  }
  std::ranges::sort(source.files);
  return source;
}

std::unexpected<Error> unknown_file(const Path& path, std::string_view head) {
  const std::string name = path.string();
  const std::string extension = extension_of(path);
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods")
    return fail("{} is a spreadsheet; save it as CSV, or give the file that PIX wrote", name);
  if (extension == ".rdc" || extension == ".gfxr") {
    return fail("{} does not begin as {}'s files do; copy it again from its source", name,
                extension == ".rdc" ? "RenderDoc" : "GFXReconstruct");
  }
  if (extension == ".csv" || extension == ".tsv") return std::unexpected(read_pix_list("", name).error());
  if (head.contains("Frame Gpu Time") || head.contains("Engine Cpu Time")) {
    return fail("{} is O3DE's trace of frame metrics, which has no passes; give a file from CapturePassTimestamp",
                name);
  }
  return fail(
      "{} is not a gpuwhy capture, a crash record, a WebGPU Inspector capture, a PIX event list or O3DE's pass data; "
      "make a capture with "
      "`gpuwhy capture -o FILE -- PROGRAM`",
      name);
}

}  // namespace

Result<std::optional<ExportSource>> recognise_export(const Path& path) {
  std::error_code ignored;
  if (is_directory(path, ignored)) return TRY(folder_source(path));
  if (extension_of(path) == ".wpix" && !is_own_capture(path)) {
    return fail(
        "{0} is PIX's own capture, which only PIX can read; export its events with "
        "`pixtool open-capture \"{1}\" {2}`",
        path.string(), path.filename().string(), pixtool_export);
  }
  if (is_fifo(path, ignored))
    return fail("{} is a pipe, which cannot be read twice; save it to a file, and give that", path.string());
  std::string head;
  for (const size_t size : {first_look_bytes, head_bytes}) {
    head = TRY(read_text(path, size));
    if (head.empty() && (extension_of(path) == ".csv" || extension_of(path) == ".tsv" || extension_of(path) == ".json"))
      return fail("{} is empty; export it again", path.string());
    if (sqlite_signature.starts_with(std::string_view(head).substr(0, sqlite_signature.size()))) return std::nullopt;
    if (crash::is_crash_file(head)) return ExportSource{Tool::crash, path, {path}};
    if (is_wgpuc(head)) return ExportSource{Tool::webgpu, path, {path}};
    if (is_o3de_data(head)) return ExportSource{Tool::o3de, path, {path}};
    if (is_pix_list(head)) return ExportSource{Tool::pix, path, {path}};
  }
  return unknown_file(path, head);
}

Result<Hash128> digest_of(const ExportSource& source) {
  Bytes block(head_bytes);
  WireWriter digests;
  uint64_t total = 0;
  for (const Path& path : source.files) {
    const File file = TRY(File::open(path));
    const uint64_t size = TRY(file.size());
    total += size;
    if (total > largest_export)
      return fail("{} is larger than 4 GiB; export fewer counters or frames", source.path.string());
    digests.sized(text_bytes(path.filename().string()));
    digests.number(size);
    for (uint64_t at = 0; at < size; at += block.size())
      digests.raw(hash128(ByteView(block).first(TRY(file.read_at(at, block)))));
  }
  return hash128(digests.bytes());
}

Result<capture::ExportContents> read_export(const ExportSource& source) {
  if (source.tool == Tool::pix) return read_pix_list(TRY(read_text(source.path, largest_export)), source.path.string());
  if (source.tool == Tool::crash) {
    const std::string shown = source.path.string();
    return events_of_crash(TRY(crash::read_crash_file(TRY(File::open(source.path)), shown)).value_or(crash::Crash{}),
                           shown);
  }
  O3deReader reader;
  for (const Path& file : source.files) {
    const std::string text = TRY(read_text(file, largest_export));
    // A frame's file that is damaged must not be passed over.
    const bool is_named_as_frame = lower_case(file.filename().string()).ends_with("_timestamps.json");
    if (is_named_as_frame || is_o3de_data(std::string_view(text).substr(0, head_bytes))) {
      TRY(reader.add(file, text));
    } else {
      reader.skip(file);
    }
  }
  return reader.finish(source.path.string());
}

}  // namespace gpuwhy::import
