// Holds the part of an instance that is the same wherever the guest cannot see this machine's files: its link is the
// container's own stream, and its folders are copies.
#pragma once

#include "backend/backend.h"
#include "backend/remote/file_sync.h"
#include "backend/runtime_folder.h"

namespace keepup {

class RemoteInstance : public Instance {
 public:
  std::unique_ptr<wire::Link> start(const SandboxPlan& plan, const Image& image, const Progress& progress) final;
  HostPath shared_folder() const final { return runtime_.link_folder(); }
  std::shared_ptr<FileSync> files() const final { return files_; }
  // Nothing of the host's is mounted.
  void verify(const SandboxPlan& /*plan*/, const wire::Ready& /*ready*/) final {}
  bool keeps_inodes(const wire::Ready& /*ready*/) const final { return !has_other_runtime_; }
  // The guest ends all inside when its link closes. Whatever is left can reach neither this machine nor a network.
  void kill() final {}
  void end() final {}

 protected:
  explicit RemoteInstance(HostPath folder) : runtime_(std::move(folder)) {}

  // What the guest, or its runtime, has printed as an error.
  std::string far_errors() const { return errors_ ? errors_->text() : ""; }
  // For `adjust`.
  void finish_setup(wire::Setup& setup, bool has_cache) const;

 private:
  // Fills the runtime folder, makes the container and starts the guest in it.
  virtual FarStreams launch(const SandboxPlan& plan, const Image& image, RuntimeFolder& runtime,
                            const Progress& progress) = 0;
  virtual Duration patience() const = 0;

  RuntimeFolder runtime_;
  std::shared_ptr<FarErrors> errors_;
  std::shared_ptr<FileSync> files_;
  std::vector<wire::HomeEntry> private_files_;
  bool has_other_runtime_ = false;
};

// The name of the cache of a workspace's contents. It is the same for every state folder, since CI jobs have new ones.
std::string content_cache_name(const SandboxPlan& plan);

// This machine's, as Go names it. The guest is a program for that one.
std::string own_architecture();

}  // namespace keepup
