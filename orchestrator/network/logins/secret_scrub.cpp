#include "network/logins/secret_scrub.h"

#include "base/error.h"

namespace keepup {
namespace {

std::optional<std::int64_t> parse_offset(std::string_view text) {
  const auto number = parse_integer(text);
  return number && *number >= 0 && *number < INT64_MAX / 2 ? number : std::nullopt;
}

}  // namespace

void SecretScrub::prepare(Outgoing& request) {
  secrets_ = current_();
  request.needs_plain_reply = true;
  widen_range(request.head);
}

// A secret could be fetched in ranges too short to recognise. So the server is asked for a secret's length more on each
// side, which is cut off again. For several ranges at once it is asked for the whole.
void SecretScrub::widen_range(HttpHead& request) {
  constexpr std::string_view unit = "bytes=";
  const std::string range = request.value("range");
  request.erase("Range");
  const std::size_t dash = range.find('-');
  if (!range.starts_with(unit) || dash == std::string::npos) return;
  const std::string first = range.substr(unit.size(), dash - unit.size());
  const std::string last = range.substr(dash + 1);
  const Range asked{parse_offset(first), parse_offset(last)};
  if (first.empty() == asked.first.has_value() || last.empty() == asked.last.has_value() || (first + last).empty())
    return;
  wanted_ = asked;
  const auto margin = static_cast<std::int64_t>(secrets_->longest());
  request.set("Range", cat(unit, asked.first ? cat(std::max<std::int64_t>(*asked.first - margin, 0)) : "", '-',
                           asked.last ? cat(*asked.last + margin) : ""));
}

void SecretScrub::narrow_range(HttpHead& reply) {
  // "bytes FIRST-LAST/SIZE"
  const Strings parts = split(replace_each(reply.value("content-range"), "-/", ' '), ' ');
  const std::int64_t from = parts.size() == 4 ? parse_offset(parts[1]).value_or(-1) : -1;
  const std::int64_t to = parts.size() == 4 ? parse_offset(parts[2]).value_or(-1) : -1;
  if (!wanted_ || from < 0 || to < 0) throw Error("the server sent a part of its reply that keepup did not ask for");
  const std::int64_t first = std::max(from, wanted_->first.value_or(to + 1 - wanted_->last.value_or(0)));
  const std::int64_t last = wanted_->first ? std::min(to, wanted_->last.value_or(to)) : to;
  if (first > last) throw Refusal{416, "the range is beyond the end"};
  to_skip_ = static_cast<std::uint64_t>(first - from);
  reply.length = to_keep_ = static_cast<std::uint64_t>(last - first + 1);
  reply.set("Content-Range", cat("bytes ", first, '-', last, '/', parts[3]));
}

ProxyFilter::Head SecretScrub::on_head(HttpHead& reply, bool /*can_repeat*/) {
  secrets_ = current_();
  scrubber_ = Scrubber(secrets_);
  if (reply.is_websocket && !reply.values("sec-websocket-extensions").empty())
    throw Error("the server compresses its WebSocket messages, which keepup cannot search for secrets");
  secrets_->mask(reply.reason);
  for (std::string& header : reply.headers) secrets_->mask(header);
  if (reply.status == 206) narrow_range(reply);
  return Head::pass;
}

void SecretScrub::cut_to_range(std::string& bytes) {
  const std::size_t skipped = std::min<std::uint64_t>(to_skip_, bytes.size());
  bytes.erase(0, skipped);
  bytes.resize(std::min<std::uint64_t>(to_keep_, bytes.size()));
  to_skip_ -= skipped;
  to_keep_ -= bytes.size();
}

void SecretScrub::on_data(std::string& bytes) {
  scrubber_.feed(bytes);
  cut_to_range(bytes);
}

std::string SecretScrub::release(Release why) {
  std::string bytes = why == Release::end ? scrubber_.rest() : scrubber_.pause();
  cut_to_range(bytes);
  return bytes;
}

}  // namespace keepup
