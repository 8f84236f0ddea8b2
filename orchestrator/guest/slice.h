#pragma once

namespace keepup::guest {

// While it lives, a signal interrupts any blocking call each millisecond.
class Slice {
 public:
  Slice();
  Slice(const Slice&) = delete;
  Slice& operator=(const Slice&) = delete;
  ~Slice();

  // True once the first millisecond has passed.
  static bool is_over();
};

}  // namespace keepup::guest
