#pragma once

#include "client/piped.h"
#include "review/draft.h"

namespace keepup::review {

struct TrialOptions {
  wire::Invocation invocation;  // the caller's own flags
  Strings command;
  Strings files;  // copied into a scratch folder that stands in for the workspace
  bool allow_writes = false;
  bool allow_secrets = false;
  std::string key_file;
};

// Runs the draft within bounds that it cannot raise. Gives the log's entry, whose `result` says how it went.
Json test_draft(const Draft& draft, const TrialOptions& options, const Piping& piping);

}  // namespace keepup::review
