// Reads the roster, which says who may sign a project's profiles, and in which role. It is never read from a project,
// or a repository could make its own author an owner.
#pragma once

#include <array>
#include <optional>

#include "base/caller.h"

namespace keepup {

// In order of power.
enum class Role { member, admin, owner };
constexpr std::array<std::string_view, 3> names_of(Role /*tag*/) { return {"member", "admin", "owner"}; }

struct Person {
  std::string name;
  Role role = Role::member;
  std::string key;  // "TYPE BASE64"
};

struct Roster {
  std::string path;
  std::vector<Person> people;
  Strings sensitive_tools;

  const Person* find(const std::string& key) const;
};

// The system's roster.yaml, else the user's. A project has none.
std::optional<Roster> read_roster(const Caller& caller);

// The key on a line of a .pub file, without its comment; empty if the line is no such key.
std::string public_key_in(std::string_view line);

}  // namespace keepup
