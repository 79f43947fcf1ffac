// The command line, the project's files, and failure.

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "internal.h"

#ifdef _WIN32
#define fseeko _fseeki64
#endif

using namespace runtime;

namespace {

struct ShaderFile {
  const char* name;
  Shader shader;
};

const char* data_folder = REPRO_FOLDER;

std::FILE* open_data(const char* name) {
  char path[4096];
  std::snprintf(path, sizeof path, "%s/%s", data_folder, name);
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr) die("cannot read %s; give the project's folder with --data", path);
  return file;
}

}  // namespace

Stored::Stored(uint64_t offset, size_t size) : bytes_(new char[size]) {
  static std::FILE* const file = open_data("data.bin");
  if (fseeko(file, static_cast<int64_t>(offset), SEEK_SET) != 0 || std::fread(bytes_, 1, size, file) != size)
    die("data.bin is cut short; copy the project again");
}

Stored::~Stored() {
  delete[] bytes_;
}

Shader shader(const char* file) {
  static std::vector<ShaderFile> loaded;
  for (const ShaderFile& known : loaded) {
    if (known.name == file) return known.shader;
  }
  std::FILE* opened = open_data(file);
  std::fseek(opened, 0, SEEK_END);
  const auto size = static_cast<size_t>(std::ftell(opened));
  std::fseek(opened, 0, SEEK_SET);
  auto* code = new uint32_t[size / 4 + 1];
  if (std::fread(code, 1, size, opened) != size) die("cannot read %s; copy the project again", file);
  std::fclose(opened);
  return loaded.emplace_back(ShaderFile{file, {code, size}}).shader;
}

void die(const char* format, ...) {
  va_list values;
  va_start(values, format);
  std::fputs("repro: ", stderr);
  std::vfprintf(stderr, format, values);
  std::fputc('\n', stderr);
  va_end(values);
  std::fflush(nullptr);
  std::_Exit(1);  // a driver's own clean-up may hang once its device is lost
}

void check(VkResult result, const char* file, int line) {
  if (result == VK_SUCCESS) return;
  const char* meaning = result == VK_ERROR_DEVICE_LOST           ? " (the device was lost)"
                        : result == VK_ERROR_INCOMPATIBLE_DRIVER ? " (no Vulkan driver was found)"
                                                                 : "";
  die("the call at %s:%d failed with VkResult %d%s", file, line, result, meaning);
}

void read_arguments(int count, char** arguments) {
  for (int index = 1; index < count; ++index) {
    const auto is = [&](const char* flag) { return std::strcmp(arguments[index], flag) == 0 && index + 1 < count; };
    if (is("--gpu")) {
      wanted_gpu = arguments[++index];
    } else if (is("--data")) {
      data_folder = arguments[++index];
    } else if (arguments[index][0] != '-') {
      picture_path = arguments[index];
    } else {
      die("usage: repro [PICTURE.png] [--gpu NAME] [--data FOLDER]");
    }
  }
}
