#include "network/http_proxy.h"

namespace keepup {
namespace {

constexpr Duration silence_limit = std::chrono::minutes(30);
// A body that takes longer than this to arrive has its request confirmed.
constexpr Duration admission_lifetime = std::chrono::seconds(1);

// One request, from the sandbox to the server and back.
class Exchange {
 public:
  Exchange(const SandboxRequest& request, SandboxReply& reply, ProxyFilters filters, RelayContext& context,
           Traffic& traffic)
      : request_(request), reply_(reply), filters_(std::move(filters)), context_(context), traffic_(traffic) {}

  void run(std::string url) {
    if (!is_wanted() || !admit(url) || !charge()) return;
    began_ = Clock::now();
    for (url = fetch(url); !url.empty() && admit(url);) url = fetch(url);
  }

 private:
  bool is_wanted() const {
    return !context_.is_stopped() &&
           std::ranges::all_of(filters_, [](const auto& filter) { return filter->is_still_allowed(); });
  }

  bool admit(const std::string& url) {
    for (const auto& filter : filters_) {
      if (const auto refusal = filter->admit(request_, url)) {
        reply_.refuse(refusal->status, refusal->message);
        return false;
      }
    }
    return true;
  }

  bool charge() {
    const std::size_t size =
        request_.method.size() + request_.target.size() + join(request_.headers, "\r\n").size() + request_.body.size();
    if (context_.take_egress(size) < size) {
      traffic_.over_egress = true;
      reply_.refuse(403, "limits.egress is spent");
      return false;
    }
    traffic_.sent += static_cast<std::int64_t>(size);
    return true;
  }

  std::size_t read_body(char* into, std::size_t most) {
    SandboxBody& body = request_.body;
    const auto deadline = Clock::now() + silence_limit;
    const std::size_t count = body.read(into, most, [&] { return !is_wanted() || Clock::now() > deadline; });
    if (count == 0) {
      context_.return_egress(body.left());
      traffic_.sent -= static_cast<std::int64_t>(body.left());
    }
    if (body.left() > 0 || Clock::now() - began_ < admission_lifetime) return count;
    for (const auto& filter : filters_) {
      if (const auto refusal = filter->confirm()) {
        if (!reply_.began()) reply_.refuse(refusal->status, refusal->message);
        return 0;
      }
    }
    return count;
  }

  HttpRequest outgoing(const std::string& url) {
    HttpRequest out{.method = request_.method, .url = url, .headers = request_.headers, .silence_limit = silence_limit};
    // The URL alone says where a request goes. With its own Host, it could reach another site on the same server.
    std::erase_if(out.headers, [](const std::string& header) { return lower(header).starts_with("host:"); });
    if (request_.body.size() > 0) {
      out.body_stream = {request_.body.size(), [this](char* into, std::size_t most) { return read_body(into, most); }};
    } else if (request_.method == "POST" || request_.method == "PUT") {
      out.body = "";
    }
    for (const auto& filter : filters_) filter->prepare(out);
    // This keeps libcurl from adding a type of its own.
    if (header_value(out.headers, "content-type").empty()) out.headers.emplace_back("Content-Type:");
    return out;
  }

  // Gives the address that a filter wants followed, having sent the client nothing; else empty.
  std::string fetch(const std::string& url) {
    const bool reads_to_end =
        std::ranges::any_of(filters_, [](const auto& filter) { return filter->needs_whole_reply(); });
    std::string redirect;
    HttpRequest out = outgoing(url);
    out.still_wanted = [this] { return is_wanted(); };
    out.on_head = [&](long status, Strings headers) {
      for (const auto& filter : filters_) {
        const ProxyFilter::Head next = filter->on_head(status, headers);
        if (next == ProxyFilter::Head::follow) redirect = header_value(headers, "location");
        if (next != ProxyFilter::Head::pass) return false;
      }
      return reply_.head(status, headers) || reads_to_end;
    };
    out.on_data = [&](std::string_view piece) {
      traffic_.received += std::ssize(piece);
      std::string bytes(piece);
      for (const auto& filter : filters_) filter->on_data(bytes);
      return reply_.data(bytes) || reads_to_end;
    };
    const HttpResponse response = http_exchange(out);

    // What one filter has held back still has to pass those after it.
    std::string rest;
    for (const auto& filter : filters_) {
      if (!rest.empty()) filter->on_data(rest);
      rest += filter->on_end(response);
    }
    if (response.failure.empty()) {
      reply_.data(rest);
      reply_.end();
    } else if (redirect.empty() && !reply_.began()) {
      reply_.refuse(502, response.failure);
    }
    return redirect;
  }

  const SandboxRequest& request_;
  SandboxReply& reply_;
  const ProxyFilters filters_;
  RelayContext& context_;
  Traffic& traffic_;
  Clock::time_point began_;
};

}  // namespace

Traffic proxy_http(int socket, const std::string& base_url, RelayContext& context,
                   const std::function<ProxyFilters()>& make_filters) {
  Traffic traffic;
  serve_http(socket, context, [&](SandboxRequest& request, SandboxReply& reply) {
    Exchange(request, reply, make_filters(), context, traffic).run(cat(base_url, request.target));
  });
  return traffic;
}

}  // namespace keepup
