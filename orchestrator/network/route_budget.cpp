#include "network/route_budget.h"

namespace keepup {
namespace {

// Model providers charge about a tenth for input that they read from their cache.
constexpr std::int64_t cached_discount = 10;

double cost_of(const Route& route, std::int64_t fresh, std::int64_t cached, std::int64_t output) {
  const double cached_price = route.cached_input_price.value_or(route.input_price / cached_discount);
  return (static_cast<double>(fresh) * route.input_price + static_cast<double>(cached) * cached_price +
          static_cast<double>(output) * route.output_price) /
         1e6;
}

}  // namespace

std::string RouteBudget::admit() {
  const Budget& budget = route_.budget;
  const std::lock_guard lock(mutex_);
  if (budget.max_requests > 0 && usage_.requests >= budget.max_requests)
    return cat("max_requests ", budget.max_requests);

  if (std::string other = spent_on_tokens(); !other.empty()) return other;
  ++usage_.requests;
  unreported_ = true;
  return {};
}

std::string RouteBudget::spent() {
  const std::lock_guard lock(mutex_);
  return spent_on_tokens();
}

std::string RouteBudget::spent_on_tokens() const {
  const Budget& budget = route_.budget;
  const std::int64_t cached = usage_.cached_input_tokens;
  const std::int64_t tokens = usage_.input_tokens - cached + cached / cached_discount + usage_.output_tokens;
  if (budget.max_tokens > 0 && tokens >= budget.max_tokens) return cat("max_tokens ", budget.max_tokens);
  if (budget.max_budget_usd > 0 && usage_.cost_usd >= budget.max_budget_usd)
    return cat("max_budget_usd ", format_number(budget.max_budget_usd));
  return {};
}

void RouteBudget::charge(std::int64_t input, std::int64_t cached, std::int64_t output) {
  const std::lock_guard lock(mutex_);
  usage_.input_tokens += input;
  usage_.cached_input_tokens += cached;
  usage_.output_tokens += output;
  usage_.cost_usd += cost_of(route_, input - cached, cached, output);
  unreported_ = true;
}

std::optional<RouteEvent> RouteBudget::take_usage() {
  const std::lock_guard lock(mutex_);
  return std::exchange(unreported_, false) ? std::optional(usage_) : std::nullopt;
}

}  // namespace keepup
