// Starts libgit2, and owns its objects. It is used on content alone: no repository is opened with it, so it reads no
// configuration that a sandbox could have written.
#pragma once

#include <git2.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "digest/digest.h"

namespace keepup::libgit2 {

// Call it before any other use. It takes several milliseconds the first time, so it is not done when the daemon starts.
inline void start() { [[maybe_unused]] static const int started = git_libgit2_init(); }

inline void check(int result) {
  const git_error* error = result < 0 ? git_error_last() : nullptr;
  if (result < 0) throw Error(cat("libgit2: ", error != nullptr ? error->message : "it gave no reason"));
}

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// Calls a function that makes an object through its first argument. Gives null when that fails.
template <class Object, class Make, class... Arguments>
Owned<Object> try_make(void (*free)(Object*), Make make, Arguments... arguments) {
  start();
  Object* object = nullptr;
  return {make(&object, arguments...) < 0 ? nullptr : object, free};
}

template <class Object, class Make, class... Arguments>
Owned<Object> make(void (*free)(Object*), Make maker, Arguments... arguments) {
  Owned<Object> object = try_make(free, maker, arguments...);
  check(object ? 0 : -1);
  return object;
}

inline git_oid oid_of(const BlobId& id) {
  git_oid oid{};
  git_oid_fromraw(&oid, reinterpret_cast<const unsigned char*>(id.data()));
  return oid;
}

}  // namespace keepup::libgit2
