// Holds what the readers of Compose files and of devcontainer.json share while they add to a profile: the files that
// need trust, the caller's variables that those take, and what they ask for and do not get.
#pragma once

#include "profile/profile.h"
#include "profile/project/interpolation.h"
#include "rules/escalation.h"

namespace keepup {

class ProjectFiles {
 public:
  ProjectFiles(Profile& of_profile, const Caller& of_caller) : profile(of_profile), caller(of_caller) {}

  // The bytes of a file that the setting at `place` names. Throws when it is missing.
  std::string read(const std::string& path, const std::string& place, Escalation::Kind kind);
  // One of the caller's variables. Trust is asked for whether or not it is set now.
  std::optional<std::string> borrow(const std::string& name);
  // A variable of a .env file, which may itself be missing.
  std::optional<std::string> borrow_from(const std::string& dotenv, const std::string& name);
  // Those that the sandbox itself gets can redirect its programs, so they need trust.
  Environment borrow_all(const std::string& dotenv, bool is_for_the_sandbox);

  // How often a value has been borrowed.
  std::size_t borrowings() const { return borrowings_; }

  // For `profile show`, and for the places in errors. The value is given as it was written.
  void note(const std::string& key, const yaml::Node& node);
  void leave_out(const std::string& place, const std::string& what, const std::string& why);

  const std::map<std::string, std::string>& to_trust() const { return to_trust_; }
  Escalations widenings_since(const Profile& before) const;
  const Strings& not_applied() const { return not_applied_; }

  Profile& profile;
  const Caller& caller;

 private:
  void trust_variables(const std::string& dotenv, const Environment& variables);

  std::map<std::string, std::string> to_trust_;  // path and SHA-256
  Escalations reach_;
  Strings not_applied_;
  std::map<std::string, Environment> dotenvs_;
  std::size_t borrowings_ = 0;
};

// Reads the values of one kind of file, with their variables filled in.
class ProjectFileReader {
 public:
  virtual ~ProjectFileReader() = default;

 protected:
  explicit ProjectFileReader(ProjectFiles& files) : files_(files) {}

  // An error has the place, and never a borrowed value: an agent that can edit the file may get to read the error.
  template <class Parser>
  std::invoke_result_t<Parser, const std::string&> parse(const yaml::Node& node, Parser parser) const {
    const std::size_t before = files_.borrowings();
    const std::string value = filled(node);
    try {
      return parser(value);
    } catch (const Error& error) {
      if (files_.borrowings() == before) throw error.at(node.place);
      throw Error(cat(node.place, ": with its variables, '", node.scalar, "' is not valid here"), error.hint());
    }
  }
  std::string text(const yaml::Node& node) const { return node.is_empty() ? "" : filled(node); }

  ProjectFiles& files_;

 private:
  virtual std::string fill(const std::string& written) const = 0;
  std::string filled(const yaml::Node& node) const {
    return node.parse([&](const std::string& written) { return fill(written); });
  }
};

// Throws unless there is such a path. Within `ProjectFileReader::parse`, it keeps a later error from showing a
// variable.
std::string existing_path(const std::string& path);

}  // namespace keepup
