#include "client/prompt.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <map>

namespace keepup {
namespace {

// Ends any escape sequence that the program left open, and undoes the modes with which it could hide or garble what
// follows: colours, character sets, line wrap, the cursor, held updates and the scrolling region.
constexpr std::string_view reset_display =
    "\x18\x1b\\\x1b[0m\x1b(B\x0f\x1b[?7h\x1b[?25h\x1b[?2026l\x1b\x37\x1b[r\x1b\x38\r\n\x1b[J";
constexpr std::size_t longest_line = 600;

// A long argument must not scroll the rest away.
std::string fitted(const std::string& line) {
  if (line.size() <= longest_line) return printable(line);
  return cat(printable(line.substr(0, longest_line)), " [", line.size() - longest_line,
             " more bytes: see 'keepup approvals list']");
}

}  // namespace

Prompt::Prompt() : terminal_(open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK)) {
  if (terminal_ && !in_foreground(terminal_.get())) terminal_.reset();
}

void Prompt::add(wire::Question question, std::optional<ScreenModes> covered) {
  questions_.push_back(std::move(question));
  if (questions_.size() > 1) return;
  covered_ = std::move(covered);
  if (covered_) write_all(terminal_.get(), covered_->covering());
  show();
}

void Prompt::leave() {
  modes_.reset();
  if (const auto covered = std::exchange(covered_, std::nullopt)) write_all(terminal_.get(), covered->uncovering());
}

void Prompt::show() {
  if (!modes_) modes_.emplace(terminal_.get(), TerminalModes::Kind::line);
  // Output already on its way may hold a query that the terminal answers by typing. That reply, and whatever the user
  // typed for the program, is dropped here, or it could be taken for the answer.
  tcdrain(terminal_.get());
  usleep(60'000);
  tcflush(terminal_.get(), TCIFLUSH);
  const Strings& lines = questions_.front().lines;
  std::string text = cat(reset_display, "keepup: approval needed\n");
  for (const std::string& line : lines) text += cat("  ", fitted(line), '\n');
  write_all(terminal_.get(), text);
  show_choices();
}

void Prompt::show_choices() const {
  const std::string& folder = questions_.front().folder;
  const std::string offer = folder.empty() ? "" : cat("  [f] the whole folder ", fitted(folder), ", this run\n");
  write_all(terminal_.get(), cat(offer, "Allow? [y] once  [r] this run  [a] always in this project  [n] deny: "));
}

void Prompt::close() {
  if (has_questions()) write_all(terminal_.get(), "\n");
  questions_.clear();
  leave();
}

void Prompt::next() {
  questions_.pop_front();
  if (questions_.empty()) return leave();
  show();
}

void Prompt::withdraw(const wire::Withdraw& withdrawal) {
  const auto found = std::ranges::find(questions_, withdrawal.approval, &wire::Question::approval);
  if (found == questions_.end()) return;
  if (found != questions_.begin()) {
    questions_.erase(found);
    return;
  }
  tcflush(terminal_.get(), TCIFLUSH);
  write_all(terminal_.get(), cat("\nkeepup: ", printable(withdrawal.why), '\n'));
  next();
}

std::optional<wire::PromptReply> Prompt::read_answer() {
  using wire::Choice;
  static const std::map<std::string, Choice, std::less<>> choices{
      {"y", Choice::once},         {"yes", Choice::once}, {"r", Choice::run},   {"a", Choice::project},
      {"always", Choice::project}, {"n", Choice::deny},   {"no", Choice::deny}, {"f", Choice::folder}};
  std::array<char, 4096> line;
  const ssize_t count = read(terminal_.get(), line.data(), line.size());
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  const auto choice = choices.find(count > 0 ? lower(trim({line.data(), static_cast<std::size_t>(count)})) : "n");
  if (choice == choices.end() || (choice->second == Choice::folder && questions_.front().folder.empty())) {
    show_choices();
    return std::nullopt;
  }
  const wire::PromptReply answer{questions_.front().approval, choice->second};
  next();
  return answer;
}

}  // namespace keepup
