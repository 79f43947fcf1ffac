#include "import/function_table.h"

#include <cxxabi.h>
#include <elf.h>

#include <algorithm>
#include <memory>

namespace gpuwhy::import {
namespace {

// Empty if the file does not hold them all.
template <class T>
std::vector<T> read_array(const File& file, uint64_t offset, uint64_t count) {
  if (count > file.size().value_or(0) / sizeof(T)) return {};
  std::vector<T> array(count);
  const std::span bytes(reinterpret_cast<uint8_t*>(array.data()), count * sizeof(T));
  return file.read_at(offset, bytes) == bytes.size() ? array : std::vector<T>{};
}

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return text != nullptr ? text.get() : name;
}

}  // namespace

FunctionTable::FunctionTable(const Path& path) {
  const Result<File> file = File::open(path);
  if (!file) return;
  const std::vector<Elf64_Ehdr> header = read_array<Elf64_Ehdr>(*file, 0, 1);
  if (header.empty() || header[0].e_ident[EI_CLASS] != ELFCLASS64) return;
  const std::vector<Elf64_Shdr> sections = read_array<Elf64_Shdr>(*file, header[0].e_shoff, header[0].e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) || table.sh_link >= sections.size()) continue;
    std::vector<char> names =
        read_array<char>(*file, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(*file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0 || symbol.st_name >= names.size()) continue;
      functions_.push_back({symbol.st_value, symbol.st_size, &names[symbol.st_name]});
    }
  }
  std::ranges::sort(functions_, {}, &Function::begin);
}

std::string FunctionTable::name_at(uint64_t address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::begin);
  if (after == functions_.begin()) return {};
  const Function& nearest = *std::prev(after);
  return address - nearest.begin < nearest.size ? demangled(nearest.name) : std::string();
}

}  // namespace gpuwhy::import
