#include "api/http_server.h"

#include <httplib.h>
#include <poll.h>

#include "api/fields.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/sockets.h"
#include "base/workers.h"

namespace keepup::api {
namespace {

constexpr std::size_t most_connections = 512;
constexpr std::size_t largest_head = std::size_t{64} << 10U;
constexpr Duration request_patience = std::chrono::seconds(10);

// The library's own loop has a small thread pool, shares its port and bounds neither headers nor chunked bodies. So
// connections are accepted here, and it reads them through this.
class BoundedStream : public httplib::Stream {
 public:
  BoundedStream(int socket, int stop_fd) : socket_(socket), stop_fd_(stop_fd) {}

  bool is_readable() const override {
    return !buffered_.empty() || wait(POLLIN, std::chrono::ceil<Duration>(deadline_ - Clock::now()));
  }
  bool is_writable() const override { return true; }
  ssize_t read(char* into, std::size_t most) override {
    if (buffered_.empty()) {
      const ssize_t count =
          received_ < allowance && is_readable() ? recv(socket_, buffer_.data(), buffer_.size(), 0) : -1;
      if (count <= 0) return count;
      buffered_ = {buffer_.data(), static_cast<std::size_t>(count)};
      received_ += buffered_.size();
    }
    const std::size_t count = buffered_.copy(into, most);
    buffered_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, std::size_t count) override {
    for (std::string_view rest(bytes, count); !rest.empty();) {
      const ssize_t sent = wait(POLLOUT, std::chrono::minutes(5))
                               ? send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT)
                               : -1;
      if (sent < 0) return -1;
      rest.remove_prefix(static_cast<std::size_t>(sent));
    }
    return static_cast<ssize_t>(count);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_; }

  // Closing with input unread would reset the connection, and the client could miss its 413.
  void linger() {
    shutdown(socket_, SHUT_WR);
    deadline_ = Clock::now() + std::chrono::seconds(2);
    buffered_ = {};
    while (is_readable() && recv(socket_, buffer_.data(), buffer_.size(), 0) > 0) {
    }
  }

  std::size_t allowance = largest_head;

 private:
  bool wait(short events, Duration patience) const {
    std::array<pollfd, 2> waiting{{{socket_, events, 0}, {stop_fd_, POLLIN, 0}}};
    return patience.count() > 0 && poll(waiting.data(), waiting.size(), static_cast<int>(patience.count())) > 0 &&
           waiting[0].revents != 0;
  }

  int socket_;
  int stop_fd_;
  Clock::time_point deadline_ = Clock::now() + request_patience;
  std::array<char, 16384> buffer_{};
  std::string_view buffered_;
  std::size_t received_ = 0;
};

// A sandbox is in another PID namespace. It must not answer its own requests, even if the socket lies in a mount.
bool is_own_program(int socket) {
  const ucred peer = peer_of(socket);
  return peer.uid == geteuid() &&
         best_effort::read_link(cat("/proc/", peer.pid, "/ns/pid")) == read_link("/proc/self/ns/pid").value_or("");
}

void put_reply(httplib::Response& response, const ApiReply& reply) {
  response.status = reply.status;
  response.set_header("Cache-Control", "no-store");
  if (!reply.stream) return response.set_content(cat(reply.body.dump(), '\n'), "application/json");
  response.set_chunked_content_provider(
      reply.stream_type, [stream = reply.stream](std::size_t /*offset*/, httplib::DataSink& sink) {
        stream([&](std::string_view bytes) { return sink.write(bytes.data(), bytes.size()); });
        sink.done();
        return true;
      });
}

// One request on one connection.
class Exchange : public httplib::Server {
 public:
  Exchange(int socket, const HttpSettings& settings, const std::function<ApiReply(const ApiRequest&)>& handle)
      : stream_(socket, settings.stop_fd), settings_(settings), handle_(handle) {
    // The library ends a streamed reply when it has no listener.
    svr_sock_ = settings.listener.get();
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      const auto refusal = objection(request);
      const bool has_body =
          request.method == "POST" && (request.has_header("Content-Length") || request.has_header("Transfer-Encoding"));
      if (!refusal && has_body) return HandlerResponse::Unhandled;
      put_reply(response, refusal ? *refusal : answer(request, ""));
      return HandlerResponse::Handled;
    });
    Post(".*", [this](const httplib::Request& request, httplib::Response& response,
                      const httplib::ContentReader& reader) { put_reply(response, read_and_answer(request, reader)); });
  }

  void serve() {
    bool closed = false;
    process_request(stream_, true, closed, [](httplib::Request& request) {
      request.ranges.clear();
      request.headers.erase("Accept-Encoding");
    });
    stream_.linger();
  }

 private:
  std::optional<ApiReply> objection(const httplib::Request& request) const {
    const auto refuse = [](int status, const char* what, const char* hint) {
      return failure_reply(status, Error(what, hint));
    };
    if (settings_.token.empty()) {
      if (!is_own_program(stream_.socket()))
        return refuse(403, "the caller is another user, or is in a container",
                      "call from beside the server, or use --port with a token");
    } else {
      const std::string port = cat(':', local_port(stream_.socket()));
      const std::string host = lower(request.get_header_value("Host"));
      if (host != cat("127.0.0.1", port) && host != cat("localhost", port))
        return refuse(403, "the Host header is not this server's", "use 127.0.0.1 or localhost, with the port");
      // Comparing digests takes the same time however much of a guess is right.
      if (sha256_hex(request.get_header_value("Authorization")) != sha256_hex(cat("Bearer ", settings_.token)))
        return refuse(401, "the token is missing or wrong", "send 'Authorization: Bearer TOKEN'");
    }
    if (request.has_header("Origin")) return refuse(403, "requests from web pages are refused", "call from a program");
    if (request.has_header("Content-Encoding") || request.is_multipart_form_data())
      return refuse(415, "the body is compressed or a form", "send plain JSON");
    return std::nullopt;
  }

  ApiReply read_and_answer(const httplib::Request& request, const httplib::ContentReader& reader) {
    stream_.allowance = 2 * largest_request;
    std::string body;
    const bool too_large = request.get_header_value<std::uint64_t>("Content-Length") > largest_request;
    const bool whole = !too_large && reader([&](const char* bytes, std::size_t count) {
      return body.append(bytes, count).size() <= largest_request;
    });
    if (too_large || body.size() > largest_request)
      return failure_reply(413, Error(cat("a request may be at most ", format_size(largest_request))));
    return whole ? answer(request, std::move(body))
                 : failure_reply(400, Error("the body was cut short or badly framed"));
  }

  ApiReply answer(const httplib::Request& request, std::string body) const {
    ApiRequest parsed{
        request.method, {}, {request.params.begin(), request.params.end()}, std::move(body), stream_.socket()};
    parsed.path = split(request.path, '/');
    try {
      return handle_(parsed);
    } catch (const Error& error) {
      return failure_reply(400, error);
    }
  }

  BoundedStream stream_;
  const HttpSettings& settings_;
  const std::function<ApiReply(const ApiRequest&)>& handle_;
};

}  // namespace

ApiReply failure_reply(int status, const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  return {status,
          Json::object({{"error", error.what()}, {"hint", own != nullptr ? Json::or_null(own->hint()) : Json()}})};
}

void serve_api_requests(const HttpSettings& settings, const std::function<ApiReply(const ApiRequest&)>& handle) {
  Workers connections(most_connections);
  std::array<pollfd, 2> waiting{{{settings.stop_fd, POLLIN, 0}, {settings.listener.get(), POLLIN, 0}}};
  while (TEMP_FAILURE_RETRY(poll(waiting.data(), waiting.size(), -1)) > 0 && waiting[0].revents == 0) {
    const auto socket = std::make_shared<Fd>(accept_from(settings.listener.get()));
    if (!*socket || connections.start([&, socket] { Exchange(socket->get(), settings, handle).serve(); })) continue;
    write_all(socket->get(), "HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
  }
}

}  // namespace keepup::api
