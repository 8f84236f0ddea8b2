#include "engine/http.h"

#include <array>
#include <memory>
#include <utility>

#include "base/error.h"
#include "engine/curl_handle.h"

namespace keepup {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{64} << 20U;

struct Transfer {
  const HttpRequest& request;
  HttpResponse response;
  Clock::time_point last_heard = Clock::now();
  curl_off_t uploaded = 0;
};

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t length, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  HttpResponse& response = transfer.response;
  const std::string_view line = trim({data, length});
  transfer.last_heard = Clock::now();
  if (line.starts_with("HTTP/")) {
    response.headers.clear();
    response.status = parse_integer(line.substr(line.find(' ') + 1, 3)).value_or(0);
  } else if (!line.empty()) {
    response.headers.emplace_back(line);
  }
  return length;
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t length, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  const bool more = transfer.request.on_data ? transfer.request.on_data({data, length})
                                             : transfer.response.body.append(data, length).size() <= most_kept_bytes;
  transfer.last_heard = Clock::now();
  return more ? length : 0;
}

int on_progress(void* state, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/, curl_off_t sent) {
  auto& transfer = *static_cast<Transfer*>(state);
  if (std::exchange(transfer.uploaded, sent) != sent) transfer.last_heard = Clock::now();
  if (Clock::now() - transfer.last_heard > transfer.request.silence_limit) {
    transfer.response.failure = cat("no answer for ", format_duration(transfer.request.silence_limit));
    return 1;
  }
  return transfer.request.still_wanted && !transfer.request.still_wanted() ? 1 : 0;
}

void set_body(CURL* curl, const HttpRequest& request) {
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (!request.body) return;
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body->empty() ? "" : request.body->data());
}

using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

}  // namespace

HttpResponse http_exchange(const HttpRequest& request) {
  CurlHandle handle(request.url, request.peer);
  CURL* curl = handle.get();

  const List headers(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const std::string& header : request.headers) curl_slist_append(headers.get(), header.c_str());
  Transfer transfer{request};

  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());

  set_body(curl, request);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  for (const CURLoption option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA}) {
    curl_easy_setopt(curl, option, &transfer);
  }
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  std::string failure = handle.perform();
  if (transfer.response.failure.empty()) transfer.response.failure = std::move(failure);
  return std::move(transfer.response);
}

Tunnel open_tunnel(const std::string& proxy, const std::string& authority) {
  if (lower(proxy).starts_with("https://"))
    return {.failure = "a proxy that is itself reached over TLS is not supported"};
  const CurlHandle handle(cat("http://", authority), {.proxy = proxy});
  CURL* curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
  const CURLcode code = curl_easy_perform(curl);
  long status = 0;
  const char* address = nullptr;
  curl_socket_t socket = CURL_SOCKET_BAD;
  curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &status);
  curl_easy_getinfo(curl, CURLINFO_PRIMARY_IP, &address);
  Tunnel tunnel{.refused = contains(std::array{400L, 403L, 405L, 501L}, status),
                .proxy_address = address != nullptr ? address : "",
                .failure = status >= 300 ? cat("it answered ", status) : curl_easy_strerror(code)};
  if (code == CURLE_OK && curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &socket) == CURLE_OK)
    tunnel.socket = duplicate(socket);
  return tunnel;
}

std::string header_value(const Strings& headers, std::string_view name) {
  for (const std::string& header : headers) {
    const std::size_t colon = header.find(':');
    if (lower(header.substr(0, colon)) == lower(name))
      return std::string(trim(std::string_view(header).substr(colon + 1)));
  }
  return {};
}

std::pair<std::string, std::string> authority_and_target(const std::string& url) {
  const std::size_t start = url.find("://") + 3;
  const std::size_t path = url.find('/', start);
  return {url.substr(start, path - start), url.substr(path)};
}

std::string url_escape(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped && !text.empty() ? escaped.get() : "";
}

std::optional<HttpProxy> http_proxy_at(const std::string& url) {
  if (has_text(url, "://") && !lower(url).starts_with("http://")) return std::nullopt;
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which, unsigned flags) -> std::string {
    char* text = nullptr;
    if (curl_url_get(parsed.get(), which, &text, flags) != CURLUE_OK) return {};
    return std::unique_ptr<char, void (*)(void*)>(text, curl_free).get();
  };
  // The URL may hold a password, so it is not quoted.
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME) != CURLUE_OK)
    throw Error("the proxy's address is not a URL");
  constexpr std::uint16_t curls_default_port = 1080;
  const std::string port = part(CURLUPART_PORT, 0);
  const std::string user = part(CURLUPART_USER, CURLU_URLDECODE);
  std::string host = part(CURLUPART_HOST, 0);
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  return HttpProxy{{host, port.empty() ? curls_default_port : parse_port(port)},
                   user.empty() ? "" : cat(user, ':', part(CURLUPART_PASSWORD, CURLU_URLDECODE))};
}

}  // namespace keepup
