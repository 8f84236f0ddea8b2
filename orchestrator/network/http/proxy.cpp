#include "network/http/proxy.h"

#include "base/json.h"
#include "base/sockets.h"
#include "network/http/exchange.h"

namespace keepup {
namespace {

class ProxySession {
 public:
  ProxySession(Stream& client, RelayContext& context, const ProxySettings& settings)
      : client_(client), context_(context), settings_(settings), connection_{client, context, settings.first} {}

  Traffic run() {
    try {
      while (serve_request()) {
      }
      close_gently();
    } catch (const Hangup&) {
      reset_on_close(client_.socket());
    }
    return connection_.traffic;
  }

 private:
  // False when the client is done.
  bool read_head(HttpParser& parser) {
    constexpr int idle_ms = 1000;
    std::string no_body;
    for (client_.consume(parser.feed(client_.unread(), no_body)); !parser.has_head();) {
      const Stream::Received received = client_.receive();
      if (received == Stream::Received::some) {
        client_.consume(parser.feed(client_.unread(), no_body));
      } else if (received != Stream::Received::none_yet || !client_.drain()) {
        return false;
      } else if (!context_.wait_for(client_.socket(), POLLIN, idle_ms)) {
        client_.shrink();
        if (connection_.server) connection_.server->stream.shrink();
        if (!context_.wait_for(client_.socket(), POLLIN)) return false;
      }
    }
    if (!parser.head().target.starts_with('/')) throw Refusal{400, "the request's target is not a path"};
    return true;
  }

  bool serve_request() {
    HttpParser parser(HttpParser::Kind::request);
    try {
      if (!read_head(parser)) return false;
    } catch (const Refusal& refusal) {
      answer(refusal, {});
      return false;
    }
    Allowance::Share turn(context_.requests);
    if (!turn.take(1, [&] { return context_.is_stopped(); })) return false;
    HttpHead request = parser.head();
    RequestBody body(client_, parser, context_);
    Exchange exchange(connection_, request, body, settings_.make_filters());
    Refusal refusal;
    try {
      return exchange.run(settings_.destination) && skip_rest(body);
    } catch (const Refusal& thrown) {
      refusal = thrown;
    } catch (const Objection& objection) {
      if (settings_.on_objection) settings_.on_objection(objection.reason);
      refusal = {403, objection.reason};
    } catch (const Error& error) {
      refusal = {502, connection_.traffic.failure = error.what()};
    }
    if (exchange.has_begun_reply()) throw Hangup{};
    // After a 400 it is not known where the next request starts, and after a 413 it is too far off.
    request.keeps_alive = request.keeps_alive && !request.is_version_1_0 && !body.is_withheld() &&
                          refusal.status != 400 && refusal.status != 413 && refusal.status != 502;
    answer(refusal, request);
    return request.keeps_alive && skip_rest(body);
  }

  static bool skip_rest(RequestBody& body) {
    try {
      body.discard();
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  void answer(Refusal refusal, const HttpHead& request) {
    if (refusal.content_type.empty()) {
      const std::string message = cat(refusal.message.starts_with("keepup") ? "" : "keepup: ", refusal.message);
      const bool is_model = settings_.error_form == ErrorForm::model_api;
      const bool is_json = is_model || has_text(cat(request.value("accept"), request.value("content-type")), "json");
      // gh and Git LFS show `message`, and npm shows `error`.
      const Json json =
          is_model ? Json::object({{"type", "error"},
                                   {"error", Json::object({{"type", "keepup_refused"}, {"message", message}})}})
                   : Json::object({{"message", message}, {"error", message}});
      refusal.content_type = is_json ? "application/json" : "text/plain; charset=utf-8";
      refusal.message = is_json ? json.dump() : cat(message, '\n');
    }
    const HttpHead head{.status = refusal.status,
                        .headers = {cat("Content-Type: ", refusal.content_type)},
                        .length = refusal.message.size(),
                        .keeps_alive = request.keeps_alive};
    client_.queue(cat(head.text(), request.method == "HEAD" ? "" : refusal.message));
    if (!client_.drain()) throw Hangup{};
  }

  // Closing with something unread would reset the connection, and the last reply could be lost.
  void close_gently() {
    constexpr int patience_ms = 500;
    if (settings_.pool != nullptr) settings_.pool->keep(std::move(connection_.server));
    connection_.server.reset();
    client_.finish();
    for (const auto deadline = Clock::now() + std::chrono::seconds(10); Clock::now() < deadline;) {
      client_.consume(client_.unread().size());
      const Stream::Received received = client_.receive();
      if (received == Stream::Received::some) continue;
      if (received != Stream::Received::none_yet || !context_.wait_for(client_.socket(), POLLIN, patience_ms)) return;
    }
  }

  Stream& client_;
  RelayContext& context_;
  const ProxySettings& settings_;
  ProxyConnection connection_;
};

}  // namespace

Traffic proxy_http(Stream& client, RelayContext& context, const ProxySettings& settings) {
  return ProxySession(client, context, settings).run();
}

Traffic proxy_http(int socket, RelayContext& context, const ProxySettings& settings) {
  Stream client(socket, context);
  return proxy_http(client, context, settings);
}

}  // namespace keepup
