#include "review/draft.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/catalog.h"
#include "profile/consistency.h"
#include "store/log.h"
#include "yaml/convert.h"

namespace keepup::review {

const std::string& draft_name(const std::string& name) {
  if (!is_plain_name(name) || name.starts_with('.') || !is_profile_name(name)) {
    throw Error(cat("'", name, "' is not a draft's name"),
                "give the NAME of .keepup/profiles/NAME.yaml, in up to 64 letters, digits, '-', '_' and '.'");
  }
  if (is_built_in_profile(name))
    throw Error(cat("the name '", name, "' is reserved for a built-in profile"), "choose another");
  return name;
}

Draft::Draft(Site site, std::string name, Database& database)
    : site_(std::move(site)),
      name_(std::move(name)),
      roster_(read_roster(site_)),
      shelf_(site_, draft_name(name_)),
      database_(database) {}

std::string Draft::file() const {
  for (const char* ending : {".yaml", ".yml"}) {
    std::string path = cat(site_.layer_folder(Layer::project), "/profiles/", name_, ending);
    if (file_info(path)) return path;
  }
  return {};
}

Version Draft::version() const {
  if (file().empty())
    throw Error(cat("there is no draft named '", name_, "'"),
                cat("write .keepup/profiles/", name_, ".yaml, or use 'keepup profile learn'"));
  try {
    const Profile profile = merge_chain(profile_chain(name_, site_.workspace, Layer::project, site_), site_);
    check_consistency(profile);
    return open_version(content_of(profile, site_), file(), site_);
  } catch (const Error& error) {
    throw error.at("the draft is invalid");
  }
}

std::optional<Version> Draft::active() const {
  const auto record = shelf_.last_activation();
  return record ? shelf_.check(*record, roster_).version : std::nullopt;
}

std::vector<Record> Draft::publications() const {
  std::vector<Record> records = shelf_.records();
  std::erase_if(records,
                [&](const Record& record) { return !record.is("publish") || !shelf_.check(record, roster_).vouched; });
  return records;
}

Strings Draft::published_versions() const {
  Strings versions;
  for (const Record& record : publications()) versions.push_back(record.version());
  return versions;
}

Json Draft::base() const {
  const Strings published = published_versions();
  const auto current = active();
  const auto source = read_layer_file(cat("profiles/", name_), Layer::project, site_);
  return Json::object({{"published", published.empty() ? Json() : Json(published.back())},
                       {"active", current ? Json(current->id) : Json()},
                       {"file", source ? Json(version_of(sorted(yaml::to_json(*source->root)))) : Json()}});
}

Json Draft::last_test(const std::string& version) const {
  Json last;
  for (Json& entry : entries()) {
    if (!entry["result"].is_null() && (version.empty() || entry["version"].text() == version)) last = std::move(entry);
  }
  return last;
}

std::string Draft::objection(const std::string& version) const {
  const Json test = last_test(version);
  const Json now = base();
  const auto moved = [&](const Json& tested, const char* part) {
    return tested["base"][part].text() != now[part].text();
  };
  if (test.is_null()) {
    const Json other = last_test("");
    if (other.is_null()) return "untested: it has not been tested in this checkout";
    return moved(other, "file")
               ? "stale: it was edited since its test, so this version is untested"
               : "stale: its base has moved: a file that it extends or refers to has changed since its test";
  }
  if (!test["result"]["passed"].boolean())
    return cat("untested: its last test failed (", test["result"]["outcome"].text(), ")");
  if (moved(test, "published"))
    return cat("stale: its base has moved: version ", short_version(now["published"].text()),
               " was published since its test");
  if (moved(test, "active") && now["active"].text() != now["published"].text())
    return "stale: its base has moved: another version was activated since its test";
  return {};
}

Json Draft::act(const std::string& action, const std::string& key_file,
                const std::function<void(const Actor&, Json&)>& work) const {
  Json entry = Json::object({{"action", action}, {"name", name_}, {"project", site_.workspace}, {"outcome", "done"}});
  try {
    const Actor actor(site_, roster_, key_file);
    work(actor, entry.set("actor", actor.to_json()));
    return entry;
  } catch (const Error& error) {
    log(entry.set("outcome", "refused").set("reason", error.what()));
    throw;
  }
}

void Draft::log(const Json& entry) const { append_record(database_, "", "draft", entry, Database::Commit::on_disk); }

Json::List Draft::entries() const {
  Json::List found;
  database_.query(
      "SELECT body FROM log WHERE run = '' AND event = 'draft' AND body ->> 'project' = ? AND body ->> 'name' = ? "
      "AND body ->> 'outcome' = 'done' ORDER BY seq",
      {site_.workspace, name_}, [&](const Row& row) { found.push_back(Json::parse_or_null(row.text(0))); });
  return found;
}

}  // namespace keepup::review
