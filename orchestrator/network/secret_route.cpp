#include "network/secret_route.h"

#include "network/http_proxy.h"
#include "network/reply_filters.h"
#include "plan/variables.h"

namespace keepup {
namespace {

// With `..` a request could use the key outside the upstream's base path, and TRACE would echo the key back.
bool stays_in_route(const SandboxRequest& request) {
  std::string path = lower(request.target.substr(0, request.target.find('?')));
  for (const auto& [spelling, meaning] :
       {std::pair{"%2e", "."}, {"%2f", "/"}, {"%5c", "/"}, {"\\", "/"}, {";", "/"}, {"#", "/"}}) {
    path = replace_all(std::move(path), spelling, meaning);
  }
  return !contains(split(path, '/'), "..") && lower(request.method) != "trace" && lower(request.method) != "connect";
}

class RouteAdmission : public ProxyFilter {
 public:
  explicit RouteAdmission(std::function<Decision(bool is_new)> decide) : decide_(std::move(decide)) {}

  std::optional<Refusal> admit(const SandboxRequest& request, const std::string& /*url*/) override {
    if (!stays_in_route(request)) return Refusal{400, "a route takes neither '..' in a path nor TRACE or CONNECT"};
    return refusal_for(decide_(true));
  }
  std::optional<Refusal> confirm() override { return refusal_for(decide_(false)); }

 private:
  static std::optional<Refusal> refusal_for(const Decision& decision) {
    if (decision.allowed) return std::nullopt;
    // Not 429, which clients would retry.
    return Refusal{decision.decided_by == DecidedBy::budget ? 402 : 403, decision.reason};
  }

  std::function<Decision(bool is_new)> decide_;
};

// Charges each reply to the route's budget.
class Metering : public ProxyFilter {
 public:
  explicit Metering(RouteBudget& budget) : budget_(budget) {}

  void prepare(HttpRequest& request) override {
    is_post_ = request.method == "POST";
    sent_ = request.body_stream ? static_cast<std::int64_t>(request.body_stream->size) : 0;
  }
  void on_data(std::string& bytes) override {
    received_ += std::ssize(bytes);
    meter_.feed(bytes);
  }
  // The usage comes last, so a client that hung up just before it would otherwise pay nothing.
  bool needs_whole_reply() const override { return budget_.counts_tokens(); }

  std::string on_end(const HttpResponse& response) override {
    constexpr std::int64_t bytes_a_token = 4;
    // A request can ask for a reply with no usage in it, so such a reply is charged by its size.
    if (!meter_.found() && is_post_ && response.status / 100 == 2) {
      budget_.charge(sent_ / bytes_a_token, 0, received_ / bytes_a_token);
    } else {
      budget_.charge(meter_.input_tokens(), meter_.cached_tokens(), meter_.output_tokens());
    }
    return {};
  }

 private:
  RouteBudget& budget_;
  UsageMeter meter_;
  bool is_post_ = false;
  std::int64_t sent_ = 0;
  std::int64_t received_ = 0;
};

// Puts the key in each request, and takes it out of a reply that echoes it.
class KeySwap : public ProxyFilter {
 public:
  KeySwap(const Destination& upstream, const std::string& header, const std::string& secret)
      : upstream_(upstream), header_(header), secret_(secret), scrubber_(secret, stand_in_key) {}

  void prepare(HttpRequest& request) override {
    // With ranges, an echoed key could be fetched in pieces that the scrubber would not know.
    std::erase_if(request.headers, [&](const std::string& header) {
      const std::string field = lower(header.substr(0, header.find(':')));
      return field == lower(header_) || field == "accept-encoding" || field == "range" ||
             has_text(header, stand_in_key);
    });
    const bool bearer = lower(header_) == "authorization" && !contains(secret_, ' ');
    request.headers.push_back(cat(header_, bearer ? ": Bearer " : ": ", secret_));
    request.headers.emplace_back("Accept-Encoding: identity");
    upstream_.apply_to(request);
  }

  Head on_head(long /*status*/, Strings& headers) override {
    // A compressed body could be neither metered nor scrubbed.
    if (!contains(std::array{"", "identity"}, lower(header_value(headers, "content-encoding")))) return Head::drop;
    for (std::string& header : headers) header = replace_all(std::move(header), secret_, stand_in_key);
    return Head::pass;
  }
  void on_data(std::string& bytes) override { bytes = scrubber_.feed(bytes); }
  std::string on_end(const HttpResponse& /*response*/) override { return scrubber_.rest(); }

 private:
  const Destination& upstream_;
  const std::string& header_;
  const std::string& secret_;
  Scrubber scrubber_;
};

}  // namespace

SecretRoute::SecretRoute(std::string name, const Profile& profile, const Environment& caller)
    : name_(std::move(name)),
      route_(profile.routes.at(name_)),
      upstream_(route_.upstream, profile, caller),
      secret_(trim(variable(caller, route_.secret))),
      budget_(name_, route_) {}

Decision SecretRoute::decide(Gate& gate, bool is_new) {
  Crossing crossing = network_crossing(endpoint());
  crossing.tool = cat("route:", name_);
  const PolicyMatch match = gate.policy().evaluate(crossing);
  if (match.is_restricted_by_rule()) {
    if (Decision decision = gate.decide(crossing, match); !decision.allowed) return decision;
  }
  const std::string spent = is_new ? budget_.admit() : budget_.spent();
  if (!spent.empty())
    return gate.record_decision(
        crossing, {false, DecidedBy::budget, cat("the route '", name_, "' has spent its budget: ", spent)});
  if (!is_new || (match.rule != nullptr && match.effect == Effect::ask)) return {true};
  return gate.record_decision(crossing,
                              {true, DecidedBy::configuration, cat("the upstream of the route '", name_, "'")});
}

Traffic SecretRoute::serve(int socket, RelayContext& context, const CurrentGate& gate) {
  return proxy_http(socket, route_.upstream, context, [&] {
    return proxy_filters(RouteAdmission([&](bool is_new) { return decide(*gate(), is_new); }), Metering(budget_),
                         KeySwap(upstream_, route_.header, secret_));
  });
}

}  // namespace keepup
