#include "daemon/project/project_setup.h"

#include <poll.h>
#include <unistd.h>

#include "base/random.h"
#include "base/scope_exit.h"
#include "daemon/project/line_reader.h"
#include "digest/state_names.h"
#include "host/cache_folder.h"
#include "plan/prepare.h"
#include "plan/remote.h"
#include "profile/commands.h"
#include "profile/project/setup_profile.h"
#include "profile/widening.h"
#include "workspace/setup/circumstances.h"
#include "workspace/setup/setup_key.h"

namespace keepup {
namespace {

// Shows a set-up's output as it comes, where there is a terminal, and keeps it for a failure.
class SetupOutput {
 public:
  SetupOutput(Client& client, const Redactor& redact, bool is_shown)
      : client_(client), reader_([this, redact, is_shown](const std::string& lines) {
          is_shown ? show(redact(lines)) : keep(redact(lines));
        }) {
    thread_ = std::thread([this] {
      std::array<pollfd, 2> waiting{{{reader_.fd(), POLLIN, 0}, {done_.fd(), POLLIN, 0}}};
      while (poll(waiting.data(), waiting.size(), -1) >= 0 && waiting[1].revents == 0) reader_.read();
      reader_.finish();
    });
  }
  SetupOutput(const SetupOutput&) = delete;
  SetupOutput& operator=(const SetupOutput&) = delete;
  ~SetupOutput() { finish(); }

  std::vector<Fd> streams() const { return reader_.streams(); }

  void finish() {
    done_.set();
    if (thread_.joinable()) thread_.join();
  }

  void show_kept() {
    if (is_cut_) client_.tell("  (the start is left out)");
    show(kept_);
  }

 private:
  void show(const std::string& lines) {
    for (const std::string& line : split(lines, '\n')) client_.tell(cat("  ", replace_all(line, "\t", "    ")));
  }

  void keep(const std::string& lines) {
    constexpr std::size_t most_kept = std::size_t{8} << 20U;
    const std::size_t size = (kept_ += lines).size();
    keep_end(kept_, most_kept);
    is_cut_ |= kept_.size() < size;
  }

  Client& client_;
  LineReader reader_;
  std::string kept_;
  bool is_cut_ = false;
  Event done_;
  std::thread thread_;
};

// The launch has been admitted, so only what the set-up adds to it is left to decide.
Configuration setup_configuration(Configuration config, const std::string& into) {
  config.escalations = setup_reach({}, config.profile.setup);
  config.profile = setup_profile(config.profile, config.caller);
  config.trust = {};
  config.warnings.clear();
  config.not_applied.clear();
  config.spares = 0;
  config.kept_folder = into;
  return config;
}

// A daemon's first launch finds only later that a local engine is blind, so every launch there has that one's key.
SandboxPlan plan_for_key(const SandboxSpec& spec) {
  if (!spec.plan.is_remote()) return spec.plan;
  Configuration config = spec.config;
  config.elsewhere.clear();
  locate_engine(config);
  return config.elsewhere.empty() ? plan_for(config) : spec.plan;
}

}  // namespace

Fd ProjectSetupRun::await_turn(const SetupFolder& folder) const {
  for (int tries = 0;; ++tries, usleep(20'000)) {
    if (Fd turn = folder.try_turn()) return turn;
    if (run_.client->is_gone()) throw Error("the caller left before the command started");
    if (tries == 10) run_.client->tell("waiting for the set-up that another run has begun");
  }
}

bool ProjectSetupRun::run_steps(const std::string& into) {
  const std::string line = setup_line(spec_.plan.profile.setup.steps);
  const Redactor& redact = run_.gate->log().redact;
  run_.client->tell(cat("setting up: ", abridged(replace_each(redact(line), "\n", ' '), 200)));
  SetupOutput output(*run_.client, redact, run_.launch.shows_progress);
  RunContext child{run_.state, run_.waiters, run_.notifier, run_.client, {}, output.streams()};
  child.launch = {.action = wire::Action::setup,
                  .invocation = run_.launch.invocation,
                  .command = {"sh", "-c", line},
                  .can_prompt = run_.launch.can_prompt,
                  .fail_on_deny = run_.launch.fail_on_deny,
                  .thread = run_.launch.thread};
  const bool has_ended = launch_(child, setup_configuration(spec_.config, into));
  run_.client->forget_command();
  output.finish();

  const wire::Finished& end = child.kept_ending;
  const bool has_succeeded = has_ended && end.status == 0 && end.outcome == wire::Outcome::exited;
  if (!has_succeeded) output.show_kept();
  for (const std::string& note : end.notes) run_.client->tell(note);
  if (has_succeeded) return true;
  if (end.outcome == wire::Outcome::refused && end.status != exit_status::failure) {
    status_ = end.status == exit_status::pending ? LaunchStatus::pending : LaunchStatus::denied;
    return false;
  }
  const auto denials = child.gate->denials();
  const bool lacks_a_host = std::ranges::any_of(
      denials, [](const DecidedCrossing& denial) { return denial.crossing.kind == CrossingKind::network; });
  const Profile& profile = spec_.plan.profile;
  const bool is_read_only = profile.stage || profile.sandbox_mode == SandboxMode::read_only;
  throw Error(cat("the set-up failed", end.status == 0 ? "" : cat(" with status ", end.status),
                  ", so the command was not started"),
              cat(lacks_a_host ? "setup.allowed_domains allows a host for the set-up alone; " : "",
                  is_read_only ? cat(profile.stage ? "under --stage" : "here",
                                     ", it can write only to private_directories and the home folder; ")
                               : "",
                  "nothing of it is kept, and 'keepup audit show --run ", end.run, "' has its records"));
}

std::optional<KeptLease> ProjectSetupRun::obtain(WorkingCopies& copies) {
  const SandboxPlan& plan = spec_.plan;
  const Profile& profile = plan.profile;
  const std::string setups = setups_folder(spec_.config.caller.folders, plan.workspace);
  const SandboxPlan keyed = plan_for_key(spec_);
  const SetupKey key = setup_key(keyed, image_id_);
  const Circumstances circumstances = Circumstances::of(plan, spec_.config.caller);
  auto folder = std::make_shared<SetupFolder>(
      setups, profile.setup.steps.empty() ? key.digest : find_setup(setups, key.digest, circumstances));
  if (profile.setup.steps.empty()) {
    make_folders(folder->result(), 0700);
    for (const std::string& path : profile.private_directories)
      make_kept_folder(kept_directory(folder->result(), plan.workspace, path), plan.host.user);
  }
  if (const Fd turn = folder->has_result() ? Fd() : await_turn(*folder); turn && !folder->has_result()) {
    for (const std::string& input : key.unmatched_inputs) {
      const Setting& setting = profile.setting("setup.inputs", input);
      run_.client->tell(cat("warning: ", setting.place, ": the input '", setting.written, "' matches no file"));
    }
    const std::string into = folder->begin();
    const ScopeExit discard([&] { remove_hostile_tree(into); });
    if (!run_steps(into)) return std::nullopt;
    // With inputs that changed meanwhile, there is no telling which content it stands for. It serves this run alone.
    if (setup_key(keyed, image_id_).digest != key.digest) folder = std::make_shared<SetupFolder>(setups, random_hex(8));
    circumstances.save(folder->path());
    folder->keep(into);
    expire_setups(setups);
  }

  const auto on_copying = [&] {
    if (!profile.setup.steps.empty()) tell_progress("copying what the set-up has made");
  };
  if (!keeps_private_changes(profile)) return KeptLease(std::move(folder), copies, on_copying);
  if (const Fd turn = folder->has_lasting_copy() ? Fd() : await_turn(*folder); turn && !folder->has_lasting_copy()) {
    on_copying();
    folder->make_lasting_copy();
  }
  return KeptLease(std::move(folder));
}

}  // namespace keepup
