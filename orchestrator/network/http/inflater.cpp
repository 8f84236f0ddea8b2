#include "network/http/inflater.h"

#include <zlib.h>

#include "base/error.h"

namespace keepup {

Inflater::Inflater() : state_(std::make_unique<z_stream>()) {
  constexpr int either_header = MAX_WBITS + 32;
  if (inflateInit2(state_.get(), either_header) != Z_OK) throw Error("there is no memory to unpack a body");
}

Inflater::~Inflater() { inflateEnd(state_.get()); }

std::string Inflater::next() {
  std::string piece(std::size_t{64} << 10U, '\0');
  state_->next_in = reinterpret_cast<Bytef*>(input_.data());
  state_->avail_in = static_cast<uInt>(input_.size());
  state_->next_out = reinterpret_cast<Bytef*>(piece.data());
  state_->avail_out = static_cast<uInt>(piece.size());
  for (int result = Z_OK; result != Z_BUF_ERROR && state_->avail_out > 0;) {
    result = inflate(state_.get(), Z_SYNC_FLUSH);
    if (result != Z_OK && result != Z_BUF_ERROR && result != Z_STREAM_END) throw Error("a compressed body is damaged");
    if (result != Z_BUF_ERROR) is_whole_ = result == Z_STREAM_END;
    // Several gzip members may follow each other.
    if (result == Z_STREAM_END) inflateReset(state_.get());
  }
  input_.erase(0, input_.size() - state_->avail_in);
  piece.resize(piece.size() - state_->avail_out);
  return piece;
}

}  // namespace keepup
