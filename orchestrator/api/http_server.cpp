#include "api/http_server.h"

#include <fcntl.h>
#include <httplib.h>
#include <poll.h>

#include <array>
#include <thread>

#include "api/connection.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/json_fields.h"
#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"
#include "base/sockets.h"
#include "base/workers.h"
#include "digest/digest.h"

namespace keepup::api {
namespace {

constexpr std::size_t most_connections = 512;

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

// A thread for each connection, in place of the library's small pool, which a few streams would fill.
class ThreadEach : public httplib::TaskQueue {
 public:
  // void in older versions of the library, bool in newer.
  using Accepted = decltype(std::declval<httplib::TaskQueue>().enqueue({}));

  Accepted enqueue(std::function<void()> job) override { return static_cast<Accepted>(workers_.start(std::move(job))); }
  void shutdown() override {}

 private:
  Workers workers_{2 * most_connections};
};

// A listening socket with no name, which only this process can connect to.
class NamelessListener {
 public:
  NamelessListener() {
    std::string folder = child_of(temporary_folder(current_environment()), "keepup-api.XXXXXX");
    if (mkdtemp(folder.data()) == nullptr) throw system_error(cat("cannot make ", folder), "set TMPDIR");
    const ScopeExit remove([&] { remove_tree(folder); });
    listener_ = listen_unix(child_of(folder, "socket"));
    file_ = Fd(open(child_of(folder, "socket").c_str(), O_PATH | O_CLOEXEC));
  }

  int get() const { return listener_.get(); }
  Fd connect() const { return connect_unix(proc_path(file_.get())); }

 private:
  Fd listener_;
  Fd file_;
};

class ApiServer {
 public:
  ApiServer(const HttpSettings& settings, const std::function<ApiReply(const ApiRequest&)>& handle)
      : settings_(settings), handle_(handle) {
    server_.new_task_queue = [] { return std::make_unique<ThreadEach>().release(); };
    server_.set_keep_alive_max_count(1).set_read_timeout(10).set_write_timeout(300);
    server_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      const auto refusal = objection(request);
      const bool has_body =
          request.method == "POST" && (request.has_header("Content-Length") || request.has_header("Transfer-Encoding"));
      if (!refusal && has_body) return httplib::Server::HandlerResponse::Unhandled;
      put_reply(response, refusal ? *refusal : answer(request, ""));
      return httplib::Server::HandlerResponse::Handled;
    });
    server_.Post(
        ".*", [this](const httplib::Request& request, httplib::Response& response,
                     const httplib::ContentReader& reader) { put_reply(response, read_and_answer(request, reader)); });
    listen();
  }
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;
  ~ApiServer() {
    server_.stop();
    listening_.join();
  }

  void serve(const std::shared_ptr<Fd>& client) {
    const Fd library = listener_.connect();
    if (!library) return turn_away(client->get(), "503 Service Unavailable");
    const Connection connection{client->get(), library.get(), settings_.stop_fd, random_hex(16)};
    const ScopeExit forget([&] {
      const std::lock_guard lock(mutex_);
      clients_.erase(connection.id);
    });
    {
      const std::lock_guard lock(mutex_);
      clients_[connection.id] = client;
    }
    pass_request(connection);
  }

 private:
  // The library cannot be given a socket, and before 0.11 cannot make a unix one. So the socket that it makes is
  // replaced with the nameless one before anything is accepted.
  void listen() {
    int made = -1;
    server_.set_socket_options([&made](int socket) { made = socket; });
    if (server_.bind_to_any_port("127.0.0.1") < 0 || dup3(listener_.get(), made, O_CLOEXEC) < 0)
      throw system_error("cannot start the HTTP server");
    listening_ = std::thread([this] { server_.listen_after_bind(); });
    // Until the server is running, stop() would do nothing.
    while (!server_.is_running()) std::this_thread::yield();
  }

  // Nothing once the client has gone.
  std::shared_ptr<Fd> client_of(const httplib::Request& request) const {
    const std::lock_guard lock(mutex_);
    const auto found = clients_.find(request.get_header_value(connection_header));
    return found == clients_.end() ? nullptr : found->second;
  }

  std::optional<ApiReply> objection(const httplib::Request& request) const {
    const auto refuse = [](int status, const char* what, const char* hint) {
      return failure_reply(status, Error(what, hint));
    };
    const auto client = client_of(request);
    if (!client) return refuse(400, "the Keepup-Connection header is the server's own", "leave it out");
    if (settings_.token.empty()) {
      if (!is_own_program(client->get()))
        return refuse(403, "the caller is another user, or is in a container",
                      "call from beside the server, or use --port with a token");
    } else {
      const std::string port = cat(':', local_port(client->get()));
      const std::string host = lower(request.get_header_value("Host"));
      if (host != cat("127.0.0.1", port) && host != cat("localhost", port))
        return refuse(403, "the Host header is not this server's", "use 127.0.0.1 or localhost, with the port");
      // Comparing digests takes the same time however much of a guess is right, so timing cannot reveal the token.
      if (sha256_hex(request.get_header_value("Authorization")) != sha256_hex(cat("Bearer ", settings_.token)))
        return refuse(401, "the token is missing or wrong", "send 'Authorization: Bearer TOKEN'");
    }
    if (request.has_header("Origin")) return refuse(403, "requests from web pages are refused", "call from a program");
    if (request.has_header("Content-Encoding") || request.is_multipart_form_data())
      return refuse(415, "the body is compressed or a form", "send plain JSON");
    return std::nullopt;
  }

  ApiReply read_and_answer(const httplib::Request& request, const httplib::ContentReader& reader) const {
    std::string body;
    const bool too_large =
        std::cmp_greater(parse_integer(request.get_header_value("Content-Length")).value_or(0), largest_request);
    const bool whole = !too_large && reader([&](const char* bytes, std::size_t count) {
      return body.append(bytes, count).size() <= largest_request;
    });
    if (too_large || body.size() > largest_request)
      return failure_reply(413, Error(cat("a request may be at most ", format_size(largest_request))));
    return whole ? answer(request, std::move(body))
                 : failure_reply(400, Error("the body was cut short or badly framed"));
  }

  ApiReply answer(const httplib::Request& request, std::string body) const {
    const auto client = client_of(request);
    if (!client) return failure_reply(400, Error("the client has gone"));
    try {
      ApiReply reply = handle_({request.method,
                                split(request.path, '/'),
                                {request.params.begin(), request.params.end()},
                                std::move(body),
                                client->get()});
      // A stream watches the client's socket, which has to stay open for as long.
      if (reply.stream) reply.stream = [client, stream = reply.stream](const Send& send) { stream(send); };
      return reply;
    } catch (const Error& error) {
      return failure_reply(400, error);
    }
  }

  const HttpSettings& settings_;
  const std::function<ApiReply(const ApiRequest&)>& handle_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Fd>> clients_;
  NamelessListener listener_;
  httplib::Server server_;
  std::thread listening_;
};

}  // namespace

ApiReply failure_reply(int status, const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  return {status,
          Json::object({{"error", error.what()}, {"hint", own != nullptr ? Json::or_null(own->hint()) : Json()}})};
}

void serve_api_requests(const HttpSettings& settings, const std::function<ApiReply(const ApiRequest&)>& handle) {
  ApiServer server(settings, handle);
  Workers connections(most_connections);
  std::array<pollfd, 2> waiting{{{settings.stop_fd, POLLIN, 0}, {settings.listener.get(), POLLIN, 0}}};
  while (TEMP_FAILURE_RETRY(poll(waiting.data(), waiting.size(), -1)) > 0 && waiting[0].revents == 0) {
    const auto socket = std::make_shared<Fd>(accept_from(settings.listener.get()));
    if (*socket && !connections.start([&server, socket] { server.serve(socket); }))
      turn_away(socket->get(), "429 Too Many Requests");
  }
}

}  // namespace keepup::api
