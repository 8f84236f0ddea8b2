// Reads what git sends at the start of a fetch or a push over HTTP, and writes the reply that refuses a push.
// libgit2 speaks only the client's side of this.
#pragma once

#include "base/text.h"

namespace keepup {

struct RefUpdate {
  std::string old_id;
  std::string new_id;
  std::string ref;

  bool creates() const { return old_id.find_first_not_of('0') == std::string::npos; }
  bool deletes() const { return new_id.find_first_not_of('0') == std::string::npos; }
};

struct PushCommands {
  std::vector<RefUpdate> updates;  // none in the probe that git sends before a large push
  Strings capabilities;
  Strings options;
};

// Nothing while more of the body is needed. Throws for anything that a server might read differently.
std::optional<PushCommands> parse_push(std::string_view body);
// A server's report that each ref was refused, for its reason. Empty if the client asked for no report.
std::string refused_push_report(const PushCommands& push, const Strings& reasons);

// True when the start of a body is that of a fetch.
bool starts_like_fetch(std::string_view body);

}  // namespace keepup
