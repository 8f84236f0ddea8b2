#include "guest/remote/remote_end.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "guest/remote/closed_network.h"

namespace keepup::guest {
namespace {

// Inner folders go first, since root has no capability here to enter another user's.
void claim_copy(const std::string& folder, const wire::Setup& setup) {
  for (const std::string& name : list_folder(folder)) claim_copy(child_of(folder, name), setup);
  if (lchown(folder.c_str(), setup.uid, setup.gid) != 0)
    throw system_error(cat("cannot hand over the folder ", folder));
}

// Afterwards the descriptor is the only way to the cache: the folder around it is another user's, and closed.
Fd open_and_lock_cache(const wire::Setup& setup) {
  const std::string around = parent_of(wire::content_cache);
  const uid_t stranger = setup.uid == 65533 ? 65531 : 65533;
  Fd cache(open(wire::content_cache, O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!cache || chmod(around.c_str(), 0) != 0 || chown(around.c_str(), stranger, stranger) != 0)
    throw system_error("cannot put the cache of files out of reach");
  // A volume that cannot be handed over, as on NFS, is used if it is open to all, and otherwise saves nothing.
  const bool is_ours = fchownat(cache.get(), "", setup.uid, setup.gid, AT_EMPTY_PATH) == 0;
  return is_ours || faccessat(cache.get(), ".", W_OK, 0) == 0 ? std::move(cache) : Fd();
}

}  // namespace

RemoteEnd::RemoteEnd(Fd in, Fd out, pid_t carrier)
    : stream_link_(new wire::StreamLink(std::move(in), std::move(out), wire::StreamLink::End::guest)),
      link_(std::unique_ptr<wire::Link>(stream_link_)),
      carrier_(carrier) {}

void RemoteEnd::prepare(const wire::Setup& setup) {
  refuses_ip_sockets_ = setup.is_unprivileged;
  if (!setup.is_unprivileged && setup.outbound != wire::Outbound::untouched) close_network();
  std::vector<sync::Server::Root> roots;
  for (const std::uint8_t comes_back : setup.copies) {
    roots.push_back({wire::copy_folder(roots.size()), comes_back != 0});
    if (!setup.is_unprivileged) claim_copy(roots.back().folder, setup);
  }
  server_.emplace(stream_link_->take_bulk_stream(), roots, setup.has_cache ? open_and_lock_cache(setup) : Fd());
}

void RemoteEnd::start(wire::Ready& ready) {
  if (refuses_ip_sockets_ && Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)))
    throw Error("the network is not closed: an IP socket can still be made");
  ready.variables = to_entries(current_environment());
  stream_link_->start();
  // It lasts until the guest exits.
  std::thread([this] {
    block_all_signals();
    server_.value().serve();
    link_.hang_up();
  }).detach();
}

void RemoteEnd::add_denial(const wire::Denial& denial) {
  const std::string path = child_of(wire::copy_folder(0), wire::denials_name);
  const int flags = O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC | (denial.starts_again ? O_TRUNC : O_APPEND);
  write_all(Fd(open(path.c_str(), flags)).get(), denial.line);
}

}  // namespace keepup::guest
