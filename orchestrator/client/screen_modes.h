// Puts the terminal right after a full-screen program was killed.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace keepup {

// Follows what a program's output switches on in a terminal, so that it can be switched off for one that was killed.
class ScreenModes {
 public:
  // A sequence may be split over several calls.
  void watch(std::string_view output);
  // What to write to put the terminal back; empty when nothing was left changed.
  std::string undoing() const;

 private:
  void apply(std::string_view parameters, char final_byte);

  std::string sequence_;            // the control sequence that has begun
  std::set<std::int64_t> changed_;  // DEC private modes that are not at their default
  int keyboard_levels_ = 0;         // pushed by kitty's keyboard protocol
};

}  // namespace keepup
