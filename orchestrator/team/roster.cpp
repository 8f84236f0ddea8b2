#include "team/roster.h"

#include "digest/digest.h"
#include "profile/values.h"

namespace keepup {
namespace {

Person read_person(const yaml::Node& node) {
  node.allow_only({"name", "role", "key"});
  for (const char* key : {"name", "role", "key"}) {
    if (node[key].is_empty())
      throw Error(cat(node.place, ": this person has no ", key), "give a name, a role and a key");
  }
  const std::string key = public_key_in(node["key"].text());
  if (key.empty())
    throw Error(cat(node["key"].place, ": this is not an SSH public key"), "paste the line from a .pub file");
  return {node["name"].text(),
          node["role"].parse([](const std::string& text) { return parse_name<Role>(text, "role"); }), key};
}

}  // namespace

std::string public_key_in(std::string_view line) {
  const Strings words = split(replace_all(std::string(trim(line)), "\t", " "), ' ');
  const bool is_one_word = words.size() >= 2 && !contains(words[0], '\n') && !contains(words[1], '\n');
  const auto blob = is_one_word ? base64_decode(words[1]) : std::nullopt;
  // A key's bytes begin with its type, after a length.
  return blob && blob->find(words[0]) == 4 ? cat(words[0], ' ', words[1]) : "";
}

const Person* Roster::find(const std::string& key) const {
  const auto found = std::ranges::find(people, key, &Person::key);
  return found == people.end() ? nullptr : &*found;
}

std::optional<Roster> read_roster(const Caller& caller) {
  auto source = read_layer_file("roster", Layer::system, caller);
  if (!source) source = read_layer_file("roster", Layer::user, caller);
  if (!source) return std::nullopt;
  if (source->layer == Layer::project) {
    throw Error(cat(source->path, " leads into the workspace, and a repository cannot give roles"),
                "make it a copy, not a link");
  }
  const yaml::Node& root = *source->root;
  root.allow_only({"people", "sensitive_tools"});
  Roster roster{source->path};
  for (const yaml::Node* tool : root["sensitive_tools"].items())
    roster.sensitive_tools.push_back(tool->parse(tool_pattern));
  for (const yaml::Node* node : root["people"].items()) {
    Person person = read_person(*node);
    if (const Person* other = roster.find(person.key)) {
      throw Error(cat((*node)["key"].place, ": this key is already given to ", other->name), "list each key once");
    }
    roster.people.push_back(std::move(person));
  }
  return roster;
}

}  // namespace keepup
