// Shares a login that was made inside between an agent's projects, so that the user logs in once. A refresh token works
// only once, so each change has to reach the other running copies promptly. The user's own login is never read.
#pragma once

#include "agents/kept_folder.h"
#include "plan/plan.h"
#include "profile/recipe.h"

namespace keepup::agents {

class SharedLogin {
 public:
  SharedLogin(const RecipeFolder& folder, const SandboxPlan& plan, const Caller& caller);

  // An agent may remove the file just before it writes a new one, so that is taken for a logout only at the `end`.
  enum class Moment { start, meanwhile, end };
  // Passes a change of this project's on, or takes another's.
  void exchange(Moment moment) const;

 private:
  std::string name_;
  std::string shared_;  // the file that all projects take it from
  std::string agreed_;  // a copy of what this project last gave or took
  KeptFolder kept_;
};

}  // namespace keepup::agents
