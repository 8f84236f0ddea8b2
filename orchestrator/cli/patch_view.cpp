#include "cli/patch_view.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>

#include "base/environment.h"
#include "base/error.h"
#include "cli/report.h"
#include "client/terminal.h"

namespace keepup::cli {
namespace {

// Colours the lines of a patch, in order, as git does.
class PatchPainter {
 public:
  std::string paint(std::string_view line) {
    if (line.starts_with("diff --git ")) is_in_header_ = true;
    if (line.starts_with("@@")) is_in_header_ = false;
    const Colour colour = is_in_header_            ? Colour::bold
                          : line.starts_with("@@") ? Colour::cyan
                          : line.starts_with('+')  ? Colour::green
                          : line.starts_with('-')  ? Colour::red
                                                   : Colour::plain;
    std::string text;
    for (std::size_t tab = 0; (tab = line.find('\t')) != std::string_view::npos; line.remove_prefix(tab + 1))
      text += cat(printable(line.substr(0, tab)), '\t');
    return cat(coloured(text + printable(line), colour), '\n');
  }

 private:
  bool is_in_header_ = false;
};

// Empty for none.
std::string pager_command() {
  const Environment environment = current_environment();
  for (const char* name : {"KEEPUP_PAGER", "PAGER"}) {
    if (environment.contains(name)) return environment.at(name);
  }
  const std::string less = find_system_program("less");
  return less.empty() ? "" : shell_quote(less);
}

}  // namespace

void print_patch(const Fd& patch) {
  std::ifstream file(proc_path(patch.get()), std::ios::binary);
  for (std::array<char, 65536> piece; file.read(piece.data(), piece.size()).gcount() > 0;)
    print({piece.data(), static_cast<std::size_t>(file.gcount())});
}

void page_patch(const Fd& patch, const Strings& notes) {
  const std::string command = pager_command();
  // As git has it: quit if all fits on one screen, pass colours, and leave the text on the screen.
  setenv("LESS", "FRX", 0);
  const std::unique_ptr<FILE, int (*)(FILE*)> pager(command.empty() ? nullptr : popen(command.c_str(), "we"), pclose);
  if (!command.empty() && !pager) throw system_error(cat("cannot start the pager ", command));
  // The pager has the keyboard, and may be left before it has read everything.
  for (const int number : {SIGPIPE, SIGINT}) std::signal(number, pager ? SIG_IGN : SIG_DFL);
  const auto show = [out = pager ? pager.get() : stdout](const std::string& text) {
    return std::fwrite(text.data(), 1, text.size(), out) == text.size();
  };
  for (const std::string& note : notes) show(cat(coloured(cat("# ", printable(note)), Colour::yellow), '\n'));
  std::ifstream file(proc_path(patch.get()), std::ios::binary);
  PatchPainter painter;
  for (std::string line; std::getline(file, line) && show(painter.paint(line));) {
  }
}

void print_line_counts(const std::vector<wire::LineCounts>& files) {
  Table rows;
  std::int64_t added = 0;
  std::int64_t removed = 0;
  for (const wire::LineCounts& file : files) {
    rows.push_back({file.path == file.old_path ? file.path : cat(file.old_path, " => ", file.path), "|",
                    file.is_binary ? "Bin" : cat('+', file.added, " -", file.removed)});
    added += file.added;
    removed += file.removed;
  }
  print_table(rows);
  if (!files.empty())
    print_line(cat(counted(std::ssize(files), "file"), " changed, ", counted(added, "insertion"), "(+), ",
                   counted(removed, "deletion"), "(-)"));
}

std::string describe_ref(const wire::RefChange& ref) {
  const auto shown = [](const std::string& value) {
    constexpr std::size_t short_id = 12;
    return value.empty() ? "nothing" : value.starts_with("refs/") ? value : value.substr(0, short_id);
  };
  return cat(ref.name, ": ", shown(ref.before), " -> ", shown(ref.after));
}

}  // namespace keepup::cli
