#include "backend/image.h"

#include <mutex>
#include <set>

#include "backend/build_request.h"
#include "base/json.h"
#include "base/path.h"
#include "base/random.h"
#include "digest/digest.h"
#include "engine/buildkit.h"
#include "engine/registry_auth.h"
#include "engine/tar.h"

namespace keepup {
namespace {

std::string tag_for(std::string_view name, std::string_view content) {
  return cat(name, ':', sha256_hex(content).substr(0, 16));
}

std::string host_skeleton(const SandboxPlan& plan) {
  TarWriter tar;
  std::set<std::string> folders{"/etc", "/home", "/run", "/tmp", "/var", "/var/tmp"};
  // Some storage drivers make a missing parent with a mode that lets nobody in.
  for (const auto& link : plan.links) {
    for (std::string above = parent_of(link.first.str()); above != "/"; above = parent_of(above)) folders.insert(above);
  }
  for (const std::string& folder : folders) tar.add_folder(folder.substr(1), folder == "/tmp" ? 01777 : 0755);
  for (const auto& [path, target] : plan.links) tar.add_symlink(path.str().substr(1), target);
  for (const std::string& path : plan.host.toolchain.copies) {
    if (const std::string content = best_effort::read_file(path); !content.empty())
      tar.add_file(path.substr(1), content, 0644);
  }
  return tar.finish();
}

Image inspect_or_make(const Engine& engine, const std::string& reference, const std::function<void()>& make) {
  if (auto found = engine.inspect_image(reference)) return *found;
  make();
  if (auto found = engine.inspect_image(reference)) return *found;
  throw Error(cat("the engine reported success, yet has no image ", reference));
}

// Runs that start together would each make a copy.
std::unique_lock<std::timed_mutex> turn_to_make_an_image() {
  static std::timed_mutex making;
  // By the system clock, since GCC 12's ThreadSanitizer does not see a lock taken by the steady one.
  return {making, std::chrono::system_clock::now() + std::chrono::seconds(5)};
}

Image host_image_of(const Engine& engine, const SandboxPlan& plan) {
  const std::string tar = host_skeleton(plan);
  const std::string reference = tag_for("keepup-host", tar);
  const std::unique_lock turn = turn_to_make_an_image();
  return inspect_or_make(engine, reference, [&] { engine.import_image(reference, tar); });
}

Image built_image(const Engine& engine, const SandboxPlan& plan, const Caller& caller, const Progress& progress) {
  const BuildRequest build = build_request(plan.profile, plan.host.hidden_paths);
  const std::string reference = tag_for("keepup-build", cat(build.dockerfile, sha256_hex(build.tar), build.target,
                                                            shell_line(to_entries(build.arguments))));
  return inspect_or_make(engine, reference, [&] {
    progress.report(cat("building ", plan.profile.dockerfile));
    // Podman's own builder has BuildKit's features.
    const std::string feature =
        engine.traits().is_podman ? "" : buildkit_feature(best_effort::read_file(plan.profile.dockerfile));
    if (!feature.empty() && build_with_client(engine, reference, build, environment_for_helpers(caller), progress))
      return;
    try {
      engine.build_image(reference, build, build_auth(environment_for_helpers(caller)), progress);
    } catch (const Error& error) {
      if (feature.empty()) throw;
      throw Error(error.what(), cat("it uses ", feature,
                                    ", which needs BuildKit: put Docker's client on PATH, with its buildx plugin, or "
                                    "build the image yourself and name it with 'image'"));
    }
  });
}

Image pulled_image(const Engine& engine, const SandboxPlan& plan, const Caller& caller, const Progress& progress) {
  const std::string& reference = plan.profile.image;
  return inspect_or_make(engine, reference, [&] {
    progress.report(cat("pulling ", reference));
    try {
      engine.pull_image(reference, registry_auth(reference, environment_for_helpers(caller)), progress);
    } catch (const Error& error) {
      throw Error(
          cat(plan.profile.setting("image").place, ": there is no image '", reference, "' here, and ", error.what()),
          cat("check the name and 'docker login'", plan.service.empty() ? ", or use --image host" : ""));
    }
  });
}

}  // namespace

std::string image_with_files(const Engine& engine, const Image& base, const std::string& tar,
                             const std::map<std::string, std::string>& labels) {
  const std::string reference = tag_for("keepup-remote", cat(base.id, sha256_hex(tar)));
  if (const auto found = engine.inspect_image(reference)) return found->id;
  const auto make = [&] {
    const Json settings = Json::object({{"Image", base.id},
                                        {"Entrypoint", Strings{wire::guest_program}},
                                        {"Labels", Json::object({labels.begin(), labels.end()})}});
    const std::string id = engine.create_container(cat("keepup-", random_hex(6)), settings.dump());
    engine.put_files(id, tar);
    engine.commit_container(id, reference);
    engine.remove_container(id);
  };
  const std::unique_lock turn = turn_to_make_an_image();
  return inspect_or_make(engine, reference, make).id;
}

Image obtain_image(const Engine& engine, const SandboxPlan& plan, const Caller& caller, const Progress& progress) {
  if (plan.uses_host_image()) return host_image_of(engine, plan);
  return plan.profile.dockerfile.empty() ? pulled_image(engine, plan, caller, progress)
                                         : built_image(engine, plan, caller, progress);
}

}  // namespace keepup
