// Defines how a subcommand declares its name, options and help, and how it receives its arguments.
#pragma once

#include <map>

#include "base/error.h"
#include "base/text.h"

namespace keepup::cli {

struct Option {
  std::string names;  // "-p,--profile"; it is looked up by the first long name
  std::string value;  // such as "NAME"; empty for a flag that takes none
  std::string help;
  std::string key;  // the profile key that it sets, if any
};

struct Arguments {
  std::vector<std::pair<const Option*, std::string>> given;  // in order
  std::string operand;
  std::string second_operand;
  bool has_operand = false;  // it may be empty all the same
  Strings command;

  bool has(std::string_view name) const { return !all(name).empty(); }
  // The last value, or empty.
  std::string get(std::string_view name) const;
  Strings all(std::string_view name) const;

  // Calls `parser` on the value and names the option in any error.
  template <class Parser>
  auto parse(std::string_view name, Parser parser) const {
    try {
      return parser(get(name));
    } catch (const Error& error) {
      throw error.at(std::string(name));
    }
  }
};

struct Command {
  std::string name;  // "run", or "profile show"
  std::string summary;
  std::string example;
  int (*run)(const Arguments&) = nullptr;
  std::vector<Option> options;
  std::string operand;   // such as "NAME [VERSION]": up to two, in brackets when optional
  std::string trailing;  // what it takes after "--", such as "CMD"; empty if nothing
};

using Commands = std::vector<Command>;

std::string long_name(const Option& option);
inline Option json_option() { return {"--json", "", "print JSON"}; }
// A whole number above zero.
std::int64_t parse_count(const std::string& text);

// Each is defined in the file of its subcommand.
Commands launch_commands();
Commands history_commands();
Commands sandbox_commands();
Commands approvals_commands();
Commands policy_commands();
Commands profile_commands();
Commands draft_commands();
Commands audit_commands();
Commands server_commands();
Commands hook_commands();
Commands init_commands();
Commands doctor_commands();
Commands daemon_commands();
Commands manual_commands();
Commands ps_commands();
Commands logs_commands();
Commands completion_commands();

}  // namespace keepup::cli
