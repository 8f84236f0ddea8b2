// The filter that keeps secrets out of replies: out of their heads, their bodies, and any range of those.
#pragma once

#include "network/http/filter.h"
#include "network/logins/scrubber.h"

namespace keepup {

class SecretScrub : public ProxyFilter {
 public:
  using Secrets = std::function<std::shared_ptr<const SecretSpellings>()>;
  // It has to come after the filter that puts a secret in, which may just have fetched a new one.
  explicit SecretScrub(Secrets current) : current_(std::move(current)) {}

  void prepare(Outgoing& request) override;
  Head on_head(HttpHead& reply, bool can_repeat) override;
  void on_data(std::string& bytes) override;
  std::string release(Release why) override;

 private:
  // "bytes=FIRST-LAST". With no `first`, `last` counts from the end.
  struct Range {
    std::optional<std::int64_t> first;
    std::optional<std::int64_t> last;
  };

  void widen_range(HttpHead& request);
  void narrow_range(HttpHead& reply);
  void cut_to_range(std::string& bytes);

  Secrets current_;
  std::shared_ptr<const SecretSpellings> secrets_;
  Scrubber scrubber_{nullptr};
  std::optional<Range> wanted_;
  std::uint64_t to_skip_ = 0;
  std::uint64_t to_keep_ = UINT64_MAX;
};

}  // namespace keepup
