#include "backend/remote/remote_docker.h"

#include "backend/container_settings.h"
#include "backend/engine_container.h"
#include "backend/image.h"
#include "backend/remote/boot_archive.h"
#include "backend/remote/remote_instance.h"

namespace keepup {
namespace {

class RemoteDockerInstance : public RemoteInstance {
 public:
  RemoteDockerInstance(const Engine& engine, const std::string& name, const Owner& owner)
      : RemoteInstance(owner.folder.child(name)), container_(engine, name, owner) {}

  std::string id() const override { return container_.id(); }
  Location location() const override { return {.engine = engine().address().url}; }
  void adjust(wire::Setup& setup) const override { finish_setup(setup, !setup.copies.empty()); }
  bool ran_out_of_memory() const override { return container_.ran_out_of_memory(); }

  std::string cause_of_end() const override {
    if (ran_out_of_memory()) return {};
    try {
      // The guest exits with 0 when its link closes. A container that has been removed has no status.
      const ContainerState state = container_.state();
      if (state.running || (state.exists && state.exit_code == 0))
        return cat("the link to ", engine().address().url, " was lost");
      return far_errors().empty() ? "its container was stopped" : cat("its container has stopped: ", far_errors());
    } catch (const Error& error) {
      return cat("the link was lost: ", error.what());
    }
  }

 private:
  const Engine& engine() const { return container_.engine(); }
  Duration patience() const override { return engine().address().patience; }

  FarStreams launch(const SandboxPlan& plan, const Image& image, RuntimeFolder& runtime,
                    const Progress& /*progress*/) override {
    if (!image.architecture.empty() && image.architecture != own_architecture()) {
      throw Error(cat("the image ", plan.describe_image(), " is for ", image.architecture, ", and keepup's guest for ",
                      own_architecture()),
                  "use an engine of this machine's architecture");
    }
    runtime.fill(plan, image);
    const std::string archive = boot_archive(plan, runtime);
    // The engine writes into no read-only root, so there the files come as part of the image.
    const bool has_writable_root = plan.setup.keeps_user;
    Image booted = image;
    if (!has_writable_root) booted.id = image_with_files(engine(), image, archive, container_.labels());

    FarStreams streams;
    container_.start(plan, runtime,
                     [&](const SandboxPlan& within_means, const Strings& security) {
                       return container_settings(within_means, booted, {volumes(plan), security, container_.labels()},
                                                 engine().traits());
                     },
                     {.before_start = [&] {
                       if (has_writable_root) engine().put_files(id(), archive);
                       streams = engine().attach(id());
                     }});
    return streams;
  }

  // Docker makes these two files itself, from the container's settings.
  std::string boot_archive(const SandboxPlan& plan, const RuntimeFolder& runtime) const {
    std::vector<Bind> files = runtime.own_files();
    std::erase_if(files, [&](const Bind& file) {
      return !engine().traits().is_podman &&
             contains(std::array{"/etc/hosts", "/etc/resolv.conf"}, file.guest_path.str());
    });
    append_all(files, boot_files(plan));
    TarWriter tar;
    add_guest_and_copies(tar, plan);
    add_to_archive(tar, files);
    return tar.finish();
  }

  Json volumes(const SandboxPlan& plan) {
    Json::List mounts;
    const auto add = [&](const std::string& volume, const std::string& place, bool is_writable, const Labels& labels) {
      // At the guest's own place, the engine fills a new volume with the image's folders for other mounts.
      const Json options = Json::object({{"NoCopy", !is_beneath(place, wire::copies_folder)},
                                         {"Labels", Json::object({labels.begin(), labels.end()})}});
      mounts.push_back(Json::object({{"Type", "volume"},
                                     {"Source", volume},
                                     {"Target", place},
                                     {"ReadOnly", !is_writable},
                                     {"VolumeOptions", options}}));
    };
    for (std::size_t root = 0; root < plan.copies.size(); ++root) {
      const std::string volume = container_.own_volume(root);
      add(volume, wire::copy_folder(root), true, container_.labels());
      for (const GuestPath& place : plan.copies[root].places)
        add(volume, place.str(), plan.copies[root].is_writable(), container_.labels());
    }
    if (!mounts.empty()) add(content_cache_name(plan), wire::content_cache, true, {{"keepup.cache", plan.workspace}});
    return Json::object({{"Mounts", std::move(mounts)}});
  }

  EngineContainer container_;
};

}  // namespace

std::unique_ptr<Instance> remote_docker_instance(const Engine& engine, const std::string& name, const Owner& owner) {
  return std::make_unique<RemoteDockerInstance>(engine, name, owner);
}

}  // namespace keepup
