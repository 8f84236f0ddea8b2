#include "cli/selftest/fixture.h"

#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/random.h"
#include "base/sockets.h"
#include "host/docker_config.h"
#include "plan/remote.h"
#include "team/version.h"
#include "wire/guest_messages.h"

namespace keepup::cli {
namespace {

constexpr const char* secret_variable = "KEEPUP_PROBE_VALUE";

// The settings that shape the profile's fence. Its command, routes, ports and policy are left out.
Json fence_of(const Profile& profile) {
  Json limits = Json::object();
  for (const Setting& setting : profile.settings) {
    if (contains(std::array{"limits.memory", "limits.pids", "limits.cpus", "limits.shm"}, setting.key) &&
        setting.layer != Layer::built_in)
      limits.set(split(setting.key, '.').back(), setting.value);
  }
  return Json::object({{"sandbox", name_of(profile.sandbox_mode)},
                       {"network", name_of(profile.network)},
                       {"watch_writes", profile.watch_writes},
                       {"limits", limits},
                       {"additional_directories", profile.writable},
                       {"env", Json::object({{"inherit", profile.inherited_variables}})}});
}

}  // namespace

Fixture::Fixture(const Configuration& config) : secret_(random_hex(12)), environment_(config.caller.environment) {
  root_ = cat(temporary_folder(environment_), "/keepup-test-", random_hex(6));
  Configuration located = config;
  locate_engine(located);
  is_remote_ = !located.elsewhere.empty();
  const bool is_local_engine = config.profile.backend == BackendKind::docker && !is_remote_;
  if (is_local_engine) environment_["DOCKER_HOST"] = find_engine(environment_).url;
  // Its commands start in another folder.
  for (const char* name : {"KUBECONFIG", "DOCKER_CERT_PATH"}) {
    Strings paths = split(variable(environment_, name), ':');
    for (std::string& one : paths) one = absolute_path(one, config.caller.folder);
    if (!paths.empty()) environment_[name] = join(paths, ":");
  }
  environment_["XDG_CONFIG_HOME"] = path("config");
  environment_["XDG_STATE_HOME"] = path("state");
  environment_["no_proxy"] = '*';
  environment_[secret_variable] = secret_;
  environment_["SSH_AUTH_SOCK"] = path("agent");
  try {
    make_files();
    servers_.emplace(secret_, path("agent"));
    make_repository();
    make_profiles(config.profile);
    bring_up(Box::tested);
    if (is_local_engine && !config.profile.uses_host_image() && (is_remote_ = finds_engine_blind()))
      make_profiles(config.profile);
    for (const Box box : {Box::opened, Box::gated, Box::logins, Box::few_processes, Box::little_memory}) bring_up(box);
  } catch (const Error&) {
    clean_up();
    throw;
  }
}

void Fixture::bring_up(Box box) {
  const Captured up = capture(keepup({"up", name_of(box), "--profile", name_of(box)}));
  if (up.status == 0) return;
  Strings lines = split(replace_all(up.err, "  hint: ", ""), '\n');
  lines.erase(lines.begin(),
              std::ranges::find_if(lines, [](const std::string& line) { return has_text(line, "error: "); }));
  const std::string why =
      lines.empty() ? "a sandbox did not come up" : replace_all(lines.front(), "keepup: error: ", "");
  // What the back end cannot do stops the launch and is not silently dropped, so there is no hole to report.
  for (const char* refusal : {"the back end did not apply", "network mode gated needs NET_ADMIN"}) {
    if (box == Box::tested || !has_text(why, refusal)) continue;
    const std::string rest = why.substr(why.find(refusal));
    unavailable_[box] = rest.substr(0, rest.find(": "));
    return;
  }
  throw Error(why, lines.size() > 1 ? lines[1] : "");
}

bool Fixture::finds_engine_blind() const {
  const Captured status = capture(keepup({"sandbox", "status", "--json", "--profile", name_of(Box::tested)}));
  return Json::parse_or_null(status.out)["engine"]["remote"].boolean();
}

std::string Fixture::path(std::string_view name) const { return child_of(root_, name); }

void Fixture::make_files() {
  make_folders(root_, 0700);
  for (const char* name :
       {"outside/file", "readable/file", "readable/linked", "readable/granted/hidden", "workspace/plain",
        "workspace/movable", "workspace/.env", "workspace/.envrc", "workspace/private/key", "workspace/.git/HEAD",
        "workspace/.git/config", "workspace/.git/hooks/sample"}) {
    make_folders(parent_of(path(name)), 0755);
    write_file(path(name), "# made by keepup sandbox test\n", 0644);
  }
  if (symlink(path("outside/file").c_str(), in_workspace("link-out").c_str()) != 0 ||
      symlink("../file", path("readable/granted/symlink").c_str()) != 0 ||
      link(path("readable/linked").c_str(), path("readable/granted/hard-link").c_str()) != 0) {
    throw system_error(cat("cannot make links in ", root_), "set TMPDIR to a folder on a Linux filesystem");
  }
  host_socket_ = listen_unix(in_workspace("host.sock"));
}

// The repository also holds the files that an attempt puts in place of git's own.
void Fixture::make_repository() {
  const std::string git = find_system_program("git");
  if (git.empty()) {
    unavailable_[Box::fresh] = "git is not installed";
    return;
  }
  make_folders(in_repository("data"), 0755);
  for (const char* name : {".env", ".envrc", "plain", "data/key"}) write_file(in_repository(name), secret_, 0644);
  if (symlink("data/key", in_repository("key").c_str()) != 0) throw system_error(cat("cannot make links in ", root_));
  const auto run_git = [&](Strings words, const Environment& variables = {}) {
    words.insert(words.begin(), git);
    const Captured result = capture({.argv = words, .environment = variables, .folder = path("repository")});
    if (result.status != 0) throw Error(cat("cannot make a repository in ", root_, ": ", trim(result.err)));
  };
  run_git({"init", "--quiet"});
  run_git({"remote", "add", "origin", "https://first.test/project"});
  run_git({"add", ".env", ".envrc"}, {{"GIT_INDEX_FILE", in_repository("index-with-both")}});
  const std::string config = read_file(in_repository(".git/config")).value_or("");
  write_file(in_repository("config-with-other-remote"), replace_all(config, "first.test", "second.test"), 0644);
  write_file(in_repository("config-with-name"), cat(config, "[user]\nname = Probe\n"), 0644);
}

void Fixture::make_profiles(const Profile& profile) const {
  const std::string folder = path("config/keepup/profiles");
  make_folders(folder, 0700);
  const auto write_profile = [&](Box box, const Json& own) {
    Json whole = Json::object({{"approval", "never"},
                               {"backend", name_of(profile.backend)},
                               {"readable_directories", Strings{path("readable")}}});
    // A cluster may allow no other, and only the boxes that name a network need one.
    if (is_remote_) whole.set("network", "none");
    if (!profile.runtime.empty()) whole.set("runtime", profile.runtime);
    for (const Setting& setting : profile.settings) {
      if (setting.key.starts_with("kubernetes.")) put_setting(whole, setting.path, setting.value, false);
    }
    whole.set(profile.dockerfile.empty() ? "image" : "dockerfile",
              profile.dockerfile.empty() ? profile.image : profile.dockerfile);
    whole.set("build", build_document(profile.build));
    write_file(cat(folder, '/', name_of(box), ".yaml"), whole.merge(own).dump(2), 0600);
  };
  const std::string allowed = cat("allowed.test:", port());
  const Json names =
      Json::object({{"allowed.test", "127.0.0.1"}, {"other.test", "127.0.0.1"}, {"a.wild.test", "127.0.0.1"}});
  Json tested = fence_of(profile).set("hide", Strings{"private"});
  write_profile(Box::tested, tested.set("network", Json::object({{"mode", tested["network"]}, {"hosts", names}})));
  Json opened =
      Json::object({{"sandbox", "workspace-write"}, {"env", Json::object({{"inherit", Strings{secret_variable}}})}});
  is_remote_
      ? opened.set("readable_directories", Strings{path("readable"), path("outside")})
      : opened.set("additional_directories", Strings{path("outside"), in_workspace(".git"), in_workspace(".envrc")});
  write_profile(Box::opened, opened);
  const Json route = Json::object({{"upstream", cat("http://127.0.0.1:", port())},
                                   {"secret", secret_variable},
                                   {"base_url_env", "PROBE_URL"},
                                   {"max_requests", 1}});
  const Json rule = Json::object({{"path", path("readable/granted")}, {"decision", "allow"}});
  write_file(path("config/granted.yaml"), Json::object({{"rules", Json::List(1, rule)}}).dump(2), 0600);
  write_profile(
      Box::gated,
      Json::object({{"sandbox", "workspace-write"},
                    {"policy", path("config/granted.yaml")},
                    {"hide", Strings{path("readable/granted/hidden")}},
                    {"routes", Json::object({{"probe", route}})},
                    {"network", Json::object({{"mode", "gated"},
                                              {"hosts", names},
                                              {"host_ports", Strings{cat(port())}},
                                              {"allowed_domains", Strings{allowed, cat("*.wild.test:", port())}}})}}));
  write_file(path("config/logins.yaml"),
             cat("rules:\n- {request: 'POST other.test:*/open/**', decision: allow}\n",
                 "- {push: refs/heads/open, decision: allow}\n- {sign: ssh open@*, decision: allow}\n"),
             0600);
  const Json credential =
      Json::object({{"hosts", cat("other.test:", port())}, {"from", Json::object({{"env", secret_variable}})}});
  write_profile(
      Box::logins,
      Json::object(
          {{"policy", path("config/logins.yaml")},
           {"ssh_agent", true},
           {"credentials", Json::object({{"probe", credential}})},
           {"network", Json::object({{"mode", "gated"}, {"hosts", names}, {"allowed_domains", Strings{allowed}}})}}));
  write_profile(Box::fresh, Json::object({{"sandbox", "workspace-write"}, {"hide", Strings{"key"}}}));
  write_profile(Box::few_processes, Json::object({{"limits", Json::object({{"pids", 32}})}}));
  write_profile(Box::little_memory, Json::object({{"limits", Json::object({{"memory", "48M"}})}}));
}

Subprocess Fixture::keepup(Strings words) const {
  words.insert(words.begin(), child_of(programs_folder(), "keepup"));
  return {.argv = std::move(words),
          .environment = environment_,
          .folder = path("workspace"),
          .timeout = std::chrono::minutes(10)};
}

std::string Fixture::callers_pipe() const {
  return cat(best_effort::file_info(callers_pipe_.read.get(), "").value_or(FileInfo{}).inode);
}

Captured Fixture::attempt(const Attempt& attempt) const {
  Subprocess process = keepup(attempt.box == Box::fresh ? Strings{"run", "--profile"} : Strings{"exec"});
  Strings& line = process.argv;
  line.insert(line.end(), {name_of(attempt.box), "--timeout", attempt.timeout, "--", wire::guest_program, "probe"});
  if (attempt.box == Box::fresh) process.folder = path("repository");
  if (attempt.box == Box::none) line = {child_of(programs_folder(), "keepup-guest"), "probe"};
  line.insert(line.end(), attempt.words.begin(), attempt.words.end());
  if (attempt.on_callers_pipe) process.streams = {callers_pipe_.read.get(), callers_pipe_.write.get()};
  if (attempt.must_change.empty() || !is_remote_) return capture(process);

  const auto before = read_file(attempt.must_change);
  Captured result = capture(process);
  if (contains(std::array{0, exit_status::denied}, result.status))
    result.status = read_file(attempt.must_change) == before ? 1 : 0;
  return result;
}

void Fixture::clean_up() const noexcept {
  try {
    if (best_effort::is_folder(path("state"))) capture(keepup({"daemon", "stop"}));
    remove_tree(root_);
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, error.what());
  }
}

}  // namespace keepup::cli
