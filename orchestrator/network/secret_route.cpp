#include "network/secret_route.h"

#include "network/http/proxy.h"
#include "network/logins/secret_scrub.h"
#include "network/usage_meter.h"
#include "plan/variables.h"

namespace keepup {
namespace {

// A budget is charged after the reply, so this bounds what one request can spend beyond it.
constexpr std::int64_t largest_route_body = std::int64_t{32} << 20U;

// With `..` a request could use the key outside the upstream's base path, and TRACE would echo the key back.
bool stays_in_route(const HttpHead& request) {
  std::string path = lower(request.path());
  for (const auto& [spelling, meaning] :
       {std::pair{"%2e", "."}, {"%2f", "/"}, {"%5c", "/"}, {"\\", "/"}, {";", "/"}, {"#", "/"}}) {
    path = replace_all(std::move(path), spelling, meaning);
  }
  return !contains(split(path, '/'), "..") && request.method != "TRACE" && request.method != "CONNECT";
}

class RouteAdmission : public ProxyFilter {
 public:
  explicit RouteAdmission(std::function<Decision(bool is_new)> decide) : decide_(std::move(decide)) {}

  void admit(HttpHead& request, RequestBody& body) override {
    body.limit_to(largest_route_body);
    if (!stays_in_route(request)) throw Refusal{400, "a route takes neither '..' in a path nor TRACE or CONNECT"};
    obey(decide_(true));
  }
  void confirm() override { obey(decide_(false)); }

 private:
  static void obey(const Decision& decision) {
    // Not 429, which clients would retry.
    if (!decision.allowed) throw Refusal{decision.decided_by == DecidedBy::budget ? 402 : 403, decision.reason};
  }

  std::function<Decision(bool is_new)> decide_;
};

// Charges each reply to the route's budget.
class Metering : public ProxyFilter {
 public:
  explicit Metering(RouteBudget& budget) : budget_(budget) {}

  void admit(HttpHead& request, RequestBody& body) override {
    is_post_ = request.method == "POST";
    body_ = &body;
    // A budget is checked for each request, and one WebSocket could carry any number. Clients fall back to plain HTTP.
    request.is_websocket = request.is_websocket && !budget_.is_limited();
  }
  void on_data(std::string& bytes) override {
    received_ += std::ssize(bytes);
    meter_.feed(bytes);
  }
  // The usage comes last, so a client that hung up just before it would otherwise pay nothing.
  bool needs_whole_reply() const override { return budget_.counts_tokens(); }

  void on_end(long status) override {
    constexpr std::int64_t bytes_a_token = 4;
    // A request can ask for a reply with no usage in it, so such a reply is charged by its size.
    if (!meter_.found() && is_post_ && status / 100 == 2) {
      budget_.charge(body_->size_so_far() / bytes_a_token, 0, received_ / bytes_a_token);
    } else {
      budget_.charge(meter_.input_tokens(), meter_.cached_tokens(), meter_.output_tokens());
    }
  }

 private:
  RouteBudget& budget_;
  UsageMeter meter_;
  bool is_post_ = false;
  const RequestBody* body_ = nullptr;
  std::int64_t received_ = 0;
};

// Puts the key in each request.
class KeySwap : public ProxyFilter {
 public:
  KeySwap(const std::string& header, const std::string& secret) : header_(header), secret_(secret) {}

  void prepare(Outgoing& request) override {
    std::erase_if(request.head.headers, [&](const std::string& header) { return has_text(header, stand_in_key); });
    const bool bearer = lower(header_) == "authorization" && !contains(secret_, ' ');
    request.head.set(header_, cat(bearer ? "Bearer " : "", secret_));
    // Some servers hold events back while they compress.
    request.head.erase("Accept-Encoding");
  }

 private:
  const std::string& header_;
  const std::string& secret_;
};

}  // namespace

SecretRoute::SecretRoute(std::string name, const Profile& profile, const Environment& caller)
    : name_(std::move(name)),
      route_(profile.routes.at(name_)),
      upstream_(route_.upstream, profile, caller),
      secret_(trim(variable(caller, route_.secret))),
      spellings_(std::make_shared<SecretSpellings>(Strings{secret_})),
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
  const auto make_filters = [&] {
    return proxy_filters(RouteAdmission([&](bool is_new) { return decide(*gate(), is_new); }), Metering(budget_),
                         KeySwap(route_.header, secret_), SecretScrub([&] { return spellings_; }));
  };
  return proxy_http(socket, context, {upstream_, make_filters});
}

}  // namespace keepup
