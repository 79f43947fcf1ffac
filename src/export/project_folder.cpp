#include "export/project_folder.h"

#include <ranges>
#include <set>

namespace gpuwhy::repro {
namespace {

namespace fs = std::filesystem;

constexpr const char* data_name = "data.bin";
constexpr const char* manifest_name = ".exported";

std::string manifest_line(const std::string& path, uint64_t hash) {
  return std::format("{:016x} {}", hash, path);
}

Result<void> make_folders(const Path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? write_failure(path, error.value()) : Result<void>{};
}

}  // namespace

Result<ProjectFolder> ProjectFolder::begin(const Path& folder, bool force) {
  std::error_code error;
  const Path named = folder.has_filename() ? folder : folder.parent_path();
  const bool exists = fs::exists(fs::symlink_status(named, error));
  if (exists && !fs::is_directory(named, error))
    return fail("{} is not a folder; give -o a new or an empty one", folder.string());
  if (exists && !force && !fs::is_empty(named, error))
    return fail("{} is not empty; give -o a new folder, or --force to replace files in this one", folder.string());
  // Inside one that exists, as that may be on a disk of its own.
  TemporaryFolder draft = TRY(TemporaryFolder::beside(exists ? named / data_name : named));
  File data = TRY(File::create(draft.path() / data_name));
  return ProjectFolder(named, std::move(draft), std::move(data));
}

void ProjectFolder::write(const std::string& path, std::string_view text) {
  if (!status_) return;
  hashes_[path] = hash64(text_bytes(text));
  status_ = [&]() -> Result<void> {
    TRY(make_folders((draft_.path() / path).parent_path()));
    return TRY(File::create(draft_.path() / path)).append(text_bytes(text));
  }();
}

uint64_t ProjectFolder::store(ByteView bytes) {
  const auto [found, is_new] = offsets_.try_emplace(hash128(bytes), data_bytes_);
  if (is_new && status_) {
    status_ = data_.append(bytes);
    data_bytes_ += bytes.size();
  }
  return found->second;
}

std::string ProjectFolder::store_shader(ByteView code) {
  const auto [found, is_new] = shaders_.try_emplace(hash128(code), std::format("shaders/{}.spv", shaders_.size() + 1));
  if (is_new) write(found->second, as_text(code));
  return found->second;
}

Result<void> ProjectFolder::check_room_for(const Path& path, const Path& input) const {
  std::error_code error;
  const auto in_the_way = [&](const Path& part) {
    return fail("{} is in the project's way; move it, or give -o another folder", (folder_ / part).string());
  };
  if (fs::is_directory(fs::symlink_status(folder_ / path, error)) || fs::equivalent(folder_ / path, input, error))
    return in_the_way(path);
  // A link would lead the files out of the folder.
  for (Path above = path.parent_path(); !above.empty(); above = above.parent_path()) {
    const fs::file_status status = fs::symlink_status(folder_ / above, error);
    if (fs::exists(status) && !fs::is_directory(status)) return in_the_way(above);
  }
  return {};
}

// The paths come from the folder and not from its manifest, which anyone may have written.
std::vector<Path> ProjectFolder::leftovers() const {
  const std::string manifest = read_file(folder_ / manifest_name).value_or("");
  std::set<std::string_view> lines;
  for (const auto line : std::views::split(manifest, '\n')) lines.emplace(line);
  std::vector<Path> found;
  for (const std::string inner : {"src", "shaders"}) {
    std::error_code error;
    if (lines.empty() || fs::is_symlink(folder_ / inner, error)) continue;
    for (fs::directory_iterator file(folder_ / inner, error), end; !error && file != end; file.increment(error)) {
      const std::string path = inner + "/" + file->path().filename().string();
      if (hashes_.contains(path) || !fs::is_regular_file(file->symlink_status(error))) continue;
      const Result<std::string> text = read_file(file->path());
      if (text && lines.contains(manifest_line(path, hash64(text_bytes(*text))))) found.push_back(file->path());
    }
  }
  return found;
}

Result<void> ProjectFolder::install(const Path& input) {
  std::string manifest;
  for (const auto& [path, hash] : hashes_) manifest += manifest_line(path, hash) + '\n';
  write(manifest_name, manifest);
  TRY(check());
  std::vector<Path> paths{data_name};
  std::ranges::copy(std::views::keys(hashes_), std::back_inserter(paths));
  for (const Path& path : paths) TRY(check_room_for(path, input));
  const std::vector<Path> stale = leftovers();

  std::error_code error;
  for (const Path& path : paths) {
    TRY(make_folders((folder_ / path).parent_path()));
    fs::rename(draft_.path() / path, folder_ / path, error);
    if (error) return write_failure(folder_ / path, error.value());
  }
  for (const Path& path : stale) fs::remove(path, error);
  return {};
}

}  // namespace gpuwhy::repro
