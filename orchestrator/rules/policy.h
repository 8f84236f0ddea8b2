// Matches a crossing, such as a connection or a write, against rules. This first step of each decision does no I/O.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "rules/command.h"
#include "rules/crossing.h"
#include "rules/login_pattern.h"

namespace keepup {

struct Rule {
  std::string id;
  CrossingKind kind = CrossingKind::command;
  Effect effect = Effect::deny;
  std::string reason;
  std::string file;
  int line = 0;
  // What it matches: `pattern` is its text, and is itself the glob for paths, escalations and tools.
  std::string pattern;
  CommandPattern command;
  std::vector<HostPattern> hosts;
  LoginPattern login;
  std::map<std::string, Strings> tool_arguments;
  std::string written;  // `pattern` before a path was made absolute and its symlinks were resolved

  std::string place() const { return line > 0 ? cat(file, ':', line) : file; }
  std::string name() const { return id.empty() ? place() : id; }
};

struct PolicyMatch {
  Effect effect = Effect::deny;
  const Rule* rule = nullptr;  // none when the kind's default decided
  std::vector<const Rule*> matching_rules;
  std::string reason;

  // True when an `ask` or `deny` rule matched. Such a rule holds even for what the profile would let through unasked.
  bool is_restricted_by_rule() const { return rule != nullptr && effect != Effect::allow; }
};

// The rules and defaults of every layer, merged.
struct Policy {
  std::vector<Rule> rules;
  std::map<CrossingKind, Effect> defaults;
  std::map<std::string, std::vector<Strings>> scripts;  // a name, and the commands of its body
  std::shared_ptr<const Policy> bound;                  // if set, a crossing has to be allowed by this policy too

  // The strictest matching rule, else the kind's default, else deny.
  PolicyMatch evaluate(const Crossing& crossing) const;
  // The crossings that launching `argv` makes: each command that is not allowed, or else the one whole line.
  std::vector<std::pair<Crossing, PolicyMatch>> evaluate_launch(const Strings& argv) const;
  // The strictest result of `evaluate_launch`, with every rule that matched any part of the line.
  PolicyMatch evaluate_line(const Strings& argv) const;
  // True when some `ask` or `deny` rule has to see every program that starts.
  bool restricts_programs() const;
  // The hosts that `request` rules name. Their TLS has to be opened.
  std::vector<HostPattern> request_hosts() const;
};

}  // namespace keepup
