// Runs each sandbox in a pod of its own.
#include <unistd.h>

#include "backend/backend_cache.h"  // declares this back end
#include "backend/remote/boot_archive.h"
#include "backend/remote/pod.h"
#include "backend/remote/pod_spec.h"
#include "backend/remote/remote_instance.h"
#include "backend/seccomp.h"
#include "backend/service_files.h"
#include "backend/unremoved.h"
#include "base/files.h"
#include "kubernetes/pod_status.h"

namespace keepup {
namespace {

using ClusterApi = std::shared_ptr<const kubernetes::Api>;

std::string key_of_namespace(const kubernetes::Api& api) { return cat(api.cluster().key(), ' ', api.own_namespace()); }

void delete_or_remember(const kubernetes::Api& api, const std::string& pod) {
  try {
    api.delete_pod(pod);
  } catch (const Error&) {
    Unremoved::add(key_of_namespace(api), pod);
  }
}

// For a namespace whose pod security allows no NET_ADMIN. A filter then refuses every IP socket, loopback's too.
SandboxPlan without_privileges(SandboxPlan plan, const Error& refusal) {
  const Profile& profile = plan.profile;
  if ((profile.network != NetworkMode::none && !plan.setup.probe) || !profile.services.empty()) {
    throw Error(cat(profile.services.empty() ? cat("network mode ", name_of(profile.network)) : "a service",
                    " needs NET_ADMIN, which the namespace's pod security refuses: ", refusal.what()),
                "use --network none with no services, or a namespace whose pod security level is 'privileged'");
  }
  constexpr uid_t usual_non_root = 65532;
  if (plan.host.user.uid == 0) plan.host.user = {usual_non_root, usual_non_root};
  std::tie(plan.setup.uid, plan.setup.gid) = std::tie(plan.host.user.uid, plan.host.user.gid);
  plan.setup.is_unprivileged = true;
  return plan;
}

class PodInstance : public RemoteInstance {
 public:
  PodInstance(ClusterApi api, const std::string& name, const Owner& owner, Duration patience)
      : RemoteInstance(owner.folder.child(name)),
        folder_(owner.folder.child(name)),
        pod_(std::move(api), name),
        labels_(owner.labels()),
        patience_(patience) {}

  ~PodInstance() override {
    if (is_own_pod_) delete_or_remember(pod_.api(), pod_.name());
  }

  std::string id() const override {
    const std::string id = own_status()["containerID"].text();
    return id.substr(id.rfind('/') + 1);
  }
  std::string network_handle() const override { return pod_.name(); }

  Location location() const override {
    const kubernetes::Api& api = pod_.api();
    return {api.cluster().server, api.cluster().name, api.own_namespace(), pod_.name(),
            running_["spec"]["nodeName"].text()};
  }

  void adjust(wire::Setup& setup) const override {
    finish_setup(setup, has_cache_);
    // The node's own seccomp profile is not known.
    setup.filters.hardening = compile_filters(HeldCalls::none, false).hardening;
    if (!unprivileged_user_) return;
    std::tie(setup.uid, setup.gid) = *unprivileged_user_;
    setup.is_unprivileged = true;
    setup.outbound = wire::Outbound::untouched;
    setup.served_ports.clear();
    setup.filters.no_network = no_network_filter();
  }

  // No image can be looked at through the API, but the guest was started with its variables.
  void complete(Image& image, const wire::Ready& ready) const override {
    image.id = image_id_of(container_);
    image.variables = to_environment(ready.variables);
    std::erase_if(image.variables, [](const auto& entry) {
      return entry.first.starts_with("KUBERNETES_") || entry.first == "HOSTNAME" || entry.first == "HOME";
    });
  }

  Strings missing_features() const override {
    if (!unprivileged_user_) return {};
    return {"network modes gated and open, loopback, and services: the namespace's pod security allows no NET_ADMIN"};
  }

  bool ran_out_of_memory() const override { return ran_out_of_memory_; }

  std::string cause_of_end() const override {
    try {
      const auto [why, status] = pod_.ending_of(container_);
      ran_out_of_memory_ = why.empty() && kubernetes::ran_out_of_memory(status);
      if (!why.empty() || ran_out_of_memory_) return why;
      // The guest exits with 0 when its link closes.
      if (status["state"]["terminated"]["exitCode"].integer() != 0)
        return cat("its container ", kubernetes::describe_exit(status));
      return cat("the link to its pod was lost", far_errors().empty() ? "" : ": ", far_errors());
    } catch (const Error& error) {
      return cat("the link was lost: ", error.what());
    }
  }

  std::optional<Sidecar> sidecar(const Profile& profile, const std::string& service) const override {
    if (profile.services.at(service).image.empty()) return std::nullopt;
    const std::string container = service_container(profile, service);
    const std::string id = kubernetes::container_status(running_, container)["containerID"].text();
    const auto follow = [pod = pod_, container](const auto& on_output, const auto& still_wanted) {
      // A log can also end because a proxy has closed the connection.
      for (std::string query = "follow=true"; still_wanted(); query = "follow=true&tailLines=0") {
        pod.api().read_log(pod.name(), cat(query, "&container=", container), on_output, still_wanted);
        if (!still_wanted()) break;
        const auto [why, status] = pod.ending_of(container);
        // The end of the whole pod is the sandbox's to report.
        if (!why.empty()) break;
        if (std::string end = kubernetes::describe_exit(status); !end.empty()) return end;
      }
      return std::string();
    };
    return Sidecar{id.substr(id.rfind('/') + 1), image_id_of(container), follow};
  }

 private:
  Duration patience() const override { return patience_; }
  Json own_status() const { return kubernetes::container_status(running_, container_); }

  // A digest, without the name in front of it.
  std::string image_id_of(const std::string& container) const {
    const std::string id = kubernetes::container_status(running_, container)["imageID"].text();
    return id.substr(id.rfind('@') + 1);
  }

  FarStreams launch(const SandboxPlan& plan, const Image& image, RuntimeFolder& runtime,
                    const Progress& progress) override {
    FarStreams helper;
    if (plan.service.empty()) {
      helper = boot(plan, image, runtime, progress);
    } else {
      pod_ = pod_.named(plan.joined_network);
      container_ = service_container(plan.profile, plan.service);
    }
    running_ = pod_.await_running(container_, plan.profile, progress, helper.errors.get());
    return pod_.api().exec(pod_.name(), container_, {wire::guest_program, "hand-over"});
  }

  // Makes the pod, and gives its helper the guest.
  FarStreams boot(const SandboxPlan& asked, const Image& image, RuntimeFolder& runtime, const Progress& progress) {
    PodParts parts{pod_.name(), labels_, boot_files(asked), service_files(asked)};
    // In the node's own hosts file, the pod's name leads to the address that it no longer has.
    for (const char* name : {"passwd", "group", "hosts"})
      parts.files.push_back({runtime.link_folder().child(name), GuestPath("/etc").child(name)});
    const SandboxPlan plan = create(asked, parts);
    runtime.fill(plan, image);

    TarWriter tar;
    add_guest_and_copies(tar, plan);
    add_to_archive(tar, parts.files);
    for (auto [service, files] : parts.service_files) {
      for (Bind& file : files)
        file.guest_path = GuestPath(service_boot_folder(plan.profile, service).str() + file.guest_path.str());
      add_to_archive(tar, files);
    }
    const std::string archive = tar.finish();

    // No container of the image starts before the network is closed. A failure ends the helper, and so the pod.
    const std::string script =
        cat("umask 022; cd ", wire::boot_folder, " || exit; head -c ", archive.size(), " | tar -xof -",
            plan.setup.is_unprivileged ? "" : cat(" && .", wire::guest_program, " close-network"), "; echo $? > ",
            boot_marker);
    FarStreams helper = pod_.run_in_helper(script, plan.profile, progress);
    if (!write_all(helper.in.get(), archive))
      throw Error(cat("the pod's helper did not take keepup's guest: ", helper.errors->text()),
                  "kubernetes.helper_image needs sh, head, tar and timeout");
    return helper;
  }

  // Gives the plan that the pod was made for.
  SandboxPlan create(SandboxPlan plan, const PodParts& parts) {
    is_own_pod_ = true;
    Json admitted;
    try {
      admitted = pod_.api().create_pod(pod_spec(plan, parts));
    } catch (const kubernetes::PodSecurityRefusal& refusal) {
      plan = without_privileges(std::move(plan), refusal);
      unprivileged_user_.emplace(plan.setup.uid, plan.setup.gid);
      admitted = pod_.api().create_pod(pod_spec(plan, parts));
    }
    if (const std::string change = kubernetes::unsafe_mutation(pod_spec(plan, parts), admitted); !change.empty()) {
      throw Error(cat("the cluster has ", change, " in the pod, which would open the fence"),
                  "have its admission webhooks leave out pods labelled app.kubernetes.io/managed-by=keepup");
    }
    has_cache_ = pod_has_cache(plan);
    return plan;
  }

  // An image's volumes are not known here, so a folder that does not exist is taken for one.
  std::map<std::string, std::vector<Bind>> service_files(const SandboxPlan& served) const {
    std::map<std::string, std::vector<Bind>> all;
    for (const auto& [name, service] : served.profile.services) {
      all[name];
      if (service.files.empty()) continue;
      SandboxPlan plan = served;
      plan.service = name;
      Image image;
      for (const ServiceFile& file : service.files) {
        if (file.may_be_data && !exists(file.path)) image.volumes.push_back(file.target);
      }
      const HostPath folder = folder_.child(service_container(served.profile, name));
      make_folders(folder, 0700);
      all[name] = copy_service_files(plan, image, folder);
    }
    return all;
  }

  const HostPath folder_;
  Pod pod_;
  const Labels labels_;
  const Duration patience_;
  std::string container_ = sandbox_container;
  bool is_own_pod_ = false;
  bool has_cache_ = false;
  std::optional<std::pair<uid_t, gid_t>> unprivileged_user_;
  Json running_;  // the pod when the container had started
  mutable std::atomic<bool> ran_out_of_memory_ = false;
};

class KubernetesBackend : public Backend {
 public:
  KubernetesBackend(kubernetes::Cluster cluster, const std::string& in_namespace, Duration patience)
      : api_(std::make_shared<kubernetes::Api>(std::move(cluster), in_namespace, patience)),
        key_(key_of_namespace(*api_)),
        patience_(patience) {}

  std::string key() const override { return key_; }

  wire::EngineDescription describe() const override {
    return {.name = "kubernetes", .version = api_->version(), .api_version = "v1", .address = api_->cluster().server};
  }

  // The node pulls it.
  Image obtain_image(const SandboxPlan& plan, const Caller& /*caller*/, const Progress& /*progress*/) const override {
    return {.id = plan.profile.image};
  }

  std::unique_ptr<Instance> make_instance(const std::string& name, const Owner& owner,
                                          bool /*is_remote*/) const override {
    return std::make_unique<PodInstance>(api_, name, owner, patience_);
  }

  void remove_leftovers(const Owner& owner, const IsLive& is_live) const override {
    for (const std::string& pod : Unremoved::take(key_)) delete_or_remember(*api_, pod);
    for (const Json& pod : api_->pods_labelled(owner.selector())) {
      if (!is_live(pod["metadata"]["labels"][Owner::daemon_label].text()))
        api_->delete_pod(pod["metadata"]["name"].text());
    }
  }

  bool has_own_leftovers() const override { return Unremoved::any(key_); }

 private:
  const ClusterApi api_;
  const std::string key_;
  const Duration patience_;
};

}  // namespace

std::shared_ptr<const Backend> kubernetes_backend(const KubernetesSettings& settings, const Caller& caller) {
  return std::make_shared<KubernetesBackend>(kubernetes::find_cluster(caller, settings.context), settings.in_namespace,
                                             engine_timeout(caller.environment).value_or(std::chrono::minutes(1)));
}

}  // namespace keepup
