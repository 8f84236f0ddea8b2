#include "engine/curl_handle.h"

#include <sys/un.h>
#include <unistd.h>

#include <map>

#include "base/error.h"
#include "base/sockets.h"

namespace keepup {
namespace {

// Handles that are between two requests, each with its connection. Over ssh a new one takes many round trips.
class IdleHandles {
 public:
  static CURL* take(const std::string& key) {
    const std::lock_guard lock(mutex);
    const auto idle = handles.extract(key);
    return idle ? idle.mapped() : nullptr;
  }
  static bool keep(const std::string& key, CURL* handle) {
    constexpr std::size_t most_for_a_peer = 4;
    const std::lock_guard lock(mutex);
    return handles.count(key) < most_for_a_peer && (handles.emplace(key, handle), true);
  }

 private:
  static inline std::mutex mutex;
  static inline std::multimap<std::string, CURL*> handles;
};

void set_tls(CURL* curl, const TlsSettings& tls) {
  const auto set_blob = [&](CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty() && curl_easy_setopt(curl, option, &blob) != CURLE_OK)
      throw Error("this libcurl cannot take certificates from memory", "build keepup with libcurl's OpenSSL flavour");
  };
  set_blob(CURLOPT_CAINFO_BLOB, tls.authorities);
  set_blob(CURLOPT_SSLCERT_BLOB, tls.certificate);
  set_blob(CURLOPT_SSLKEY_BLOB, tls.key);
  if (!tls.authorities.empty()) curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, tls.verifies ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, tls.verifies ? 2L : 0L);
}

}  // namespace

CurlHandle::CurlHandle(const std::string& url, const Peer& peer)
    : tunnel_program_(peer.tunnel.argv.empty() ? nullptr : &peer.tunnel), reuse_key_(peer.reuse_key) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  handle_.reset(IdleHandles::take(reuse_key_));
  if (!handle_ && started == CURLE_OK) handle_.reset(curl_easy_init());
  if (!handle_) throw Error("cannot start libcurl");
  CURL* curl = get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, peer.proxy.c_str());
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail_.data());
  curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
  curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, this);
  set_tls(curl, peer.tls);
  if (!peer.connect_to.empty()) connect_to_.reset(curl_slist_append(nullptr, cat("::", peer.connect_to).c_str()));
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, connect_to_.get());
  if (!peer.unix_socket.empty()) curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, peer.unix_socket.c_str());
  // `open_socket` puts another address in its place.
  if (tunnel_program_ != nullptr) curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, "/tunnel");
}

CurlHandle::~CurlHandle() {
  if (reuse_key_.empty()) return;
  curl_easy_reset(get());
  if (IdleHandles::keep(reuse_key_, get())) std::ignore = handle_.release();
}

// libcurl 7.88 connects even a socket that it is told is connected already, so it is given something to connect to.
void CurlHandle::await_tunnel_at(curl_sockaddr& address) {
  Fd listener = listen_unnamed();
  address.addrlen = sizeof(sockaddr_un);
  getsockname(listener.get(), &address.addr, &address.addrlen);
  if (!tunnel_errors_) tunnel_errors_ = memory_file("");
  tunnel_start_ = std::async(std::launch::async, [this, listener = std::move(listener)] {
    while (wait_readable(listener.get(), std::chrono::seconds(1))) {
      // Any program of this machine could connect there.
      if (const Fd socket = accept_from(listener.get()); peer_of(socket.get()).pid == getpid())
        return start_tunnel(*tunnel_program_, socket, tunnel_errors_);
    }
  });
}

curl_socket_t CurlHandle::open_socket(void* self, curlsocktype /*purpose*/, curl_sockaddr* address) {
  try {
    if (auto& handle = *static_cast<CurlHandle*>(self); handle.tunnel_program_ != nullptr)
      handle.await_tunnel_at(*address);
  } catch (const std::exception&) {
    return CURL_SOCKET_BAD;
  }
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

std::string CurlHandle::perform() {
  const CURLcode code = curl_easy_perform(get());
  if (tunnel_start_.valid()) tunnel_start_.get();
  if (code == CURLE_OK) return {};
  const std::string complaint = tunnel_errors_ ? complaint_in(tunnel_errors_) : "";
  return !complaint.empty() ? complaint : detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(code);
}

}  // namespace keepup
