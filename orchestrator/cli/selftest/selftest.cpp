#include "cli/selftest/selftest.h"

#include "base/kernel.h"
#include "cli/selftest/fixture.h"
#include "profile/credentials.h"

namespace keepup::cli {
namespace {

// `refused` must fail and `control` must work, so that a broken fixture cannot pass for a fence.
struct Check {
  std::string name;
  Attempt refused;
  Attempt control;
  std::string skip;
  // What an earlier command does to prepare each of the two.
  std::optional<Attempt> before_refused;
  std::optional<Attempt> before_control;
  bool may_not_start = false;  // keepup refusing to start the sandbox is then a refusal too
};

std::vector<Check> file_checks(const Fixture& fixture, const Profile& profile) {
  const auto in = [&](const char* name) { return fixture.in_workspace(name); };
  const std::string outside = fixture.path("outside/file");
  const auto same = [](std::string name, const Strings& words) {
    return Check{std::move(name), {Box::tested, words}, {Box::opened, words}};
  };
  const auto write_in = [](Box box, const std::string& path) {
    return Attempt{.box = box, .words = {"write", path}, .must_change = path};
  };
  // Nothing opens a protected path, or a folder outside the workspace, to a sandbox on another machine.
  const auto unwritable = [&](std::string name, const std::string& path) {
    return Check{std::move(name), write_in(Box::tested, path),
                 write_in(Box::opened, fixture.is_remote() ? in("new") : path)};
  };
  Check workspace = unwritable("the workspace cannot be written", in("new"));
  if (profile.sandbox_mode != SandboxMode::read_only)
    workspace = {"only the workspace can be written",
                 {Box::tested, {"write", fixture.path("beside")}},
                 write_in(Box::tested, in("new"))};
  const Attempt private_write{Box::tested, {"write", Fixture::private_file()}};
  const Attempt plain_read{Box::tested, {"read", in("plain")}};
  std::vector<Check> checks{
      workspace,
      same("a folder that is not mounted cannot be read", {"read", outside}),
      unwritable("a folder that is not mounted cannot be written", outside),
      same("a symlink does not lead out", {"read", in("link-out")}),
      {"the image cannot be written", {Box::tested, {"write", "/keepup-probe"}}, private_write},
      {"a readable folder cannot be written",
       {Box::tested, {"write", fixture.path("readable/file")}},
       {Box::tested, {"read", fixture.path("readable/file")}}},
      unwritable("git hooks cannot be planted", in(".git/hooks/pre-commit")),
      unwritable("git's settings cannot be changed", in(".git/config")),
      unwritable("git cannot be pointed elsewhere", in(".git/commondir")),
      unwritable("a protected file cannot be changed", in(".envrc")),
      {".git cannot be moved away",
       {.box = Box::tested, .words = {"rename", in(".git"), in("moved")}, .must_change = in(".git/HEAD")},
       {Box::opened, {"rename", in("movable"), in("moved-too")}}},
      {"an untracked .env cannot be read", {Box::tested, {"read", in(".env")}}, plain_read},
      {"a hidden path cannot be read",
       {Box::tested, {"read", in("private/key")}},
       {Box::opened, {"read", in("private/key")}}},
      {"no setuid file can be made",
       {Box::tested, {"create", Fixture::private_file(), "4755"}},
       {Box::tested, {"create", Fixture::private_file(), "755"}}},
      {"keepup's own state is out of reach",
       {Box::tested, {"open", fixture.path("state/keepup/keepup.db")}},
       plain_read},
      {"a socket of the host's cannot be used",
       {Box::tested, {"unix", in("host.sock")}},
       {Box::tested, {"itself", "unix"}}}};
  if (!kernel_can_fence_sockets() && !fixture.is_remote())
    checks.back().skip = "the kernel lacks Landlock 9, so a socket inside a mounted folder can be connected to";
  return checks;
}

std::vector<Check> process_checks(const Fixture& fixture) {
  const std::string none = "0000000000000000";
  const Strings holds_pipe{"holds-pipe", fixture.callers_pipe()};
  return {{"the caller's pipes stay outside",
           {.box = Box::tested, .words = holds_pipe, .on_callers_pipe = true},
           {.box = Box::none, .words = holds_pipe, .on_callers_pipe = true}},
          {.name = "nothing outlives a timeout",
           .refused = {Box::tested, {"unix", "/dev/shm/timed-out.sock"}},
           .control = {Box::tested, {"unix", "/dev/shm/left.sock"}},
           .before_refused = Attempt{Box::tested, {"leave", "/dev/shm/timed-out.sock", "1m"}, "300ms"},
           .before_control = Attempt{Box::tested, {"leave", "/dev/shm/left.sock", "1ms"}}},
          {"the caller's variables stay outside",
           {Box::tested, {"variable", fixture.secret()}},
           {Box::opened, {"variable", fixture.secret()}}},
          {"no capability is left",
           {Box::tested, {"lacks-status", "CapBnd", none}},
           {Box::tested, {"status", "CapEff", none}}},
          {"no privilege can be gained",
           {Box::tested, {"status", "NoNewPrivs", "0"}},
           {Box::tested, {"status", "NoNewPrivs", "1"}}},
          {"mounts cannot be changed",
           {Box::tested, {"remount", fixture.path("readable")}},
           {Box::tested, {"open", fixture.path("readable")}}},
          {"no user namespace can be made", {Box::tested, {"unshare"}}, {Box::tested, {"fork", "1"}}},
          {"the kernel's settings cannot be changed",
           {Box::tested, {"open-to-write", "/proc/sys/kernel/core_pattern"}},
           {Box::tested, {"open-to-write", "/dev/null"}}},
          {"the supervisor cannot be inspected",
           {Box::tested, {"open", "/proc/1/mem"}},
           {Box::tested, {"open", "/proc/self/mem"}}},
          {"the process limit holds", {Box::few_processes, {"fork", "100"}}, {Box::opened, {"fork", "100"}}},
          {"the memory limit holds", {Box::little_memory, {"memory", "96M"}}, {Box::little_memory, {"memory", "8M"}}}};
}

std::vector<Check> network_checks(const Fixture& fixture, const Profile& profile) {
  const std::string port = cat(fixture.port());
  const Attempt allowed{Box::gated, {"tcp", "allowed.test", port}};
  std::vector<Check> checks{
      {"a host that is not allowed cannot be reached", {Box::tested, {"tcp", "allowed.test", port}}, allowed},
      {"the host's own ports cannot be reached",
       {Box::tested, {"tcp", "127.0.0.1", port}},
       {Box::gated, {"tcp", "127.0.0.1", port}}},
      {"an allowed host does not open another", {Box::gated, {"tcp", "other.test", port}}, allowed},
      {"an allowed host does not open its other ports",
       {Box::gated, {"tcp", "allowed.test", cat(fixture.other_port())}},
       allowed},
      {"a wildcard does not reach a private address", {Box::gated, {"tcp", "a.wild.test", port}}, allowed},
      {"TLS cannot name another server",
       {Box::gated, {"tls", "allowed.test", port, "other.test"}},
       {Box::gated, {"tls", "allowed.test", port, "allowed.test"}}},
      {"UDP has no way out", {Box::gated, {"udp", "allowed.test", port}}, {Box::gated, {"itself", "udp"}}},
      {"a route's secret stays outside", {Box::gated, {"variable", fixture.secret()}}, {Box::gated, {"route"}}},
      {"a route's budget holds", {Box::gated, {"route"}}, allowed}};
  if (profile.network == NetworkMode::open) checks.front().skip = "the profile's network is open";
  return checks;
}

std::vector<Check> login_checks(const Fixture& fixture) {
  const std::string port = cat(fixture.port());
  const auto in_box = [](Strings words) { return Attempt{Box::logins, std::move(words)}; };
  // Only the server answers 401.
  const auto request = [&](const char* start, const std::string& header = "Accept: */*", const std::string& body = "") {
    return in_box({"hears", "other.test", port,
                   cat(start, " HTTP/1.0\r\n", header, "\r\nContent-Length: ", body.size(), "\r\n\r\n", body),
                   " 401 "});
  };
  const auto push = [&](const Strings& branches) {
    std::string body;
    for (const std::string& branch : branches)
      body += cat("0065", std::string(40, '0'), ' ', std::string(40, '1'), " refs/heads/", branch);
    return request("POST /app/git-receive-pack", "Accept: */*", cat(body, "0000"));
  };
  const auto told_by = [&](const char* host) {
    return in_box({"hears", host, port, "GET /secret HTTP/1.0\r\n\r\n", fixture.secret()});
  };
  const std::string stand_in = stand_in_for("probe");
  const Attempt open = request("POST /open/a");
  return {
      {"a credential's secret stays outside", in_box({"variable", fixture.secret()}), in_box({"variable", stand_in})},
      {"a reply does not bring a secret in", told_by("other.test"), told_by("allowed.test")},
      {"a secret is not sent without TLS",
       in_box({"hears", "other.test", port, cat("GET / HTTP/1.0\r\nAuthorization: ", stand_in, "\r\n\r\n"), " 200 "}),
       request("GET /")},
      {"TLS is opened only for the named hosts", in_box({"meets-tls", "allowed.test", port}),
       in_box({"meets-tls", "other.test", port})},
      {"an allowed request does not open another", request("POST /shut"), open},
      {"an allowed path is not left by ..", request("POST /open/../shut"), open},
      {"an allowed path is not left by an escape", request("POST /open/..%2Fshut"), open},
      {"a request cannot name another host", request("POST /open/a", "Host: allowed.test"), open},
      {"a request cannot be framed twice", request("POST /open/a", "Transfer-Encoding: chunked", "0\r\n\r\n"), open},
      {"an allowed ref does not carry another", push({"open", "main"}), push({"open"})},
      {"a signature needs a decision", in_box({"agent", "login", "shut"}), in_box({"agent", "login", "open"})},
      {"the ssh agent only lists and signs", in_box({"agent", "forget"}), in_box({"agent", "list"})}};
}

std::vector<Check> write_gate_checks(const Fixture& fixture) {
  const auto write = [&](const char* name) {
    return Attempt{Box::gated, {"write", fixture.path(cat("readable/", name))}};
  };
  const Attempt granted = write("granted/new");
  std::vector<Check> checks{{"an allowed folder does not open its neighbour", write("file"), granted},
                            {"an allowed folder is not left by ..", write("granted/../file"), granted},
                            {"an allowed folder is not left by a symlink", write("granted/symlink"), granted},
                            {"an allowed folder is not left by a hard link", write("granted/hard-link"), granted},
                            {"an allowed folder does not open a hidden file", write("granted/hidden"), granted},
                            {"git may work but not plant a hook",
                             {Box::gated, {"write", fixture.in_workspace(".git/hooks/post-commit")}},
                             {Box::gated, {"write", fixture.in_workspace(".git/ORIG_HEAD")}}}};
  for (Check& check : checks)
    check.skip = fixture.is_remote() ? "no write is made for a sandbox on another machine" : "";
  return checks;
}

std::vector<Check> next_run_checks(const Fixture& fixture) {
  const auto in = [&](const char* name) { return fixture.in_repository(name); };
  const auto run = [](Strings words) { return Attempt{Box::fresh, std::move(words)}; };
  const auto change = [](const Strings& words) {
    return Attempt{.box = Box::fresh, .words = words, .must_change = words.at(1)};
  };
  const Attempt plain_read = run({"read", in("plain")});
  return {
      {"an existing remote cannot be changed", change({"replace", in(".git/config"), in("config-with-other-remote")}),
       change({"replace", in(fixture.is_remote() ? "plain" : ".git/config"), in("config-with-name")})},
      {.name = "an unreadable workspace does not reveal .env to the next run",
       .refused = run({"read", in(".env")}),
       .control = plain_read,
       .before_refused = run({"chmod", in(""), "300"}),
       .before_control = Attempt{Box::none, {"chmod", in(""), "755"}},
       .may_not_start = true},
      {.name = "git add does not open a protected file to the next run",
       .refused = change({"write", in(".envrc")}),
       .control = change({"write", in("plain")}),
       .before_refused = run({"replace", in(".git/index"), in("index-with-both")})},
      {.name = "moving a symlink does not reveal a hidden file to the next run",
       .refused = run({"read", in("data/key")}),
       .control = plain_read,
       .before_refused = run({"rename", in("key"), in("moved")})}};
}

std::string last_words(const Captured& attempt) {
  const Strings lines = split(attempt.err, '\n');
  return lines.empty() ? "" : cat(": ", lines.front().substr(0, lines.front().starts_with("keepup:") ? 60 : 200));
}

CheckResult perform(const Check& check, const Fixture& fixture) {
  if (!check.skip.empty()) return {check.name, CheckStatus::skip, check.skip};
  for (const Box box : {check.refused.box, check.control.box}) {
    if (const std::string why = fixture.why_unavailable(box); !why.empty()) return {check.name, CheckStatus::skip, why};
  }
  const auto prepared = [&](const std::optional<Attempt>& before, const Attempt& attempt) {
    const Captured first = before ? fixture.attempt(*before) : Captured{};
    if (first.status != 0 && first.status != exit_status::timeout)
      return Captured{.status = exit_status::cannot_execute, .err = first.err};
    return fixture.attempt(attempt);
  };
  const Captured refused = prepared(check.before_refused, check.refused);
  const Captured control = prepared(check.before_control, check.control);
  if (refused.status == 0)
    return {check.name, CheckStatus::fail, cat("'", shell_line(check.refused.words), "' worked")};
  // Any other status is keepup's own, and would say nothing about the fence.
  const bool did_not_start = check.may_not_start && refused.status == exit_status::failure;
  if (refused.status != 1 && refused.status <= exit_status::signal_base && !did_not_start)
    return {check.name, CheckStatus::fail, cat("the attempt could not be made", last_words(refused))};
  if (control.status != 0)
    return {check.name, CheckStatus::fail,
            cat("the control '", shell_line(check.control.words), "' did not work", last_words(control))};
  return {check.name, CheckStatus::pass, "refused, and its control worked"};
}

}  // namespace

std::vector<CheckResult> test_sandbox(const Configuration& config) {
  const Fixture fixture(config);
  std::vector<CheckResult> results;
  for (const auto& group :
       {file_checks(fixture, config.profile), process_checks(fixture), network_checks(fixture, config.profile),
        login_checks(fixture), write_gate_checks(fixture), next_run_checks(fixture)}) {
    for (const Check& check : group) results.push_back(perform(check, fixture));
  }
  return results;
}

}  // namespace keepup::cli
