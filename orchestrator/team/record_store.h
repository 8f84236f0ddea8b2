// Reads a project's signed records of published and activated profiles, and verifies them.
#pragma once

#include "team/roster.h"
#include "team/version.h"

namespace keepup {

constexpr std::int64_t record_format = 1;
constexpr std::size_t largest_record = std::size_t{4} << 20U;

struct Record {
  std::int64_t number = 0;
  std::string path;
  std::string text;  // as it was signed, whatever line ends git gave it
  Json body;         // null if the file cannot be read

  bool is(std::string_view action) const { return body["action"].text() == action; }
  const std::string& version() const { return body["version"].text(); }
};

// The result of checking a record on this machine.
struct Verification {
  std::string problem;             // empty when the record is sound
  bool vouched = false;            // signed by someone with the role for it or, with no roster, made here
  std::optional<Version> version;  // what it publishes or activates, when it is sound
};

// The records of one profile: .keepup/published/NAME/0001.json and on, each with its signature in a .sig file.
class RecordStore {
 public:
  RecordStore(const Caller& caller, std::string name);

  const std::string& folder() const { return folder_; }
  std::string path_of(std::int64_t number) const;
  std::vector<Record> records() const;

  // The newest activation, or a newer record that cannot be read and so might be one.
  std::optional<Record> last_activation() const;

  Verification check(const Record& record, const std::optional<Roster>& roster) const;

  // The file whose presence says that a record was made on this machine.
  std::string local_mark(const std::string& text) const;

 private:
  std::vector<std::int64_t> numbers() const;
  Record read(std::int64_t number) const;
  void require_form(const Record& record) const;
  void require_signer(const Record& record, const Version& version, const Roster& roster) const;

  const Caller& caller_;
  std::string name_;
  std::string folder_;
};

}  // namespace keepup
