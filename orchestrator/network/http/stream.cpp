#include "network/http/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cstring>

#include "base/sockets.h"

namespace keepup {

Stream::Stream(int socket, const RelayContext& context)
    : socket_(socket), context_(context), queue_(BIO_new(BIO_s_mem())) {
  set_blocking(socket, false);
  send_without_delay(socket);
}

std::string Stream::shake_hands(Owned<SSL> session) {
  constexpr int patience_ms = 30'000;
  session_ = std::move(session);
  SSL* tls = session_.get();
  BIO_up_ref(queue_.get());
  SSL_set_bio(tls, BIO_new_socket(socket_, BIO_NOCLOSE), queue_.get());
  SSL_set_read_ahead(tls, 1);
  SSL_set_default_read_buffer_len(tls, capacity / 2);
  // HTTP has its own framing, and many peers close without a word.
  SSL_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
  for (;;) {
    ERR_clear_error();
    const int result = SSL_do_handshake(tls);
    // A client's last flight leaves with its first request.
    if (result == 1) return SSL_is_server(tls) == 0 || drain() ? "" : "the connection was closed";
    const bool wants_more = SSL_get_error(tls, result) == SSL_ERROR_WANT_READ;
    if (!drain() || !wants_more) return openssl_failure();
    if (!context_.wait_for(socket_, POLLIN, patience_ms)) return "there was no answer";
  }
}

Stream::Received Stream::read_into(char* into, std::size_t most, std::size_t& count) {
  if (!session_) {
    const ssize_t taken = recv(socket_, into, most, MSG_DONTWAIT);
    count = static_cast<std::size_t>(std::max<ssize_t>(taken, 0));
    return taken > 0         ? Received::some
           : taken == 0      ? Received::ended
           : errno == EAGAIN ? Received::none_yet
                             : Received::failed;
  }
  if (SSL_read_ex(session_.get(), into, most, &count) == 1) return Received::some;
  const int error = SSL_get_error(session_.get(), 0);
  ERR_clear_error();
  return error == SSL_ERROR_WANT_READ     ? Received::none_yet
         : error == SSL_ERROR_ZERO_RETURN ? Received::ended
                                          : Received::failed;
}

Stream::Received Stream::receive() {
  if (last_ == Received::ended || last_ == Received::failed) return last_;
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(capacity);
  std::memmove(buffer_.get(), buffer_.get() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  if (end_ == capacity) return Received::failed;
  const std::size_t before = end_;
  // TLS gives one record at a time.
  do {
    std::size_t count = 0;
    last_ = read_into(buffer_.get() + end_, capacity - end_, count);
    end_ += count;
  } while (last_ == Received::some && end_ < capacity && session_ && SSL_has_pending(session_.get()) == 1);
  return end_ > before ? Received::some : last_;
}

void Stream::queue(std::string_view bytes) {
  std::size_t written = 0;
  if (bytes.empty() || is_broken_) return;
  is_broken_ = (session_ ? SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written)
                         : BIO_write_ex(queue_.get(), bytes.data(), bytes.size(), &written)) != 1;
}

std::string_view Stream::outgoing() const {
  char* data = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(queue_.get(), &data));
  return std::string_view(data, size).substr(sent_);
}

std::size_t Stream::queued() const { return is_broken_ ? 0 : outgoing().size(); }

bool Stream::flush() {
  const std::string_view bytes = outgoing();
  if (is_broken_ || bytes.empty()) return !is_broken_;
  const ssize_t count = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  is_broken_ = count < 0 && errno != EAGAIN;
  sent_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  if (outgoing().empty()) {
    sent_ = 0;
    BIO_reset(queue_.get());
  }
  return !is_broken_;
}

bool Stream::drain() {
  while (flush() && queued() > 0) is_broken_ = !context_.wait_for(socket_, POLLOUT);
  return !is_broken_;
}

void Stream::finish() {
  if (session_) SSL_shutdown(session_.get());
  drain();
  shutdown(socket_, SHUT_WR);
}

void Stream::shrink() {
  if (start_ != end_ || queued() > 0) return;
  buffer_.reset();
  start_ = end_ = 0;
  BIO_set_mem_buf(queue_.get(), BUF_MEM_new(), BIO_CLOSE);
  if (session_) SSL_free_buffers(session_.get());
}

}  // namespace keepup
