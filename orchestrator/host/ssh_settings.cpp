#include "host/ssh_settings.h"

#include "base/path.h"

namespace keepup {
namespace {

constexpr std::array portable_ssh_keywords{"host",
                                           "hostname",
                                           "user",
                                           "port",
                                           "hostkeyalias",
                                           "proxyjump",
                                           "addressfamily",
                                           "batchmode",
                                           "canonical*",
                                           "checkhostip",
                                           "ciphers",
                                           "compression",
                                           "connect*",
                                           "*algorithms",
                                           "pubkeyacceptedkeytypes",
                                           "loglevel",
                                           "macs",
                                           "preferredauthentications",
                                           "serveralive*",
                                           "stricthostkeychecking",
                                           "tcpkeepalive"};

struct SshLine {
  std::string keyword;  // in lower case
  Strings arguments;
};

SshLine parse_ssh_line(std::string_view line) {
  line = trim(line);
  const std::size_t end = std::min(line.find_first_of(" \t="), line.size());
  SshLine parsed{lower(line.substr(0, end))};
  line = trim(line.substr(end));
  if (line.starts_with('=')) line = trim(line.substr(1));
  while (!line.empty() && !line.starts_with('#')) {
    const bool is_quoted = line.starts_with('"');
    if (is_quoted) line.remove_prefix(1);
    const std::size_t length = std::min(line.find_first_of(is_quoted ? "\"" : " \t"), line.size());
    parsed.arguments.emplace_back(line.substr(0, length));
    line = trim(line.substr(std::min(length + 1, line.size())));
  }
  return parsed;
}

std::string ssh_line(const std::string& keyword, const Strings& arguments) {
  return arguments.empty() ? "" : cat(keyword, " \"", join(arguments, "\" \""), "\"\n");
}

// Keeps the lines that hold a public key, so that a setting which names a private one copies nothing of it.
std::string public_lines(const std::string& text) {
  std::string kept;
  for (const std::string& line : split(text, '\n')) {
    if (has_text(replace_each(line, "\t", ' '), " AAAA") && !trim(line).starts_with('#')) kept += cat(trim(line), '\n');
  }
  return has_text(text, "PRIVATE KEY") ? "" : kept;
}

class SshCopier {
 public:
  explicit SshCopier(Borrower& borrower) : borrower_(borrower) {}

  void copy_all() {
    const std::string config = copy_config(child_of(outside_, "config"));
    for (const std::string& path : matching("id_*.pub")) put(base_name(path), public_lines(read(path)));
    put("known_hosts", known_hosts({"~/.ssh/known_hosts", "~/.ssh/known_hosts2"}));
    const std::string system = put("system_known_hosts", known_hosts({"/etc/ssh/ssh_known_hosts"}));
    // With no public half to pick the agent's key by, IdentitiesOnly would leave ssh no key to offer.
    put("config",
        cat(ssh_line("GlobalKnownHostsFile", {system}), lacks_public_key_ ? "IdentitiesOnly no\n" : "", config));
  }

 private:
  std::string located(const std::string& path) const {
    return expand_path(replace_all(path, "%d", "~"), outside_, borrower_.home);
  }

  // The folder is private, so `read_settings` would give nothing.
  std::string read(const std::string& path) {
    const DiskView::Route route = borrower_.disk.follow(path);
    const bool is_usable = !route.real.empty() && !borrower_.is_sandbox_controlled(route) &&
                           !path_matches_any(borrower_.request.hidden, route.real);
    return is_usable ? borrower_.disk.read(route.real) : "";
  }

  Strings matching(const std::string& pattern) {
    Strings paths{"/"};
    for (const std::string& part : split(located(pattern), '/')) {
      Strings deeper;
      for (const std::string& folder : paths) {
        const bool is_glob = part.find_first_of("*?") != std::string::npos;
        for (const std::string& name :
             is_glob ? borrower_.disk.list(borrower_.disk.follow(folder).real) : Strings{part}) {
          if (glob_match(part, name)) deeper.push_back(child_of(folder, name));
        }
      }
      paths = std::move(deeper);
    }
    return paths;
  }

  std::string put(const std::string& name, std::string content) {
    std::string path = cat(borrower_.request.private_home, "/.ssh/", name);
    borrower_.found.files[path] = std::move(content);
    return path;
  }
  std::string new_name() { return cat("copy-", ++copies_); }

  std::string known_hosts(const Strings& files) {
    std::string text;
    for (const std::string& file : files) text += public_lines(read(located(file)));
    borrower_.found.known_hosts += text;
    return text;
  }

  std::string copy_identity(const std::string& written) {
    const std::string key = public_lines(read(located(written.ends_with(".pub") ? written : cat(written, ".pub"))));
    lacks_public_key_ = lacks_public_key_ || key.empty();
    const std::string name = new_name();
    // Given the private half's name, ssh looks for the public one beside it.
    const std::string copy = put(cat(name, ".pub"), key);
    return key.empty() ? "" : ssh_line("IdentityFile", {child_of(parent_of(copy), name)});
  }

  std::string copy_includes(const Strings& patterns) {
    constexpr int most_copies = 256;
    Strings copies;
    for (const std::string& pattern : patterns) {
      for (const std::string& file : matching(pattern)) {
        if (copies_ >= most_copies) break;
        const std::string name = new_name();
        copies.push_back(put(name, copy_config(file)));
      }
    }
    return ssh_line("Include", copies);
  }

  std::string copy_line(const std::string& line) {
    const auto [keyword, arguments] = parse_ssh_line(line);
    if (arguments.empty()) return {};
    if (keyword == "host" || keyword == "hostname" || keyword == "hostkeyalias")
      append_all(borrower_.found.ssh_hosts, arguments);
    if (keyword == "include") return copy_includes(arguments);
    if (keyword == "identityfile") return copy_identity(arguments.front());
    if (keyword.ends_with("knownhostsfile")) return ssh_line(keyword, {put(new_name(), known_hosts(arguments))});
    // What a program would decide counts as not matched.
    const auto runs = [](const std::string& word) {
      return matches_any(std::array{"exec", "!exec", "exec=*", "!exec=*"}, lower(word));
    };
    if (keyword == "match" && std::ranges::any_of(arguments, runs)) return "Match !all\n";
    const bool is_portable =
        keyword == "match" || keyword == "identitiesonly" || matches_any(portable_ssh_keywords, keyword);
    return is_portable ? cat(trim(line.substr(0, line.find(" #"))), '\n') : "";
  }

  std::string copy_config(const std::string& file) {
    std::string text;
    for (const std::string& line : split(read(file), '\n')) text += copy_line(line);
    return text;
  }

  Borrower& borrower_;
  const std::string outside_ = child_of(borrower_.home, ".ssh");
  int copies_ = 0;
  bool lacks_public_key_ = false;
};

}  // namespace

void carry_ssh_settings(Borrower& borrower) { SshCopier(borrower).copy_all(); }

}  // namespace keepup
