// Finds out who is publishing or testing a draft, by their SSH key, and what their role allows.
#pragma once

#include "base/error.h"
#include "base/fd.h"
#include "team/roster.h"

namespace keepup::review {

// Something that the actor's role does not allow.
class Forbidden : public Error {
 public:
  using Error::Error;
};

// Who is acting. With no roster that is the user, as owner, with no key.
class Actor {
 public:
  // The key is `key_file`, else KEEPUP_SIGNING_KEY, else git's user.signingkey, else one in ~/.ssh that the roster has.
  Actor(const Caller& caller, const std::optional<Roster>& roster, const std::string& key_file);

  const Person& person() const { return person_; }

  // `what` completes "only an admin can ...".
  void require(Role least, const std::string& what) const;

  // A public key is only a claim until `sign` or `prove` has succeeded. With no roster the signature is empty.
  std::string sign(const std::string& text) const;
  void prove() const;

 private:
  const Environment& environment_;
  std::string key_file_;
  Fd written_key_;
  Person person_;
};

}  // namespace keepup::review
