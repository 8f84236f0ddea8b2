// Describes the decision on a crossing (an attempt to reach past a sandbox): whether it is allowed, and who decided.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace keepup {

enum class DecidedBy {
  unknown,
  // Policy and the profile.
  rule,
  policy_default,
  approval_never,
  configuration,
  network_none,
  network_open,
  git,
  recipe,
  // What no rule or answer overrides.
  fence,
  limit,
  budget,
  ceiling,
  roster,
  // A flag on the command line.
  trust_flag,
  bypass_flag,
  // There was no answer.
  pending,
  timeout,
  cancelled,
  error,
  // The program that asked for a check sent the answer along with it.
  client,
  // The hook gave no verdict, so the agent's own questions apply.
  agent,
  // A person: by an earlier answer, or just now in one of four places.
  grant,
  prompt,
  resolve,
  watch,
  api
};
constexpr std::array<std::string_view, 27> names_of(DecidedBy /*tag*/) {
  return {"",
          "rule",
          "default",
          "approval:never",
          "configuration",
          "network:none",
          "network:open",
          "git",
          "recipe",
          "fence",
          "limit",
          "budget",
          "ceiling",
          "roster",
          "flag:--trust",
          "flag:--dangerously-bypass-approvals-and-sandbox",
          "pending",
          "timeout",
          "cancelled",
          "error",
          "client",
          "agent",
          "grant",
          "prompt",
          "resolve",
          "watch",
          "api"};
}

// The log's `decided_by`, such as "rule" or "prompt:alice".
struct Decider {
  Decider(DecidedBy by = DecidedBy::unknown, std::string person = {}) : source(by), user(std::move(person)) {}

  std::string text() const;
  // Text that this release does not know is kept in `user`, so that it is shown as it was stored.
  static Decider parse(std::string_view text);
  bool is_person() const { return source >= DecidedBy::grant; }
  // True for what can stop a crossing after policy or a person has allowed it.
  bool overrules() const {
    return source == DecidedBy::fence || source == DecidedBy::limit || source == DecidedBy::budget;
  }
  bool operator==(const Decider&) const = default;

  DecidedBy source;
  std::string user;  // for a person
};

struct Decision {
  bool allowed = false;
  Decider decided_by;
  std::string reason;
  std::string rule;        // the name of the rule that matched, if one did
  std::string pending;     // the short id of the request that was left pending
  std::int64_t grant = 0;  // the number of the grant that answered
};

}  // namespace keepup
