#include "network/http/exchange.h"

#include "base/error.h"
#include "base/scope_exit.h"

namespace keepup {
namespace {

constexpr Duration silence_limit = std::chrono::minutes(30);
constexpr Duration recheck_interval(100);
// A body that takes longer than this to arrive has its request confirmed.
constexpr Duration admission_lifetime = std::chrono::seconds(1);

bool is_safe_to_repeat(const HttpHead& request) {
  return !request.has_body() && (request.method == "GET" || request.method == "HEAD");
}

}  // namespace

bool Exchange::run(const Destination& destination) {
  last_moved_ = last_heard_ = Clock::now();
  look_around();
  for (const auto& filter : filters_) filter->admit(request_, body_);
  // A body of known size is charged whole, so that none of one that is too large leaves.
  charge(request_.method.size() + request_.target.size() + join(request_.headers, "\r\n").size() +
         request_.length.value_or(0));
  prepaid_ = request_.length.value_or(0);
  const ScopeExit settle([&] {
    connection_.context.return_egress(prepaid_);
    connection_.traffic.sent -= static_cast<std::int64_t>(prepaid_);
    if (phase_ != Phase::done) connection_.server.reset();
    for (const auto& filter : filters_) filter->on_end(reply_.status);
  });
  admitted_ = Clock::now();
  for (fetch(destination); phase_ == Phase::again; fetch(destination)) {
    connection_.server.reset();
    body_.rewind();
  }
  return client_.drain() && reply_.keeps_alive;
}

void Exchange::charge(std::size_t size) {
  const std::size_t paid = std::min<std::uint64_t>(size, prepaid_);
  prepaid_ -= paid;
  if (connection_.context.take_egress(size - paid) < size - paid) {
    connection_.traffic.over_egress = true;
    throw Refusal{403, "limits.egress is spent"};
  }
  connection_.traffic.sent += static_cast<std::int64_t>(size - paid);
}

Stream& Exchange::send_head(const Destination& destination) {
  outgoing_ = {request_, &destination};
  for (const auto& filter : filters_) filter->prepare(outgoing_);
  HttpHead head = outgoing_.head;
  head.keeps_alive = true;
  if (!head.length && (head.method == "POST" || head.method == "PUT")) head.length = 0;
  if (!outgoing_.sends_body)
    head = {.method = head.method, .target = head.target, .headers = head.headers, .keeps_alive = true};
  if (outgoing_.needs_plain_reply) {
    const bool may_compress = has_text(lower(head.value("accept-encoding")), "gzip") && head.values("range").empty();
    head.set("Accept-Encoding", may_compress ? "gzip" : "identity");
    head.erase("Sec-WebSocket-Extensions");
  }
  std::unique_ptr<ServerConnection>& server = connection_.server;
  if (connection_.first != nullptr && connection_.first->valid()) {
    server = connection_.first->get();
    // The server may be closing it just now, and a client does not try again on a connection that is new to it.
    if (server->was_used && !is_safe_to_repeat(request_)) server.reset();
  }
  if (!server || !server->can_serve(*outgoing_.destination))
    server = outgoing_.destination->connect(connection_.context);
  connection_.traffic.address = server->address;
  server->address_request(head);
  server->stream.queue(head.text());
  is_uploading_ = head.has_body();
  return server->stream;
}

void Exchange::fetch(const Destination& destination) {
  Stream& server = send_head(destination);
  phase_ = Phase::head;
  parser_.emplace(request_.method == "HEAD" ? HttpParser::Kind::reply_to_head : HttpParser::Kind::reply);
  for (auto next_look = Clock::now() + recheck_interval; phase_ != Phase::done && phase_ != Phase::again;) {
    const bool has_sent = upload(server);
    if (download(server) || has_sent) {
      last_moved_ = Clock::now();
    } else {
      wait(server);
    }
    if (Clock::now() < next_look) continue;
    look_around();
    next_look = Clock::now() + recheck_interval;
  }
}

void Exchange::look_around() {
  const auto is_allowed = [](const auto& filter) { return filter->is_still_allowed(); };
  if (connection_.context.is_stopped() || !std::ranges::all_of(filters_, is_allowed)) throw Hangup{};
  if (has_begun_reply_ && phase_ != Phase::done && client_.queued() == 0 &&
      Clock::now() - last_heard_ >= recheck_interval)
    release(ProxyFilter::Release::pause);
  if (phase_ != Phase::websocket && Clock::now() - last_moved_ > silence_limit)
    throw Error(cat("no answer for ", format_duration(silence_limit)));
}

void Exchange::wait(const Stream& server) {
  const bool is_sent = !is_uploading_ && server.queued() == 0;
  // Without TLS, a client may close its half and still read.
  const int leaving = is_sent && client_.session() != nullptr ? POLLRDHUP : 0;
  const int of_client =
      (is_uploading_ && server.queued() == 0 ? POLLIN : 0) | (client_.queued() > 0 ? POLLOUT : 0) | leaving;
  const int of_server = (client_.queued() == 0 ? POLLIN : 0) | (server.queued() > 0 ? POLLOUT : 0);
  const bool watches_client = !is_client_gone_ && (of_client != 0 || is_sent);
  std::array<pollfd, 3> waiting{{{watches_client ? client_.socket() : -1, static_cast<short>(of_client), 0},
                                 {of_server != 0 ? server.socket() : -1, static_cast<short>(of_server), 0},
                                 {connection_.context.stopped.fd(), POLLIN, 0}}};
  poll(waiting.data(), waiting.size(), static_cast<int>(recheck_interval.count()));
  if (waiting[2].revents != 0) throw Hangup{};
  if (is_sent && (waiting[0].revents & (POLLRDHUP | POLLHUP | POLLERR)) != 0) lose_client();
}

void Exchange::lose_client() {
  is_client_gone_ = true;
  if (std::ranges::none_of(filters_, [](const auto& filter) { return filter->needs_whole_reply(); })) throw Hangup{};
}

bool Exchange::upload(Stream& server) {
  const std::size_t before = server.queued();
  // A server that stops reading may still have answered.
  if (!server.flush()) return std::exchange(is_uploading_, false);
  if (server.queued() > 0 || !is_uploading_) return server.queued() < before;
  if (phase_ == Phase::websocket) {
    const Stream::Received received = client_.unread().empty() ? client_.receive() : Stream::Received::some;
    if (received == Stream::Received::none_yet) return false;
    if (received != Stream::Received::some) throw Hangup{};
    charge(client_.unread().size());
    server.queue(client_.unread());
    client_.consume(client_.unread().size());
    return true;
  }
  const std::string_view piece = body_.next();
  if (piece.empty() && !body_.is_spent()) return false;
  charge(piece.size());
  is_uploading_ = !body_.is_spent();
  if (!is_uploading_ && Clock::now() - admitted_ > admission_lifetime) {
    for (const auto& filter : filters_) filter->confirm();
  }
  if (!piece.empty()) server.queue(request_.is_chunked ? as_chunk(piece) : piece);
  if (!is_uploading_ && request_.is_chunked) server.queue(as_chunk({}));
  return true;
}

bool Exchange::download(Stream& server) {
  const std::size_t before = client_.queued();
  if (!client_.flush() && !is_client_gone_) lose_client();
  if (client_.queued() > 0) return client_.queued() < before;
  if (parse_reply(server)) {
    last_heard_ = Clock::now();
    return true;
  }
  const Stream::Received received = server.receive();
  if (received == Stream::Received::some || received == Stream::Received::none_yet)
    return received == Stream::Received::some;
  if (phase_ == Phase::websocket || (received == Stream::Received::ended && parser_->finish())) {
    end_reply();
    return true;
  }
  // A server may close a connection that it has kept, just as a request arrives. Whether that may be sent again is for
  // the client to say, unless it only reads.
  if (connection_.server->was_used && phase_ == Phase::head && server.unread().empty()) {
    if (!is_safe_to_repeat(request_)) throw Hangup{};
    phase_ = Phase::again;
    return true;
  }
  throw Error("the server closed the connection before its reply was whole");
}

bool Exchange::parse_reply(Stream& server) {
  piece_.clear();
  if (phase_ == Phase::websocket) {
    if (server.unread().empty()) return false;
    piece_ = server.unread();
    server.consume(piece_.size());
    connection_.traffic.received += std::ssize(piece_);
    const bool ends_frame = frames_.feed(piece_);
    deliver(piece_);
    if (ends_frame) release(ProxyFilter::Release::end);
    return true;
  }
  if (std::string plain = inflater_ ? inflater_->next() : ""; !plain.empty()) {
    deliver(plain);
    return true;
  }
  if (parser_->is_done()) {
    end_reply();
    return true;
  }
  std::size_t taken = 0;
  try {
    taken = parser_->feed(server.unread(), piece_);
  } catch (const Refusal& malformed) {
    throw Error(cat("the server's reply cannot be passed on: ", malformed.message));
  }
  server.consume(taken);
  connection_.traffic.received += std::ssize(piece_);
  if (phase_ == Phase::head && parser_->has_head()) {
    begin_reply(parser_->head());
  } else if (inflater_) {
    inflater_->feed(piece_);
  } else if (!piece_.empty()) {
    deliver(piece_);
  }
  return taken > 0;
}

void Exchange::begin_reply(HttpHead reply) {
  if (reply.status == 101 && !(reply.is_websocket && outgoing_.head.is_websocket))
    throw Error("the server switched to a protocol that was not asked for");
  if (reply.status < 200 && reply.status != 101) {
    parser_.emplace(request_.method == "HEAD" ? HttpParser::Kind::reply_to_head : HttpParser::Kind::reply);
    return;
  }
  const bool has_body = !parser_->is_done();
  const std::string coding = lower(reply.value("content-encoding"));
  const bool is_packed = outgoing_.needs_plain_reply && has_body && !coding.empty() && coding != "identity";
  if (is_packed && (reply.status == 206 || !contains(std::array{"gzip", "x-gzip", "deflate"}, coding)))
    throw Error("the server compressed its reply in a way that keepup cannot search for secrets");
  for (const auto& filter : filters_) {
    if (filter->on_head(reply, body_.can_rewind()) == ProxyFilter::Head::again) {
      phase_ = Phase::again;
      return;
    }
  }
  if (is_packed) {
    inflater_.emplace();
    reply.erase("Content-Encoding");
    reply.length.reset();
  }
  reply.is_chunked = has_body && !reply.length && !request_.is_version_1_0;
  reply.keeps_alive = request_.keeps_alive && !request_.is_version_1_0 && !reply.is_websocket && !body_.is_withheld();
  reply_ = std::move(reply);
  has_begun_reply_ = true;
  client_.queue(reply_.text());
  phase_ = reply_.is_websocket ? Phase::websocket : Phase::body;
  is_uploading_ = is_uploading_ || reply_.is_websocket;
}

void Exchange::send_to_client(std::string_view bytes) {
  if (!bytes.empty() && !is_client_gone_) client_.queue(reply_.is_chunked ? as_chunk(bytes) : bytes);
}

void Exchange::deliver(std::string& bytes) {
  for (const auto& filter : filters_) filter->on_data(bytes);
  send_to_client(bytes);
}

void Exchange::release(ProxyFilter::Release why) {
  // What one filter has held back still has to pass those after it.
  std::string rest;
  for (const auto& filter : filters_) {
    if (!rest.empty()) filter->on_data(rest);
    rest += filter->release(why);
  }
  send_to_client(rest);
}

void Exchange::end_reply() {
  if (inflater_ && !inflater_->is_whole()) throw Error("a compressed body is cut short");
  release(ProxyFilter::Release::end);
  if (reply_.is_chunked) client_.queue(as_chunk({}));
  ServerConnection& server = *connection_.server;
  server.was_used = true;
  server.is_spent = !parser_->head().keeps_alive || reply_.is_websocket || is_uploading_ || server.stream.queued() > 0;
  phase_ = Phase::done;
}

}  // namespace keepup
