#include "daemon/launch.h"

#include "base/scope_exit.h"
#include "daemon/command.h"
#include "daemon/quiet_moment.h"
#include "daemon/warnings.h"
#include "engine/docker_config.h"
#include "gate/describe.h"
#include "plan/variables.h"
#include "profile/host/sensitive.h"
#include "profile/keys.h"

namespace keepup {
namespace {

void check_name(const std::string& name) {
  if (!is_plain_name(name)) {
    throw Error(cat("'", name, "' is not a sandbox name"), "use up to 64 letters, digits, '-', '_' and '.'");
  }
}

void run_on_host(Call& call, const Holder& holder, const Configuration& config) {
  const Profile& profile = config.profile;
  for (const Setting& setting : profile.settings) {
    if (setting.layer == Layer::flag && setting.key != "cwd" && setting.key != "policy" && setting.key != "approval" &&
        !setting.key.starts_with("env.")) {
      throw Error(cat(setting.place, " cannot be enforced when the sandbox is bypassed"), "drop one of the two");
    }
  }
  Environment environment = config.site.environment;
  for (const auto& [name, value] : profile.variables) {
    if (profile.setting(cat("env.set.", name)).layer == Layer::flag) environment[name] = value;
  }
  if (call.launch.command.empty())
    call.launch.command = {environment.contains("SHELL") ? environment.at("SHELL") : "/bin/sh"};
  call.begin(holder, config,
             Json::object({{"backend", "none"},
                           {"profile", profile.name},
                           {"mode", "full-access"},
                           {"approval", "never"},
                           {"network", "open"},
                           {"container_id", Json()},
                           {"image", Json()},
                           {"image_id", Json()},
                           {"mounts", Json::List{}},
                           {"limits", Json::object()}}));
  const Admission admission = admit_bypass(*call.gate, config, call.launch.command);
  if (admission != Admission::admitted) return call.refuse(admission, config);
  call.client->tell("warning: approvals and the sandbox are bypassed; the command runs directly on this machine");
  call.client->link().send(wire::RunOnHost{call.launch.command, to_entries(environment), config.site.folder});
}

class Launcher {
 public:
  Launcher(Call& call, Configuration config, Holder holder)
      : call_(call),
        daemon_(call.daemon),
        holder_(std::move(holder)),
        launched_{holder_.sandbox, call.launch.name, call.launch.invocation, std::move(config)} {
    launched_.engine_socket = known_engine_socket(launched_.config.site.environment);
  }

  void launch() {
    const Configuration& config = launched_.config;
    const std::vector<Grant> mount_answers = add_granted_mounts();
    launched_.plan = plan_for(config);
    Publisher::Listeners listeners = Publisher::listen(launched_.plan);
    backend_ = daemon_.backend(config, false);
    if (is_run()) call_.launch.command = command_or_default(call_.launch.command, launched_.plan);

    call_.begin(holder_, config, launched_.plan.describe());
    for (const Grant& grant : mount_answers) call_.gate->hold(grant);
    bool asked = !mount_answers.empty();
    Admission admission = admit_sandbox(*call_.gate, config, call_.launch.invocation, asked);
    if (admission == Admission::admitted && is_run()) admission = admit_command(*call_.gate, call_.launch.command);
    if (admission != Admission::admitted) return call_.refuse(admission, config);
    // A person may have taken a while to answer, and the fence has to fit the host as it is now.
    if (Clock::now() - began_ > Duration(200)) {
      launched_.plan = plan_for(config);
    }
    // A spare would be a sandbox created before its decision.
    spares_ = asked || !launched_.plan.fenced() ? 0 : static_cast<std::size_t>(config.spares);
    remember_hidden(launched_.plan.host.hidden_paths, config.site);

    std::unique_ptr<Container> container = obtain_fitting_container();
    if (call_.client->is_gone()) throw Error("the caller left before the command started");
    launched_.warnings = launch_warnings(launched_, call_.gate->policy(), daemon_);
    announce(*container);
    const std::string container_id = container->id();
    const auto sandbox =
        std::make_shared<Sandbox>(std::move(launched_), std::move(container), call_.gate, std::move(listeners));
    daemon_.add(sandbox,
                Json(call_.gate->settings().sandbox)
                    .merge(Json::object({{"workspace", holder_.project},
                                         {"container_id", container_id},
                                         {"job", Json::or_null(ci_job(sandbox->launched().config.site.environment))},
                                         {"started", format_time(now_ms())}})));
    if (is_run()) return run_in(sandbox);
    daemon_.sweep(backend_);
    call_.client->link().send(wire::Finished{.run = holder_.sandbox});
    call_.client->await_leaving(std::chrono::seconds(1));
  }

 private:
  bool is_run() const { return call_.launch.action == wire::Action::run; }

  // Folders whose mounting was approved after a write to them failed.
  std::vector<Grant> add_granted_mounts() {
    Configuration& config = launched_.config;
    if (!config.profile.approval.asks(Kind::file_write) || config.profile.fence == Fence::full_access) return {};
    std::vector<Grant> grants = mount_grants(daemon_.database(), holder_);
    std::erase_if(grants, [](const Grant& grant) { return best_effort::real_path(grant.mount) != grant.mount; });
    for (const Grant& grant : grants) {
      apply_flag(config.profile, {cat("the grant ", grant.short_id), "additional_directories", grant.mount},
                 config.site, "/");
      add_unique(config.escalations, cat("mount:rw:", grant.mount));
    }
    return grants;
  }

  Image find_image() const {
    const Progress progress{[&](const std::string& line) { call_.client->tell(line); },
                            [&] { return !call_.client->is_gone(); }};
    return backend_->obtain_image(launched_.plan, launched_.config.site, progress);
  }

  // A file can be replaced between the plan and the mount, as /etc/ld.so.cache is by each `apt install`.
  std::unique_ptr<Container> obtain_fitting_container() {
    constexpr int most_plans = 4;
    for (int plans = 1;; ++plans) {
      try {
        return obtain_container();
      } catch (const Error&) {
        SandboxPlan fresh = plan_for(launched_.config);
        if (plans == most_plans || fresh.container_key() == launched_.plan.container_key()) throw;
        launched_.plan = std::move(fresh);
        remember_hidden(launched_.plan.host.hidden_paths, launched_.config.site);
      }
    }
  }

  std::unique_ptr<Container> obtain_container() {
    const SandboxPlan& plan = launched_.plan;
    // The host image's name is a hash of its content, so only another image can have been retagged.
    std::optional<Image> image = plan.uses_host_image() ? std::nullopt : std::optional(find_image());
    key_ = cat(backend_->key(), '\n', image ? image->id : "", '\n', plan.container_key());
    while (auto spare = spares_ > 0 ? daemon_.spares().take(key_) : nullptr) {
      used_spare_ = spare->still_fits(plan);
      if (used_spare_) return spare;
    }
    backend_ = daemon_.backend(launched_.config, true);
    return std::make_unique<Container>(*backend_, plan, image ? *image : find_image(), daemon_.owner());
  }

  void announce(const Container& container) const {
    const SandboxPlan& plan = launched_.plan;
    const Strings unenforced = container.dropped_limits(plan.profile.limits);
    for (const std::string& key : unenforced) {
      if (const Setting& setting = plan.profile.setting(key); setting.layer != Layer::built_in) {
        throw Error(cat(setting.place, ": the back end did not apply ", key, ' ', setting.value),
                    "it needs that cgroup controller, which an ordinary user has only under cgroup v2 with delegation; "
                    "or drop the limit");
      }
    }
    call_.log_start(container, Json::object({{"spare", used_spare_}, {"unenforced", unenforced}}));
    if (!unenforced.empty() && call_.launch.terminal.error && daemon_.first_warning(join(unenforced, " ")))
      call_.client->tell(cat("warning: these defaults are not applied here: ", join(unenforced, ", ")));
    if (!plan.fenced())
      call_.client->tell("warning: full-access is not a boundary: the command can read and change whatever you can");
    tell_warnings(launched_.warnings, call_);
    if (!is_run())
      call_.client->link().send(
          wire::Notice{cat(launched_.name, " is up (", describe_sandbox(call_.gate->settings().sandbox), ")"), true});
  }

  void run_in(const std::shared_ptr<Sandbox>& sandbox) {
    const ScopeExit retire([&] { daemon_.retire(sandbox, ""); });
    const SandboxPlan& plan = sandbox->launched().plan;
    // Starting the next container would slow the command down, so it waits for the end or for a quiet moment.
    const auto prepare_next = [&] {
      daemon_.sweep(backend_);
      if (std::exchange(prepared_, true) || spares_ == 0) return;
      daemon_.spares().replenish(
          key_,
          cat(plan.workspace, '\n', plan.profile.name, '\n', join(sandbox->launched().config.escalations, "\n"),
              plan.profile.network == NetworkMode::none, plan.git_is_open()),
          spares_, [backend = backend_, plan, image = sandbox->container().image(), owner = daemon_.owner()] {
            return std::make_unique<Container>(*backend, plan, image, owner);
          });
    };
    const auto prepare_if_quiet = [&, moment = QuietMoment()]() mutable {
      if (!prepared_ && moment.has_come()) prepare_next();
    };
    run_command(call_, sandbox, {plan.variables, plan.host.cwd, plan.profile.limits, prepare_if_quiet});
    call_.client->await_leaving(Duration(20));
    prepare_next();
  }

  Call& call_;
  Daemon& daemon_;
  Holder holder_;
  Launched launched_;
  Clock::time_point began_ = Clock::now();
  std::shared_ptr<const Backend> backend_;
  std::string key_;
  std::size_t spares_ = 0;
  bool used_spare_ = false;
  bool prepared_ = false;
};

}  // namespace

void launch_sandbox(Call& call) {
  const bool named = call.launch.action == wire::Action::up;
  if (named) check_name(call.launch.name);
  try {
    Configuration config = load_configuration(call.launch.invocation);
    const std::string workspace = config.site.workspace;
    if (named) call.daemon.reserve_name(workspace, call.launch.name);
    const ScopeExit release([&] {
      if (named) call.daemon.release_unused_name(workspace, call.launch.name);
    });
    const std::string run = new_run_id();
    const Holder holder{config.site.workspace, run, run};
    if (call.launch.invocation.bypass) return run_on_host(call, holder, config);
    Launcher(call, std::move(config), holder).launch();
  } catch (const std::exception& error) {
    call.fail(error);
    throw;
  }
}

}  // namespace keepup
