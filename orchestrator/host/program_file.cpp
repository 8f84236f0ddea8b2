#include "host/program_file.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

namespace keepup {
namespace {

constexpr std::size_t longest_wrapper = 8192;

// As many of `count` items as the file has at that offset.
template <class Item>
std::vector<Item> read_items(const Fd& file, std::uint64_t offset, std::uint64_t count) {
  std::vector<Item> items(std::min<std::uint64_t>(count, longest_wrapper));
  const ssize_t bytes = pread(file.get(), items.data(), items.size() * sizeof(Item), static_cast<off_t>(offset));
  items.resize(static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)) / sizeof(Item));
  return items;
}

std::string read_name(const Fd& file, std::uint64_t offset) {
  const std::vector<char> bytes = read_items<char>(file, offset, 4096);
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

ProgramNeeds needs_of_script(std::string text, const std::string& home) {
  const Strings first_line = split(replace_each(text.substr(2, text.find('\n') - 2), "\t\r", ' '), ' ');
  ProgramNeeds needs{.interpreter = first_line.empty() ? "" : first_line.front()};
  if (text.size() == longest_wrapper) return needs;
  for (const char* spelling : {"$HOME/", "${HOME}/", "~/"})
    text = replace_all(std::move(text), spelling, cat(home, '/'));
  needs.mentioned = split(replace_each(std::move(text), "\t\r\n\"'=;()", ' '), ' ');
  std::erase_if(needs.mentioned, [](const std::string& word) { return !word.starts_with('/'); });
  return needs;
}

// The string table is given by its address in memory, which one of the loaded segments holds.
std::uint64_t offset_of(std::uint64_t address, const std::vector<Elf64_Phdr>& segments) {
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
      return address - segment.p_vaddr + segment.p_offset;
  }
  return 0;
}

// libelf would do this, but the client links this folder statically and has to stay small.
ProgramNeeds needs_of_elf(const Fd& file, const std::string& folder) {
  const auto header = read_items<Elf64_Ehdr>(file, 0, 1);
  if (header.empty() || header[0].e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto segments = read_items<Elf64_Phdr>(file, header[0].e_phoff, header[0].e_phnum);
  ProgramNeeds needs;
  std::vector<Elf64_Dyn> entries;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_INTERP) needs.interpreter = read_name(file, segment.p_offset);
    if (segment.p_type == PT_DYNAMIC)
      entries = read_items<Elf64_Dyn>(file, segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn));
  }
  const auto table = std::ranges::find(entries, DT_STRTAB, &Elf64_Dyn::d_tag);
  if (table == entries.end()) return needs;
  const std::uint64_t strings = offset_of(table->d_un.d_ptr, segments);
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NEEDED) needs.libraries.push_back(read_name(file, strings + entry.d_un.d_val));
    if (entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) continue;
    for (const std::string& path : split(read_name(file, strings + entry.d_un.d_val), ':'))
      needs.library_folders.push_back(replace_all(replace_all(path, "${ORIGIN}", folder), "$ORIGIN", folder));
  }
  return needs;
}

}  // namespace

ProgramNeeds needs_of(const std::string& program, const std::string& home) {
  const Fd file(open(program.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const std::vector<char> bytes = read_items<char>(file, 0, longest_wrapper);
  const std::string start(bytes.begin(), bytes.end());
  if (start.starts_with("#!")) return needs_of_script(start, home);
  return start.starts_with(ELFMAG) ? needs_of_elf(file, parent_of(program)) : ProgramNeeds{};
}

}  // namespace keepup
