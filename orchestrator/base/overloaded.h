// Combines several lambdas into one visitor for std::visit.
#pragma once

namespace keepup {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace keepup
