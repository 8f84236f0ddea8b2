#include "team/signature.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file_memo.h"
#include "base/files.h"
#include "base/subprocess.h"
#include "digest/digest.h"
#include "team/roster.h"

namespace keepup {
namespace {

Captured ssh_keygen(Strings arguments, const std::string& input, const Environment& environment) {
  const std::string program = find_system_program("ssh-keygen");
  if (program.empty()) throw Error("ssh-keygen is not installed", "install OpenSSH's client; signatures need it");
  arguments.insert(arguments.begin(), program);
  return capture({.argv = std::move(arguments),
                  .environment = environment,
                  .input = input,
                  .timeout = std::chrono::minutes(5),
                  .keeps_terminal = true});
}

std::string output_with_key(const Captured& result, const std::string& key_file) {
  if (result.status == 0) return result.out;
  throw Error(cat("cannot use the key ", key_file, ": ", join(split(replace_all(result.err, "\r", ""), '\n'), "; ")),
              "name a private key with --key, or add it to ssh-agent");
}

}  // namespace

std::string sign_text(const std::string& text, const std::string& key_file, const Environment& environment) {
  return output_with_key(ssh_keygen({"-q", "-Y", "sign", "-n", "keepup", "-f", key_file}, text, environment), key_file);
}

bool is_signed_by(const std::string& text, const std::string& signature, const std::string& public_key) {
  // The daemon meets the same records on every run.
  static FileMemo<bool> memo;
  return memo.get(cat(sha256_hex(text), sha256_hex(signature), public_key), {}, [&] {
    const Fd signers = memory_file(cat("signer ", public_key, '\n'));
    const Fd signed_with = memory_file(signature);
    return ssh_keygen({"-Y", "verify", "-n", "keepup", "-I", "signer", "-f", shared_path(signers.get()), "-s",
                       shared_path(signed_with.get())},
                      text, {})
               .status == 0;
  });
}

std::string public_key_of(const std::string& key_file, const Environment& environment) {
  if (!exists(key_file)) throw Error(cat("the key ", key_file, " does not exist"), "check the path");
  for (const std::string& path : {key_file, cat(key_file, ".pub")}) {
    if (std::string key = public_key_in(best_effort::read_file(path)); !key.empty()) return key;
  }
  return public_key_in(output_with_key(ssh_keygen({"-y", "-f", key_file}, "", environment), key_file));
}

}  // namespace keepup
