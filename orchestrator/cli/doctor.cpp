#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstring>

#include "agents/hook_entries.h"
#include "agents/hook_faults.h"
#include "agents/hook_install.h"
#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/context.h"
#include "cli/report.h"
#include "client/connect.h"
#include "gate/launch.h"
#include "plan/prepare.h"
#include "profile/notify_command.h"
#include "store/log.h"

namespace keepup::cli {
namespace {

enum class Health { pass, warn, fail };
constexpr std::array<std::string_view, 3> names_of(Health /*tag*/) { return {"pass", "warn", "fail"}; }

struct Diagnosis {
  Health status = Health::pass;
  std::string detail;
  std::string remedy;
};

// Each check gives its finding, or throws an error, which is a failure.
class Doctor {
 public:
  explicit Doctor(wire::Invocation invocation) : invocation_(std::move(invocation)) {}

  Diagnosis configuration() {
    const Configuration& config = config_.emplace(load_configuration(invocation_));
    if (!config.rejection.empty()) throw Error(config.rejection, "publish the profile again, or roll it back");
    if (!config.notify.empty()) notify_process(config.notify, caller_, config.profile.writable);
    if (!is_trusted(config, invocation_, *open_database()))
      return {Health::warn, cat("the project's files are not yet trusted: ", some_of(texts_of(config.trust.widenings))),
              "read them, and answer the question of the next 'keepup run'"};
    if (!config.warnings.empty()) return {Health::warn, config.warnings.front(), "see 'keepup profile show'"};
    return {Health::pass, cat("profile ", config.profile.name, " in ", config.caller.workspace)};
  }

  Diagnosis engine() {
    if (!config_) return not_checked("configuration");
    const auto link = connect_daemon(caller_.environment, IfAbsent::start);
    const wire::EngineDescription& engine =
        report_.emplace(std::get<wire::EngineReport>(ask_daemon(*link, wire::DescribeEngine{invocation_}))).engine;
    return {Health::pass,
            cat(engine.name, ' ', engine.version, engine.is_rootless ? ", rootless," : "", " started a sandbox",
                engine.is_remote ? cat(" at ", engine.address, ", which is sent a copy of the workspace") : "")};
  }

  Diagnosis kernel() {
    utsname system{};
    uname(&system);

    const bool is_remote = report_ && report_->engine.is_remote;
    const std::string name = is_remote ? "the engine's kernel" : cat("Linux ", system.release);
    if (!is_remote && strverscmp(system.release, "5.9") < 0)
      return {Health::fail, cat(name, " cannot hold a command's system calls"), "use Linux 5.9 or newer"};
    if (!report_) return not_checked("engine");
    const Strings gaps = unenforced(false);
    if (gaps.empty()) return {Health::pass, cat(name, " enforces all that keepup uses")};
    return {Health::warn, cat(name, ": ", join(gaps, "; ")),
            "a newer kernel closes most of these; docs/engines.md says what each means"};
  }

  Diagnosis limits() {
    if (!report_) return not_checked("engine");
    const Strings gaps = unenforced(true);
    if (gaps.empty()) return {Health::pass, "the profile's limits are applied"};
    const bool stops_runs = std::ranges::any_of(gaps, [](const std::string& gap) { return gap.ends_with("refused"); });
    return {stops_runs ? Health::fail : Health::warn, join(gaps, "; "),
            report_->engine.name == "kubernetes"
                ? "have the nodes' podPidsLimit set, and drop the limit"
                : "use cgroup v2 with its controllers delegated to your user, or drop the limit"};
  }

  Diagnosis toolchain() {
    if (!config_) return not_checked("configuration");
    if (!mount_objection(config_->caller.workspace, caller_).empty())
      return {Health::warn, "not checked, as this folder is no project", "run this in a project"};
    const SandboxPlan plan = plan_for(*config_);
    if (!plan.uses_host_image()) return {Health::pass, cat("the tools are those of ", plan.describe_image())};
    Strings tools{"git", "make", "cc", "node", "python3", "cargo", "go", "java", "ruby"};
    append_all(tools, recipe_names(caller_));
    Strings found;
    for (const std::string& tool : tools) {
      const std::string path = find_program(tool, caller_.environment);
      if (path.empty()) continue;
      const std::string real = follow_links(path);
      if (!plan.fence.may_read(real) || plan.fence.is_masked(real))
        return {Health::warn, cat(tool, " is ", real, ", which a sandbox cannot see"),
                cat("add ", parent_of(real), " to readable_directories")};
      found.push_back(tool);
    }
    if (find_system_program("git").empty())
      return {Health::warn, "the system has no git, so every .env file counts as untracked", "install git"};
    return {Health::pass, cat("visible inside: ", join(found, ", "))};
  }

  Diagnosis hooks() {
    Diagnosis worst;
    Strings lines;
    for (const std::string& name : recipe_names(caller_)) {
      const Recipe recipe = load_recipe(name, caller_);
      if (recipe.hook.settings.empty()) continue;
      if (agents::own_hook_commands(agents::read_hook_settings(agents::hook_settings_file(recipe, caller_))).empty())
        continue;
      const agents::HookFault fault = agents::find_hook_fault(recipe, caller_);
      if (!fault.what.empty() && worst.status != Health::fail)
        worst = {fault.is_fatal ? Health::fail : Health::warn, fault.what, fault.remedy};
      lines.push_back(name);
    }
    if (worst.status != Health::pass) return worst;
    return {Health::pass,
            lines.empty() ? "none is installed; 'keepup agent' needs none" : cat("installed for ", join(lines, ", "))};
  }

  Diagnosis state() {
    constexpr std::int64_t little_room = std::int64_t{1} << 30U;
    std::string folder = caller_.folders.state;
    while (!best_effort::exists(folder)) folder = parent_of(folder);
    struct statvfs disk {};
    if (!is_folder(folder) || access(folder.c_str(), W_OK) != 0 || statvfs(folder.c_str(), &disk) != 0)
      return {Health::fail, cat(folder, " is not a writable folder"), "make it one, or set XDG_STATE_HOME"};
    const LogIntegrity log = verify_log(*open_database(), "");
    if (!log.problem.empty())
      return {Health::fail, cat("the log is not whole: ", log.problem),
              "keep keepup.db as evidence, and move it aside to start a new log"};
    const auto room = static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize);
    const std::string detail =
        cat(caller_.folders.state, ": ", counted(log.records, "record"), ", ", rough_size(room), " free");
    return room < little_room ? Diagnosis{Health::warn, detail, "free some room, as with 'keepup clean --all'"}
                              : Diagnosis{Health::pass, detail};
  }

 private:
  static Diagnosis not_checked(const char* failed) {
    return {Health::warn, "not checked", cat("mend the ", failed, " first")};
  }

  Strings unenforced(bool of_limits) const {
    Strings gaps = report_->unenforced;
    std::erase_if(gaps, [&](const std::string& gap) { return gap.starts_with("limits.") != of_limits; });
    return gaps;
  }

  const wire::Invocation invocation_;
  const Caller caller_ = current_caller();
  std::optional<Configuration> config_;
  std::optional<wire::EngineReport> report_;
};

int examine(const Arguments& arguments) {
  Doctor doctor(invocation_of(arguments));
  Json::List checks;
  Table rows;
  bool has_failed = false;
  for (const auto& [name, check] : {std::pair{"configuration", &Doctor::configuration},
                                    {"engine", &Doctor::engine},
                                    {"kernel", &Doctor::kernel},
                                    {"limits", &Doctor::limits},
                                    {"toolchain", &Doctor::toolchain},
                                    {"hooks", &Doctor::hooks},
                                    {"state", &Doctor::state}}) {
    Diagnosis found;
    try {
      found = (doctor.*check)();
    } catch (const Error& error) {
      found = {Health::fail, error.what(),
               error.hint().empty() ? "mend that, and run 'keepup doctor' again" : error.hint()};
    }
    has_failed |= found.status == Health::fail;
    checks.push_back(Json::object({{"name", name},
                                   {"status", name_of(found.status)},
                                   {"detail", found.detail},
                                   {"remedy", Json::or_null(found.remedy)}}));
    rows.push_back({name_of(found.status), name, found.detail});
    if (!found.remedy.empty()) rows.push_back({"", "", cat("remedy: ", found.remedy)});
  }
  arguments.has("--json") ? print_json(Json::object({{"checks", checks}})) : print_table(rows);
  return has_failed ? 1 : 0;
}

}  // namespace

Commands doctor_commands() {
  return {{"doctor", "Check that this machine and project are ready, with a remedy for each fault", "keepup doctor",
           examine, profile_options({json_option()})}};
}

}  // namespace keepup::cli
