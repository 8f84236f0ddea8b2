// Computes hashes and base64. This is apart from base/ so that the guest, which needs neither, does not link Nettle.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/blob_id.h"

struct sha1_ctx;

namespace keepup {

class BlobHasher {
 public:
  // Git hashes the type and the size first.
  explicit BlobHasher(std::uint64_t size, std::string_view type = "blob");
  ~BlobHasher();
  void add(std::string_view data);
  BlobId finish();

 private:
  std::unique_ptr<sha1_ctx> state_;
};

BlobId blob_id(std::string_view content, std::string_view type = "blob");
std::string to_hex(std::string_view data);

std::string sha256_hex(std::string_view data);
// True for 64 lower-case hexadecimal digits.
bool is_sha256(std::string_view text);
// The URL-safe alphabet, with padding.
std::string base64_url(std::string_view data);
std::optional<std::string> base64_decode(std::string_view text);

std::string base64(std::string_view data);

}  // namespace keepup
