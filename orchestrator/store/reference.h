// Finds the request or grant that a user means by an id, or by the start of one.
#pragma once

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace keepup {

// The approvals or grants that `reference` names: a short id, the start of one, or a stable id, which means the
// caller's own project if several have it. Throws when that leaves more than one crossing.
template <class Item>
std::vector<Item> select_by_reference(std::vector<Item> items, const std::string& reference,
                                      const std::string& project) {
  std::erase_if(items, [&](const Item& item) {
    return reference.empty() || (item.crossing != reference && !item.short_id.starts_with(reference));
  });
  if (std::ranges::any_of(items,
                          [&](const Item& item) { return item.crossing == reference && item.project == project; })) {
    std::erase_if(items, [&](const Item& item) { return item.project != project; });
  }
  Strings choices;
  for (const Item& item : items) add_unique(choices, cat(item.short_id, " (", item.project, ")"));
  if (choices.size() > 1) throw Error(cat("'", reference, "' is ambiguous"), cat("use one of: ", join(choices, ", ")));
  return items;
}

}  // namespace keepup
