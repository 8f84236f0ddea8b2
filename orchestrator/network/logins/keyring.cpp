#include "network/logins/keyring.h"

#include "profile/credentials.h"
#include "yaml/encoding.h"

namespace keepup {
namespace {

constexpr std::size_t largest_secret = std::size_t{16} << 10U;
// A sandbox can draw a 401 at will, and must not have the user's command run without end.
constexpr std::size_t most_fetches_a_minute = 20;

Secret ask_git(const HostPrograms& programs, const HostPattern& host, const StillWanted& is_wanted) {
  const std::string authority = host.port().value_or(443) == 443 ? host.name() : host.text();
  const Captured answer =
      programs.run({"git", "credential", "fill"}, cat("protocol=https\nhost=", authority, "\n\n"), is_wanted);
  Secret secret;
  for (const std::string& line : split(answer.out, '\n')) {
    if (line.starts_with("username=")) secret.username = line.substr(line.find('=') + 1);
    if (line.starts_with("password=")) secret.value = line.substr(line.find('=') + 1);
  }
  if (answer.status != 0 || secret.value.empty())
    throw Error(cat("git's credential helper has no login for ", authority), "log in there once with git, outside");
  return secret;
}

std::string command_output(const HostPrograms& programs, const Strings& command, const StillWanted& is_wanted) {
  const Captured result = programs.run(command, {}, is_wanted);
  if (result.status != 0)
    throw Error(cat("its command ended with status ", result.status), failure_of(shell_line(command), result));
  if (trim(result.out).empty())
    throw Error("its command printed nothing", cat("try it outside: ", shell_line(command)));
  return result.out;
}

Secret checked(Secret secret) {
  secret.value = std::string(trim(secret.value));
  if (secret.value.size() > largest_secret || printable(secret.value) != secret.value)
    throw Error("what was found is not one line of text, of at most 16K", "give the secret alone");
  return secret;
}

}  // namespace

Keyring::Keyring(const Profile& profile, const Caller& caller, const HostFacts& host, Redactor redact,
                 const StillWanted& is_wanted)
    : caller_(caller),
      writable_(host.writable),
      credentials_(profile.credentials),
      programs_(caller, host),
      redact_(std::move(redact)) {
  for (const auto& entry : credentials_) {
    try {
      refresh(entry.first, logins_[entry.first], is_wanted);
    } catch (const Error& error) {
      throw error.at(credential_setting(profile, entry.first).place);
    }
  }
}

Secret Keyring::fetch(const Credential& credential, const StillWanted& is_wanted) const {
  const SecretOrigin& from = credential.from;
  std::vector<std::function<Secret()>> ways;
  if (!from.variables.empty()) {
    ways.emplace_back([&]() -> Secret {
      for (const std::string& name : from.variables) {
        if (!trim(variable(caller_.environment, name)).empty()) return {caller_.environment.at(name)};
      }
      throw Error(cat(join(from.variables, " or "), " is not set"),
                  cat("export ", from.variables.front(), " before the run"));
    });
  }
  if (!from.file.empty()) {
    ways.emplace_back([&]() -> Secret {
      if (passes_writable_link(from.file, writable_, caller_))
        throw Error(cat(from.file, " leads through a link that a sandbox could change"), "name the file itself");
      const std::string text = yaml::normalize_text(read_file(from.file).value_or(""), from.file);
      if (trim(text).empty()) throw Error(cat(from.file, " is missing or empty"), "put the secret there");
      return {text};
    });
  }
  if (!from.command.empty())
    ways.emplace_back([&]() -> Secret { return {command_output(programs_, from.command, is_wanted)}; });
  if (from.asks_git) ways.emplace_back([&] { return ask_git(programs_, credential.hosts.front(), is_wanted); });
  Strings failures;
  Strings remedies;
  for (const auto& way : ways) {
    try {
      return checked(way());
    } catch (const Error& error) {
      failures.emplace_back(error.what());
      remedies.push_back(error.hint());
    }
  }
  throw Error(join(failures, "; "), join(remedies, "; or "));
}

void Keyring::refresh(const std::string& name, Login& login, const StillWanted& is_wanted) {
  constexpr std::size_t most_recent = 4;
  const Credential& credential = credentials_.at(name);
  const bool runs_a_program = !credential.from.command.empty() || credential.from.asks_git;
  std::deque<Clock::time_point>& attempts = login.attempts;
  if (attempts.size() == most_fetches_a_minute) {
    if (runs_a_program && Clock::now() - attempts.front() < std::chrono::minutes(1)) return;
    attempts.pop_front();
  }
  attempts.push_back(Clock::now());
  try {
    login.secret = fetch(credential, is_wanted);
  } catch (const Error& error) {
    throw Error(cat("the credential '", name, "' has no secret: ", error.what()), error.hint());
  }
  const std::lock_guard lock(mutex_);
  std::deque<std::string>& recent = recent_[name];
  if (contains(recent, login.secret.value)) return;
  redact_.learn(name, login.secret.value);
  if (recent.size() == most_recent) recent.pop_front();
  recent.push_back(login.secret.value);
  Strings all;
  for (const auto& entry : recent_) all.insert(all.end(), entry.second.begin(), entry.second.end());
  spellings_ = std::make_shared<const SecretSpellings>(all);
}

Secret Keyring::secret_of(const std::string& name, const StillWanted& is_wanted) {
  const Credential& credential = credentials_.at(name);
  Login& login = logins_.at(name);
  const std::lock_guard lock(login.fetching);
  // A file costs next to nothing to read.
  const bool is_only_a_file = credential.from == SecretOrigin{.file = credential.from.file};
  if (is_only_a_file || Clock::now() - login.attempts.back() >= credential.refresh) refresh(name, login, is_wanted);
  return login.secret;
}

bool Keyring::renew(const std::string& name, const std::string& used, const StillWanted& is_wanted) {
  Login& login = logins_.at(name);
  const std::lock_guard lock(login.fetching);
  // Another request may have renewed it meanwhile.
  if (login.secret.value == used) refresh(name, login, is_wanted);
  return login.secret.value != used;
}

std::shared_ptr<const SecretSpellings> Keyring::spellings() const {
  const std::lock_guard lock(mutex_);
  return spellings_;
}

void Keyring::require_outside(const Environment& variables) const {
  // A shorter one may well be part of other text.
  constexpr std::size_t shortest_found_within = 8;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, secrets] : recent_) {
    const std::string& secret = secrets.back();
    for (const auto& [holder, value] : variables) {
      if (trim(value) == secret || (secret.size() >= shortest_found_within && has_text(value, secret)))
        throw Error(cat("the variable ", holder, " would carry the secret of the credential '", name, "' inside"),
                    cat("do not pass ", holder));
    }
  }
}

void Keyring::expect_echo(std::string sent, const std::string& original) {
  constexpr std::size_t most_echoes = 64;
  const std::lock_guard lock(mutex_);
  spellings_->mask(sent);
  if (echoes_.size() >= most_echoes) echoes_.clear();
  echoes_[sent] = original;
}

std::string Keyring::original_of(const std::string& header) const {
  const std::lock_guard lock(mutex_);
  const auto found = echoes_.find(header);
  return found == echoes_.end() ? header : found->second;
}

}  // namespace keepup
