#include "client/screen_modes.h"

#include <array>

#include "base/text.h"

namespace keepup {
namespace {

constexpr char escape = '\x1b';
constexpr std::size_t longest_sequence = 64;
constexpr int most_keyboard_levels = 64;
// Line wrap and the cursor.
constexpr std::array on_by_default{7, 25};
// Cursor keys, the alternate screen, mouse and focus reports, bracketed paste and synchronized output.
constexpr std::array off_by_default{1, 47, 1047, 1049, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 2004, 2026};

}  // namespace

void ScreenModes::watch(std::string_view output) {
  for (const char byte : output) {
    if (byte == escape) {
      sequence_ = escape;
    } else if (sequence_.size() == 1 ? byte != '[' : sequence_.size() > longest_sequence) {
      sequence_.clear();
    } else if (sequence_.size() > 1 && byte >= '@' && byte <= '~') {
      apply(std::string_view(sequence_).substr(2), byte);
      sequence_.clear();
    } else if (!sequence_.empty()) {
      sequence_ += byte;
    }
  }
}

void ScreenModes::apply(std::string_view parameters, char final_byte) {
  if (final_byte == 'u' && parameters.starts_with('>'))
    keyboard_levels_ = std::min(keyboard_levels_ + 1, most_keyboard_levels);
  if (final_byte == 'u' && parameters.starts_with('<')) keyboard_levels_ = std::max(keyboard_levels_ - 1, 0);
  if (!parameters.starts_with('?') || (final_byte != 'h' && final_byte != 'l')) return;
  for (const std::string& number : split(parameters.substr(1), ';')) {
    const std::int64_t mode = parse_integer(number).value_or(0);
    changed_.erase(mode);
    if (final_byte == 'h' ? contains(off_by_default, mode) : contains(on_by_default, mode)) changed_.insert(mode);
  }
}

std::string ScreenModes::undoing() const {
  std::string text = keyboard_levels_ > 0 ? cat(escape, "[<", keyboard_levels_, 'u') : "";
  for (const std::int64_t mode : changed_) text += cat(escape, "[?", mode, contains(on_by_default, mode) ? 'h' : 'l');
  return text.empty() ? text : cat(text, escape, "[0m");
}

}  // namespace keepup
