// Packs what a container on another machine must hold before its guest starts: the guest itself, the generated files of
// /etc, a service's own files, and the folders for the copies with the places that others are mounted at.
#pragma once

#include "backend/runtime_folder.h"
#include "engine/tar.h"

namespace keepup {

// Those of the plan's copied files that can be part of an image. The guest writes the others, in its private folders.
std::vector<Bind> boot_files(const SandboxPlan& plan);
std::vector<wire::HomeEntry> private_copied_files(const SandboxPlan& plan);

// Each goes in at its guest path. A folder goes with all that is in it.
void add_to_archive(TarWriter& tar, const std::vector<Bind>& files);
void add_guest_and_copies(TarWriter& tar, const SandboxPlan& plan);

}  // namespace keepup
