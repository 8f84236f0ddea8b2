#include "targets.h"

#include <stdexcept>

#include "base/json.h"
#include "base/path.h"
#include "base/sockets.h"
#include "engine/progress.h"
#include "git/config_changes.h"
#include "git/files.h"
#include "git/push_protocol.h"
#include "guest/resolver.h"
#include "network/http/inflater.h"
#include "network/http/message.h"
#include "network/http/websocket.h"
#include "network/logins/credential_swap.h"
#include "network/logins/posted_reads.h"
#include "network/ssh/git_signing.h"
#include "network/ssh/known_hosts.h"
#include "network/ssh/sign_request.h"
#include "network/usage_meter.h"
#include "profile/commands.h"
#include "profile/dotenv.h"
#include "profile/project/devcontainer.h"
#include "rules/login_crossings.h"
#include "rules/policy.h"
#include "rules/request_path.h"
#include "rules/tls_hello.h"
#include "sync/checks.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/guest_messages.h"
#include "wire/setup_arguments.h"
#include "wire/ssh_format.h"
#include "wire/stream_link.h"
#include "yaml/jsonc.h"

namespace keepup::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

template <class Message>
void round_trip(std::string_view bytes) {
  std::string first;
  try {
    first = wire::encode(wire::decode<Message>(bytes));
  } catch (const Error&) {
    return;
  }
  require(first.size() == bytes.size() && wire::encode(wire::decode<Message>(first)) == first,
          "a message survives a round trip");
}

void wire_messages(std::string_view bytes) {
  round_trip<wire::FromGuest>(bytes);
  round_trip<wire::ToGuest>(bytes);
  round_trip<wire::FromClient>(bytes);
  round_trip<wire::ToClient>(bytes);
}

void dns(std::string_view query) {
  guest::Resolver resolver;
  const std::string reply = resolver.answer(query);
  require(reply.empty() || reply.substr(0, 2) == query.substr(0, 2), "a reply has its query's id");
  require(reply.size() <= query.size() + 16 && resolver.answer(query) == reply, "a reply is small and repeatable");
}

void tls(std::string_view bytes) {
  const TlsHello whole = read_tls_hello(bytes);
  const TlsHello early = read_tls_hello(bytes.substr(0, bytes.size() * 3 / 4));
  require(early.state != TlsHello::State::complete ||
              (whole.state == early.state && whole.server_name == early.server_name),
          "later bytes do not change a server name");
}

void shell(std::string_view script) {
  static const Policy policy{.rules = {{.effect = Effect::deny, .command = {{"git", "push"}, {"-f"}}}},
                             .defaults = {{CrossingKind::command, Effect::allow}},
                             .scripts = {{"test", {{"make", "check"}}}}};
  require(!policy.evaluate_launch({"sh", "-c", std::string(script)}).empty(), "every line gets a judgement");
  require(policy.evaluate_line({"sh", "-c", cat("git push -f\n", script)}).effect != Effect::allow,
          "nothing that follows a denied command hides it");
}

void git_config(std::string_view text) {
  const auto settings = parse_git_config(text);
  require(!settings || risky_git_changes(text, text).empty(), "a file does not differ from itself");
  const std::string planted = cat("[core]\nfsmonitor = run-me\n", text);
  require(!risky_git_changes("", planted).empty(), "nothing that follows a risky setting hides it");
  is_ordinary_git_file(text);
  is_valid_git_head(text);
  require(changed_addresses(text, text).empty(), "no address differs from itself");
  require(!is_lfs_hook("pre-push", cat(text, "\nrun-me\n")), "a hook with more in it is not Git LFS's");
}

// What a reader makes of a stream must not depend on where it was cut.
void streams(std::string_view bytes) {
  const auto read = [&](std::size_t piece) {
    std::string seen;
    std::string scrubbed;
    ProgressReader progress([&](const std::string& line) { seen += line; });
    UsageMeter meter;
    static const auto secrets = std::make_shared<SecretSpellings>(Strings{"sk-ab-key"});
    Scrubber scrubber(secrets);
    WebSocketFrames frames;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      progress.feed(bytes.substr(at, piece));
      meter.feed(bytes.substr(at, piece));
      frames.feed(bytes.substr(at, piece));
      std::string shown(bytes.substr(at, piece));
      scrubber.feed(shown);
      scrubbed += cat(shown, scrubber.pause());
    }
    scrubbed += scrubber.rest();
    require(!has_text(scrubbed, "sk-ab-key") && scrubbed.size() == bytes.size(), "a secret is scrubbed");
    require(meter.input_tokens() >= 0 && meter.output_tokens() >= 0, "usage is not negative");
    const std::string failure = progress.finish();
    return cat(seen, failure, scrubbed, frames.feed({}) ? "whole" : "cut");
  };
  require(read(7) == read(bytes.size() + 1), "cuts do not matter");
}

// Calls `parse`, for which an Error is the proper way to refuse.
void may_refuse(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const Error&) {
    return;
  }
}

// A whole message, as the proxy would frame it again; nothing for one that is refused or cut short.
std::optional<std::string> reframed(HttpParser::Kind kind, std::string_view bytes, std::size_t piece) {
  HttpParser parser(kind);
  std::string unread;
  std::string body;
  try {
    for (std::size_t at = 0; at < bytes.size() && !parser.is_done(); at += piece) {
      unread += bytes.substr(at, piece);
      while (const std::size_t taken = parser.feed(unread, body)) unread.erase(0, taken);
    }
  } catch (const Refusal&) {
    return std::nullopt;
  }
  if (!parser.is_done()) return std::nullopt;
  const HttpHead& head = parser.head();
  for (const std::string& header : head.headers)
    require(header.find_first_of("\r\n") == std::string::npos, "a header is one line");
  return cat(head.text(), head.is_chunked ? cat(body.empty() ? "" : as_chunk(body), as_chunk({})) : body);
}

void http(std::string_view bytes) {
  const auto request = reframed(HttpParser::Kind::request, bytes, bytes.size());
  const auto in_pieces = reframed(HttpParser::Kind::request, bytes, 7);
  require(!request || !in_pieces || request == in_pieces, "cuts do not change a request");
  require(!request || reframed(HttpParser::Kind::request, *request, request->size()) == request,
          "the server reads the request that the gate read");
  reframed(HttpParser::Kind::reply, bytes, 7);
  may_refuse([&] {
    Inflater inflater;
    inflater.feed(bytes);
    while (!inflater.next().empty()) {
    }
  });
}

// The text is tried as a path, a body, an authorization header and a rule.
void request(std::string_view text) {
  may_refuse([&] {
    const std::string sent = resolve_dot_segments(cat('/', text));
    const std::string normal = normal_path(sent);
    require(resolve_dot_segments(sent) == sent && normal_path(normal) == normal, "a path is read once and for all");
    for (const std::string& reading : plain_readings(normal))
      require(!contains(split(reading, '/'), ".."), "no reading of a path leads upward");
    static const LoginPattern pattern(CrossingKind::request, "POST a.test/repos/*/pulls");
    const Crossing crossing = request_crossing("POST", {"a.test", 443}, normal);
    require(!pattern.matches(crossing, Effect::allow) || pattern.matches(crossing, Effect::deny),
            "a rule denies all that it would allow");
  });
  is_graphql_query(text);
  is_lfs_download(text);
  require(!is_graphql_query(Json::object({{"query", cat("mutation{a}", text)}}).dump()),
          "nothing that follows a mutation hides it");
  require(!with_secret(std::string(text), "stand-in", {"x"}) || has_text(text, "stand-in") ||
              has_text(lower(text), "basic"),
          "only a stand-in is swapped");
  for (const CrossingKind kind : {CrossingKind::request, CrossingKind::push, CrossingKind::sign}) {
    may_refuse([&] {
      LoginPattern(kind, std::string(text)).matches(parse_login_crossing(kind, std::string(text)), Effect::deny);
    });
  }
}

void push(std::string_view body) {
  starts_like_fetch(body);
  may_refuse([&] {
    const auto commands = parse_push(body);
    if (!commands) return;
    for (const RefUpdate& update : commands->updates)
      require(update.ref.starts_with("refs/") && !has_text(update.ref, "..") && has_text(body, update.ref),
              "a ref is as it was sent");
    refused_push_report(*commands, Strings(commands->updates.size(), "no"));
  });
}

void ssh_messages(std::string_view bytes) {
  may_refuse([&] {
    const SignRequest parsed = parse_sign_request(cat(ssh::sign, bytes));
    require(printable(parsed.user) == parsed.user, "a user's name can be shown");
  });
  may_refuse([&] {
    ssh::Reader reader(bytes);
    const std::string_view key = reader.string();
    const std::string_view session = reader.string();
    require(!verify_host(key, session, reader.string()).key.empty(), "a host that is proved has a key");
  });
  may_refuse([&] { describe_git_object(bytes); });
  const HostKey host{"key", "authority", {"a.test"}};
  known_names(bytes, host, {{"a.test", 22}});
  require(known_names(cat(bytes, "\n@revoked * ssh-ed25519 a2V5"), host, {}).empty(), "a revoked key has no name");
}

void project_files(std::string_view text) {
  const Caller caller{.environment = {{"SET", "set"}}, .folder = "/absent", .workspace = "/absent"};
  const auto read = [&](auto reader) {
    Profile profile;
    ProjectFiles files(profile, caller);
    may_refuse([&] { reader(files); });
    for (const auto& service : profile.services) {
      for (const ServiceFile& file : service.second.files)
        require(is_beneath(file.path, caller.workspace), "a service's file is in the workspace");
    }
    require(profile.writable.empty() && profile.readable.empty() && profile.host_ports.empty(), "nothing is mounted");
    require(wire::setup_steps(wire::setup_arguments(profile.setup.steps)) == profile.setup.steps, "steps arrive whole");
  };
  // Neither may lead the fuzzer to read this machine's files.
  if (has_text(text, "env_file") || has_text(text, "dockerComposeFile")) return;
  read([&](ProjectFiles& files) { add_services(parse_compose({yaml::parse(text, "a")}, "/absent", files), files); });
  read([&](ProjectFiles& files) { apply_devcontainer(yaml::parse_jsonc(text, "a"), "/absent", files); });
  may_refuse([&] { parse_dotenv(text, "a"); });
  may_refuse([&] { parse_step(std::string(text)); });
  may_refuse([&] { parse_arguments(std::string(text)); });
}

// The bytes are all that a guest on another machine sends, and then what it says has changed.
void remote_link(std::string_view bytes) {
  auto [near, far] = unix_pair();
  write_all(far.get(), bytes.substr(0, std::size_t{64} << 10U));
  shutdown(far.get(), SHUT_WR);
  Fd out = duplicate(near.get());
  wire::StreamLink link(std::move(near), std::move(out), wire::StreamLink::End::daemon);
  while (const auto frame = link.receive()) require(frame->fds.size() <= 1, "a guest opens one stream at a time");

  may_refuse([&] {
    sync::EntryChecker checker({false, true});
    for (sync::Entry& entry : wire::decode<sync::Batch>(bytes).entries) {
      checker.check(entry);
      require(entry.root == 1 && is_beneath(absolute_path(entry.key, "/copy"), "/copy"), "a change is in its copy");
      require((entry.mode & S_ISUID) == 0, "no setuid bit comes back");
    }
  });
}

}  // namespace

const std::map<std::string, void (*)(std::string_view)>& targets() {
  static const std::map<std::string, void (*)(std::string_view)> all{{"wire", wire_messages},
                                                                     {"dns", dns},
                                                                     {"tls", tls},
                                                                     {"shell", shell},
                                                                     {"git-config", git_config},
                                                                     {"streams", streams},
                                                                     {"http", http},
                                                                     {"request", request},
                                                                     {"push", push},
                                                                     {"ssh", ssh_messages},
                                                                     {"project", project_files},
                                                                     {"remote", remote_link}};
  return all;
}

}  // namespace keepup::fuzz
