// Keeps an export's place in the file that `--cursor-file` names.
#pragma once

#include "base/fd.h"
#include "store/cursor.h"

namespace keepup::cli {

class CursorFile {
 public:
  // Throws if another export is using the file. The file need not exist yet.
  explicit CursorFile(const std::string& name);

  // Nothing when the file is missing or empty. Throws when it holds anything but a cursor.
  std::optional<LogCursor> load() const;
  // Replaces the file whole, so that a kill leaves the old cursor or the new one.
  void save(const LogCursor& cursor) const;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  Fd lock_;
};

}  // namespace keepup::cli
