#include "network/ssh/known_hosts.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "digest/digest.h"
#include "network/tls/openssl.h"

namespace keepup {
namespace {

// "|1|SALT|HASH"
bool matches_hashed(const std::string& entry, const std::string& name) {
  const Strings parts = split(entry, '|');
  const auto salt = parts.size() == 3 ? base64_decode(parts[1]) : std::nullopt;
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  return salt &&
         HMAC(EVP_sha1(), salt->data(), static_cast<int>(salt->size()), as_bytes(name), name.size(),
              reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr &&
         base64(digest) == parts[2];
}

bool lists_name(const std::string& hosts, const std::string& name) {
  if (hosts.starts_with('|')) return matches_hashed(hosts, name);
  const Strings patterns = split(lower(hosts), ',');
  const auto excludes = [&](const std::string& pattern) {
    return pattern.starts_with('!') && glob_match(pattern.substr(1), name);
  };
  return matches_any(patterns, name) && std::ranges::none_of(patterns, excludes);
}

// ssh also accepts an entry with no port for any port.
bool lists_endpoint(const std::string& hosts, const Endpoint& endpoint) {
  return lists_name(hosts, endpoint.host) || lists_name(hosts, cat('[', endpoint.host, "]:", endpoint.port));
}

Strings plain_names(const std::string& hosts) {
  Strings names;
  for (const std::string& name : split(lower(hosts), ',')) {
    if (name.find_first_of("*?!|@") == std::string::npos)
      names.push_back(name.starts_with('[') ? name.substr(1, name.find(']') - 1) : name);
  }
  return names;
}

}  // namespace

Strings known_names(std::string_view known_hosts, const HostKey& host, const std::vector<Endpoint>& guesses) {
  const std::string key = base64(host.key);
  const std::string authority = base64(host.authority);
  Strings of_key;
  Strings of_authority;
  for (const std::string& line : split(known_hosts, '\n')) {
    Strings words = split(replace_each(line, "\t\r", ' '), ' ');
    if (!line.starts_with('@')) words.insert(words.begin(), "");
    if (words.size() < 4) continue;
    if (words[0] == "@revoked" && (words[3] == key || words[3] == authority)) return {};
    if (words[0].empty() && words[3] == key) of_key.push_back(words[1]);
    if (words[0] == "@cert-authority" && words[3] == authority) of_authority.push_back(words[1]);
  }
  Strings names;
  std::vector<Endpoint> candidates = guesses;
  for (const std::string& principal : host.principals) candidates.push_back({lower(principal), 22});
  for (const Endpoint& guess : candidates) {
    const auto lists_it = [&](const std::string& hosts) { return lists_endpoint(hosts, guess); };
    if (std::ranges::any_of(of_key, lists_it) ||
        (contains(host.principals, guess.host) && std::ranges::any_of(of_authority, lists_it)))
      names.push_back(guess.host);
  }
  for (const std::string& hosts : of_key) append_all(names, plain_names(hosts));
  drop_repeats(names);
  return names;
}

}  // namespace keepup
