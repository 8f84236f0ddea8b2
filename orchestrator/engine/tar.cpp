#include "engine/tar.h"

#include <numeric>

namespace keepup {
namespace {

constexpr std::size_t block = 512;
constexpr std::size_t name_width = 100;

void put_octal(std::string& header, std::size_t offset, std::size_t width, std::size_t value) {
  for (std::size_t i = width - 1; i-- > 0; value /= 8) header[offset + i] = static_cast<char>('0' + value % 8);
  header[offset + width - 1] = '\0';
}

}  // namespace

void TarWriter::add_folder(const std::string& name, unsigned mode) { add('5', name + '/', "", "", mode); }
void TarWriter::add_file(const std::string& name, std::string_view content, unsigned mode) {
  add('0', name, "", content, mode);
}
void TarWriter::add_symlink(const std::string& name, const std::string& target) { add('2', name, target, "", 0777); }

void TarWriter::add(char type, const std::string& name, const std::string& target, std::string_view content,
                    unsigned mode) {
  if (name.size() >= name_width) add('L', "././@LongLink", "", name + '\0', 0);
  if (target.size() >= name_width) add('K', "././@LongLink", "", target + '\0', 0);
  std::string header(block, '\0');
  name.copy(header.data(), name_width - 1);
  put_octal(header, 100, 8, mode);
  put_octal(header, 108, 8, 0);
  put_octal(header, 116, 8, 0);
  put_octal(header, 124, 12, content.size());
  put_octal(header, 136, 12, 0);
  header.replace(148, 8, 8, ' ');
  header[156] = type;
  target.copy(&header[157], name_width - 1);
  header.replace(257, 7, "ustar  ");
  put_octal(header, 148, 7, std::accumulate(header.begin(), header.end(), 0U, [](unsigned sum, unsigned char byte) {
              return sum + byte;
            }));
  bytes_.append(header).append(content).append((block - content.size() % block) % block, '\0');
}

std::string TarWriter::finish() { return std::move(bytes_.append(2 * block, '\0')); }

}  // namespace keepup
