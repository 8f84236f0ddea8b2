#include "targets.h"

#include <stdexcept>

#include "engine/progress.h"
#include "git/config_changes.h"
#include "git/files.h"
#include "guest/resolver.h"
#include "network/reply_filters.h"
#include "rules/policy.h"
#include "rules/tls_hello.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/guest_messages.h"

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
    Scrubber scrubber("sk-sk-key", "#");
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      progress.feed(bytes.substr(at, piece));
      meter.feed(bytes.substr(at, piece));
      scrubbed += scrubber.feed(bytes.substr(at, piece));
    }
    scrubbed += scrubber.rest();
    require(!has_text(scrubbed, "sk-sk-key"), "a secret is scrubbed");
    require(meter.input_tokens() >= 0 && meter.output_tokens() >= 0, "usage is not negative");
    const std::string failure = progress.finish();
    return cat(seen, failure, scrubbed);
  };
  require(read(7) == read(bytes.size() + 1), "cuts do not matter");
}

}  // namespace

const std::map<std::string, void (*)(std::string_view)>& targets() {
  static const std::map<std::string, void (*)(std::string_view)> all{
      {"wire", wire_messages},    {"dns", dns},        {"tls", tls}, {"shell", shell},
      {"git-config", git_config}, {"streams", streams}};
  return all;
}

}  // namespace keepup::fuzz
