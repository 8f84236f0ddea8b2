#include "guest/git_signer.h"

#include <unistd.h>

#include "base/files.h"
#include "base/sockets.h"
#include "wire/ssh_format.h"

namespace keepup::guest {
namespace {

std::string signature_of(const std::string& format, const std::string& key, const std::string& payload) {
  const std::string request = cat(ssh::extension, ssh::sized(ssh::sign_git_extension), ssh::sized(format),
                                  ssh::sized(key), ssh::sized(payload));
  if (request.size() > ssh::largest_message)
    throw Error("the commit or tag is too large to sign", "keep its message under 256K");
  const Fd agent = connect_unix(ssh::agent_socket);
  if (!agent || !write_all(agent.get(), ssh::sized(request))) throw system_error("cannot reach keepup's agent");
  const std::string reply =
      ssh::receive(agent.get(), [&] { return wait_readable(agent.get(), std::chrono::milliseconds(-1)); }).value_or("");
  ssh::Reader reader(reply);
  const bool is_signed = reader.byte() == ssh::success;
  std::string text(reader.string());
  if (!is_signed) {
    const Strings lines = split(replace_all(text, "\nhint: ", "\n"), '\n');
    throw Error(lines.at(0), lines.size() > 1 ? lines.back() : "");
  }
  return text;
}

std::string all_of_stdin() {
  std::string text;
  std::array<char, 16384> buffer;
  for (ssize_t count = 0; (count = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), static_cast<std::size_t>(count));
  return text;
}

}  // namespace

int sign_for_git(const std::string& format, Strings arguments) {
  // ssh-keygen -Y sign -n git -f KEY [-U] FILE
  if (format == "ssh" && arguments.size() >= 7 && arguments[1] == "sign") {
    const std::string content = best_effort::read_file(arguments[5]);
    const std::string key = has_text(content, " AAAA") ? content : arguments[5];
    write_file(cat(arguments.back(), ".sig"), signature_of(format, key, read_file(arguments.back()).value_or("")),
               0600);
    return 0;
  }
  // gpg --status-fd=2 -bsau KEY
  if (format != "ssh" && arguments.size() == 3 && arguments[1] == "-bsau") {
    const bool is_written = write_all(STDOUT_FILENO, signature_of(format, arguments[2], all_of_stdin()));
    return is_written && write_all(STDERR_FILENO, "\n[GNUPG:] SIG_CREATED \n") ? 0 : 1;
  }
  arguments.insert(arguments.begin(), format == "ssh" ? "ssh-keygen" : format == "x509" ? "gpgsm" : "gpg");
  execvp(arguments[0].c_str(), c_strings(arguments).data());
  throw system_error(cat("cannot run ", arguments[0]));
}

}  // namespace keepup::guest
