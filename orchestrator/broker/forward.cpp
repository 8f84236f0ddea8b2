#include "broker/forward.h"

namespace keepup {

HttpRequest forwarding(const SandboxRequest& request, const std::string& base_url, SandboxReply& reply,
                       const Wiring& wiring) {
  HttpRequest out{.method = request.method,
                  .url = cat(base_url, request.target),
                  .headers = request.headers,
                  .silence_limit = std::chrono::minutes(30)};
  // The URL alone says where a request goes.
  std::erase_if(out.headers, [](const std::string& header) { return lower(header).starts_with("host:"); });
  if (!request.body.empty() || request.method == "POST" || request.method == "PUT") out.body = request.body;
  if (header_value(out.headers, "content-type").empty()) out.headers.emplace_back("Content-Type:");
  out.still_wanted = [&wiring] { return !wiring.is_stopped(); };
  out.on_head = [&reply](long status, const Strings& headers) { return reply.head(status, headers); };
  out.on_data = [&reply](std::string_view bytes) { return reply.data(bytes); };
  return out;
}

bool charge_request(const SandboxRequest& request, SandboxReply& reply, Wiring& wiring, Traffic& traffic) {
  const std::size_t size =
      request.method.size() + request.target.size() + join(request.headers, "\r\n").size() + request.body.size();
  if (wiring.take_egress(size) < size) {
    traffic.over_egress = true;
    reply.refuse(403, "limits.egress is spent");
    return false;
  }
  traffic.sent += static_cast<std::int64_t>(size);
  return true;
}

void finish_reply(const HttpResponse& response, SandboxReply& reply) {
  if (response.failure.empty()) {
    reply.end();
  } else if (!reply.began()) {
    reply.refuse(502, response.failure);
  }
}

Traffic forward_through_proxy(int socket, const std::string& base_url, const std::string& proxy, Wiring& wiring,
                              const std::function<bool()>& still_allowed) {
  Traffic traffic;
  const auto wanted = [&] { return !wiring.is_stopped() && (!still_allowed || still_allowed()); };
  serve_http(socket, wiring, [&](SandboxRequest& request, SandboxReply& reply) {
    if (!wanted() || !charge_request(request, reply, wiring, traffic)) return;
    HttpRequest out = forwarding(request, base_url, reply, wiring);
    out.proxy = proxy;
    out.still_wanted = wanted;
    out.on_data = [&](std::string_view bytes) {
      traffic.received += static_cast<std::int64_t>(bytes.size());
      return reply.data(bytes);
    };
    finish_reply(http_exchange(out), reply);
  });
  return traffic;
}

}  // namespace keepup
