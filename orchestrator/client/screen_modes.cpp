#include "client/screen_modes.h"

#include <array>

#include "base/text.h"

namespace keepup {
namespace {

constexpr char escape = '\x1b';
constexpr std::size_t longest_sequence = 64;
constexpr int most_keyboard_levels = 64;
constexpr std::array alternate_screens{47, 1047, 1049};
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
  if (final_byte == 'm' && parameters.starts_with(">4"))
    other_keys_ = parameters.size() > 3 && !parameters.ends_with(";0") ? cat(escape, '[', parameters, 'm') : "";
  if (final_byte == 'r' && !parameters.starts_with('?'))
    scrolling_region_ = parameters.empty() ? "" : cat(escape, '[', parameters, 'r');
  if (!parameters.starts_with('?') || (final_byte != 'h' && final_byte != 'l')) return;
  for (const std::string& number : split(parameters.substr(1), ';')) {
    const std::int64_t mode = parse_integer(number).value_or(0);
    changed_.erase(mode);
    if (final_byte == 'h' ? contains(off_by_default, mode) : contains(on_by_default, mode)) changed_.insert(mode);
  }
}

std::string ScreenModes::switching(bool to_default, bool with_screen) const {
  std::string text = other_keys_.empty() || !to_default ? other_keys_ : cat(escape, "[>4m");
  for (const std::int64_t mode : changed_) {
    if (with_screen || !contains(alternate_screens, mode))
      text += cat(escape, "[?", mode, contains(on_by_default, mode) == to_default ? 'h' : 'l');
  }
  return text;
}

std::string ScreenModes::undoing() const {
  const std::string text =
      cat(keyboard_levels_ > 0 ? cat(escape, "[<", keyboard_levels_, 'u') : "", switching(true, true));
  return text.empty() ? text : cat(text, escape, "[0m");
}

bool ScreenModes::is_on_alternate_screen() const {
  return std::ranges::any_of(alternate_screens, [&](int mode) { return changed_.contains(mode); });
}

// Each screen has its own stack of kitty's keyboard modes, so plain keys are pushed on the one that the question is on.
std::string ScreenModes::covering() const {
  return cat("\x18", is_on_alternate_screen() ? "" : "\x1b[?1049h", switching(true, false),
             keyboard_levels_ > 0 ? "\x1b[>0u" : "", "\x1b[r\x1b[H\x1b[2J");
}

// Setting a scrolling region moves the cursor, so it comes before the saved cursor is restored.
std::string ScreenModes::uncovering() const {
  return cat("\x1b[H\x1b[2J", keyboard_levels_ > 0 ? "\x1b[<u" : "", scrolling_region_,
             is_on_alternate_screen() ? "" : "\x1b[?1049l", switching(false, false), sequence_);
}

}  // namespace keepup
