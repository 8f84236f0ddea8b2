#include "network/sandbox_http.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "base/json.h"
#include "base/sockets.h"

namespace keepup {
namespace {

namespace http = boost::beast::http;
using Parser = http::request_parser<http::string_body>;

bool describes_hop(std::string_view header) {
  constexpr std::array names{"connection", "keep-alive", "proxy-connection",  "proxy-authorization", "te",
                             "trailer",    "upgrade",    "transfer-encoding", "content-length",      "expect"};
  return contains(names, lower(header.substr(0, header.find(':'))));
}

enum class ReadResult { done, closed, malformed, too_large };

// Parses until `is_enough`. `pending` holds bytes that were received and not yet parsed.
ReadResult read_until(const std::function<bool()>& is_enough, int socket, const RelayContext& context, Parser& parser,
                      std::string& pending) {
  for (bool needs_more = pending.empty(); !is_enough();) {
    if (needs_more) {
      std::array<char, 16384> buffer;
      const ssize_t count =
          context.wait_for(socket, POLLIN) ? recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT) : 0;
      if (count <= 0) return ReadResult::closed;
      pending.append(buffer.data(), static_cast<std::size_t>(count));
    }
    boost::beast::error_code error;
    pending.erase(0, parser.put(boost::asio::buffer(pending), error));
    // Beast limits neither chunk extensions nor trailers, which pile up here.
    if (error == http::error::body_limit || error == http::error::header_limit ||
        pending.size() > 2 * largest_sandbox_head)
      return ReadResult::too_large;
    if (error && error != http::error::need_more) return ReadResult::malformed;
    needs_more = error || pending.empty();
  }
  return ReadResult::done;
}

// Reads the head, and leaves the body, or its start, at the front of `pending`. A chunked body is read whole, because
// its size has to be charged to the egress limit before any of it leaves.
ReadResult read_request(int socket, const RelayContext& context, Parser& parser, std::string& pending,
                        Allowance::Share& memory, std::size_t& body_size) {
  const ReadResult head = read_until([&] { return parser.is_header_done(); }, socket, context, parser, pending);
  if (head != ReadResult::done) return head;
  body_size = parser.content_length().value_or(0);
  if (body_size > largest_sandbox_body) return ReadResult::too_large;
  // Room for the largest body is taken at once, so that requests cannot each hold a part and wait for the rest.
  if (parser.chunked() && !memory.take(largest_sandbox_body, [&] { return context.is_stopped(); }))
    return ReadResult::closed;
  if (!parser.is_done() && pending.empty() && parser.get().count(http::field::expect) > 0)
    write_all(socket, "HTTP/1.1 100 Continue\r\n\r\n");
  if (!parser.chunked()) return ReadResult::done;

  std::string& body = parser.get().body();
  body.reserve(largest_sandbox_body + 2 * largest_sandbox_head);
  const ReadResult rest = read_until([&] { return parser.is_done(); }, socket, context, parser, pending);
  body_size = body.size();
  memory.keep(body_size);
  pending = std::move(body.append(pending));
  return rest;
}

SandboxRequest request_of(const Parser& parser, SandboxBody& body) {
  const auto& message = parser.get();
  SandboxRequest request{std::string(message.method_string()), std::string(message.target()), {}, body};
  for (const auto& field : message) {
    std::string header = cat(std::string(field.name_string()), ": ", std::string(field.value()));
    if (!describes_hop(header)) request.headers.push_back(std::move(header));
  }
  return request;
}

}  // namespace

std::size_t SandboxBody::read(char* into, std::size_t most, const std::function<bool()>& give_up) {
  constexpr int look_interval_ms = 100;
  const std::size_t wanted = std::min(most, left_);
  std::size_t count = received_.copy(into, wanted, taken_);
  taken_ += count;
  if (count == 0 && wanted > 0) {
    while (!context_.wait_for(socket_, POLLIN, look_interval_ms)) {
      if (context_.is_stopped() || give_up()) return 0;
    }
    count = static_cast<std::size_t>(std::max<ssize_t>(recv(socket_, into, wanted, MSG_DONTWAIT), 0));
  }
  left_ -= count;
  return count;
}

bool SandboxBody::finish() {
  std::array<char, 16384> dropped;
  while (read(dropped.data(), dropped.size()) > 0) {
  }
  received_.erase(0, std::exchange(taken_, 0));
  received_.shrink_to_fit();
  return left_ == 0;
}

bool SandboxReply::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && (errno != EAGAIN || !context_.wait_for(socket_, POLLOUT))) return false;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
  return true;
}

bool SandboxReply::head(long status, const Strings& headers) {
  if (std::exchange(began_, true)) return true;
  bodiless_ = bodiless_ || status == 204 || status == 304;
  const auto reason = http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
  std::string text = cat("HTTP/1.1 ", status, ' ', std::string(reason), "\r\n");
  for (const std::string& header : headers) {
    if (!describes_hop(header)) text += cat(header, "\r\n");
  }
  return send(cat(text,
                  !chunked_   ? "Connection: close\r\n"
                  : bodiless_ ? ""
                              : "Transfer-Encoding: chunked\r\n",
                  "\r\n"));
}

bool SandboxReply::data(std::string_view bytes) {
  if (bytes.empty() || bodiless_) return true;
  std::array<char, 16> size{};
  std::to_chars(size.begin(), size.end(), bytes.size(), 16);
  return chunked_ ? send(cat(size.data(), "\r\n", bytes, "\r\n")) : send(bytes);
}

bool SandboxReply::end() { return ended_ = !chunked_ || bodiless_ || send("0\r\n\r\n"); }

bool SandboxReply::refuse(long status, const std::string& message) {
  const Json error = Json::object({{"type", "keepup_refused"}, {"message", cat("keepup: ", message)}});
  return head(status, {"Content-Type: application/json"}) &&
         data(Json::object({{"type", "error"}, {"error", error}}).dump()) && end();
}

void serve_http(int socket, RelayContext& context, const std::function<void(SandboxRequest&, SandboxReply&)>& handler) {
  send_without_delay(socket);
  std::string pending;
  for (bool again = true; again;) {
    Allowance::Share memory(context.body_bytes);
    Allowance::Share turn(context.requests);
    Parser parser;
    parser.header_limit(largest_sandbox_head);
    parser.body_limit(largest_sandbox_body);
    std::size_t body_size = 0;
    const ReadResult reading = read_request(socket, context, parser, pending, memory, body_size);
    if (reading == ReadResult::closed) return;
    if (reading != ReadResult::done || !parser.get().target().starts_with('/')) {
      const bool too_large = reading == ReadResult::too_large;
      SandboxReply(socket, context, false, false)
          .refuse(too_large ? 413 : 400, too_large
                                             ? cat("a request may have at most ", format_size(largest_sandbox_head),
                                                   " of headers and ", format_size(largest_sandbox_body), " of body")
                                             : "the request is malformed");
      return;
    }
    again = parser.get().version() >= 11 && parser.keep_alive();
    SandboxReply reply(socket, context, parser.get().version() >= 11, parser.get().method() == http::verb::head);
    SandboxBody body(socket, context, pending, body_size);
    SandboxRequest request = request_of(parser, body);
    if (!turn.take(1, [&] { return context.is_stopped(); })) return;
    handler(request, reply);
    if (!reply.ended()) return reset_on_close(socket);
    if (!body.finish()) return;
  }
}

}  // namespace keepup
