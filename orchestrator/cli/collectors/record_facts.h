// Reads out of a log record what both OTLP and OCSF have fields for.
#pragma once

#include "store/export.h"

namespace keepup::cli {

// The program that writes the export. The log itself names neither a machine nor a release.
struct Exporter {
  std::string host_name;
  std::string version;
};
Exporter this_exporter();

// The server that a record is about. Each member is empty where the record does not say.
struct ServerAddress {
  std::string host;
  std::optional<std::int64_t> port;
  std::string method;
  std::string path;  // of a request, or of the repository that is pushed to
  std::string ref;
};
// For a connection, a route, and a decision on a connection, a request or a push. A target may have been cut short or
// have a secret replaced, so it is taken apart and not checked.
ServerAddress server_of(const Json& record);

// The kind of crossing that a decision is about; nothing for another record, or a kind from a later release.
std::optional<CrossingKind> decided_kind(const Json& record);
// The file that a record is about; empty if there is none.
std::string path_of_record(const Json& record);
// The person who acted, or else the one who began the run.
std::string user_of(const ExportedRecord& exported);
// A service's own container, and for any other record that of its run.
const Json& sandbox_of(const ExportedRecord& exported);
// One short line for a person to read.
std::string short_message(const Json& record);

enum class Concern {
  none,
  refusal,  // keepup stopped something, or something failed
  breach    // the fence may not have held
};
Concern concern_of(const Json& record);

// An object of those members that are neither null nor empty text; null if that leaves none.
Json known_members(Json::Members members);
// Removes a member and gives it, so that what is left over at the end is what has no field of its own.
Json take_member(Json& object, std::string_view name);

}  // namespace keepup::cli
