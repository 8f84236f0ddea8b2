#include "broker/sandbox_http.h"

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

// `pending` holds bytes that were received and not yet parsed, and is kept from one request to the next.
ReadResult read_request(int socket, const Wiring& wiring, Parser& parser, std::string& pending,
                        Allowance::Share& memory) {
  bool invited = false;
  bool has_room = false;
  for (bool needs_more = pending.empty(); !parser.is_done();) {
    // Room for the whole body is taken at once, so that requests cannot each hold a part and wait for the rest.
    if (parser.is_header_done() && !std::exchange(has_room, true)) {
      const std::size_t most = parser.content_length().value_or(largest_sandbox_body);
      if (!memory.take(most, [&] { return wiring.is_stopped(); })) return ReadResult::closed;
      parser.get().body().reserve(most);
    }
    if (needs_more) {
      if (parser.is_header_done() && parser.get().count(http::field::expect) > 0 && !std::exchange(invited, true)) {
        write_all(socket, "HTTP/1.1 100 Continue\r\n\r\n");
      }
      std::array<char, 16384> buffer;
      const ssize_t count =
          wiring.wait_for(socket, POLLIN) ? recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT) : 0;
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

SandboxRequest take_request(Parser& parser) {
  auto message = parser.release();
  SandboxRequest request{
      std::string(message.method_string()), std::string(message.target()), {}, std::move(message.body())};
  for (const auto& field : message) {
    std::string header = cat(std::string(field.name_string()), ": ", std::string(field.value()));
    if (!describes_hop(header)) request.headers.push_back(std::move(header));
  }
  return request;
}

}  // namespace

bool SandboxReply::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && (errno != EAGAIN || !wiring_.wait_for(socket_, POLLOUT))) return false;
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

void serve_http(int socket, Wiring& wiring, const std::function<void(SandboxRequest&, SandboxReply&)>& handler) {
  send_without_delay(socket);
  std::string pending;
  for (bool again = true; again;) {
    Allowance::Share memory(wiring.body_bytes);
    Allowance::Share turn(wiring.requests);
    Parser parser;
    parser.header_limit(largest_sandbox_head);
    parser.body_limit(largest_sandbox_body);
    const ReadResult reading = read_request(socket, wiring, parser, pending, memory);
    if (reading == ReadResult::closed) return;
    if (reading != ReadResult::done || !parser.get().target().starts_with('/')) {
      const bool too_large = reading == ReadResult::too_large;
      SandboxReply(socket, wiring, false, false)
          .refuse(too_large ? 413 : 400, too_large
                                             ? cat("a request may have at most ", format_size(largest_sandbox_head),
                                                   " of headers and ", format_size(largest_sandbox_body), " of body")
                                             : "the request is malformed");
      return;
    }
    again = parser.get().version() >= 11 && parser.keep_alive();
    SandboxReply reply(socket, wiring, parser.get().version() >= 11, parser.get().method() == http::verb::head);
    SandboxRequest request = take_request(parser);
    memory.keep(request.body.size());
    if (!turn.take(1, [&] { return wiring.is_stopped(); })) return;
    handler(request, reply);
    if (!reply.ended()) return reset_on_close(socket);
  }
}

}  // namespace keepup
