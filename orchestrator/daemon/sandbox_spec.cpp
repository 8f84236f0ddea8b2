#include "daemon/sandbox_spec.h"

#include "plan/prepare.h"
#include "profile/dotenv.h"
#include "profile/keys.h"
#include "profile/widening.h"

namespace keepup {

Configuration SandboxSpec::reloaded() const {
  Configuration now = load_configuration(invocation);
  if (now.trust.files == config.trust.files) now.trust = {};
  return now;
}

Configuration configuration_for(const wire::Invocation& call, const SandboxSpec& spec) {
  Configuration config = spec.reloaded();
  Escalations looser = widenings(config.profile, spec.config.profile);
  std::erase_if(looser, [&](const Escalation& one) {
    // Neither needs a warning: policy files are read afresh, and a granted mount came from an answer, not the profile.
    return one.kind == Escalation::Kind::policy || one.kind == Escalation::Kind::drop_policy ||
           (one.kind == Escalation::Kind::mount_writable &&
            spec.config.profile.setting("additional_directories", one.subject).place.starts_with("the grant "));
  });
  for (const std::string& target : texts_of(looser))
    config.warnings.push_back(cat("the profile has been tightened, but the sandbox still has ", target));
  for (const HostPattern& host : config.profile.opened_hosts) {
    if (spec.plan.trust_files.empty())
      config.warnings.push_back(
          cat("TLS is now opened for ", host.text(), ", and the sandbox has no certificate to trust for that"));
  }
  config.profile = spec.plan.profile;
  config.profile.cwd.clear();
  const Environment caller = to_environment(call.environment);
  for (const wire::Override& flag : call.overrides) {
    if (!is_key_of_one_command(flag.key)) throw Error(cat(flag.flag, " cannot change a sandbox that is up"));
    apply_flag(config.profile, flag, config.caller, call.folder);
    if (flag.key == "env.files") read_variable_files(config.profile, config.caller);
    if (flag.key != "env" || contains(flag.value, '=')) continue;
    std::erase_if(config.caller.environment, [&](const auto& entry) { return glob_match(flag.value, entry.first); });
    for (const auto& entry : caller) {
      if (glob_match(flag.value, entry.first)) config.caller.environment.insert(entry);
    }
  }
  config.escalations = added_reach(spec.plan.profile, config.profile);
  return config;
}

}  // namespace keepup
