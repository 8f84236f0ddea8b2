// Computes SHA-256 and base64. This is apart from base/ so that the guest, which needs neither, does not link Nettle.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace keepup {

std::string sha256_hex(std::string_view data);
// True for 64 lower-case hexadecimal digits.
bool is_sha256(std::string_view text);
// The URL-safe alphabet, with padding.
std::string base64_url(std::string_view data);
std::optional<std::string> base64_decode(std::string_view text);

std::string base64(std::string_view data);

}  // namespace keepup
