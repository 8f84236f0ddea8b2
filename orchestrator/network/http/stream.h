// One side of a proxied connection, with or without TLS. Only `shake_hands` and `drain` wait.
#pragma once

#include <poll.h>

#include "network/relay_context.h"
#include "network/tls/openssl.h"

namespace keepup {

class Stream {
 public:
  // `failed` is also for a buffer that is full.
  enum class Received { some, none_yet, ended, failed };
  static constexpr std::size_t capacity = std::size_t{128} << 10U;

  // It does not own the socket.
  Stream(int socket, const RelayContext& context);

  // From here on, all goes through this session. Gives why that failed; else empty.
  std::string shake_hands(Owned<ssl_st> session);
  const ssl_st* session() const { return session_.get(); }
  int socket() const { return socket_; }

  Received receive();
  std::string_view unread() const { return {buffer_.get() + start_, end_ - start_}; }
  void consume(std::size_t count) { start_ += count; }

  void queue(std::string_view bytes);
  std::size_t queued() const;
  // Sends as much as the socket takes. Both are false once the other side has gone.
  bool flush();
  bool drain();
  // Says that no more will come.
  void finish();
  // Frees the buffers of a connection that is idle.
  void shrink();

 private:
  Received read_into(char* into, std::size_t most, std::size_t& count);
  std::string_view outgoing() const;

  int socket_;
  const RelayContext& context_;
  Owned<ssl_st> session_;
  std::unique_ptr<char[]> buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  Received last_ = Received::none_yet;
  Owned<bio_st> queue_;  // TLS records gather here, so that many go in one system call
  std::size_t sent_ = 0;
  bool is_broken_ = false;
};

}  // namespace keepup
