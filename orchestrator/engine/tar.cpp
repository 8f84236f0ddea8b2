#include "engine/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

namespace keepup {

TarWriter::TarWriter() : archive_(archive_write_new(), archive_write_free) {
  const auto append = [](archive* /*writer*/, void* bytes, const void* data, std::size_t size) {
    // No exception may pass through libarchive.
    try {
      static_cast<std::string*>(bytes)->append(static_cast<const char*>(data), size);
      return static_cast<la_ssize_t>(size);
    } catch (const std::exception&) {
      return la_ssize_t{-1};
    }
  };
  if (!archive_) throw Error("cannot start libarchive");
  // GNU's format takes names of any length and in any encoding. With no blocks, nothing is buffered or padded.
  require(archive_write_set_format_gnutar(archive_.get()) == ARCHIVE_OK &&
          archive_write_set_bytes_per_block(archive_.get(), 0) == ARCHIVE_OK &&
          archive_write_open(archive_.get(), &bytes_, nullptr, append, nullptr) == ARCHIVE_OK);
}

void TarWriter::add_folder(const std::string& name, unsigned mode) { add(name, S_IFDIR | mode, "", ""); }
void TarWriter::add_file(const std::string& name, std::string_view content, unsigned mode) {
  add(name, S_IFREG | mode, "", content);
}
void TarWriter::add_symlink(const std::string& name, const std::string& target) {
  add(name, S_IFLNK | 0777U, target, "");
}

void TarWriter::add(const std::string& name, unsigned type_and_mode, const std::string& target,
                    std::string_view content) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  require(entry != nullptr);
  archive_entry_copy_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), type_and_mode);
  archive_entry_set_size(entry.get(), std::ssize(content));
  if (!target.empty()) archive_entry_copy_symlink(entry.get(), target.c_str());
  require(
      archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK &&
      (content.empty() || archive_write_data(archive_.get(), content.data(), content.size()) == std::ssize(content)));
}

std::string TarWriter::finish() {
  require(archive_write_close(archive_.get()) == ARCHIVE_OK);
  return std::move(bytes_);
}

void TarWriter::require(bool succeeded) const {
  if (succeeded) return;
  const char* reason = archive_error_string(archive_.get());
  throw Error(cat("cannot write a tar archive: ", reason != nullptr ? reason : "out of memory"));
}

}  // namespace keepup
