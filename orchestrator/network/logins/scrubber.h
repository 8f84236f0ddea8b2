// Takes secrets out of a reply that echoes them. Each becomes as many asterisks, so lengths and offsets stay true.
#pragma once

#include <bitset>
#include <memory>
#include <utility>

#include "base/text.h"

namespace keepup {

// Secrets in their usual spellings: plain, in a URL, in JSON, and anywhere within base64.
class SecretSpellings {
 public:
  explicit SecretSpellings(const Strings& secrets);

  void mask(std::string& text) const;
  std::size_t longest() const { return longest_; }
  bool starts_one(std::string_view text) const;

 private:
  void mask_between(std::string& text, std::size_t from, std::size_t to) const;

  Strings spellings_;
  std::size_t shortest_ = 0;
  std::size_t longest_ = 0;
  std::bitset<std::size_t{1} << 16U> grams_;  // a hash of each four bytes that are in a spelling
};

// For a reply that may be cut into pieces anywhere.
class Scrubber {
 public:
  explicit Scrubber(std::shared_ptr<const SecretSpellings> secrets) : secrets_(std::move(secrets)) {}

  // Holds back the end of an unfinished line, whatever it is. Holding back only what starts like a secret would let a
  // sandbox guess one, byte by byte, from where the pieces end.
  void feed(std::string& bytes);
  // When no more comes for now: all that is held, but for what could be the start of a secret.
  std::string pause();
  std::string rest() { return std::exchange(held_, {}); }

 private:
  std::shared_ptr<const SecretSpellings> secrets_;
  std::string held_;
};

}  // namespace keepup
