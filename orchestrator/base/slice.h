// Gives a part of a container, or all of it backwards, to loop over. These stand in for std::ranges::subrange and the
// standard views, which Debian 12's Clang cannot compile.
#pragma once

#include <algorithm>
#include <iterator>

namespace keepup {

template <class Iterator>
struct Slice {
  Iterator first;
  Iterator last;

  Iterator begin() const { return first; }
  Iterator end() const { return last; }
  bool empty() const { return first == last; }
};

template <class Container>
auto backwards(Container& all) {
  return Slice<decltype(all.rbegin())>{all.rbegin(), all.rend()};
}

template <class Container>
auto at_most(std::size_t count, Container& all) {
  return Slice<decltype(all.begin())>{all.begin(), all.begin() + static_cast<long>(std::min(count, all.size()))};
}

}  // namespace keepup
