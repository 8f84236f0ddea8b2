#include "cli/collectors/cursor_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "cli/report.h"
#include "yaml/encoding.h"

namespace keepup::cli {
namespace {

constexpr std::size_t largest_cursor_file = 4096;

}  // namespace

CursorFile::CursorFile(const std::string& name) : path_(follow_links(absolute_path(name, current_folder()))) {
  if (output_was_closed())
    throw Error(cat("stdout is closed, so ", path_, " would pass records that nobody got"),
                "send the output to a file or a pipe; to skip the records, send it to /dev/null");
  if (const auto file = file_info(path_)) {
    constexpr const char* remedy = "give --cursor-file a file of its own";
    if (!file->is_regular()) throw Error(cat(path_, " is not a regular file"), remedy);
    if (file->size > largest_cursor_file)
      throw Error(cat(path_, " is larger than ", largest_cursor_file, " bytes"), remedy);
    if (file->same_file(best_effort::file_info(STDOUT_FILENO, "").value_or(FileInfo{})))
      throw Error(cat(path_, " is both the cursor file and the output"), remedy);
  }
  // Each save makes a new file, which would not have the lock, so a file beside it has that.
  const std::string lock_path = cat(path_, ".lock");
  lock_ = Fd(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock_) throw system_error(cat("cannot write ", lock_path), "put the cursor file in a folder that you can write");
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) throw system_error(cat("cannot lock ", lock_path));
  throw Error(cat(path_, " is in use by another export"), "stop that one, or give each export its own cursor file");
}

std::optional<LogCursor> CursorFile::load() const {
  const auto damaged = [](const Error& error) {
    return Error(error.what(),
                 "remove the file to export the whole log again, or run this once with --after-cursor SEQ:HASH, from "
                 "the last record that was received");
  };
  const std::string bytes = read_file(path_, largest_cursor_file).value_or("");
  std::string text;
  try {
    text = yaml::normalize_text(bytes, path_);
  } catch (const Error& error) {
    throw damaged(error);
  }
  try {
    return trim(text).empty() ? std::nullopt : std::optional(parse_cursor(text));
  } catch (const Error& error) {
    throw damaged(error.at(path_));
  }
}

void CursorFile::save(const LogCursor& cursor) const { replace_file(path_, cat(cursor.text(), '\n')); }

}  // namespace keepup::cli
