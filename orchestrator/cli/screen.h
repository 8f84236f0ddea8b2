// Draws a full-screen page of lines with ncurses, from the top down. Text is escaped and cut to fit.
#pragma once

#include "base/units.h"

namespace keepup::cli {

class Screen {
 public:
  enum class Style { plain, heading, selected, good, bad };
  static constexpr int up = -2;
  static constexpr int down = -3;
  static constexpr int closed = -4;

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  void begin();
  void line(const std::string& text, Style style = Style::plain);
  void wrapped(const std::string& text, std::size_t most_rows);
  // Draws the two bottom rows and shows the page.
  void end(const std::string& message, const std::string& keys);

  std::size_t rows() const { return rows_; }
  std::size_t rows_left() const { return rows_ > row_ + 2 ? rows_ - row_ - 2 : 0; }
  // A character, one of the constants above, or 0.
  int read_key(Duration patience) const;

 private:
  void put(std::size_t row, std::wstring text, Style style) const;

  int input_ = 0;
  bool colours_ = false;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t row_ = 0;
};

}  // namespace keepup::cli
