// Tells the POSTs that only read from the rest, by their bodies. What cannot be told for certain counts as a write.
#pragma once

#include "base/text.h"

namespace keepup {

// True for a JSON request, or a list of them, with nothing but GraphQL queries.
bool is_graphql_query(std::string_view body);
// The start of a GraphQL request's document, to show a person.
std::string graphql_summary(std::string_view body);
// True for a Git LFS batch request that asks where to download objects.
bool is_lfs_download(std::string_view body);
// True for a Git LFS request that asks who holds locks.
bool is_lfs_lock_query(std::string_view body);
// True when a server can take a body of this type for nothing but UTF-8 JSON.
bool is_read_as_json(const std::string& content_type, std::string_view body);

}  // namespace keepup
