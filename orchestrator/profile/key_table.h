// Lists every key of a profile, with the function that checks a value and sets it.
#pragma once

#include "base/files.h"
#include "base/path.h"
#include "profile/values.h"

namespace keepup::key_table {

// One value on its way into a profile. A setter may rewrite `text` to the form that `profile show` gives.
struct Value {
  Profile& profile;
  const Caller& caller;
  std::string text;
  std::string name;         // what stood for `*` in the key
  std::string base;         // where relative paths start
  std::string file_folder;  // where the files that a profile refers to are

  Layer layer = Layer::flag;
  std::string inner_name;  // what stood for a second `*`

  const std::string& path() { return text = expand_path(not_blank(text), base, caller.folders.home); }
  const std::string& file() {
    const std::string beside = expand_path(not_blank(text), file_folder, caller.folders.home);
    return exists(beside) || !best_effort::exists(path()) ? text = beside : text;
  }
  Route& route() { return profile.routes[name]; }
  Credential& credential() { return profile.credentials[credential_name(name)]; }
  Service& service() { return profile.services[service_name(name)]; }
};

enum class Shape { single, list };

struct Key {
  std::string_view name;
  void (*set)(Value&);
  Shape shape = Shape::single;
};

const std::vector<Key>& keys();
// Null for a name that is no key's.
const Key* find_key(std::string_view name);

}  // namespace keepup::key_table
