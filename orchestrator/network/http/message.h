// Parses HTTP/1 with Boost.Beast, piece by piece. The proxy frames each message afresh, so no server sees the framing
// that a sandbox chose.
#pragma once

#include <memory>

#include "base/text.h"

namespace keepup {

constexpr std::size_t largest_head = std::size_t{64} << 10U;

// The proxy's own reply, in place of the server's. It is thrown.
struct Refusal {
  long status = 0;
  std::string message;
  std::string content_type;  // if this is set, `message` is the whole body
};

struct HttpHead {
  std::string method;
  std::string target;
  long status = 0;
  std::string reason;
  Strings headers;  // without those that describe only this hop
  std::optional<std::uint64_t> length;
  bool is_chunked = false;
  bool is_version_1_0 = false;
  bool keeps_alive = false;
  bool expects_continue = false;
  bool is_websocket = false;  // it asks for that upgrade, or grants it

  // Each value under this name, which is given in lower case.
  Strings values(std::string_view name) const;
  // Those values, with commas between.
  std::string value(std::string_view name) const { return join(values(name), ", "); }
  // A server that hands headers to CGI takes `_` for `-`, so those spellings go too.
  void erase(std::string_view name);
  void set(std::string_view name, const std::string& value);

  std::string path() const { return target.substr(0, target.find('?')); }
  // With its question mark.
  std::string query() const { return target.substr(path().size()); }
  bool has_body() const { return is_chunked || length.value_or(0) > 0; }
  // As HTTP/1.1, with the headers that its framing needs.
  std::string text() const;
};

// `bytes` as one chunk; empty ones give the last.
std::string as_chunk(std::string_view bytes);

class HttpParser {
 public:
  enum class Kind { request, reply, reply_to_head };

  explicit HttpParser(Kind kind);
  HttpParser(HttpParser&&) noexcept;
  HttpParser& operator=(HttpParser&&) noexcept;
  ~HttpParser();

  // Gives how many bytes it took; the rest have to be offered again, with more. The call that completes the head takes
  // nothing beyond it. Throws a Refusal for what is malformed, too large, or could be framed in two ways.
  std::size_t feed(std::string_view bytes, std::string& body);
  bool has_head() const { return head_.has_value(); }
  HttpHead& head() { return head_.value(); }
  bool is_done() const;
  // The connection has ended. True if that completes the message.
  bool finish();

 private:
  struct Beast;
  std::unique_ptr<Beast> beast_;
  std::optional<HttpHead> head_;
  std::size_t head_size_ = 0;
};

}  // namespace keepup
