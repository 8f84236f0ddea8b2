// Carries one request to its server and the reply back. Both stream at once, each only as fast as its reader takes it.
#pragma once

#include "network/destination.h"
#include "network/http/filter.h"
#include "network/http/inflater.h"
#include "network/http/websocket.h"

namespace keepup {

// What lasts from one of a client's requests to the next.
struct ProxyConnection {
  Stream& client;
  RelayContext& context;
  ComingConnection* first = nullptr;
  std::unique_ptr<ServerConnection> server;
  Traffic traffic;
};

class Exchange {
 public:
  Exchange(ProxyConnection& connection, HttpHead& request, RequestBody& body, ProxyFilters filters)
      : connection_(connection),
        client_(connection.client),
        request_(request),
        body_(body),
        filters_(std::move(filters)) {}

  // True if the client's connection can take another request. Throws a Refusal, an Error about the server, or a Hangup.
  bool run(const Destination& destination);
  // Once it has, the proxy cannot answer in the server's place.
  bool has_begun_reply() const { return has_begun_reply_; }

 private:
  enum class Phase { head, body, websocket, done, again };

  void fetch(const Destination& destination);
  Stream& send_head(const Destination& destination);
  // Each moves what it can without waiting, and says whether it moved anything.
  bool upload(Stream& server);
  bool download(Stream& server);
  bool parse_reply(Stream& server);
  void wait(const Stream& server);
  void look_around();

  void begin_reply(HttpHead reply);
  void deliver(std::string& bytes);
  void release(ProxyFilter::Release why);
  void send_to_client(std::string_view bytes);
  void end_reply();
  void lose_client();
  void charge(std::size_t size);

  ProxyConnection& connection_;
  Stream& client_;
  HttpHead& request_;
  RequestBody& body_;
  const ProxyFilters filters_;

  Outgoing outgoing_;
  Phase phase_ = Phase::head;
  std::optional<HttpParser> parser_;
  std::optional<Inflater> inflater_;
  WebSocketFrames frames_;
  HttpHead reply_;  // as the client gets it
  std::string piece_;
  std::uint64_t prepaid_ = 0;  // of the body, against the egress limit
  bool is_uploading_ = false;
  bool has_begun_reply_ = false;
  bool is_client_gone_ = false;
  Clock::time_point admitted_;
  Clock::time_point last_moved_;
  Clock::time_point last_heard_;
};

}  // namespace keepup
