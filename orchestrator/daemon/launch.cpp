#include "daemon/launch.h"

#include "base/scope_exit.h"
#include "daemon/agent_run.h"
#include "daemon/bypass.h"
#include "daemon/command.h"
#include "daemon/history_launch.h"
#include "daemon/idle_detector.h"
#include "daemon/project/project_setup.h"
#include "daemon/provisioner.h"
#include "daemon/warnings.h"
#include "digest/state_names.h"
#include "gate/advice.h"
#include "plan/prepare.h"
#include "profile/keys.h"
#include "workspace/setup/mount_points.h"

namespace keepup {
namespace {

void check_name(const std::string& name) {
  if (!is_plain_name(name)) {
    throw Error(cat("'", name, "' is not a sandbox name"), "use up to 64 letters, digits, '-', '_' and '.'");
  }
}

// One on the way to a private directory, which was made after the host had been inspected.
bool pins_a_new_folder(const SandboxPlan& plan) {
  return std::ranges::any_of(
      plan.fence.mounts(), [](const Mount& mount) { return mount.role == MountRole::pin && !mount.file.is_folder(); });
}

class Launcher {
 public:
  Launcher(RunContext& run, SandboxRegistry& sandboxes, Supply& supply, Histories& histories, FirstTimes& warnings,
           Configuration config, RunIdentity identity)
      : run_(run),
        sandboxes_(sandboxes),
        supply_(supply),
        histories_(histories),
        warnings_(warnings),
        identity_(std::move(identity)),
        spec_{identity_.sandbox, run.launch.name, run.launch.invocation, std::move(config)} {
    if (const wire::Conversation& conversation = run.launch.conversation; conversation.is_one)
      spec_.conversation.emplace(conversation.agent);
    spec_.engine_socket = known_engine_socket(spec_.config.caller.environment);
  }

  // True if the sandbox was for one command, and is settled; see SandboxSession.
  bool launch() {
    const Configuration& config = spec_.config;
    locate();
    const std::vector<Grant> mount_answers =
        run_.is_setup() || !config.elsewhere.empty() ? std::vector<Grant>{} : add_granted_mounts();
    spec_.plan = plan_for(config);
    Strings not_applied = config.not_applied;
    Publisher::Listeners listeners = Publisher::listen(spec_.plan, not_applied);
    Provisioner provisioner(supply_, config,
                            {[client = run_.client](const std::string& line) { client->tell(line); },
                             [client = run_.client] { return !client->is_gone(); }});
    if (is_run()) complete_command();

    run_.begin(identity_, config, describe(spec_.plan));
    for (const Grant& grant : mount_answers) run_.gate->grants().hold(grant);
    bool asked = !mount_answers.empty();
    LaunchStatus launch_status = admit(asked);
    if (launch_status == LaunchStatus::admitted) {
      for (const std::string& line : not_applied) run_.client->tell(cat("warning: ", run_.gate->log().redact(line)));
      launch_status = obtain_kept_folder(provisioner);
    }
    if (launch_status != LaunchStatus::admitted) {
      run_.refuse(launch_status, config);
      return true;
    }
    // A person may have taken a while to answer, and the fence has to fit the host as it is now.
    if (Clock::now() - began_ > Duration(200) || pins_a_new_folder(spec_.plan)) {
      spec_.plan = plan_for(config);
    } else if (!config.kept_folder.empty()) {
      spec_.plan = plan_for(config, std::move(spec_.plan.host));
    }
    // Where a person had to be asked, a spare would be a sandbox that was created before their answer.
    const std::size_t spares = asked || !spec_.plan.fence.is_boundary() ? 0 : static_cast<std::size_t>(config.spares);

    open_logins();
    HistorySetup history = set_up_history(spec_, histories_, *run_.client);
    AgentRun agent(spec_.plan, config.caller, run_.launch.resets_agent || config.profile.stage, *run_.client);
    const std::future<void> reading = read_workspace_ahead(spec_, histories_, warnings_, run_.client);
    std::unique_ptr<RunningSandbox> container = obtain_container(provisioner, spares, history);
    // What the history has not read by now, it waits for itself. A mere search does not hold the command up.
    if (reading.valid()) reading.wait_for(Duration(200));
    if (run_.client->is_gone()) throw Error("the caller left before the command started");
    // The run that a set-up is for gives the same warnings.
    if (!run_.is_setup()) spec_.warnings = launch_warnings(spec_, run_.gate->policy(), warnings_);
    announce(*container, provisioner.used_spare());
    const LiveSandbox shown{summary(),
                            identity_.project,
                            container->id(),
                            ci_job(config.caller.environment),
                            format_time(now_ms()),
                            is_run() ? step_label(run_).command : ""};
    const auto sandbox =
        std::make_shared<SandboxSession>(std::move(spec_), std::move(container), run_.gate, std::move(listeners),
                                         run_.state.database(), std::move(history), std::move(kept_));
    if (!is_run()) sandbox->workspace().begin_idle(step_label(run_));
    sandboxes_.add(sandbox, shown);
    start_services(sandbox, provisioner);
    if (is_run()) {
      run_in(sandbox, provisioner, agent);
      return sandbox->is_settled();
    }
    provisioner.sweep();
    run_.report(wire::Notice{cat(shown.summary.name, " is up (", shown.summary.text(), ")"), true});
    run_.report(wire::Finished{.run = identity_.sandbox});
    run_.client->await_leaving(std::chrono::seconds(1));
    return false;
  }

 private:
  bool is_run() const { return run_.launch.has_one_command(); }

  void complete_command() {
    if (const auto& agent = spec_.plan.profile.agent) {
      run_.short_command = {agent->command.front()};
      append_all(run_.short_command, run_.launch.command);
    }
    run_.launch.command = command_or_default(run_.launch.command, spec_.plan);
  }

  void locate() {
    spec_.config.is_named = !is_run();
    if (!run_.is_setup()) supply_.backends.locate(spec_.config);
    if (spec_.conversation && !spec_.config.elsewhere.empty()) {
      throw Error(cat("the installed hook cannot be used on ", spec_.config.elsewhere,
                      ", as the agent's own tools work on this machine's files"),
                  "use 'keepup agent' with an image, or --backend process");
    }
  }

  // Only an attempt shows that an engine on a local socket cannot see this machine's files.
  std::unique_ptr<RunningSandbox> obtain_container(Provisioner& provisioner, std::size_t spares,
                                                   HistorySetup& history) {
    try {
      return provisioner.obtain(spec_.config, spec_.plan, spares);
    } catch (const BlindEngine& finding) {
      supply_.backends.note_blind_engine(spec_.config, finding);
    }
    locate();
    spec_.plan = plan_for(spec_.config);
    provisioner.hold(nullptr);
    history.copy.reset();
    history.stage = set_up_history(spec_, histories_, *run_.client).stage;
    return provisioner.obtain(spec_.config, spec_.plan, spares);
  }

  LaunchStatus admit(bool& asked) {
    LaunchStatus status = admit_sandbox(*run_.gate, spec_.config, run_.launch.invocation, asked);
    if (status == LaunchStatus::admitted) status = admit_services(*run_.gate, spec_.config.profile);
    if (status == LaunchStatus::admitted && is_run()) status = admit_command(*run_.gate, run_.launch.command);
    if (status == LaunchStatus::admitted) run_.gate->log().flush();
    return status;
  }

  LaunchStatus obtain_kept_folder(Provisioner& provisioner) {
    if (run_.is_setup() || !needs_kept_folder(spec_.plan.profile)) return LaunchStatus::admitted;
    if (!spec_.plan.is_remote())
      provisioner.hold(std::make_shared<MountPoints>(spec_.plan, spec_.config.caller.folders));
    const auto launch_setup = [&](RunContext& child, Configuration config) {
      const std::string id = new_run_id();
      try {
        return Launcher(child, sandboxes_, supply_, histories_, warnings_, std::move(config),
                        {identity_.project, id, id})
            .launch();
      } catch (const std::exception& error) {
        child.fail(error);
        throw;
      }
    };
    ProjectSetupRun setup(run_, spec_, provisioner.named_image(spec_.config.caller, spec_.plan).value_or(Image{}).id,
                          launch_setup);
    if (std::optional<KeptLease> lease = setup.obtain(supply_.copies)) {
      kept_ = std::move(*lease);
      spec_.config.kept_folder = kept_.folder();
    }
    return setup.status();
  }

  void start_services(const std::shared_ptr<SandboxSession>& sandbox, const Provisioner& provisioner) const {
    const SandboxSpec& spec = sandbox->spec();
    try {
      for (const auto& service : spec.plan.profile.services) {
        if (spec.logins.keyring) spec.logins.keyring->require_outside(service.second.variables);
      }
      sandbox->start_services(provisioner.backend(), supply_.state.owner(), provisioner.progress());
    } catch (const std::exception&) {
      Strings notes = sandboxes_.retire(sandbox, "its services did not start");
      if (is_run()) append_all(notes, explain_denials(run_.gate->denials(), setting_of(spec.plan)));
      for (const std::string& note : notes) run_.client->tell(note);
      throw;
    }
  }

  void open_logins() {
    std::optional<Clock::time_point> tell_at = Clock::now() + std::chrono::seconds(2);
    spec_.logins = Logins::open(spec_.plan, spec_.config.caller, run_.gate->log().redact, [&] {
      if (tell_at && Clock::now() > *tell_at) {
        run_.client->tell("waiting for the program that gives a credential's secret");
        tell_at.reset();
      }
      return !run_.client->is_gone();
    });
  }

  SandboxSummary summary() const {
    SandboxSummary made = summary_of(spec_.plan.profile);
    made.id = spec_.id;
    made.name = spec_.name;
    return made;
  }

  // Folders whose mounting was approved after a write to them failed.
  std::vector<Grant> add_granted_mounts() {
    Configuration& config = spec_.config;
    if (!config.profile.approval.asks(CrossingKind::file_write) || !FenceMode::of(config.profile).is_boundary())
      return {};
    std::vector<Grant> grants = mount_grants(run_.state.database(), identity_);
    std::erase_if(grants, [](const Grant& grant) { return best_effort::real_path(grant.mount) != grant.mount; });
    for (const Grant& grant : grants) {
      apply_flag(config.profile, {cat("the grant ", grant.short_id), "additional_directories", grant.mount},
                 config.caller, "/");
      add_unique(config.escalations, Escalation{Escalation::Kind::mount_writable, grant.mount});
    }
    return grants;
  }

  void announce(const RunningSandbox& container, bool is_spare) const {
    const SandboxPlan& plan = spec_.plan;
    const Strings unenforced = container.require_limits(plan.profile);
    run_.log_start(container, {.spare = is_spare, .unenforced = unenforced});
    run_.gate->log().flush();
    if (!unenforced.empty() && run_.launch.terminal.error && warnings_.is_first(join(unenforced, " ")))
      run_.client->tell(cat("warning: these defaults are not applied here: ", join(unenforced, ", ")));
    if (!plan.fence.is_boundary())
      run_.client->tell("warning: full-access is not a boundary: the command can read and change whatever you can");
    tell_warnings(spec_.warnings, run_);
  }

  void run_in(const std::shared_ptr<SandboxSession>& sandbox, Provisioner& provisioner, AgentRun& agent) {
    const ScopeExit retire([&] { sandboxes_.retire(sandbox, ""); });
    const SandboxPlan& plan = sandbox->spec().plan;
    // Starting the next container would slow the command down, so it waits for the end or for an idle processor.
    const auto prepare_next = [&] { provisioner.prepare_next(plan, sandbox->container()); };
    const auto meanwhile = [&, detector = IdleDetector()]() mutable {
      agent.tick();
      if (!provisioner.has_prepared_next() && detector.is_idle()) prepare_next();
    };
    run_command(run_, sandboxes_, sandbox,
                {plan.variables, plan.host.cwd, plan.profile.limits, meanwhile, [&] { agent.finish(); }});
    run_.client->await_leaving(Duration(20));
    prepare_next();
  }

  RunContext& run_;
  SandboxRegistry& sandboxes_;
  Supply& supply_;
  Histories& histories_;
  FirstTimes& warnings_;
  RunIdentity identity_;
  SandboxSpec spec_;
  KeptLease kept_;
  Clock::time_point began_ = Clock::now();
};

}  // namespace

void launch_sandbox(RunContext& run, SandboxRegistry& sandboxes, Supply& supply, Histories& histories,
                    FirstTimes& warnings) {
  const bool named = run.launch.action == wire::Action::up;
  if (named) check_name(run.launch.name);
  // An agent's calls come side by side, and each asks for the conversation's sandbox.
  const std::unique_lock turn = named && run.launch.conversation.is_one ? sandboxes.turn_to_open(run.launch.name)
                                                                        : std::unique_lock<std::mutex>();
  if (turn && sandboxes.has_live(run.launch.name, make_guarded_folders(run.launch.invocation))) {
    run.client->link().send(wire::Finished{});
    return;
  }
  try {
    Configuration config = load_configuration(run.launch.invocation);
    const std::string workspace = config.caller.workspace;
    if (named) sandboxes.reserve_name(workspace, run.launch.name);
    const ScopeExit release([&] {
      if (named) sandboxes.release_unused_name(workspace, run.launch.name);
    });
    const std::string id = new_run_id();
    const RunIdentity identity{config.caller.workspace, id, id};
    if (run.launch.invocation.bypass) return run_on_host(run, identity, config);
    Launcher(run, sandboxes, supply, histories, warnings, std::move(config), identity).launch();
  } catch (const std::exception& error) {
    run.fail(error);
    throw;
  }
}

}  // namespace keepup
