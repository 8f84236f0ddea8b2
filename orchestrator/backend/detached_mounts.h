// Prepares bind mounts for a guest to attach. Bubblewrap could make them, but it reads the whole mount table again for
// each one, and that is most of its time.
#pragma once

#include "backend/runtime_folder.h"

namespace keepup {

// A bind mount that is attached nowhere yet.
struct DetachedMount {
  GuestPath guest_path;
  Fd mount;
};

// True with CAP_SYS_ADMIN. Without that, even root needs a user namespace to mount in.
bool may_mount();

// Makes each as bubblewrap would: with what is mounted beneath its source, and with no working setuid bits or devices.
// Gives none if any cannot be made, as before Linux 5.12. Bubblewrap then makes them all, or says why it cannot.
std::vector<DetachedMount> detach_mounts(const std::vector<Bind>& binds);

}  // namespace keepup
