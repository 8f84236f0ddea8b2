// Writes the tar archives that an engine imports or builds from. Entries belong to root and have no time, so equal
// trees give equal bytes, and an image can be named by its archive's digest.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct archive;

namespace keepup {

// The archive is kept in memory. Each call throws when an entry cannot be written.
class TarWriter {
 public:
  TarWriter();
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;

  void add_folder(const std::string& name, unsigned mode);
  void add_file(const std::string& name, std::string_view content, unsigned mode);
  void add_symlink(const std::string& name, const std::string& target);
  std::size_t size() const { return bytes_.size(); }
  std::string finish();

 private:
  void add(const std::string& name, unsigned type_and_mode, const std::string& target, std::string_view content);
  void require(bool succeeded) const;

  std::string bytes_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace keepup
