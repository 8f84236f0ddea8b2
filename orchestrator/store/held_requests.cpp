#include "store/held_requests.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"

namespace keepup {
namespace {

Fd open_held_file(const std::string& state_folder, int flags) {
  return Fd(open(child_of(state_folder, "held-requests").c_str(), O_RDONLY | O_CLOEXEC | flags, 0600));
}

struct flock byte_of_request(const std::string& short_id, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = parse_integer(short_id, 16).value_or(0), .l_len = 1};
}

}  // namespace

Awaited::Awaited(const std::string& state_folder, const std::string& short_id)
    : file_(open_held_file(state_folder, O_CREAT)) {
  struct flock lock = byte_of_request(short_id, F_RDLCK);
  fcntl(file_.get(), F_OFD_SETLK, &lock);
}

HeldRequests::HeldRequests(const std::string& state_folder) : file_(open_held_file(state_folder, 0)) {}

bool HeldRequests::contains(const std::string& short_id) const {
  struct flock lock = byte_of_request(short_id, F_WRLCK);
  return fcntl(file_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace keepup
