#include "import/imported_fence.h"

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "rules/host.h"
#include "rules/protected_names.h"

namespace keepup {
namespace {

bool has_wildcard(const std::string& text) { return text.find_first_of("*?[{") != std::string::npos; }

// Drops a trailing `/**` or `/`, since a path already covers all beneath it.
std::string without_tail(std::string path) {
  if (path == "**" || path.ends_with("/**")) path.resize(path.size() - 2);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path.empty() ? "." : path;
}

}  // namespace

std::string ImportedFence::absolute(const std::string& path) const {
  return expand_path(path, caller_.workspace, caller_.folders.home);
}

// keepup's patterns have neither [a-z] nor {a,b}. A wildcard in their place matches more, which suits a restriction.
std::string ImportedFence::as_glob(const std::string& setting, const std::string& written) {
  std::string path = without_tail(written);
  for (std::size_t open = 0; (open = path.find_first_of("[{")) != std::string::npos;) {
    const bool is_class = path[open] == '[';
    const std::size_t close = path.find(is_class ? ']' : '}', open);
    const std::size_t length = close == std::string::npos ? 1 : close - open + 1;
    if (contains(path.substr(open, length), '/')) {
      throw Error(cat(setting, " '", written, "' cannot be carried over, and without it the profile would be wider"),
                  "in a copy, give each choice an entry of its own");
    }
    // Next to another star, a star would come to span folders.
    const bool touches_star = (open > 0 && path[open - 1] == '*') || path[open + length] == '*';
    path = cat(path.substr(0, open), is_class ? "?" : touches_star ? "" : "*", path.substr(open + length));
  }
  if (path != without_tail(written))
    result_.notes.push_back(cat("made broader: ", setting, " '", written, "' became '", path, "'"));
  return path;
}

void ImportedFence::allow_writes(const std::string& setting, const std::string& written) {
  const std::string path = without_tail(written);
  if (absolute(path) == caller_.workspace) {
    opens_workspace_ = true;
    if (!path.starts_with('/') && !path.starts_with('~')) return;
  }
  const std::string why = has_wildcard(path)         ? "a pattern cannot be mounted"
                          : absolute(path) == "/tmp" ? "each sandbox has a /tmp of its own"
                                                     : target_.mount_objection(absolute(path));
  why.empty() ? add_unique(folders_, path) : result_.leave_out(cat(setting, ' ', written), why);
}

void ImportedFence::allow_reads(const std::string& written) {
  reads_workspace_ = reads_workspace_ || absolute(without_tail(written)) == caller_.workspace;
}

void ImportedFence::restrict_writes(const std::string& setting, const std::string& written, Effect effect) {
  const Named& added = restricted_.emplace_back(Named{setting, as_glob(setting, written)});
  result_.rules.push_back(Json::object({{"path", added.path}, {"decision", name_of(effect)}}));
}

void ImportedFence::hide(const std::string& setting, const std::string& written) {
  hidden_.push_back({setting, as_glob(setting, written)});
}

void ImportedFence::add_host(const std::string& setting, const std::string& host, Effect effect) {
  try {
    const std::string pattern =
        HostPattern(effect == Effect::allow || contains(host, ':') ? host : cat(host, ":*")).text();
    if (effect == Effect::ask) return result_.rules.push_back(Json::object({{"host", pattern}, {"decision", "ask"}}));
    result_.append("network", effect == Effect::allow ? "allowed_domains" : "denied_domains", pattern);
  } catch (const Error& error) {
    if (effect != Effect::allow) throw error.at(setting);
    result_.leave_out(cat(setting, ' ', host), error.what());
  }
}

void ImportedFence::finish_hidden() {
  for (const auto& [setting, path] : hidden_) {
    const bool holds_home = is_within(caller_.folders.home, absolute(path));
    if (holds_home && (reads_workspace_ || opens_workspace_)) {
      // A sandbox sees none of the home folder but the workspace and tools, and a mask over it would cover both.
      result_.append("", "hide", "~/.*");
      result_.notes.push_back(cat(
          "changed: ", setting, " '", path,
          "' became '~/.*'; the rest of the home folder is not mounted, but for the workspace and programs on PATH"));
    } else if (path_match(absolute(path), caller_.workspace)) {
      throw Error(cat(setting, " '", path, "' hides the workspace, so nothing could run"),
                  "import it from a project that it does not cover, or remove that from a copy");
    } else {
      result_.append("", "hide", path);
    }
  }
}

const ImportedFence::Named* ImportedFence::unmountable(const Strings& writable) const {
  const auto found = std::ranges::find_if(restricted_, [&](const Named& named) {
    const std::string pattern = absolute(named.path);
    const std::string fixed = fixed_part(pattern);
    return std::ranges::any_of(writable, [&](const std::string& folder) {
      return is_within(absolute(folder), fixed) ||
             (is_within(fixed, absolute(folder)) && (fixed != pattern || !best_effort::exists(pattern)));
    });
  });
  return found == restricted_.end() ? nullptr : &*found;
}

void ImportedFence::finish(bool read_only) {
  finish_hidden();
  Strings writable = folders_;
  if (result_.profile["sandbox"].text() == "workspace-write") writable.emplace_back(".");
  const Named* reason = read_only ? nullptr : unmountable(writable);
  if (!read_only && reason == nullptr) {
    if (!folders_.empty()) result_.profile.set("additional_directories", folders_);
    return;
  }
  result_.profile.set("sandbox", "read-only");
  if (!folders_.empty()) result_.profile.set("readable_directories", folders_);
  if (read_only) return;
  result_.profile.set("watch_writes", true);
  for (const std::string& folder : writable) {
    result_.rules.push_back(Json::object({{"path", folder}, {"decision", "allow"}}));
    // The `allow` rule would also open protected files such as .git, which a writable mount does not.
    for (const std::string& path : protected_by_name(folder))
      result_.rules.push_back(Json::object({{"path", path}, {"decision", "ask"}}));
  }
  result_.notes.push_back(
      cat("made slower: no mount can hold ", reason->setting, " '", reason->path,
          "', so the sandbox is read-only and each write passes the gate; those to .git are asked about"));
}

}  // namespace keepup
