#pragma once

#include <string>
#include <string_view>

namespace keepup {

// Writes a GNU tar archive in memory. Entries belong to root and have no time, so equal trees give equal bytes.
// libarchive would do this too, but loading it and what it needs would slow every start of the daemon.
class TarWriter {
 public:
  void add_folder(const std::string& name, unsigned mode);
  void add_file(const std::string& name, std::string_view content, unsigned mode);
  void add_symlink(const std::string& name, const std::string& target);
  std::size_t size() const { return bytes_.size(); }
  std::string finish();

 private:
  void add(char type, const std::string& name, const std::string& target, std::string_view content, unsigned mode);

  std::string bytes_;
};

}  // namespace keepup
