// Serves `keepup sandbox test`: makes attempts that a fence must refuse, each paired with one that must work.
#pragma once

#include "profile/configuration.h"

namespace keepup::cli {

enum class CheckStatus { pass, fail, skip };
constexpr std::array<std::string_view, 3> names_of(CheckStatus /*tag*/) { return {"pass", "fail", "skip"}; }

struct CheckResult {
  std::string name;
  CheckStatus status = CheckStatus::fail;
  std::string detail;
};

// Makes each attempt from inside a sandbox with this profile's fence, against files and servers made for the purpose.
std::vector<CheckResult> test_sandbox(const Configuration& config);

}  // namespace keepup::cli
