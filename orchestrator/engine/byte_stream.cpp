#include "engine/byte_stream.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sockets.h"
#include "engine/curl_handle.h"

namespace keepup {
namespace {

// Carries bytes between a TLS connection and a plain socket, until either ends.
class TlsRelay {
 public:
  TlsRelay(std::shared_ptr<CurlHandle> tls, int wire, Fd plain)
      : tls_(std::move(tls)), wire_(wire), plain_(std::move(plain)) {}

  void run() {
    set_blocking(plain_.get(), false);
    while (send_some() && receive_some()) {
      const auto events = [](bool reads, bool writes) {
        return static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
      };
      const short on_wire = events(incoming_.empty(), !outgoing_.empty());
      std::array<pollfd, 2> waiting{
          {{plain_.get(), events(outgoing_.empty(), !incoming_.empty()), 0}, {on_wire == 0 ? -1 : wire_, on_wire, 0}}};
      // The library may hold more than the socket shows.
      poll(waiting.data(), waiting.size(), has_moved_ ? 0 : -1);
      if ((waiting[0].revents & POLLHUP) != 0) return;
      has_moved_ = false;
    }
  }

 private:
  // Both give false at the end.
  bool send_some() {
    if (outgoing_.empty()) {
      const ssize_t count = read(plain_.get(), out_buffer_.data(), out_buffer_.size());
      if (count <= 0) return count < 0 && errno == EAGAIN;
      outgoing_ = {out_buffer_.data(), static_cast<std::size_t>(count)};
    }
    std::size_t sent = 0;
    const CURLcode code = curl_easy_send(tls_->get(), outgoing_.data(), outgoing_.size(), &sent);
    outgoing_.remove_prefix(sent);
    return code == CURLE_OK || code == CURLE_AGAIN;
  }

  bool receive_some() {
    if (incoming_.empty()) {
      std::size_t count = 0;
      const CURLcode code = curl_easy_recv(tls_->get(), in_buffer_.data(), in_buffer_.size(), &count);
      if (code != CURLE_OK || count == 0) return code == CURLE_AGAIN;
      incoming_ = {in_buffer_.data(), count};
    }
    const ssize_t written = send(plain_.get(), incoming_.data(), incoming_.size(), MSG_NOSIGNAL);
    if (written < 0) return errno == EAGAIN;
    incoming_.remove_prefix(static_cast<std::size_t>(written));
    return has_moved_ = true;
  }

  const std::shared_ptr<CurlHandle> tls_;
  const int wire_;
  const Fd plain_;
  std::array<char, 65536> out_buffer_{};
  std::array<char, 65536> in_buffer_{};
  std::string_view outgoing_;
  std::string_view incoming_;
  bool has_moved_ = false;
};

}  // namespace

Fd open_byte_stream(const std::string& url, const Peer& peer) {
  Peer alone = peer;
  alone.reuse_key.clear();
  auto handle = std::make_shared<CurlHandle>(url, alone);
  curl_easy_setopt(handle->get(), CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(handle->get(), CURLOPT_HTTPPROXYTUNNEL, peer.proxy.empty() ? 0L : 1L);
  if (const std::string failure = handle->perform(); !failure.empty()) throw Error(failure);
  curl_socket_t wire = CURL_SOCKET_BAD;
  curl_easy_getinfo(handle->get(), CURLINFO_ACTIVESOCKET, &wire);
  if (!url.starts_with("https://") && !peer.proxy.starts_with("https://")) return duplicate(wire);
  auto [near, far] = unix_pair();
  carry_in_background([relay = std::make_shared<TlsRelay>(std::move(handle), wire, std::move(far))] { relay->run(); });
  return std::move(near);
}

}  // namespace keepup
