#include "broker/secret_route.h"

#include "broker/forward.h"
#include "broker/reply_filters.h"
#include "plan/variables.h"

namespace keepup {
namespace {

constexpr std::int64_t bytes_a_token = 4;
// Makers charge about a tenth for input that they read from their cache.
constexpr std::int64_t cached_discount = 10;

double cost_of(const Route& route, std::int64_t fresh, std::int64_t cached, std::int64_t output) {
  const double cached_price = route.cached_input_price.value_or(route.input_price / cached_discount);
  return (static_cast<double>(fresh) * route.input_price + static_cast<double>(cached) * cached_price +
          static_cast<double>(output) * route.output_price) /
         1e6;
}

// The key is for the upstream's base path only, and TRACE would reflect it.
bool stays_in_route(const SandboxRequest& request) {
  std::string path = lower(request.target.substr(0, request.target.find('?')));
  for (const auto& [spelling, meaning] :
       {std::pair{"%2e", "."}, {"%2f", "/"}, {"%5c", "/"}, {"\\", "/"}, {";", "/"}, {"#", "/"}}) {
    path = replace_all(std::move(path), spelling, meaning);
  }
  return !contains(split(path, '/'), "..") && lower(request.method) != "trace" && lower(request.method) != "connect";
}

}  // namespace

SecretRoute::SecretRoute(std::string name, const Profile& profile, const Environment& caller)
    : name_(std::move(name)),
      route_(profile.routes.at(name_)),
      upstream_(route_.upstream, profile, caller),
      secret_(trim(variable(caller, route_.secret))) {}

std::string SecretRoute::admit() {
  const std::lock_guard lock(mutex_);
  if (route_.budget.max_requests > 0 && requests_ >= route_.budget.max_requests)
    return cat("max_requests ", route_.budget.max_requests);
  const std::int64_t tokens = input_tokens_ - cached_tokens_ + cached_tokens_ / cached_discount + output_tokens_;
  if (route_.budget.max_tokens > 0 && tokens >= route_.budget.max_tokens)
    return cat("max_tokens ", route_.budget.max_tokens);
  if (route_.budget.max_budget_usd > 0 && cost_ >= route_.budget.max_budget_usd)
    return cat("max_budget_usd ", format_number(route_.budget.max_budget_usd));
  ++requests_;
  unreported_ = true;
  return {};
}

Ruling SecretRoute::decide(Gate& gate) {
  Crossing crossing = network_crossing(endpoint());
  crossing.tool = cat("route:", name_);
  const Judgement judgement = gate.policy().judge(crossing);
  if (judgement.rule != nullptr && judgement.decision != Decision::allow) {
    if (Ruling ruling = gate.decide(crossing, judgement); !ruling.allowed) return ruling;
  }
  const std::string spent = admit();
  if (!spent.empty())
    return gate.impose(crossing, {false, "budget", cat("the route '", name_, "' has spent its budget: ", spent)});
  if (judgement.rule != nullptr && judgement.decision == Decision::ask) return {true};
  return gate.impose(crossing, {true, "configuration", cat("the upstream of the route '", name_, "'")});
}

void SecretRoute::forward(SandboxRequest& request, SandboxReply& reply, const Wiring& wiring, Traffic& traffic) {
  std::erase_if(request.headers, [&](const std::string& header) {
    const std::string field = lower(header.substr(0, header.find(':')));
    return field == lower(route_.header) || field == "accept-encoding" || field == "range" ||
           has_text(header, stand_in_key);
  });
  const bool bearer = lower(route_.header) == "authorization" && !contains(secret_, ' ');
  request.headers.push_back(cat(route_.header, bearer ? ": Bearer " : ": ", secret_));
  request.headers.emplace_back("Accept-Encoding: identity");

  HttpRequest out = forwarding(request, route_.upstream, reply, wiring);
  upstream_.direct(out);
  // With a budget the reply is read to its end even if the client leaves, since the usage comes last.
  const bool metered = route_.budget.max_tokens > 0 || route_.budget.max_budget_usd > 0;
  UsageMeter meter;
  Scrubber scrubber(secret_, stand_in_key);
  std::int64_t received = 0;
  out.on_head = [&](long status, Strings headers) {
    // A compressed body could be neither metered nor scrubbed.
    if (!contains(std::array{"", "identity"}, lower(header_value(headers, "content-encoding")))) return false;
    for (std::string& header : headers) header = replace_all(std::move(header), secret_, stand_in_key);
    return reply.head(status, headers) || metered;
  };
  out.on_data = [&](std::string_view bytes) {
    received += static_cast<std::int64_t>(bytes.size());
    meter.feed(bytes);
    return reply.data(scrubber.feed(bytes)) || metered;
  };
  const HttpResponse response = http_exchange(out);
  traffic.received += received;
  {
    // A request can ask for a reply with no usage in it, so such a reply is charged by its size.
    const bool estimated = !meter.found() && request.method == "POST" && response.status / 100 == 2;
    const std::int64_t input =
        estimated ? static_cast<std::int64_t>(request.body.size()) / bytes_a_token : meter.input_tokens();
    const std::int64_t output = estimated ? received / bytes_a_token : meter.output_tokens();
    const std::lock_guard lock(mutex_);
    input_tokens_ += input;
    output_tokens_ += output;
    cached_tokens_ += meter.cached_tokens();
    cost_ += cost_of(route_, input - meter.cached_tokens(), meter.cached_tokens(), output);
    unreported_ = true;
  }
  if (response.failure.empty()) reply.data(scrubber.rest());
  finish_reply(response, reply);
}

Traffic SecretRoute::serve(int socket, Wiring& wiring, const std::function<std::shared_ptr<Gate>()>& gate) {
  Traffic traffic;
  serve_http(socket, wiring, [&](SandboxRequest& request, SandboxReply& reply) {
    if (!stays_in_route(request)) {
      reply.refuse(400, "a route takes neither '..' in a path nor TRACE or CONNECT");
    } else if (const Ruling ruling = decide(*gate()); !ruling.allowed) {
      // Not 429, which clients would retry.
      reply.refuse(ruling.decided_by == "budget" ? 402 : 403, ruling.reason);
    } else if (charge_request(request, reply, wiring, traffic)) {
      forward(request, reply, wiring, traffic);
    }
  });
  return traffic;
}

Json SecretRoute::take_usage() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(unreported_, false)) return {};
  return Json::object({{"route", name_},
                       {"upstream", route_.upstream},
                       {"requests", requests_},
                       {"input_tokens", input_tokens_},
                       {"cached_input_tokens", cached_tokens_},
                       {"output_tokens", output_tokens_},
                       {"cost_usd", cost_}});
}

}  // namespace keepup
