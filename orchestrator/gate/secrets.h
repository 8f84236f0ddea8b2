#pragma once

#include "profile/profile.h"

namespace keepup {

// Takes secret values out of text that is about to be stored.
class Redactor {
 public:
  Redactor() = default;
  // A secret is a route's key, a value passed in from the caller or by -e, or that of a variable named like one.
  Redactor(const Profile& profile, const Environment& caller);

  void merge(const Redactor& other);

  // Each secret becomes "[secret:NAME]", and a URL's password "[secret]".
  std::string operator()(std::string text) const;
  Strings operator()(Strings texts) const;

 private:
  std::vector<std::pair<std::string, std::string>> secrets_;  // value and name, the longest value first
};

}  // namespace keepup
