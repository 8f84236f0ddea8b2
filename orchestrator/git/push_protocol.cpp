#include "git/push_protocol.h"

#include <array>

#include "base/error.h"
#include "digest/digest.h"

namespace keepup {
namespace {

constexpr std::string_view flush_packet = "0000";

bool is_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

// The lines up to the next flush packet, which are taken from `body`. Nothing if they have not all come.
std::optional<Strings> take_packets(std::string_view& body) {
  for (Strings lines; body.size() >= flush_packet.size();) {
    const std::string_view digits = body.substr(0, 4);
    const auto size = static_cast<std::size_t>(is_hex(digits) ? parse_integer(digits, 16).value_or(1) : 1);
    if (size > 0 && size <= 4) throw Error("it is not in git's packet format");
    if (size > body.size()) break;
    if (size == 0) {
      body.remove_prefix(4);
      return lines;
    }
    lines.emplace_back(body.substr(4, size - 4));
    body.remove_prefix(size);
  }
  return std::nullopt;
}

// As `git check-ref-format` has it.
bool is_full_ref(const std::string& ref) {
  const auto is_illegal = [](unsigned char letter) {
    return letter <= ' ' || contains(std::string_view("\x7f~^:?*[\\"), static_cast<char>(letter));
  };
  return ref.starts_with("refs/") && std::ranges::none_of(ref, is_illegal) &&
         !matches_any(std::array{"*..*", "*//*", "*/.*", "*@{*", "*/", "*.", "*.lock", "*.lock/*"}, ref);
}

// Nothing for a line that does not start with an object's id.
std::optional<RefUpdate> parse_update(const std::string& line) {
  const std::size_t size = line.find(' ');
  if ((size != 40 && size != 64) || !is_hex(line.substr(0, size))) return std::nullopt;
  if (line.size() < 2 * size + 2 || !is_hex(line.substr(size + 1, size)) || line[2 * size + 1] != ' ')
    throw Error("one of its commands is malformed");
  RefUpdate update{lower(line.substr(0, size)), lower(line.substr(size + 1, size)), line.substr(2 * size + 2)};
  if (!is_full_ref(update.ref)) throw Error(cat("'", abridged(update.ref, 200), "' is not a ref's full name"));
  return update;
}

std::string as_packet(std::string_view data) {
  const std::size_t size = data.size() + 4;
  return cat(to_hex(std::string{static_cast<char>(size >> 8U), static_cast<char>(size)}), data);
}

}  // namespace

std::optional<PushCommands> parse_push(std::string_view body) {
  const auto lines = take_packets(body);
  if (!lines) return std::nullopt;
  PushCommands push;
  bool in_certificate = false;
  for (std::string line : *lines) {
    // Git joins a certificate's packets, so a command there could otherwise be spread over several.
    if (in_certificate && (line.find('\n') != line.size() - 1 || contains(line, '\0')))
      throw Error("a line of its certificate is not one packet");
    if (line.ends_with('\n')) line.pop_back();
    if (const std::size_t end = line.find('\0'); end != std::string::npos) {
      append_all(push.capabilities, split(line.substr(end + 1), ' '));
      line.resize(end);
    }
    if (auto update = parse_update(line)) {
      push.updates.push_back(std::move(*update));
    } else if (line == (in_certificate ? "push-cert-end" : "push-cert")) {
      in_certificate = !in_certificate;
    } else if (!in_certificate && !(line.starts_with("shallow ") && is_hex(line.substr(8)))) {
      throw Error("one of its commands is malformed");
    }
  }
  if (in_certificate || (push.updates.empty() && (!lines->empty() || !body.empty()))) throw Error("it names no ref");
  if (!contains(push.capabilities, "push-options")) return push;
  const auto options = take_packets(body);
  if (!options) return std::nullopt;
  for (const std::string& option : *options) push.options.emplace_back(trim(option));
  return push;
}

std::string refused_push_report(const PushCommands& push, const Strings& reasons) {
  const auto asked_for = [&](const char* one, const char* other) {
    return contains(push.capabilities, one) || contains(push.capabilities, other);
  };
  if (!asked_for("report-status", "report-status-v2")) return {};
  std::string report = as_packet("unpack ok\n");
  for (std::size_t i = 0; i < push.updates.size(); ++i)
    report += as_packet(
        cat("ng ", push.updates[i].ref.substr(0, 32'000), ' ', abridged(printable(reasons.at(i)), 2000), '\n'));
  report += flush_packet;
  if (!asked_for("side-band", "side-band-64k")) return report;
  // The smaller side-band takes packets of 1,000 bytes.
  constexpr std::size_t piece = 995;
  std::string banded;
  for (std::size_t at = 0; at < report.size(); at += piece) banded += as_packet(cat('\1', report.substr(at, piece)));
  return cat(banded, flush_packet);
}

bool starts_like_fetch(std::string_view body) {
  return body == flush_packet || (body.size() > 4 && is_hex(body.substr(0, 4)) &&
                                  (body.substr(4).starts_with("want ") || body.substr(4).starts_with("command=")));
}

}  // namespace keepup
