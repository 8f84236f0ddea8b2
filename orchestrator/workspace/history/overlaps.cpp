#include "workspace/history/overlaps.h"

namespace keepup {
namespace {

bool is_same_side(const FileState& one, const FileState& other) { return one.same_state(other); }
bool is_same_side(const std::string& one, const std::string& other) { return one == other; }

// `group` has the positions of the steps, newest first. The change begins with a state that none of them made, and ends
// with one that none went on from. Where that leaves a choice, time decides.
template <class Changes>
void join_group(const std::vector<Step>& steps, std::vector<Changes>& changes, const std::string& key,
                std::vector<std::size_t> group) {
  const auto at = [&](std::size_t step) -> auto& { return changes[step].at(key); };
  const auto leads_to = [&](std::size_t one, std::size_t next) { return is_same_side(at(one).after, at(next).before); };
  const auto first_or = [&](auto test) {
    const auto found = std::ranges::find_if(group, test);
    return found == group.end() ? group.front() : *found;
  };
  const std::size_t newest = group.front();
  const std::size_t last = first_or([&](std::size_t one) {
    return std::ranges::none_of(group, [&](std::size_t next) { return leads_to(one, next); });
  });
  std::ranges::sort(group, {}, [&](std::size_t step) { return steps[step].began_us; });
  const std::size_t first = first_or([&](std::size_t next) {
    return std::ranges::none_of(group, [&](std::size_t one) { return leads_to(one, next); });
  });
  auto joined = at(last);
  joined.before = at(first).before;
  for (const std::size_t step : group) changes[step].erase(key);
  changes[newest][key] = joined;
}

template <class Changes>
void join_all(const std::vector<Step>& steps, std::vector<Changes>& changes) {
  if (steps.size() < 2) return;
  std::map<std::string, std::vector<std::size_t>> holders;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (const auto& entry : changes[step]) holders[entry.first].push_back(step);
  }
  for (const auto& [key, all] : holders) {
    for (auto next = all.begin(); next != all.end();) {
      std::vector<std::size_t> group{*next++};
      for (std::int64_t began = steps[group.front()].began_us; next != all.end() && steps[*next].ended_us > began;
           ++next) {
        began = std::min(began, steps[*next].began_us);
        group.push_back(*next);
      }
      if (group.size() > 1) join_group(steps, changes, key, std::move(group));
    }
  }
}

}  // namespace

void join_overlapping(const std::vector<Step>& steps, std::vector<FileChanges>& changes) { join_all(steps, changes); }
void join_overlapping(const std::vector<Step>& steps, std::vector<RefMoves>& changes) { join_all(steps, changes); }

}  // namespace keepup
