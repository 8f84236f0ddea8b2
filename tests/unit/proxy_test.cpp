#include "network/http/proxy.h"

#include <unistd.h>

#include <thread>

#include "base/sockets.h"
#include "catch.h"
#include "network/logins/secret_scrub.h"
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

// Notes each request, with its body if it is for /read, and refuses it.
struct Witness : ProxyFilter {
  explicit Witness(Strings& into) : seen(into) {}
  void admit(HttpHead& request, RequestBody& body) override {
    seen.push_back(cat(request.target, '=', request.target == "/read" ? body.peek(100) : ""));
    throw Refusal{403, "seen"};
  }
  Strings& seen;
};

// Gives what the filters saw of `requests`, then the status of the first reply.
Strings serve(const std::string& requests) {
  const SocketPair sockets = socket_pair();
  write_all(sockets.near.get(), requests);
  shutdown(sockets.near.get(), SHUT_WR);
  RelayContext context(0);
  Strings seen;
  const Environment caller;
  const Destination nowhere("http://127.0.0.1:1", {}, caller);
  proxy_http(sockets.far.get(), context, {nowhere, [&] { return proxy_filters(Witness(seen)); }});
  seen.push_back(read_through(sockets.near, "\r\n").substr(9, 3));
  return seen;
}

struct NoDeleting : ProxyFilter {
  void admit(HttpHead& request, RequestBody& /*body*/) override {
    if (request.method == "DELETE") throw Refusal{405, "not that"};
  }
};

struct NoSecondChance : ProxyFilter {
  void confirm() override { throw Refusal{402, "too late"}; }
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
    const Environment caller;
    const Destination server(cat("http://127.0.0.1:", local_port(listener.get())), {}, caller);
    const auto secrets = [] { return std::make_shared<SecretSpellings>(Strings{"s3cr3t-t0ken"}); };
    proxy_http(
        sockets.far.get(), context,
        {server, [&] { return proxy_filters(NoDeleting(), NoSecondChance(), LowerCase(), SecretScrub(secrets)); }});
    shutdown(sockets.far.get(), SHUT_RDWR);
  }};
};

}  // namespace

TEST_CASE("requests on one connection are told apart, however their bodies are framed") {
  CHECK(serve("POST /read HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"
              "POST /read HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nde\r\n1\r\nf\r\n0\r\n\r\n"
              "GET /read HTTP/1.1\r\n\r\n") == Strings{"/read=abc", "/read=def", "/read=", "403"});
}

TEST_CASE("a body that was not read is not taken for a request") {
  const std::string hidden = "GET /hidden HTTP/1.1\r\n\r\n";
  CHECK(serve(cat("POST /a HTTP/1.1\r\nContent-Length: ", hidden.size(), "\r\n\r\n", hidden,
                  "GET /b HTTP/1.1\r\n\r\n")) == Strings{"/a=", "/b=", "403"});
}

TEST_CASE("a request that could be read in two ways reaches no filter, and nor does what follows it") {
  const auto with = [](const std::string& headers) {
    return serve(cat("POST / HTTP/1.1\r\n", headers, "\r\n\r\n0\r\n\r\nGET /next HTTP/1.1\r\n\r\n"));
  };
  CHECK(with("Transfer-Encoding: chunked") == Strings{"/=", "/next=", "403"});
  for (const char* headers :
       {"Content-Length: 1\r\nTransfer-Encoding: chunked", "Transfer-Encoding: chunked\r\nContent-Length: 5",
        "Content-Length: 1\r\nContent-Length: 5", "Content-Length: +5", "Content-Length: 1, 5", "Content-Length : 5",
        "Transfer-Encoding: xchunked", "Transfer-Encoding: gzip, chunked", "Transfer-Encoding: chunked, identity",
        "A: b\nContent-Length: 5", "A: b\rContent-Length: 5", "Host: a\r\nHost: b"}) {
    INFO(headers);
    CHECK(with(headers) == Strings{"400"});
  }
  CHECK(with(cat("A: ", std::string(largest_head, 'a'))) == Strings{"413"});
  CHECK(serve("GET http://other.test/ HTTP/1.1\r\n\r\n") == Strings{"400"});
  CHECK(serve("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n") == Strings{"505"});
}

TEST_CASE("no upgrade but WebSocket reaches the server") {
  Proxied proxied;
  proxied.send("GET / HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n\r\n");
  const Fd server = proxied.accept();
  CHECK_THAT(read_through(server, "\r\n\r\n"), says("GET /") && !says("h2c"));
  write_all(server.get(), "HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n");
  CHECK(read_through(proxied.sockets.near, "\r\n").starts_with("HTTP/1.1 502"));
}

TEST_CASE("a secret cannot be fetched in ranges too short to recognise") {
  const std::string file = "the value is s3cr3t-t0ken, and then there is a good deal more text";
  Proxied proxied;
  proxied.send("GET / HTTP/1.1\r\nRange: bytes=10-15\r\n\r\n");
  const Fd server = proxied.accept();
  CHECK_THAT(read_through(server, "\r\n\r\n"), says("bytes=0-31"));
  write_all(server.get(),
            cat("HTTP/1.1 206 Part\r\nContent-Range: bytes 0-31/66\r\nContent-Length: 32\r\n\r\n", file.substr(0, 32)));
  CHECK_THAT(read_through(proxied.sockets.near, "***"),
             says("bytes 10-15/66") && says("Content-Length: 6\r\n\r\nis ***"));
}

TEST_CASE("a reply that cannot be searched for secrets is not passed on") {
  Proxied proxied;
  proxied.send("GET / HTTP/1.1\r\nAccept-Encoding: br, gzip\r\n\r\n");
  const Fd server = proxied.accept();
  CHECK_THAT(read_through(server, "\r\n\r\n"), says("Accept-Encoding: gzip\r\n"));
  write_all(server.get(), "HTTP/1.1 200 OK\r\nContent-Encoding: br\r\nContent-Length: 1\r\n\r\nx");
  CHECK(read_through(proxied.sockets.near, "\r\n").starts_with("HTTP/1.1 502"));
}

TEST_CASE("a read is made again when the server has closed a kept connection, and a write is not") {
  Proxied proxied;
  const auto answer = [&](const Fd& server) {
    read_through(server, "\r\n\r\n");
    write_all(server.get(), "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ndone");
    CHECK(read_through(proxied.sockets.near, "done").ends_with("done"));
  };
  const auto hang_up_on = [&](const char* request, const Fd& server) {
    proxied.send(request);
    read_through(server, "\r\n\r\n");
    shutdown(server.get(), SHUT_RDWR);
  };
  proxied.send("GET / HTTP/1.1\r\n\r\n");
  const Fd first = proxied.accept();
  answer(first);
  hang_up_on("GET /again HTTP/1.1\r\n\r\n", first);
  const Fd second = proxied.accept();
  answer(second);
  hang_up_on("POST /once HTTP/1.1\r\n\r\n", second);
  CHECK(read_through(proxied.sockets.near, "\r\n").empty());
  CHECK_FALSE(wait_readable(proxied.listener.get(), {}));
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
  CHECK(read_through(proxied.sockets.near, "\r\n").empty());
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
  CHECK(read_through(proxied.sockets.near, "quiet").ends_with("quiet"));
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
