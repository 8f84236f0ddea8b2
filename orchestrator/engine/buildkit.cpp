#include "engine/buildkit.h"

#include "base/error.h"
#include "base/subprocess.h"
#include "profile/dockerfile.h"

namespace keepup {
namespace {

constexpr std::size_t largest_line = std::size_t{64} << 10U;

std::string feature_of(const Strings& words) {
  const std::string instruction = lower(words.front());
  const bool takes_files = instruction == "copy" || instruction == "add";
  bool in_flags = true;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    for (const char* name : {"BUILDPLATFORM", "BUILDARCH", "TARGETPLATFORM", "TARGETARCH", "TARGETOS"}) {
      if (has_text(*word, name)) return name;
    }
    if (!takes_files && instruction != "run") continue;
    in_flags = in_flags && word->starts_with("--");
    const std::string flag = word->substr(0, word->find('='));
    if (in_flags && flag != "--from" && flag != "--chown") return cat(words.front(), ' ', flag);
    if (word->starts_with("<<") && word->size() > 2 && !word->starts_with("<<<")) return "a here-document";
  }
  return {};
}

}  // namespace

std::string buildkit_feature(std::string_view dockerfile) {
  for (const Strings& words : dockerfile_instructions(dockerfile)) {
    if (std::string feature = feature_of(words); !feature.empty()) return feature;
  }
  return {};
}

bool build_with_client(const Engine& engine, const std::string& reference, const BuildRequest& build,
                       Environment environment, const Progress& progress) {
  const std::string client = find_program("docker", environment);
  if (client.empty()) return false;
  // These could send the build to another engine or builder.
  for (const char* name : {"DOCKER_CONTEXT", "BUILDX_BUILDER"}) environment.erase(name);
  for (const char* name : {"DOCKER_TLS", "DOCKER_TLS_VERIFY"}) environment.erase(name);
  const EngineAddress& address = engine.address();
  environment["DOCKER_HOST"] = address.url;
  if (!address.tls_folder.empty()) {
    environment["DOCKER_CERT_PATH"] = address.tls_folder;
    environment.emplace(address.verifies_tls ? "DOCKER_TLS_VERIFY" : "DOCKER_TLS", "1");
  }
  environment.insert_or_assign("DOCKER_BUILDKIT", std::string("1"));
  Strings argv{client,
               "build",
               "--progress=plain",
               "--tag",
               reference,
               cat("--file=", build.dockerfile),
               cat("--target=", build.target)};
  for (const std::string& argument : to_entries(build.arguments)) argv.push_back(cat("--build-arg=", argument));
  argv.emplace_back("-");
  std::string pending;
  const Captured built = capture({.argv = argv,
                                  .environment = environment,
                                  .input = build.tar,
                                  .timeout = std::chrono::hours(6),
                                  .on_error_output = [&](std::string_view bytes) {
                                    pending.append(bytes);
                                    const std::size_t whole =
                                        pending.size() > largest_line ? pending.size() : pending.rfind('\n') + 1;
                                    for (const std::string& line : split(pending.substr(0, whole), '\n'))
                                      progress.report(line);
                                    pending.erase(0, whole);
                                    return !progress.still_wanted || progress.still_wanted();
                                  }});
  if (built.status == 0) return true;
  if (has_text(built.err, "buildx component is missing")) return false;
  const Strings lines = split(built.err, '\n');
  throw Error(cat("Docker's client could not build ", build.dockerfile, ": ",
                  lines.empty() ? cat("status ", built.status) : lines.back()));
}

}  // namespace keepup
