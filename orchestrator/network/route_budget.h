// Adds up the requests, tokens and dollars that one route has used, and says when a budget is spent. Thread-safe.
#pragma once

#include "store/events.h"

namespace keepup {

class RouteBudget {
 public:
  RouteBudget(const std::string& name, const Route& route) : route_(route), usage_{name, route.upstream} {}

  bool is_limited() const { return route_.budget != Budget{}; }
  // True when a budget depends on what replies say.
  bool counts_tokens() const { return route_.budget.max_tokens > 0 || route_.budget.max_budget_usd > 0; }
  // Counts a request and gives nothing or, if a budget is spent, gives that budget in words.
  std::string admit();
  // The budget of tokens or dollars that is spent, in words; else empty. It counts nothing.
  std::string spent();
  // `cached` is a part of `input`.
  void charge(std::int64_t input, std::int64_t cached, std::int64_t output);
  // The totals so far; nothing if they have not changed since the last call.
  std::optional<RouteEvent> take_usage();

 private:
  std::string spent_on_tokens() const;

  const Route route_;
  std::mutex mutex_;
  RouteEvent usage_;
  bool unreported_ = false;
};

}  // namespace keepup
