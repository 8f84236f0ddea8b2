#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "rules/command.h"
#include "rules/crossing.h"

namespace keepup {

struct Rule {
  std::string id;
  Kind kind = Kind::command;
  Decision decision = Decision::deny;
  std::string reason;
  std::string file;
  int line = 0;
  // What it matches: `pattern` is its text, and is itself the glob for paths, escalations and tools.
  std::string pattern;
  CommandPattern command;
  std::vector<HostPattern> hosts;
  std::map<std::string, Strings> tool_arguments;
  std::string written;  // `pattern` before a path was made absolute and its symlinks were resolved

  std::string place() const { return line > 0 ? cat(file, ':', line) : file; }
  std::string name() const { return id.empty() ? place() : id; }
};

struct Judgement {
  Decision decision = Decision::deny;
  const Rule* rule = nullptr;  // none when the kind's default decided
  std::vector<const Rule*> matches;
  std::string reason;
};

// Rules from every layer, and step one of a decision.
struct Policy {
  std::vector<Rule> rules;
  std::map<Kind, Decision> defaults;
  std::map<std::string, std::vector<Strings>> scripts;  // a name, and the commands of its body
  std::shared_ptr<const Policy> bound;                  // if set, nothing is allowed that it does not allow too

  // The strictest matching rule, else the kind's default, else deny.
  Judgement judge(const Crossing& crossing) const;
  // The crossings that launching `argv` makes: each command that is not allowed, or else the one whole line.
  std::vector<std::pair<Crossing, Judgement>> judge_launch(const Strings& argv) const;
  // The same as one judgement, with every rule that matched any part.
  Judgement judge_line(const Strings& argv) const;
  // True when some `ask` or `deny` rule has to see every program that starts.
  bool restricts_programs() const;
};

}  // namespace keepup
