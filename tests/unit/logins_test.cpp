#include <random>

#include "base/json.h"
#include "catch.h"
#include "digest/digest.h"
#include "fixtures.h"
#include "git/push_protocol.h"
#include "network/logins/credential_swap.h"
#include "network/logins/posted_reads.h"
#include "network/ssh/git_signing.h"
#include "network/ssh/known_hosts.h"
#include "network/ssh/sign_request.h"
#include "rules/login_crossings.h"
#include "rules/login_pattern.h"
#include "rules/request_path.h"
#include "wire/ssh_format.h"

using namespace keepup;

namespace {

// Which rules with this subject would match: "all", only those that "restrict", or "none".
std::string matched_by(CrossingKind kind, const char* subject, const std::string& target) {
  const LoginPattern pattern(kind, subject);
  const Crossing crossing = parse_login_crossing(kind, target);
  if (pattern.matches(crossing, Effect::allow)) return pattern.matches(crossing, Effect::deny) ? "all" : "allow";
  return pattern.matches(crossing, Effect::deny) ? "restrict" : "none";
}

std::string pkt_line(const std::string& line) {
  return cat(to_hex(std::string{'\0', static_cast<char>(line.size() + 4)}), line);
}

std::string ref_command(const std::string& ref) {
  return cat(std::string(40, '0'), ' ', std::string(40, 'a'), ' ', ref);
}

std::string to_be_signed(const std::string& data) {
  return cat(ssh::sign, ssh::sized("key"), ssh::sized(data), ssh::sized(""));
}

std::string login_as(const std::string& user) {
  return cat(ssh::sized("id"), ssh::user_auth_request, ssh::sized(user), ssh::sized("ssh-connection"),
             ssh::sized("publickey"), '\1', ssh::sized("type"), ssh::sized("key"));
}

}  // namespace

TEST_CASE("a path is sent without dot segments, or not at all") {
  CHECK(resolve_dot_segments("/a/./b/../c") == "/a/c");
  CHECK(resolve_dot_segments("/../a/%2e%2E/b/..") == "/");
  CHECK(resolve_dot_segments("/@team%2ftool/a..b/") == "/@team%2ftool/a..b/");
  for (const char* path :
       {"/a/..%2fb", "/a/%2e%2e%2Fb", "/a/..%252fb", "/a/..;x/b", "/a/..\\b", "/a%00", "/a/%c0%ae", "/a%2", "/a#b"}) {
    INFO(path);
    CHECK_THROWS_AS(resolve_dot_segments(path), Error);
  }
  CHECK(normal_path("/%61%2f%40 ") == "/a%2F@%20");
}

TEST_CASE("a request rule allows what is plain, and restricts all that a server might take for it") {
  const auto by = [](const std::string& target) {
    return matched_by(CrossingKind::request, "POST a.test/repos/*/pulls", target);
  };
  for (const char* target :
       {"POST a.test/repos/x/pulls", "post https://A.test/repos/x/%70ulls?q", "POST a.test/repos/x%2Fy/pulls"})
    CHECK(by(target) == "all");
  for (const char* path :
       {"/repos/x/pulls/1", "/REPOS/x/pulls", "//repos/x/pulls;v", "/repos/x/pulls.json", "/repos/x/%2570ulls"})
    CHECK(by(cat("POST a.test", path)) == "restrict");
  for (const char* target : {"PUT a.test/repos/x/pulls", "POST b.test/repos/x/pulls", "POST a.test:444/repos/x/pulls",
                             "POST a.test/repos/x/pullsy", "POST a.test/repos/x/y/pulls"})
    CHECK(by(target) == "none");
  CHECK(matched_by(CrossingKind::request, "GET a.test/a/**", "HEAD a.test/a/b/c") == "all");
  CHECK(matched_by(CrossingKind::request, "PUT a.test/app.git/hooks", "PUT a.test/app/hooks") == "restrict");
  CHECK(matched_by(CrossingKind::request, "PUT a.test/*.json", "PUT a.test/notes") == "none");
}

TEST_CASE("a push rule names a ref, and may name a repository") {
  const auto by = [](const char* subject, const char* target) {
    return matched_by(CrossingKind::push, subject, target);
  };
  CHECK(by("refs/heads/agent/*", "a.test/app.git refs/heads/agent/a/b") == "all");
  CHECK(by("refs/heads/agent/*", "a.test/app.git refs/heads/agents") == "none");
  CHECK(by("refs/heads/main", "a.test/app.git refs/heads/Main") == "restrict");
  CHECK(by("a.test/app refs/heads/main", "a.test/app.git refs/heads/main") == "all");
  CHECK(by("a.test/app.git/ refs/heads/main", "a.test/app.git refs/heads/main") == "all");
  CHECK(by("a.test/app.git refs/heads/main", "a.test/App refs/heads/main") == "restrict");
  CHECK(by("a.test/app.git refs/heads/main", "a.test/other.git refs/heads/main") == "none");
}

TEST_CASE("a host that is not known may be any that a sign rule restricts") {
  const auto by = [](const char* target) { return matched_by(CrossingKind::sign, "ssh git@a.test", target); };
  CHECK(by("ssh git@a.test") == "all");
  CHECK(by("ssh git@(unknown host)") == "restrict");
  CHECK(by("ssh git@a.test@b.test") == "none");
  CHECK(by("commit") == "none");
}

TEST_CASE("a subject that could match nothing is an error") {
  for (const char* text :
       {"a.test/path", "POST /path", "POST a.test/a?b", "PSOT a.test", "GET a.test/repos/{owner}", "POST\u00a0a.test"})
    CHECK_THROWS_AS(LoginPattern(CrossingKind::request, text), Error);
  CHECK_THROWS_WITH(LoginPattern(CrossingKind::push, "main"), says("full ref"));
  CHECK_THROWS_AS(LoginPattern(CrossingKind::sign, "ssh a.test:22"), Error);
}

TEST_CASE("a secret is masked however a URL or JSON escapes it") {
  std::string text = GENERATE("Ab%2Fcd%2Bef", "Ab/cd%2Bef", "Ab%2fcd%2bef", "Ab/cd\\u002Bef", "Ab\\/cd+ef");
  SecretSpellings({"Ab/cd+ef"}).mask(text);
  CHECK(text == std::string(text.size(), '*'));
}

TEST_CASE("a push's refs are read once they have all come") {
  const std::string body = cat(pkt_line(cat(ref_command("refs/heads/a"), '\0', " report-status push-options")),
                               pkt_line(ref_command("refs/tags/b\n")), "0000", pkt_line("ci.skip"), "0000");
  for (std::size_t cut = 0; cut < body.size(); ++cut) REQUIRE_FALSE(parse_push(body.substr(0, cut)));
  const PushCommands push = parse_push(cat(body, "PACK")).value_or(PushCommands{});
  CHECK(push.updates.at(1).ref == "refs/tags/b");
  CHECK(push.options == Strings{"ci.skip"});
  CHECK(refused_push_report(push, {"no", "nor"}) ==
        "000eunpack ok\n0017ng refs/heads/a no\n0017ng refs/tags/b nor\n0000");
  CHECK(parse_push("0000").has_value());
}

TEST_CASE("a signed push's refs are found, and a push that a server might read otherwise is refused") {
  const std::string command = ref_command("refs/heads/main\n");
  const auto certified = [](const std::string& packets) {
    return cat(pkt_line("push-cert"), packets, pkt_line("push-cert-end\n"), "0000");
  };
  CHECK(parse_push(certified(pkt_line(command))).value_or(PushCommands{}).updates.at(0).ref == "refs/heads/main");
  CHECK_THROWS_AS(parse_push(certified(cat(pkt_line(command.substr(0, 9)), pkt_line(command.substr(9))))), Error);
  for (const char* ref : {"main", "HEAD", "refs/heads/agent/../main", "refs/heads//main", "refs/heads/a b"})
    CHECK_THROWS_AS(parse_push(cat(pkt_line(ref_command(ref)), "0000")), Error);
  CHECK_THROWS_AS(parse_push(cat("0000", pkt_line(command), "0000")), Error);
  CHECK_THROWS_AS(parse_push("0001"), Error);
}

TEST_CASE("only what is certainly a GraphQL query is a read") {
  const auto reads = [](const char* document) { return is_graphql_query(Json::object({{"query", document}}).dump()); };
  for (const char* query : {"{a}", "query mutations {a}", "# mutation\n{a(b: \"mutation\") {mutation}}"})
    CHECK(reads(query));
  for (const char* other : {"mutation {a}", "query a {a} mutation b {b}", "subscription {a}", "{a} #\rmutation {b}",
                            "{a(b: \"{\")} mutation {b}"})
    CHECK_FALSE(reads(other));
  for (const char* body :
       {R"({"query": "{a}", "query": "mutation {a}"})", R"({"query": "mutation {a}", "query": "{a}"})",
        R"({"query": "{a}", "Query": "mutation {a}"})", R"([{"query": "{a}"}, {"query": "mutation {a}"}])",
        R"({"id": "stored"})", "[]"})
    CHECK_FALSE(is_graphql_query(body));
  CHECK(is_lfs_download(R"({"operation": "download"})"));
  CHECK_FALSE(is_lfs_download(R"({"operation": "download", "Operation": "upload"})"));
  CHECK(is_read_as_json("application/json; charset=UTF-8", "{}"));
  CHECK_FALSE(is_read_as_json("", R"({"a": "&query=mutation"})"));
}

TEST_CASE("a stand-in is swapped only where it is a whole token, user or password") {
  const auto swapped = [](const std::string& header) { return with_secret(header, "in", {"out"}).value_or("kept"); };
  const auto basic = [](const char* pair) { return cat("Basic ", base64(pair)); };
  CHECK(swapped("in") == "out");
  CHECK(swapped("Bearer in") == "Bearer out");
  CHECK(swapped(basic("me:in")) == basic("me:out"));
  CHECK(swapped(basic("in:")) == basic("out:"));
  for (const std::string& other : Strings{"Bearer inn", "a b in", "", basic("me:xin")}) CHECK(swapped(other) == "kept");
}

TEST_CASE("a secret is masked at any offset, in any spelling, however a reply is cut") {
  const std::string secret = "s3cr3t/t0ken+value";
  const auto spellings = std::make_shared<SecretSpellings>(Strings{secret});
  std::mt19937 random(GENERATE(1U, 2U));
  for (std::size_t lead = 0; lead < 100; ++lead) {
    const std::string before(lead, 'x');
    const std::string reply = cat(before, secret, before, "s3cr3t%2Ft0ken%2Bvalue ", base64(cat(before, secret)));
    Scrubber scrubber(spellings);
    std::string shown;
    for (std::size_t at = 0; at < reply.size();) {
      std::string piece = reply.substr(at, 1 + random() % 50);
      at += piece.size();
      scrubber.feed(piece);
      shown += cat(piece, random() % 2 == 0 ? scrubber.pause() : "");
    }
    shown += scrubber.rest();
    REQUIRE(shown.starts_with(cat(before, std::string(secret.size(), '*'), before, std::string(22, '*'), ' ')));
    REQUIRE(shown.size() == reply.size());
    REQUIRE(has_text(shown.substr(shown.find(' ')), std::string(22, '*')));
  }
}

TEST_CASE("the agent signs only a login or git's data") {
  CHECK(parse_sign_request(to_be_signed(login_as("git"))).user == "git");
  CHECK(parse_sign_request(to_be_signed(cat("SSHSIG", ssh::sized("git")))).kind == SignRequest::Kind::git);
  for (const std::string& data : Strings{"anything", cat("SSHSIG", ssh::sized("keepup")), cat(login_as("git"), "more"),
                                         login_as(cat("root", '\0', "git")), login_as("root:git")})
    CHECK_THROWS_AS(parse_sign_request(to_be_signed(data)), Error);
  CHECK(describe_git_object("tree 1\ncommitter a\n\nsubject\n").summary.front() == "subject");
  CHECK_THROWS_AS(describe_git_object("a letter\n\nto sign"), Error);
}

TEST_CASE("a host is not proved by a signature that is not its key's") {
  const auto of_type = [](std::size_t size) {
    return cat(ssh::sized("ssh-ed25519"), ssh::sized(std::string(size, 'k')));
  };
  CHECK_THROWS_AS(verify_host(of_type(32), "session", of_type(64)), Error);
}

TEST_CASE("a host key has the names that known_hosts gives it") {
  const std::string lines =
      "a.test,[b.test]:2222 ssh-ed25519 a2V5\n*.c.test,!x.c.test\tssh-ed25519 a2V5\r\nd.test ssh-ed25519 b3RoZXI=\n";
  CHECK(known_names(lines, {"key"}, {{"d.test", 22}, {"x.c.test", 22}, {"y.c.test", 22}}) ==
        Strings{"y.c.test", "a.test", "b.test"});
  CHECK(known_names(cat(lines, "@revoked * ssh-ed25519 a2V5"), {"key"}, {}).empty());
  const HostKey certified{"new", "key", {"a.test", "a.example"}};
  CHECK(known_names("@cert-authority *.test ssh-ed25519 a2V5", certified, {{"b.test", 22}}) == Strings{"a.test"});
}

TEST_CASE("an approval dial that predates logins asks about them as it does about connections") {
  CHECK(profile_of("workspace-write", "approval: {network: true}").approval.asks(CrossingKind::push));
  CHECK(profile_of("workspace-write", "approval: {network: true}").approval.text() == "network");
  CHECK_FALSE(profile_of("workspace-write", "approval: {tool: true}").approval.asks(CrossingKind::push));
  CHECK_FALSE(
      profile_of("workspace-write", "approval: {network: true, push: false}").approval.asks(CrossingKind::push));
}
