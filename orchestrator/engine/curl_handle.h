// Sets libcurl up for a URL and a peer. Only this folder includes it.
#pragma once

#include <curl/curl.h>

#include <array>
#include <future>

#include "engine/peer.h"

namespace keepup {

class CurlHandle {
 public:
  // With a `reuse_key`, it may be one that still has its connection. `peer` has to outlast the transfer.
  CurlHandle(const std::string& url, const Peer& peer);
  CurlHandle(const CurlHandle&) = delete;
  CurlHandle& operator=(const CurlHandle&) = delete;
  ~CurlHandle();

  CURL* get() const { return handle_.get(); }
  // Why the transfer failed; empty if it did not.
  std::string perform();

 private:
  static curl_socket_t open_socket(void* self, curlsocktype purpose, curl_sockaddr* address);
  void await_tunnel_at(curl_sockaddr& address);

  std::unique_ptr<CURL, void (*)(CURL*)> handle_{nullptr, curl_easy_cleanup};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> connect_to_{nullptr, curl_slist_free_all};
  const Subprocess* tunnel_program_;
  std::string reuse_key_;
  Fd tunnel_errors_;
  std::future<void> tunnel_start_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
};

}  // namespace keepup
