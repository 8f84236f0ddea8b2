#include "base/shell.h"

#include <array>

#include "base/environment.h"
#include "base/error.h"

namespace keepup {
namespace {

constexpr int max_nesting = 32;

struct Unparsable {};

class Splitter {
 public:
  Splitter(std::string_view text, std::vector<SimpleCommand>& found, int depth)
      : text_(text), found_(found), depth_(depth) {
    if (depth > max_nesting) throw Unparsable{};
  }

  // Reads commands to the end of the text or, when `nested`, through the parenthesis that closes them.
  void commands(bool nested) {
    std::vector<Word> words;
    while (!done()) {
      const char next = peek();
      if (take("\\\n") || take(" ") || take("\t")) continue;
      if (next == '#') {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (take("<(") || take(">(")) {
        nested_commands();
        words.push_back({.text = "/dev/fd/N"});
      } else if (at_redirection()) {
        redirection();
      } else if (take("(")) {
        if (!words.empty() && !std::ranges::all_of(words, is_keyword)) throw Unparsable{};
        nested_commands();
      } else if (contains(std::string_view(";&|\n)"), next)) {
        ++at_;
        emit(words);
        if (next == '\n') here_documents();
        if (next == ')' && !nested) throw Unparsable{};
        if (next == ')') return;
      } else {
        words.push_back(word());
      }
    }
    if (nested) throw Unparsable{};
    emit(words);
  }

 private:
  struct Word {
    std::string text;
    bool quoted = false;
    bool computed = false;
  };
  struct HereDocument {
    Word end;
    bool strip_tabs;
  };

  bool done() const { return at_ >= text_.size(); }
  char peek() const { return done() ? '\0' : text_[at_]; }
  char next_char() {
    if (done()) throw Unparsable{};
    return text_[at_++];
  }
  bool take(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  static bool is_keyword(const Word& word) {
    constexpr std::array keywords{"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"};
    return !word.quoted && contains(keywords, word.text);
  }

  void emit(std::vector<Word>& words) {
    const auto first = std::ranges::find_if_not(words, is_keyword);
    if (first != words.end() && (first->quoted || first->text != "for")) {
      const auto program = std::find_if(first, words.end(), [](const Word& word) { return !is_assignment(word.text); });
      if (program != words.end() && (program->computed || program->text == "case" || program->text == "function")) {
        throw Unparsable{};
      }
      Strings& texts = found_.emplace_back().words;
      for (auto word = first; word != words.end(); ++word) texts.push_back(word->text);
    }
    words.clear();
  }

  void nested_commands() {
    Splitter inner(text_.substr(at_), found_, depth_ + 1);
    inner.commands(true);
    at_ += inner.at_;
  }

  bool at_redirection() const {
    const std::string_view rest = text_.substr(std::min(text_.find_first_not_of("0123456789", at_), text_.size()));
    return rest.starts_with('<') || rest.starts_with('>');
  }

  void redirection() {
    at_ = text_.find_first_of("<>", at_);
    const bool here_string = take("<<<");
    const bool here_document = !here_string && take("<<");
    const bool strip_tabs = here_document && take("-");
    if (!here_string && !here_document && !take(">>") && !take(">&") && !take("<&") && !take(">|") && !take("<>"))
      ++at_;
    while (peek() == ' ' || peek() == '\t') ++at_;
    if (take("<(") || take(">(")) return nested_commands();
    Word target = word();
    if (target.text.empty() && !target.quoted) throw Unparsable{};
    if (here_document) pending_.push_back({std::move(target), strip_tabs});
  }

  void here_documents() {
    for (const HereDocument& document : pending_) {
      const std::size_t start = at_;
      std::size_t stop = at_;
      for (; !done(); stop = at_) {
        std::string_view line = text_.substr(at_, text_.find('\n', at_) - at_);
        at_ = std::min(at_ + line.size() + 1, text_.size());
        while (document.strip_tabs && line.starts_with('\t')) line.remove_prefix(1);
        if (line == document.end.text) break;
      }
      if (document.end.quoted) continue;
      Splitter body(text_.substr(start, stop - start), found_, depth_ + 1);
      for (Word ignored; !body.done();) body.expanding_char(ignored);
    }
    pending_.clear();
  }

  Word word() {
    Word result;
    while (!done() && !contains(std::string_view(" \t\n;&|()<>"), peek())) {
      if (take("\\\n")) continue;
      if (take("\\")) {
        result.text += next_char();
      } else if (take("$'")) {
        while (!take("'")) result.text += take("\\") ? cat('\\', next_char()) : cat(next_char());
        result.computed = true;
      } else if (take("'")) {
        while (!take("'")) result.text += next_char();
      } else if (take("\"")) {
        while (!take("\"")) expanding_char(result);
      } else {
        expanding_char(result);
        continue;
      }
      result.quoted = true;
    }
    return result;
  }

  // One character or one expansion, as read inside double quotes.
  void expanding_char(Word& into) {
    const std::size_t start = at_;
    if (take("\\")) {
      const char escaped = next_char();
      if (!contains(std::string_view("$`\"\\\n"), escaped)) into.text += '\\';
      if (escaped != '\n') into.text += escaped;
      return;
    }
    into.computed = into.computed || peek() == '$' || peek() == '`';
    if (take("$((")) {
      flat_expansion('(', ')', 2);
    } else if (take("${")) {
      flat_expansion('{', '}', 1);
    } else if (take("$(")) {
      nested_commands();
    } else if (take("`")) {
      std::string inner;
      while (!take("`")) inner += take("\\`") ? '`' : take("\\\\") ? '\\' : next_char();
      Splitter(inner, found_, depth_ + 1).commands(false);
    } else {
      next_char();
    }
    into.text += text_.substr(start, at_ - start);
  }

  // Skips arithmetic or a parameter expansion. One that could hide a command makes the script unparsable.
  void flat_expansion(char opening, char closing, int open) {
    while (open > 0) {
      if (take("$(") || contains(std::string_view("`'\\"), peek())) throw Unparsable{};
      const char letter = next_char();
      if (letter == opening) ++open;
      if (letter == closing) --open;
      if (closing == ')' && letter == ')' && open == 1 && peek() != ')') throw Unparsable{};
    }
  }

  std::string_view text_;
  std::vector<SimpleCommand>& found_;
  int depth_;
  std::size_t at_ = 0;
  std::vector<HereDocument> pending_;
};

}  // namespace

bool is_assignment(std::string_view word) {
  return contains(word, '=') && is_variable_name(word.substr(0, word.find('=')));
}

std::optional<std::vector<SimpleCommand>> split_script(std::string_view script) {
  std::vector<SimpleCommand> found;
  try {
    Splitter(script, found, 0).commands(false);
  } catch (const Unparsable&) {
    return std::nullopt;
  }
  return found;
}

std::string typed_line(const Strings& words) {
  const bool is_script = words.size() == 3 && words[0] == "sh" && words[1] == "-c";
  return is_script ? std::string(trim(words[2])) : shell_line(words);
}

Strings split_words(std::string_view line) {
  const auto commands = split_script(line);
  if (!commands || commands->size() != 1) {
    throw Error(cat("'", line, "' is not one simple command"), "give one program and its words, with balanced quotes");
  }
  return commands->front().words;
}

}  // namespace keepup
