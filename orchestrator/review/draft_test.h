// Serves `keepup draft test`: runs a profile that nobody has approved yet, with less than it asks for.
#pragma once

#include "client/piped.h"
#include "review/draft.h"

namespace keepup::review {

struct DraftTestOptions {
  wire::Invocation invocation;  // the caller's own flags
  Strings command;
  Strings files;  // copied into a scratch folder that stands in for the workspace
  bool allow_writes = false;
  bool allow_secrets = false;
  std::string key_file;
};

// Runs the draft within bounds that it cannot raise. Gives the log's entry, whose `result` says how it went.
DraftEvent test_draft(const Draft& draft, const DraftTestOptions& options, const StreamCallbacks& callbacks);

}  // namespace keepup::review
