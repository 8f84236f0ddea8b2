// Keeps secrets out of the log and out of requests.
#pragma once

#include <memory>

#include "profile/profile.h"

namespace keepup {

// True for a name such as API_KEY or authToken.
bool is_named_like_secret(const std::string& name);

// Takes secret values out of text that is about to be stored. Use it before any quoting, encoding or shortening, after
// which a secret might not be found. Copies share their secrets, so what one learns by `merge` all know. Thread-safe.
class Redactor {
 public:
  Redactor();
  // A secret is a route's key, a value passed in from the caller or by -e, or that of a variable named like one.
  Redactor(const Profile& profile, const Environment& caller);

  void merge(const Redactor& other) const;
  // For a secret that is fetched while the command runs.
  void learn(const std::string& name, const std::string& secret) const;

  // Each secret becomes "[secret:NAME]", and a URL's password "[secret]".
  std::string operator()(std::string text) const;
  // Also finds a secret that a shell has split into several words.
  Strings operator()(Strings words) const;
  // The words as a shell line.
  std::string line(const Strings& words) const;
  // The crossing without secrets. Its target is quoted afresh from its words.
  Crossing operator()(const Crossing& crossing) const;
  // For a name out of the profile, such as its image's. That holds a secret only where a project's file has put one of
  // the caller's variables in it, and is otherwise left whole.
  template <typename Text>
  Text in_names_of(const Profile& profile, Text text) const {
    return profile.borrowed_variables.empty() ? text : (*this)(text);
  }

 private:
  void add(const std::string& name, const std::string& value, std::size_t shortest);

  struct Secrets;
  std::shared_ptr<Secrets> secrets_;
};

}  // namespace keepup
