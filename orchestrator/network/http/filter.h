// A filter sees one request and its reply as they pass through the proxy. All that differs between the proxy's uses is
// in filters.
#pragma once

#include "network/http/request_body.h"

namespace keepup {

class Destination;

// A request as the server will get it.
struct Outgoing {
  HttpHead head;
  const Destination* destination = nullptr;
  bool sends_body = true;
  bool needs_plain_reply = false;  // the filters have to read the reply, so it is unpacked if it comes compressed
};

// The functions are called in this order, and each does nothing by default. Any but `on_end` may throw a Refusal.
class ProxyFilter {
 public:
  enum class Head { pass, again };
  enum class Release {
    pause,  // the server has gone quiet
    end     // of the reply, or of a WebSocket frame
  };

  virtual ~ProxyFilter() = default;

  // Asked before the request, and ten times a second while it lasts. False ends the connection.
  virtual bool is_still_allowed() const { return true; }
  // Called before anything leaves.
  virtual void admit(HttpHead& /*request*/, RequestBody& /*body*/) {}
  virtual void prepare(Outgoing& /*request*/) {}
  // Called before the last of a body leaves, if the sandbox took its time to send it. Without this second look, it
  // could have many requests admitted, and complete them once a budget is spent.
  virtual void confirm() {}
  // `again` drops this reply, and starts once more at `prepare`. It is for when `can_repeat` is true.
  virtual Head on_head(HttpHead& /*reply*/, bool /*can_repeat*/) { return Head::pass; }
  // A piece of the reply's body, which may be changed or held back.
  virtual void on_data(std::string& /*bytes*/) {}
  // Gives what was held back, or as much of it as may go now.
  virtual std::string release(Release /*why*/) { return {}; }
  // True to have the reply read to its end even after the client has gone.
  virtual bool needs_whole_reply() const { return false; }
  // Called however the exchange has ended. The status is 0 when no reply came.
  virtual void on_end(long /*status*/) {}
};

using ProxyFilters = std::vector<std::unique_ptr<ProxyFilter>>;

template <class... Filters>
ProxyFilters proxy_filters(Filters... filters) {
  ProxyFilters all;
  (all.push_back(std::make_unique<Filters>(std::move(filters))), ...);
  return all;
}

}  // namespace keepup
