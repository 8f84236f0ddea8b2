#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <sstream>

#include "yaml/encoding.h"
#include "yaml/node.h"

namespace keepup::yaml {
namespace {

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_nodes = 200'000;

std::size_t weight(const Node& node) {
  std::size_t total = 1 + node.scalar.size() / 64;
  for (const Node& child : node.children) total += weight(child);
  return total;
}

// yaml-cpp's own tree accepts repeated keys and cycles and reinterprets scalars, so ours is built from its events.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {}
  Node take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node node = make(Node::Type::empty, mark);
    // YAML reads a bare `~` as null, but here it is the home folder. A value that is really missing is marked at the
    // next token, so it is not mistaken for one.
    if (mark.pos >= 0 && text_.substr(std::min(text_.size(), static_cast<std::size_t>(mark.pos))).starts_with('~')) {
      node.type = Node::Type::scalar;
      node.scalar = '~';
    }
    finish(std::move(node), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Error(cat(place(mark), ": an alias refers to itself"), "write the value out");
    spend(weight(found->second), mark);
    finish(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (contains(value, '\0')) throw Error(cat(place(mark), ": a value holds a NUL character"), "remove it");
    Node node = make(Node::Type::scalar, mark);
    node.scalar = value;
    node.tag = tag;
    finish(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Type::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Type::map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  std::string place(const YAML::Mark& mark) const { return cat(file_, ':', mark.line + 1, ':', mark.column + 1); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
  };

  void spend(std::size_t nodes, const YAML::Mark& mark) {
    nodes_ += nodes;
    if (nodes_ > max_nodes)
      throw Error(cat(place(mark), ": more than ", max_nodes, " values"), "make the file smaller");
  }
  Node make(Node::Type type, const YAML::Mark& mark) {
    spend(1, mark);
    return {.type = type, .place = place(mark), .line = mark.line + 1};
  }
  void open(Node::Type type, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    if (open_.size() == max_depth) throw Error(cat(place(mark), ": nested more than ", max_depth, " levels deep"));
    open_.push_back({make(type, mark), anchor});
    open_.back().node.tag = tag;
  }
  void close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    if (last.node.is_map()) last.node.children = pair_up(std::move(last.node.children));
    finish(std::move(last.node), last.anchor);
  }
  void finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      nodes_ += weight(node);
      anchors_[anchor] = node;
    }
    (open_.empty() ? root_ : open_.back().node.children.emplace_back()) = std::move(node);
  }

  // Turns key, value, key, value into values that know their keys, then applies a `<<` merge.
  static std::vector<Node> pair_up(std::vector<Node> flat) {
    std::vector<Node> entries;
    std::set<std::string> seen;
    Node merged;
    for (std::size_t i = 0; i + 1 < flat.size(); i += 2) {
      Node& value = flat[i + 1];
      value.key = flat[i].text();
      value.key_place = flat[i].place;
      if (value.is_empty()) value.place = value.key_place;
      if (!seen.insert(value.key).second) {
        throw Error(cat(value.key_place, ": repeated key '", value.key, "'"), "keep one, or merge the two");
      }
      (value.key == "<<" ? merged : entries.emplace_back()) = std::move(value);
    }
    for (const Node* map : merged.type == Node::Type::list ? merged.items() : std::vector<const Node*>{&merged}) {
      for (const Node& entry : map->entries()) {
        if (seen.insert(entry.key).second) entries.push_back(entry);
      }
    }
    return entries;
  }

  std::string_view text_;
  std::string file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  Node root_;
  std::size_t nodes_ = 0;
};

// Refuses the no-break spaces and curly quotes that word processors put in, which YAML would silently take as text.
void reject_lookalikes(const std::string& text, const std::string& file) {
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    const std::string_view body = std::string_view(line).substr(line.find_first_not_of(' '));
    if (body.starts_with("\u00a0") || has_text(body, ":\u00a0") || body.starts_with("-\u00a0")) {
      throw Error(cat(file, ':', number, ": a no-break space stands where YAML needs a space"), "retype it as a space");
    }
    for (const char* opening : {": \u201c", ": \u2018", "- \u201c", "- \u2018", "[\u201c", "[\u2018"}) {
      const std::size_t at = body.find(opening);
      if (at != std::string_view::npos && at < body.find_first_of("\"'#")) {
        throw Error(cat(file, ':', number, ": a value starts with a curly quote"), "use straight quotes");
      }
    }
  }
}

void reject_tab_indentation(const std::string& text, const std::string& file) {
  for (std::size_t at = text.find("\n\t"); at != std::string::npos; at = text.find("\n\t", at + 1)) {
    const std::size_t next = text.find_first_not_of(" \t", at + 1);
    if (next == std::string::npos || text[next] == '\n' || text[next] == '#') continue;
    const auto line = std::count(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(next), '\n') + 1;
    throw Error(cat(file, ':', line, ": the line is indented with a tab"), "YAML indents with spaces");
  }
}

}  // namespace

Node parse(std::string_view bytes, const std::string& file) {
  const std::string text = normalize_text(bytes, file);
  reject_tab_indentation(text, file);
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) reject_lookalikes(text, file);
  std::istringstream stream(text);
  TreeBuilder builder(text, file);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    Node root = builder.take();
    // A trailing `---` is harmless. A parser that is stuck yields empty documents for ever, so two are the most read.
    if (parser.HandleNextDocument(builder)) {
      const Node second = builder.take();
      if (!second.is_empty() || parser.HandleNextDocument(builder)) {
        throw Error(cat(second.place, ": there is more after the end of the first document"),
                    "keep one document a file");
      }
    }
    return root;
  } catch (const YAML::Exception& error) {
    throw Error(cat(builder.place(error.mark), ": not valid YAML: ", error.msg),
                "check the indentation and brackets, and quote a value that starts with * or @ or has ': ' in it");
  }
}

}  // namespace keepup::yaml
