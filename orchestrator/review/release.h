// Publishes, activates and discards drafts.
#pragma once

#include "review/draft.h"
#include "store/draft_event.h"

namespace keepup::review {

// Each of these actions is logged, also when it is refused, and gives the log's entry with the `path` that it wrote.
DraftEvent publish(const Draft& draft, const std::string& key_file);

// `reference` is the start of a version. With none, it is the draft's own or, with no draft, the newest.
DraftEvent activate(const Draft& draft, const std::string& reference, const std::string& key_file);

// The file is moved to the state folder, so that a mistake can be undone.
DraftEvent discard(const Draft& draft, const std::string& key_file);

}  // namespace keepup::review
