// An escalation is one way in which a launch asks for more than a plain sandbox, or than the user's own settings give.
// Rules, answers and the log know it by its text, such as "mount:rw:/data".
#pragma once

#include "rules/crossing.h"

namespace keepup {

struct Escalation {
  enum class Kind {
    // More reach.
    sandbox,
    network,
    mount_writable,
    mount_readable,
    host,
    add_host,
    host_port,
    publish,
    env,
    env_file,
    show,
    route,
    credential,
    ssh_agent,
    image,
    build,
    service,
    // What a project does before the command, and the files that may say so.
    setup,
    private_directory,
    compose,
    devcontainer,
    // A restraint that is loosened.
    approval,
    unhide,
    drop_policy,
    tool,
    unrestrict_tool,
    backend,
    runtime,
    kubernetes,
    policy,
    undeny_host,
    limit,
    set_variable,
    caches,
    watch_writes,
    no_history,
    no_stage,
    // What a project's policy file loosens. The first three are `about` one kind of crossing.
    policy_default,
    allow_rule,
    ask_rule,
    script,
    // The launch as a whole.
    trust,
    record,
    bypass
  };

  Kind kind = Kind::sandbox;
  std::string subject;  // a path, a host, a name or a value, by kind; some kinds have none
  std::optional<CrossingKind> about;

  std::string text() const;
  // Nothing for text that is not an escalation's.
  static std::optional<Escalation> parse(std::string_view text);
  bool is_full_access() const { return kind == Kind::sandbox && subject == "full-access"; }
  bool operator==(const Escalation&) const = default;
};
constexpr std::array<std::string_view, 44> names_of(Escalation::Kind /*tag*/) {
  return {"sandbox",     "network",         "mount:rw",     "mount:ro", "host",         "add-host",
          "host-port",   "publish",         "env",          "env-file", "show",         "route",
          "credential",  "ssh-agent",       "image",        "build",    "service",      "setup",
          "private",     "compose",         "devcontainer", "approval", "unhide",       "drop-policy",
          "tool",        "unrestrict-tool", "backend",      "runtime",  "kubernetes",   "policy",
          "undeny-host", "limit",           "set",          "caches",   "watch-writes", "no-history",
          "no-stage",    "default",         "allow",        "ask",      "script",       "trust",
          "record",      "bypass"};
}

using Escalations = std::vector<Escalation>;
Strings texts_of(const Escalations& escalations);
Crossing escalation_crossing(const Escalation& escalation);

}  // namespace keepup
