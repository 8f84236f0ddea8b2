#include "kubernetes/exec_stream.h"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/sockets.h"
#include "engine/byte_stream.h"

namespace keepup::kubernetes {
namespace {

namespace asio = boost::asio;
namespace websocket = boost::beast::websocket;
using AnySocket = asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type>;
// One type for every handler, so that each of Beast's operations is compiled once.
using OnDone = std::function<void(boost::system::error_code, std::size_t)>;

class ExecChannels {
 public:
  ExecChannels(Fd server, Fd program, std::shared_ptr<FarErrors> errors) : errors_(std::move(errors)) {
    const asio::generic::stream_protocol any(AF_UNSPEC, 0);
    server_.next_layer().assign(any, server.release());
    program_.assign(any, program.release());
    server_.binary(true);
    server_.auto_fragment(false);
    server_.write_buffer_bytes(outgoing_.size());
    server_.read_message_max(std::size_t{4} << 20U);
  }

  ExecAttempt shake_hands(const HttpRequest& request) {
    server_.set_option(websocket::stream_base::decorator([&](websocket::request_type& head) {
      head.set("Sec-WebSocket-Protocol", "v5.channel.k8s.io, v4.channel.k8s.io");
      for (const std::string& header : request.headers)
        head.insert(header.substr(0, header.find(':')), header.substr(header.find(':') + 2));
    }));
    const auto [authority, target] = authority_and_target(request.url);
    websocket::response_type reply;
    boost::system::error_code failure = asio::error::timed_out;
    server_.async_handshake(reply, authority, target, [&](boost::system::error_code result) { failure = result; });
    events_.run_for(request.silence_limit);
    if (failure && failure != websocket::error::upgrade_declined) throw Error(failure.message());
    return {failure ? std::max<long>(reply.result_int(), 400) : 101, reply.body()};
  }

  void run() {
    events_.restart();
    send_next();
    receive_next();
    events_.run();
  }

 private:
  enum Channel : char { input, output, error_output, status };

  OnDone then(void (ExecChannels::*next)(std::size_t)) {
    return [this, next](boost::system::error_code failure, std::size_t count) {
      failure ? events_.stop() : (this->*next)(count);
    };
  }

  void send_next(std::size_t /*sent*/ = 0) {
    program_.async_read_some(asio::buffer(outgoing_) + 1, then(&ExecChannels::send));
  }
  void send(std::size_t count) {
    server_.async_write(asio::buffer(outgoing_, count + 1), then(&ExecChannels::send_next));
  }

  void receive_next(std::size_t /*passed_on*/ = 0) {
    incoming_.clear();
    server_.async_read(incoming_, then(&ExecChannels::pass_on));
  }
  void pass_on(std::size_t count) {
    const std::string_view message(static_cast<const char*>(incoming_.data().data()), count);
    if (message.starts_with(char{output}))
      return asio::async_write(program_, incoming_.data() + 1, then(&ExecChannels::receive_next));
    if (message.starts_with(char{error_output})) errors_->add(message.substr(1));
    if (message.starts_with(char{status})) errors_->add(Json::parse_or_null(message.substr(1))["message"].text());
    receive_next();
  }

  asio::io_context events_{1};
  websocket::stream<AnySocket, false> server_{events_.get_executor()};
  AnySocket program_{events_.get_executor()};
  std::shared_ptr<FarErrors> errors_;
  std::array<char, 65536> outgoing_{input};
  boost::beast::flat_buffer incoming_;
};

}  // namespace

ExecAttempt open_exec(const HttpRequest& request) {
  auto [near, far] = unix_pair();
  FarStreams streams{duplicate(near.get()), std::move(near)};
  const auto channels =
      std::make_shared<ExecChannels>(open_byte_stream(request.url, request.peer), std::move(far), streams.errors);
  ExecAttempt attempt = channels->shake_hands(request);
  if (attempt.status != 101) return attempt;
  carry_in_background([channels] { channels->run(); });
  attempt.streams = std::move(streams);
  return attempt;
}

}  // namespace keepup::kubernetes
