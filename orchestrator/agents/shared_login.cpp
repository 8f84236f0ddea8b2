#include "agents/shared_login.h"

#include "base/files.h"
#include "base/path.h"
#include "digest/state_names.h"

namespace keepup::agents {

SharedLogin::SharedLogin(const RecipeFolder& folder, const SandboxPlan& plan, const Caller& caller)
    : name_(folder.login),
      shared_(cat(caller.folders.state, "/logins/", plan.profile.agent->name, '/', name_)),
      agreed_(cat(plan.host.agent_folder, "/agreed-", name_)),
      kept_(kept_agent_folder(plan.host.agent_folder, folder.path), child_of(plan.host.agent_folder, "login-scratch"),
            plan.host.user) {}

void SharedLogin::exchange(Moment moment) const {
  constexpr std::size_t largest = std::size_t{64} << 10U;
  const Fd turn = lock_folder(parent_of(shared_));
  const auto store = [](const std::string& path, const std::string& content) {
    content.empty() ? remove_tree(path) : replace_file(path, content);
  };
  const std::string shared = read_file(shared_).value_or("");
  const std::string agreed = read_file(agreed_).value_or("");
  const std::string inside = kept_.read(name_, largest).value_or("");
  const bool is_whole = Json::parse_or_null(inside).is_object();
  const bool has_logged_out = moment == Moment::end && !kept_.has(name_) && shared == agreed;
  if (inside != agreed && (is_whole || has_logged_out)) {
    store(shared_, inside);
    store(agreed_, inside);
  } else if (inside != shared && (inside == agreed || moment == Moment::start)) {
    shared.empty() ? kept_.remove(name_) : kept_.write(name_, shared);
    store(agreed_, shared);
  }
}

}  // namespace keepup::agents
