#include "cli/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <unistd.h>

#include <boost/locale/encoding_utf.hpp>
#include <clocale>
#include <cwchar>

#include "base/environment.h"
#include "base/error.h"

namespace keepup::cli {
namespace {

constexpr short good_pair = 1;
constexpr short bad_pair = 2;

std::wstring widen(const std::string& text) {
  constexpr std::size_t more_than_fits = 4096;
  const std::string safe = printable(std::string_view(text).substr(0, more_than_fits));
  std::wstring wide = boost::locale::conv::utf_to_utf<wchar_t>(safe);
  std::ranges::replace_if(
      wide, [](wchar_t letter) { return wcwidth(letter) < 0; }, L'?');
  return wide;
}

// How many characters fit in that many columns.
std::size_t fitting(const std::wstring& text, std::size_t columns) {
  std::size_t count = 0;
  for (std::size_t used = 0; count < text.size(); ++count) {
    used += static_cast<std::size_t>(wcwidth(text[count]));
    if (used > columns) break;
  }
  return count;
}

}  // namespace

Screen::Screen() {
  if (isatty(input_) == 0 || isatty(STDOUT_FILENO) == 0)
    throw Error("the full-screen view needs a terminal", "use 'keepup approvals list' in a script");
  std::setlocale(LC_CTYPE, "");
  const Environment environment = current_environment();
  if (newterm(nullptr, stdout, stdin) == nullptr)
    throw Error(cat("the terminal type '", variable(environment, "TERM"), "' is unknown"),
                "set TERM, for example to xterm");
  cbreak();
  noecho();
  keypad(stdscr, true);
  curs_set(0);
  colours_ =
      variable(environment, "NO_COLOR").empty() && has_colors() && start_color() == OK && use_default_colors() == OK;
  if (!colours_) return;
  init_pair(good_pair, COLOR_GREEN, -1);
  init_pair(bad_pair, COLOR_RED, -1);
}

Screen::~Screen() { endwin(); }

void Screen::begin() {
  erase();
  rows_ = static_cast<std::size_t>(getmaxy(stdscr));
  columns_ = static_cast<std::size_t>(getmaxx(stdscr));
  row_ = 0;
}

void Screen::put(std::size_t row, std::wstring text, Style style) const {
  if (fitting(text, columns_) < text.size())
    text = text.substr(0, fitting(text, columns_ - std::min<std::size_t>(columns_, 3))) + L"...";
  const short pair = style == Style::good ? good_pair : style == Style::bad ? bad_pair : short{0};
  attr_set(style == Style::heading    ? A_BOLD
           : style == Style::selected ? A_REVERSE
                                      : A_NORMAL,
           colours_ ? pair : short{0}, nullptr);
  mvaddnwstr(static_cast<int>(row), 0, text.c_str(), static_cast<int>(fitting(text, columns_)));
}

void Screen::line(const std::string& text, Style style) {
  if (rows_left() > 0) put(row_++, widen(text), style);
}

void Screen::wrapped(const std::string& text, std::size_t most_rows) {
  for (std::wstring rest = widen(text); most_rows-- > 0 && rows_left() > 0;) {
    const std::size_t length = most_rows == 0 ? rest.size() : fitting(rest, columns_);
    put(row_++, rest.substr(0, length), Style::plain);
    if (length == rest.size()) break;
    rest.replace(0, length, 12, L' ');
  }
}

void Screen::end(const std::string& message, const std::string& keys) {
  if (rows_ >= 2) put(rows_ - 2, widen(message), Style::plain);
  if (rows_ >= 1) put(rows_ - 1, widen(keys), Style::selected);
  refresh();
}

int Screen::read_key(Duration patience) const {
  timeout(static_cast<int>(patience.count()));
  const int key = getch();
  if (key == ERR) return isatty(input_) != 0 ? 0 : closed;
  return key == KEY_UP ? up : key == KEY_DOWN ? down : key;
}

}  // namespace keepup::cli
