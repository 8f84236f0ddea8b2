#include "network/ssh/git_signing.h"

#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"
#include "base/shell.h"
#include "git/portable_settings.h"
#include "git/run_git.h"
#include "wire/ssh_format.h"

namespace keepup {
namespace {

bool is_public_ssh_key(const std::string& key) { return has_text(key, " AAAA") && !has_text(key, "PRIVATE"); }

}  // namespace

GitObject describe_git_object(std::string_view payload) {
  const std::size_t end = payload.find("\n\n");
  const Strings head = split(payload.substr(0, end), '\n');
  const auto line_with = [&](std::string_view start) {
    const auto found = std::ranges::find_if(head, [&](const std::string& line) { return line.starts_with(start); });
    return found == head.end() ? std::string() : abridged(*found, 200);
  };
  const bool is_commit = payload.starts_with("tree ") && !line_with("committer ").empty();
  const bool is_tag = payload.starts_with("object ") && !line_with("tag ").empty();
  if (end == std::string_view::npos || (!is_commit && !is_tag)) throw Error("only a commit or a tag is signed");
  const std::string_view message = payload.substr(end + 2);
  return {is_commit ? "commit" : "tag",
          {abridged(message.substr(0, message.find('\n')), 200), line_with(is_commit ? "author " : "tag "),
           abridged(head.front(), 80)}};
}

GitSigning::GitSigning(const Caller& caller, const HostFacts& host)
    : folders_(caller.folders), programs_(caller, host) {
  // Each entry is a scope, then a key and its value.
  const Strings fields = split(
      output_or_nothing(run_git({"config", "-z", "--show-scope", "--list"}, programs_.environment(), caller.workspace)),
      '\0');
  for (std::size_t i = 1; i < fields.size(); i += 2) {
    const std::size_t end = fields[i].find('\n');
    const std::string key = fields[i].substr(0, end);
    // A repository may choose among the user's keys, and never what is run.
    const bool runs = key.ends_with(".program") || key.ends_with("command");
    if (runs && (fields[i - 1] == "local" || fields[i - 1] == "worktree")) continue;
    if (key.starts_with("gpg.") || key.starts_with("user.") || key.ends_with(".gpgsign"))
      settings_[key == "gpg.program" ? "gpg.openpgp.program" : key] =
          end == std::string::npos ? "true" : fields[i].substr(end + 1);
  }
}

std::string GitSigning::setting(const std::string& key, const std::string& otherwise) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? otherwise : found->second;
}

bool GitSigning::is_set_up() const {
  return settings_.contains("user.signingkey") || std::ranges::any_of(settings_, [](const auto& entry) {
           return asks_for_signing({entry.first, entry.second}).value_or(false);
         });
}

std::string GitSigning::own_key(const std::string& format) const {
  if (const std::string own = setting("gpg.format", "openpgp"); own != format)
    throw Error(cat("the user's git settings sign with ", own, ", and not with ", format));
  std::string key = setting("user.signingkey");
  if (!key.empty()) return key;
  if (format != "ssh") return cat(setting("user.name"), " <", setting("user.email"), '>');
  const std::string command = setting("gpg.ssh.defaultkeycommand");
  const Strings keys = command.empty() ? Strings{} : split(programs_.run(split_words(command)).out, '\n');
  if (keys.empty()) throw Error("the user's git settings name no key: set user.signingKey");
  return keys.front();
}

std::string GitSigning::choose_key(const std::string& format, const std::string& asked) const {
  if (!contains(ssh::signing_formats, format)) throw Error("git has no such format of signature");
  const std::string own = setting("user.signingkey");
  const std::string file = format == "ssh" && !own.empty() ? expand_path(own, "/", folders_.home) : own;
  const bool is_public = format == "ssh" && is_public_ssh_key(asked);
  if (asked == ssh::users_signing_key || asked == own || asked == file ||
      (is_public && trim(best_effort::read_file(file)) == trim(asked)))
    return own_key(format);
  if (!is_public) throw Error("only the key that the user's git settings name is used");
  return std::string(trim(asked));
}

std::string GitSigning::sign_by_ssh(const std::string& key, const std::string& payload,
                                    const StillWanted& is_wanted) const {
  const std::string folder = child_of(folders_.state, cat("signing-", random_hex(8)));
  const ScopeExit remove([&] { remove_tree(folder); });
  make_folders(folder, 0700);
  const std::string data = child_of(folder, "data");
  const std::string key_file =
      is_public_ssh_key(key) ? child_of(folder, "key.pub") : expand_path(key, folders_.home, folders_.home);
  if (is_public_ssh_key(key)) write_file(key_file, key.starts_with("key::") ? key.substr(5) : key, 0600);
  write_file(data, payload, 0600);
  const std::string program = setting("gpg.ssh.program", "ssh-keygen");
  const Captured result = programs_.run({program, "-Y", "sign", "-n", "git", "-f", key_file, data}, {}, is_wanted);
  const auto signature = read_file(cat(data, ".sig"));
  if (result.status != 0 || !signature) throw Error(failure_of(program, result));
  return *signature;
}

std::string GitSigning::sign(const std::string& format, const std::string& key, const std::string& payload,
                             const StillWanted& is_wanted) const {
  if (format == "ssh") return sign_by_ssh(key, payload, is_wanted);
  const std::string program = setting(cat("gpg.", format, ".program"), format == "x509" ? "gpgsm" : "gpg");
  const Captured result = programs_.run({program, "--status-fd=2", "-bsau", key}, payload, is_wanted);
  if (result.status != 0 || !has_text(result.err, "[GNUPG:] SIG_CREATED ")) throw Error(failure_of(program, result));
  return result.out;
}

}  // namespace keepup
