#include "review/actor.h"

#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "base/random.h"
#include "git/config_sources.h"
#include "team/signature.h"

namespace keepup::review {
namespace {

// A path or, as git allows, a public key itself.
std::string usual_key(const Caller& caller, const Roster& roster) {
  if (std::string named = variable(caller.environment, "KEEPUP_SIGNING_KEY"); !named.empty()) return named;
  std::string gits = git_signing_key(caller);
  if (gits.starts_with("key::")) gits.erase(0, 5);
  if (!public_key_in(gits).empty() || contains(gits, '/')) return gits;
  const std::string folder = child_of(caller.folders.home, ".ssh");
  for (const std::string& name : best_effort::list_folder(folder)) {
    std::string path = child_of(folder, name);
    if (name.ends_with(".pub") && roster.find(public_key_in(best_effort::read_file(path))) != nullptr) return path;
  }
  throw Forbidden(cat("no key of yours in ", folder, " is in ", roster.path),
                  "name your SSH key with --key or KEEPUP_SIGNING_KEY");
}

}  // namespace

Actor::Actor(const Caller& caller, const std::optional<Roster>& roster, const std::string& key_file)
    : environment_(caller.environment) {
  if (!roster) {
    person_ = {current_user(), Role::owner};
    return;
  }
  const std::string named = key_file.empty() ? usual_key(caller, *roster) : key_file;
  if (!public_key_in(named).empty()) written_key_ = memory_file(named);
  key_file_ = written_key_ ? shared_path(written_key_.get()) : expand_path(named, caller.folder, caller.folders.home);
  const Person* found = roster->find(public_key_of(key_file_, environment_));
  if (found == nullptr)
    throw Forbidden(cat("the key ", named, " is not in ", roster->path), "ask whoever keeps the roster to add it");
  person_ = *found;
}

void Actor::require(Role least, const std::string& what) const {
  if (person_.role >= least) return;
  throw Forbidden(
      cat(person_.name, " has the role ", name_of(person_.role), ", and only an ", name_of(least), " can ", what),
      cat("ask an ", name_of(least), " to do it"));
}

std::string Actor::sign(const std::string& text) const {
  if (person_.key.empty()) return {};
  std::string signature = sign_text(text, key_file_, environment_);
  if (!is_signed_by(text, signature, person_.key))
    throw Forbidden(cat(key_file_, " is not the key of ", person_.name), "repair its .pub file");
  return signature;
}

void Actor::prove() const { sign(cat("keepup challenge ", random_hex(16))); }

}  // namespace keepup::review
