#pragma once

#include "review/draft.h"

namespace keepup::review {

// The actions that change a project's files. Each is logged, also when it is refused, and gives the log's entry with
// the `path` that it wrote.
Json publish(const Draft& draft, const std::string& key_file);

// `reference` is the start of a version. With none, it is the draft's own or, with no draft, the newest.
Json activate(const Draft& draft, const std::string& reference, const std::string& key_file);

// The file is moved to the state folder, so that a mistake can be undone.
Json discard(const Draft& draft, const std::string& key_file);

}  // namespace keepup::review
