#include "team/record_store.h"

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "digest/state_names.h"
#include "team/owner_grants.h"
#include "team/project_identity.h"
#include "team/signature.h"

namespace keepup {
namespace {

std::string text_of(const std::string& path) {
  return replace_all(best_effort::read_file(path, largest_record), "\r\n", "\n");
}

}  // namespace

RecordStore::RecordStore(const Caller& caller, std::string name)
    : caller_(caller),
      name_(std::move(name)),
      folder_(cat(layer_folder(caller, Layer::project), "/published/", name_)) {}

std::string RecordStore::path_of(std::int64_t number) const {
  const std::string digits = cat(number);
  return cat(folder_, '/', std::string(4 - std::min<std::size_t>(digits.size(), 4), '0'), digits, ".json");
}

std::vector<std::int64_t> RecordStore::numbers() const {
  std::vector<std::int64_t> found;
  for (const std::string& file : list_folder(folder_)) {
    const std::int64_t number = parse_integer(file.substr(0, std::min<std::size_t>(file.find('.'), 9))).value_or(0);
    if (number > 0 && file == base_name(path_of(number))) found.push_back(number);
  }
  std::ranges::sort(found);
  return found;
}

Record RecordStore::read(std::int64_t number) const {
  Record record{number, path_of(number), text_of(path_of(number))};
  record.body = Json::parse_or_null(record.text);
  return record;
}

std::vector<Record> RecordStore::records() const {
  std::vector<Record> all;
  for (const std::int64_t number : numbers()) all.push_back(read(number));
  return all;
}

std::optional<Record> RecordStore::last_activation() const {
  for (std::vector<std::int64_t> left = numbers(); !left.empty(); left.pop_back()) {
    Record record = read(left.back());
    if (!record.is("publish") || record.body["content"].is_null()) return record;
  }
  return std::nullopt;
}

std::string RecordStore::local_mark(const std::string& text) const {
  return cat(project_folder(caller_), "/published/", sha256_hex(text));
}

void RecordStore::require_form(const Record& record) const {
  const Json& body = record.body;
  if (body["format"].integer() > record_format) throw Error("it was written by a newer keepup");
  if (!record.is("publish") && !record.is("activate")) throw Error("it is missing or damaged, perhaps by a merge");
  if (body["name"].text() != name_ || body["number"].integer() != record.number)
    throw Error("it was renamed, or copied from another profile");
  if (record.is("publish") && version_of(body["content"]) != record.version())
    throw Error("it was edited: its content is not its version's");
}

// The signer's role comes from the roster. If the record's own claim counted, any member could sign as an owner.
void RecordStore::require_signer(const Record& record, const Version& version, const Roster& roster) const {
  const Json& actor = record.body["actor"];
  if (actor["key"].is_null()) throw Error(cat("it is not signed, and ", roster.path, " is in force"));
  const Person* signer = roster.find(actor["key"].text());
  if (signer == nullptr)
    throw Error(cat("the key of ", actor["name"].text(), ", who signed it, is not in ", roster.path));
  if (!is_signed_by(record.text, text_of(cat(record.path, ".sig")), signer->key)) {
    throw Error("its signature does not match: it was edited or forged");
  }
  if (signer->role == Role::member) throw Error(cat(signer->name, ", who signed it, is a member in ", roster.path));
  if (const Strings grants = signer->role == Role::owner ? Strings{} : owner_grants(version, roster.sensitive_tools);
      !grants.empty()) {
    throw Error(cat(signer->name, ", who signed it, is an admin, and only an owner can approve ", join(grants, ", ")));
  }
  if (!has_project_identity(caller_, record.body["project"])) throw Error("it was made for another project");
}

Verification RecordStore::check(const Record& record, const std::optional<Roster>& roster) const {
  const Record publication = record.is("activate") ? read(record.body["publication"].integer()) : record;
  const Record* blamed = &record;
  try {
    require_form(record);
    require_form(*(blamed = &publication));
    if (!publication.is("publish") || publication.version() != record.version())
      throw Error("it is not the version that was activated");
    Verification verification{.vouched = true,
                              .version = open_version(publication.body["content"], publication.path, caller_)};
    for (const Record* one : {&record, &publication}) {
      blamed = one;
      if (roster) require_signer(*one, *verification.version, *roster);
      if (!roster && !exists(local_mark(one->text))) verification.vouched = false;
    }
    return verification;
  } catch (const Error& error) {
    return {cat(relative_to(blamed->path, caller_.workspace), ": ", error.what())};
  }
}

}  // namespace keepup
