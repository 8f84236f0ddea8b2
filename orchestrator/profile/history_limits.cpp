#include "profile/history_limits.h"

#include "profile/values.h"

namespace keepup {

void HistoryLimits::read(const yaml::Node& node) {
  if (node.is_empty()) return;
  if (!node.is_map()) {
    throw Error(cat(node.place, ": 'history' takes keep, max_size and max_file here"),
                "to turn history on or off, set 'history: true' or 'history: false' in a profile");
  }
  node.allow_only({"keep", "max_size", "max_file"});
  const auto size = [](const std::string& text) { return size_limit(text); };
  if (!node["keep"].is_empty()) keep_ms = node["keep"].parse(time_limit).count();
  if (!node["max_size"].is_empty()) max_size = node["max_size"].parse(size);
  if (!node["max_file"].is_empty()) max_file = node["max_file"].parse(size);
}

HistoryLimits load_history_limits(const Caller& caller) {
  HistoryLimits limits;
  for (const Layer layer : {Layer::system, Layer::user}) {
    if (const auto source = read_layer_file("config", layer, caller)) limits.read((*source->root)["history"]);
  }
  return limits;
}

}  // namespace keepup
