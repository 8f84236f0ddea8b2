#include "plan/plan.h"

#include <sys/stat.h>

#include "catch.h"
#include "fixtures.h"
#include "plan/variables.h"

using namespace keepup;

namespace {

constexpr const char* one_route = "routes: {api: {upstream: 'https://api.test', secret: KEY, base_url_env: URL}}\n";

std::string in_project(std::string_view name) { return child_of(made_up_caller().workspace, name); }

HostFacts made_up_host() {
  HostFacts host{.cwd = made_up_caller().workspace,
                 .private_home = "/home/me",
                 .cache_folder = "/state/cache",
                 .guest_program = "/opt/keepup-guest",
                 .cpus = 4};
  host.toolchain.mounts = {"/usr"};
  host.files[host.guest_program] = {};
  return host;
}

HostFacts host_with_repository() {
  HostFacts host = made_up_host();
  host.git.common = in_project(".git");
  for (const char* folder : {".git", ".git/objects", ".git/objects/info", ".git/objects/pack"})
    host.files[in_project(folder)].mode = S_IFDIR;
  return host;
}

SandboxPlan plan_of(const std::string& built_in, const std::string& yaml = {}, HostFacts host = made_up_host(),
                    Environment environment = {}) {
  return plan_sandbox(profile_of(built_in, yaml), made_up_caller(std::move(environment)), std::move(host));
}

Strings mounts_of(const SandboxPlan& plan) {
  Strings lines;
  for (const Mount& one : plan.fence.mounts())
    lines.push_back(cat(name_of(one.access), ' ', name_of(one.role), ' ', one.guest_path.str()));
  return lines;
}

}  // namespace

TEST_CASE("the mode decides whether the workspace is writable") {
  CHECK(plan_of("workspace-write").fence.may_write(in_project("a")));
  CHECK_FALSE(plan_of("read-only").fence.may_write(in_project("a")));
  CHECK(plan_of("read-only").fence.may_read(in_project("a")));
}

TEST_CASE("nothing of the home folder is mounted but the workspace") {
  const SandboxPlan plan = plan_of("ci");
  CHECK(mounts_of(plan) == Strings{"rw workspace /home/me/project", "ro toolchain /usr"});
  CHECK_FALSE(plan.fence.may_read("/home/me/.ssh/id"));
}

TEST_CASE("a writable folder opens a part of a read-only workspace") {
  HostFacts host = made_up_host();
  host.writable = {in_project("out")};
  const SandboxPlan plan = plan_of("read-only", "", host);
  CHECK(plan.fence.may_write(in_project("out/a")));
  CHECK_FALSE(plan.fence.may_write(in_project("src/a")));
}

TEST_CASE("a protected path is mounted read-only unless it was named writable") {
  HostFacts host = made_up_host();
  host.protected_paths = {in_project(".envrc")};
  CHECK(plan_of("ci", "", host).fence.mount_of(in_project(".envrc"))->role == MountRole::guard);
  host.writable = host.protected_paths;
  CHECK(plan_of("ci", "", host).fence.may_write(in_project(".envrc")));
}

TEST_CASE("the folders above a guard are pinned, so that it cannot be renamed away") {
  HostFacts host = made_up_host();
  host.protected_paths = {in_project("a/b/.envrc")};
  const SandboxPlan plan = plan_of("ci", "", host);
  for (const char* folder : {"a", "a/b"}) CHECK(contains(mounts_of(plan), cat("rw pinned ", in_project(folder))));
}

TEST_CASE("git's objects are writable, and the file that could redirect them is not") {
  const SandboxPlan plan = plan_of("workspace-write", "", host_with_repository());
  CHECK(plan.fence.may_write(in_project(".git/objects/ab/cd")));
  CHECK_FALSE(plan.fence.may_write(in_project(".git/objects/info/alternates")));
  CHECK_FALSE(plan.fence.may_write(in_project(".git/config")));
}

TEST_CASE("packs are behind the broker only for the history's sake") {
  const std::string pack = in_project(".git/objects/pack/any");
  CHECK_FALSE(plan_of("workspace-write", "", host_with_repository()).fence.may_write(pack));
  CHECK(plan_of("workspace-write", "history: false", host_with_repository()).fence.may_write(pack));
}

TEST_CASE("without a watch on writes, all of .git is read-only") {
  const SandboxPlan plan = plan_of("ci", "", host_with_repository());
  CHECK(plan.fence.may_write(in_project("file")));
  CHECK_FALSE(plan.fence.may_write(in_project(".git/objects/ab/cd")));
}

TEST_CASE("a mask replaces whatever was mounted beneath it") {
  HostFacts host = made_up_host();
  host.writable = {in_project("secrets/open")};
  host.hidden_paths = {in_project("secrets")};
  const SandboxPlan plan = plan_of("ci", "", host);
  CHECK(plan.fence.is_masked(in_project("secrets/open/a")));
  CHECK_FALSE(plan.fence.is_masked(in_project("public")));
}

TEST_CASE("a hidden path that is not mounted gets no mask, and is still hidden from tools") {
  HostFacts host = made_up_host();
  host.hidden_paths = {"/srv/key"};
  const SandboxPlan plan = plan_of("ci", "", host);
  CHECK(plan.fence.mount_of("/srv/key") == nullptr);
  CHECK(plan.fence.is_hidden("/srv/key"));
}

TEST_CASE("a filesystem beneath a read-only mount is made read-only too") {
  HostFacts host = made_up_host();
  host.mount_table = {in_project("disk")};
  CHECK(contains(mounts_of(plan_of("read-only", "", host)), cat("ro workspace ", in_project("disk"))));
  CHECK(plan_of("ci", "", host).fence.may_write(in_project("disk/a")));
}

TEST_CASE("the cache steps aside when something else is mounted in its place") {
  HostFacts host = made_up_host();
  CHECK(plan_of("workspace-write", "", host).cache.str() == "/home/me/.cache");
  host.readable = {"/home/me/.cache/models"};
  const SandboxPlan plan = plan_of("workspace-write", "", host);
  CHECK(plan.cache.str() == "/home/me/.keepup-cache");
  CHECK(plan.variables.at("XDG_CACHE_HOME") == plan.cache.str());
  CHECK(plan_of("ci").cache.empty());
}

TEST_CASE("a run cannot start in a folder that is hidden or not mounted") {
  HostFacts host = made_up_host();
  host.cwd = in_project("sub");
  CHECK_NOTHROW(plan_of("ci", "", host));
  host.hidden_paths = {host.cwd};
  CHECK_THROWS_WITH(plan_of("ci", "", host), says("is hidden or not mounted"));
  host.cwd = "/elsewhere";
  CHECK_THROWS_WITH(plan_of("ci", "", host), says("is hidden or not mounted"));
}

TEST_CASE("private folders hold half of the memory limit each") {
  const SandboxPlan plan = plan_of("ci", "limits: {memory: 1G}");
  REQUIRE(plan.private_folders.size() == 2);
  CHECK(plan.private_folders[0].path.str() == "/tmp");
  CHECK(plan.private_folders[1].path == plan.home);
  CHECK(plan.private_folders[1].size == parse_size("512M"));
  CHECK(plan_of("full-access").private_folders.empty());
}

TEST_CASE("the network mode decides what the guest does with a connection") {
  CHECK(plan_of("locked-down").setup.outbound == wire::Outbound::refuse);
  CHECK(plan_of("ci").setup.outbound == wire::Outbound::hand_over);
  CHECK(plan_of("ci", "network: open").setup.outbound == wire::Outbound::untouched);
  CHECK(plan_of("ci", "network: open\nbackend: process").setup.outbound == wire::Outbound::hand_over);
}

TEST_CASE("only full-access shares the host's network") {
  CHECK(plan_of("full-access").network == NetworkNamespace::shared);
  CHECK(plan_of("ci", "network: open").network == NetworkNamespace::bridged);
  CHECK(plan_of("full-access", "network: gated").network == NetworkNamespace::closed);
}

TEST_CASE("a port leads one way only") {
  CHECK(plan_of("ci", "network: {host_ports: [5432], publish: [8080]}").setup.served_ports ==
        std::vector<std::uint16_t>{5432});
  CHECK_THROWS_WITH(plan_of("ci", "network: {host_ports: [80], publish: [80]}"),
                    says("both published and a host port"));
}

TEST_CASE("a route gets a free port, and its key stays outside") {
  const SandboxPlan plan =
      plan_of("ci", cat(one_route, "network: {host_ports: [30400]}"), made_up_host(), {{"KEY", "sk-made-up"}});
  CHECK(plan.variables.at("URL") == "http://127.0.0.1:30401");
  CHECK(plan.variables.at("KEY") == stand_in_key);
}

TEST_CASE("a route is refused when its key is missing, or would go in under another name") {
  CHECK_THROWS_WITH(plan_of("ci", one_route), says("KEY is not set"));
  const Environment twice{{"KEY", "sk-made-up"}, {"COPY", "sk-made-up"}};
  CHECK_NOTHROW(plan_of("ci", one_route, made_up_host(), twice));
  CHECK_THROWS_WITH(plan_of("ci", cat(one_route, "env: {inherit: [COPY]}"), made_up_host(), twice), says("COPY"));
  CHECK_THROWS_WITH(plan_of("locked-down", one_route, made_up_host(), twice),
                    says("needs a fenced sandbox with a network"));
}

TEST_CASE("only the variables that are listed go in") {
  const Environment caller{{"TERM", "xterm"}, {"AWS_SECRET", "x"}, {"APP_MODE", "dev"}};
  const Environment plain = plan_of("ci", "", made_up_host(), caller).variables;
  CHECK(plain.at("TERM") == "xterm");
  CHECK_FALSE(plain.contains("APP_MODE"));
  const Environment more = plan_of("ci", "env: {inherit: ['APP_*']}", made_up_host(), caller).variables;
  CHECK(more.at("APP_MODE") == "dev");
  CHECK_FALSE(more.contains("AWS_SECRET"));
}

TEST_CASE("PATH keeps only the folders that the sandbox has") {
  CHECK(plan_of("ci", "", made_up_host(), {{"PATH", "/opt/gone/bin:/usr/bin"}}).variables.at("PATH") ==
        "/usr/bin:/usr/local/bin");
}

TEST_CASE("Go gets a proxy only when its host is allowed by name") {
  CHECK(plan_of("ci", "network: {allowed_domains: ['@go']}").variables.contains("GOPROXY"));
  CHECK_FALSE(plan_of("ci", "network: {allowed_domains: ['*.golang.org']}").variables.contains("GOPROXY"));
}

TEST_CASE("a cpu limit of the whole machine is no limit") {
  CHECK(plan_of("ci", "limits: {cpus: 2}").profile.limits.cpus == 2);
  CHECK(plan_of("ci", "limits: {cpus: 4}").profile.limits.cpus == 0);
}

TEST_CASE("a spare serves only a plan with the same walls") {
  const std::string key = plan_of("ci").container_key();
  CHECK(plan_of("ci", "limits: {timeout: 5m}\nenv: {set: {A: b}}").container_key() == key);
  for (const char* change : {"limits: {memory: 1G}", "sandbox: read-only", "network: none", "watch_writes: true",
                             "image: other", "backend: process"})
    CHECK(plan_of("ci", change).container_key() != key);
}

TEST_CASE("a spare does not serve a workspace that has been replaced") {
  HostFacts host = made_up_host();
  host.files[host.cwd].inode = 99;
  CHECK(plan_of("ci", "", host).container_key() != plan_of("ci").container_key());
}

TEST_CASE("the command is the one given, else the profile's, else a shell") {
  CHECK(command_or_default({"ls"}, plan_of("ci", "command: make check")) == Strings{"ls"});
  CHECK(command_or_default({}, plan_of("ci", "command: make check")) == Strings{"make", "check"});
  CHECK(command_or_default({}, plan_of("ci")) == Strings{"/bin/sh"});
}
