#include "backend/remote/remote_instance.h"

#include <sys/utsname.h>

#include "backend/remote/boot_archive.h"
#include "base/files.h"
#include "digest/digest.h"
#include "wire/stream_link.h"

namespace keepup {

std::unique_ptr<wire::Link> RemoteInstance::start(const SandboxPlan& plan, const Image& image,
                                                  const Progress& progress) {
  using wire::StreamLink;
  has_other_runtime_ = plan.setup.other_runtime;
  private_files_ = private_copied_files(plan);
  FarStreams streams = launch(plan, image, runtime_, progress);
  errors_ = streams.errors;
  // The guest says something every few seconds.
  const Duration silence_limit =
      std::clamp<Duration>(patience(), std::chrono::seconds(7), StreamLink::usual_silence_limit);
  auto link = std::make_unique<StreamLink>(std::move(streams.out), std::move(streams.in), StreamLink::End::daemon,
                                           silence_limit);
  std::vector<CopiedFolder> copies = plan.copies;
  if (!copies.empty()) copies.front().host_path = runtime_.link_folder();
  for (CopiedFolder& copy : copies) copy.host_path = HostPath(real_path_so_far(copy.host_path));
  files_ = std::make_shared<FileSync>(link->take_bulk_stream(), std::move(copies));
  link->start();
  return link;
}

void RemoteInstance::finish_setup(wire::Setup& setup, bool has_cache) const {
  append_all(setup.home, private_files_);
  setup.has_cache = has_cache;
  files_->set_cache(has_cache);
}

std::string content_cache_name(const SandboxPlan& plan) {
  return cat("keepup-cache-", sha256_hex(cat(plan.host.user.uid, ' ', plan.workspace)).substr(0, 16));
}

std::string own_architecture() {
  utsname system{};
  uname(&system);
  return replace_all(replace_all(system.machine, "x86_64", "amd64"), "aarch64", "arm64");
}

}  // namespace keepup
