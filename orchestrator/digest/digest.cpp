#include "digest/digest.h"

#include <nettle/base16.h>
#include <nettle/base64.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace keepup {
namespace {

const std::uint8_t* bytes_of(std::string_view data) { return reinterpret_cast<const std::uint8_t*>(data.data()); }

std::string hex(std::span<const std::uint8_t> data) {
  std::string out(data.size() * 2, '\0');
  base16_encode_update(out.data(), data.size(), data.data());
  return out;
}

std::string encode_base64(std::string_view data, void (*choose_alphabet)(base64_encode_ctx*)) {
  base64_encode_ctx state{};
  choose_alphabet(&state);
  std::string out(BASE64_ENCODE_LENGTH(data.size()) + BASE64_ENCODE_FINAL_LENGTH, '\0');
  std::size_t length = base64_encode_update(&state, out.data(), data.size(), bytes_of(data));
  length += base64_encode_final(&state, out.data() + length);
  out.resize(length);
  return out;
}

}  // namespace

BlobHasher::BlobHasher(std::uint64_t size, std::string_view type) : state_(std::make_unique<sha1_ctx>()) {
  sha1_init(state_.get());
  add(std::string(type) + ' ' + std::to_string(size) + '\0');
}

BlobHasher::~BlobHasher() = default;

void BlobHasher::add(std::string_view data) { sha1_update(state_.get(), data.size(), bytes_of(data)); }

BlobId BlobHasher::finish() {
  BlobId id{};
#if NETTLE_VERSION_MAJOR >= 4
  sha1_digest(state_.get(), reinterpret_cast<std::uint8_t*>(id.data()));
#else
  sha1_digest(state_.get(), id.size(), reinterpret_cast<std::uint8_t*>(id.data()));
#endif
  return id;
}

BlobId blob_id(std::string_view content, std::string_view type) {
  BlobHasher hasher(content.size(), type);
  hasher.add(content);
  return hasher.finish();
}

std::string to_hex(std::string_view data) { return hex({bytes_of(data), data.size()}); }

std::string sha256_hex(std::string_view data) {
  sha256_ctx state{};
  sha256_init(&state);
  sha256_update(&state, data.size(), bytes_of(data));
  std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
#if NETTLE_VERSION_MAJOR >= 4
  sha256_digest(&state, digest.data());
#else
  sha256_digest(&state, digest.size(), digest.data());
#endif
  return hex(digest);
}

bool is_sha256(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string base64(std::string_view data) { return encode_base64(data, base64_encode_init); }
std::string base64_url(std::string_view data) { return encode_base64(data, base64url_encode_init); }

std::optional<std::string> base64_decode(std::string_view text) {
  base64_decode_ctx state{};
  base64_decode_init(&state);
  std::string out(BASE64_DECODE_LENGTH(text.size()), '\0');
  std::size_t length = out.size();  // Nettle 4 reads this as the capacity
  if (base64_decode_update(&state, &length, reinterpret_cast<std::uint8_t*>(out.data()), text.size(), text.data()) ==
      0) {
    return std::nullopt;
  }
  out.resize(length);
  return out;
}

}  // namespace keepup
