#include "network/http/message.h"

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <charconv>
#include <variant>

#include "base/units.h"

namespace keepup {

namespace http = boost::beast::http;

// A body, in Beast's sense, that appends each piece to the caller's string.
struct PassedBody {
  using value_type = std::string*;

  class reader {
   public:
    template <class Header>
    reader(Header& /*head*/, value_type& into) : into_(into) {}

    static void init(const boost::optional<std::uint64_t>& /*length*/, boost::beast::error_code& error) { error = {}; }
    std::size_t put(boost::asio::const_buffer piece, boost::beast::error_code& error) {
      error = {};
      into_->append(static_cast<const char*>(piece.data()), piece.size());
      return piece.size();
    }
    static void finish(boost::beast::error_code& error) { error = {}; }

   private:
    value_type& into_;
  };
};

namespace {

std::string_view name_in(std::string_view header) { return header.substr(0, header.find(':')); }

bool describes_hop(std::string_view header) {
  constexpr std::array names{"connection",    "keepalive", "proxyconnection",  "proxyauthorization", "te",
                             "trailer",       "upgrade",   "transferencoding", "contentlength",      "expect",
                             "http2settings", "altsvc"};
  return contains(names, folded(name_in(header)));
}

template <bool is_request>
HttpHead head_of(const http::parser<is_request, PassedBody>& parser) {
  const auto& message = parser.get();
  HttpHead head{
      .is_chunked = parser.chunked(), .is_version_1_0 = message.version() < 11, .keeps_alive = parser.keep_alive()};
  if constexpr (is_request) {
    head.method = upper(std::string(message.method_string()));
    head.target = std::string(message.target());
  } else {
    head.status = message.result_int();
    head.reason = std::string(message.reason());
  }
  for (const auto& field : message)
    head.headers.push_back(cat(std::string(field.name_string()), ": ", std::string(field.value())));
  if (const auto length = parser.content_length()) head.length = *length;
  const std::string coding = lower(head.value("transfer-encoding"));
  const bool is_framed_once = head.values("transfer-encoding").empty() ||
                              (coding == "chunked" && !head.is_version_1_0 && head.values("content-length").empty());
  if (!is_framed_once || head.values("host").size() > 1) throw Refusal{400, "the message could be read in two ways"};
  head.expects_continue = !head.is_version_1_0 && lower(head.value("expect")) == "100-continue";
  // Any other upgrade would let the sandbox speak HTTP/2, past the rules.
  head.is_websocket = lower(head.value("upgrade")) == "websocket" &&
                      (is_request ? head.method == "GET" && !head.has_body() : head.status == 101);
  std::erase_if(head.headers, describes_hop);
  return head;
}

}  // namespace

Strings HttpHead::values(std::string_view name) const {
  Strings found;
  for (const std::string& header : headers) {
    if (header.find(':') == name.size() && lower(name_in(header)) == name)
      found.emplace_back(trim(std::string_view(header).substr(name.size() + 1)));
  }
  return found;
}

void HttpHead::erase(std::string_view name) {
  std::erase_if(headers,
                [wanted = folded(name)](const std::string& header) { return folded(name_in(header)) == wanted; });
}

void HttpHead::set(std::string_view name, const std::string& value) {
  erase(name);
  headers.push_back(cat(name, ": ", value));
}

std::string HttpHead::text() const {
  const auto usual_reason = http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
  std::string out = status == 0
                        ? cat(method, ' ', target, " HTTP/1.1\r\n")
                        : cat("HTTP/1.1 ", status, ' ', reason.empty() ? std::string(usual_reason) : reason, "\r\n");
  for (const std::string& header : headers) out.append(header).append("\r\n");
  if (is_chunked) out += "Transfer-Encoding: chunked\r\n";
  if (length && !is_chunked) out += cat("Content-Length: ", *length, "\r\n");
  return cat(out,
             is_websocket  ? "Connection: Upgrade\r\nUpgrade: websocket\r\n"
             : keeps_alive ? ""
                           : "Connection: close\r\n",
             "\r\n");
}

std::string as_chunk(std::string_view bytes) {
  std::array<char, 17> size{};
  std::to_chars(size.begin(), size.end(), bytes.size(), 16);
  return cat(size.data(), "\r\n", bytes, "\r\n");
}

struct HttpParser::Beast {
  std::variant<http::request_parser<PassedBody>, http::response_parser<PassedBody>> parser;
};

HttpParser::HttpParser(Kind kind) : beast_(std::make_unique<Beast>()) {
  if (kind != Kind::request) beast_->parser.emplace<1>().skip(kind == Kind::reply_to_head);
  std::visit(
      [](auto& parser) {
        parser.header_limit(largest_head);
        parser.body_limit(std::uint64_t{INT64_MAX});
      },
      beast_->parser);
}

HttpParser::HttpParser(HttpParser&&) noexcept = default;
HttpParser& HttpParser::operator=(HttpParser&&) noexcept = default;
HttpParser::~HttpParser() = default;

std::size_t HttpParser::feed(std::string_view bytes, std::string& body) {
  const auto too_large = [] {
    return Refusal{413, cat("a message may have at most ", format_size(largest_head), " of headers")};
  };
  return std::visit(
      [&](auto& parser) {
        parser.get().body() = &body;
        std::size_t taken = 0;
        while (taken < bytes.size() && !parser.is_done()) {
          // Beast limits neither chunk extensions nor trailers, and counts a head that comes in pieces anew with each.
          const std::string_view offered = bytes.substr(taken, largest_head);
          boost::beast::error_code error;
          const std::size_t count = parser.put(boost::asio::buffer(offered.data(), offered.size()), error);
          taken += count;
          head_size_ += head_ ? 0 : count;
          const bool is_waiting = error == http::error::need_more;
          if (error == http::error::header_limit || head_size_ > largest_head ||
              (is_waiting && count == 0 && offered.size() == largest_head))
            throw too_large();
          if (error == http::error::bad_version && bytes.starts_with("PRI * HTTP/2"))
            throw Refusal{505, "this host's requests are read by keepup, which carries HTTP/1.1 and not HTTP/2"};
          if (error && !is_waiting) throw Refusal{400, cat("the message is malformed: ", error.message())};
          if (!head_ && parser.is_header_done()) {
            head_ = head_of(parser);
            break;
          }
          if (count == 0) break;
        }
        return taken;
      },
      beast_->parser);
}

bool HttpParser::is_done() const {
  return std::visit([](const auto& parser) { return parser.is_done(); }, beast_->parser);
}

bool HttpParser::finish() {
  boost::beast::error_code error;
  if (head_) std::visit([&](auto& parser) { parser.put_eof(error); }, beast_->parser);
  return head_ && !error;
}

}  // namespace keepup
