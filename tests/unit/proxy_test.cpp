#include <unistd.h>

#include <thread>

#include "base/sockets.h"
#include "catch.h"
#include "network/http_proxy.h"
#include "network/route_budget.h"
#include "sockets.h"

using namespace keepup;

namespace {

// Reads until `mark` has come, or the other end has closed or stalled.
std::string read_through(const Fd& socket, std::string_view mark) {
  std::string text;
  std::array<char, 4096> buffer;
  while (!has_text(text, mark) && wait_readable(socket.get(), std::chrono::seconds(20))) {
    const ssize_t count = read(socket.get(), buffer.data(), buffer.size());
    if (count <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

// Gives the start of what the client is sent.
std::string serve(const std::string& requests, const std::function<void(SandboxRequest&, SandboxReply&)>& handler) {
  const SocketPair sockets = socket_pair();
  write_all(sockets.near.get(), requests);
  shutdown(sockets.near.get(), SHUT_WR);
  RelayContext context(0);
  serve_http(sockets.far.get(), context, handler);
  return read_through(sockets.near, "\r\n");
}

struct NoDeleting : ProxyFilter {
  std::optional<Refusal> admit(const SandboxRequest& request, const std::string& /*url*/) override {
    return request.method == "DELETE" ? std::optional(Refusal{405, "not that"}) : std::nullopt;
  }
};

struct NoSecondChance : ProxyFilter {
  std::optional<Refusal> confirm() override { return Refusal{402, "too late"}; }
};

struct LowerCase : ProxyFilter {
  void on_data(std::string& bytes) override { bytes = lower(bytes); }
};

// The proxy, between a test's own client and its own server on loopback.
struct Proxied {
  ~Proxied() {
    context.stopped.set();
    proxy.join();
  }

  void send(std::string_view bytes) const { write_all(sockets.near.get(), bytes); }
  Fd accept() const {
    return wait_readable(listener.get(), std::chrono::seconds(20)) ? accept_from(listener.get()) : Fd();
  }

  SocketPair sockets = socket_pair();
  Fd listener = listen_loopback(0);
  RelayContext context{1000};
  std::thread proxy{[this] {
    proxy_http(sockets.far.get(), cat("http://127.0.0.1:", local_port(listener.get())), context,
               [] { return proxy_filters(NoDeleting(), NoSecondChance(), LowerCase()); });
  }};
};

}  // namespace

TEST_CASE("requests on one connection are told apart, however their bodies are framed") {
  Strings bodies;
  serve(
      "POST /a HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"
      "POST /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nde\r\n1\r\nf\r\n0\r\n\r\n"
      "GET /c HTTP/1.1\r\n\r\n",
      [&](SandboxRequest& request, SandboxReply& reply) {
        std::string body(request.body.size(), '?');
        request.body.read(body.data(), 100);
        bodies.push_back(cat(request.target, '=', body));
        reply.refuse(403, "seen");
      });
  CHECK(bodies == Strings{"/a=abc", "/b=def", "/c="});
}

TEST_CASE("a body that was not read is not taken for a request") {
  const std::string hidden = "GET /hidden HTTP/1.1\r\n\r\n";
  Strings targets;
  serve(cat("POST /a HTTP/1.1\r\nContent-Length: ", hidden.size(), "\r\n\r\n", hidden, "GET /b HTTP/1.1\r\n\r\n"),
        [&](SandboxRequest& request, SandboxReply& reply) {
          targets.push_back(request.target);
          reply.refuse(403, "seen");
        });
  CHECK(targets == Strings{"/a", "/b"});
}

TEST_CASE("a request that is too large or framed twice reaches no handler") {
  const auto unreached = [](SandboxRequest& /*request*/, SandboxReply& /*reply*/) { FAIL("it was handled"); };
  CHECK(serve(cat("POST / HTTP/1.1\r\nContent-Length: ", largest_sandbox_body + 1, "\r\n\r\n"), unreached)
            .starts_with("HTTP/1.1 413"));
  CHECK(serve("POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", unreached)
            .starts_with("HTTP/1.1 400"));
}

TEST_CASE("a body reaches the server before the sandbox has sent all of it") {
  Proxied proxied;
  proxied.send("POST /v1 HTTP/1.1\r\nHost: other.test\r\nContent-Length: 10\r\n\r\nfirst");
  const Fd server = proxied.accept();
  const std::string head = read_through(server, "first");
  CHECK(head.starts_with("POST /v1 HTTP/1.1"));
  CHECK_FALSE(has_text(head, "other.test"));
}

TEST_CASE("a body that was held back does not complete a request that is no longer allowed") {
  Proxied proxied;
  proxied.send("POST / HTTP/1.1\r\nContent-Length: 10\r\n\r\nfirst");
  const Fd server = proxied.accept();
  read_through(server, "first");
  std::this_thread::sleep_for(Duration(1100));
  proxied.send("later");
  CHECK(read_through(proxied.sockets.near, "too late").starts_with("HTTP/1.1 402"));
  CHECK(read_through(server, "later").empty());
}

TEST_CASE("a body that never came is not charged as egress") {
  Proxied proxied;
  proxied.send("POST / HTTP/1.1\r\nContent-Length: 900\r\n\r\nfirst");
  const Fd server = proxied.accept();
  shutdown(proxied.sockets.near.get(), SHUT_WR);
  CHECK(read_through(proxied.sockets.near, "\r\n").starts_with("HTTP/1.1 502"));
  CHECK(proxied.context.take_egress(900) == 900);
}

TEST_CASE("a HEAD with a body ends with the reply's head") {
  Proxied proxied;
  proxied.send("HEAD / HTTP/1.1\r\nContent-Length: 1\r\n\r\nxDELETE / HTTP/1.1\r\n\r\n");
  const Fd server = proxied.accept();
  read_through(server, "\r\n\r\n");
  write_all(server.get(), "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n");
  CHECK_THAT(read_through(proxied.sockets.near, "not that"), says("HTTP/1.1 200") && says("HTTP/1.1 405"));
}

TEST_CASE("a reply passes each filter, and reaches the sandbox before the server has finished") {
  Proxied proxied;
  proxied.send("GET / HTTP/1.1\r\n\r\n");
  const Fd server = proxied.accept();
  read_through(server, "\r\n\r\n");
  write_all(server.get(), "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nQUIET");
  CHECK(read_through(proxied.sockets.near, "quiet").ends_with("quiet\r\n"));
}

TEST_CASE("a request that a filter refuses makes no connection") {
  Proxied proxied;
  proxied.send("DELETE / HTTP/1.1\r\n\r\n");
  CHECK(read_through(proxied.sockets.near, "not that").starts_with("HTTP/1.1 405"));
  CHECK_FALSE(wait_readable(proxied.listener.get(), {}));
}

TEST_CASE("a request over the egress limit is refused before any of it leaves") {
  Proxied proxied;
  proxied.send("POST / HTTP/1.1\r\nContent-Length: 5000\r\n\r\n");
  CHECK(read_through(proxied.sockets.near, "limits.egress").starts_with("HTTP/1.1 403"));
  CHECK_FALSE(wait_readable(proxied.listener.get(), {}));
}

TEST_CASE("a route's budget counts requests, and cached tokens at a tenth") {
  RouteBudget requests("a", {.budget = {.max_requests = 1}});
  CHECK(requests.admit().empty());
  CHECK(requests.admit() == "max_requests 1");
  CHECK(requests.spent().empty());
  RouteBudget tokens("a", {.budget = {.max_tokens = 100}});
  tokens.charge(900, 900, 9);
  CHECK(tokens.admit().empty());
  tokens.charge(0, 0, 1);
  CHECK(tokens.admit() == "max_tokens 100");
  CHECK(tokens.spent() == "max_tokens 100");
}

TEST_CASE("a route's usage is reported once for each change") {
  RouteBudget budget("a", {.input_price = 3, .output_price = 15});
  CHECK_FALSE(budget.take_usage());
  budget.charge(1'000'000, 0, 1'000'000);
  CHECK(budget.take_usage().value_or(RouteEvent{}).cost_usd == 18);
  CHECK_FALSE(budget.take_usage());
}
