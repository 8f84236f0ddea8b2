#include "review/draft.h"

#include "base/files.h"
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

Draft::Draft(Caller caller, std::string name, Database& database)
    : caller_(std::move(caller)),
      name_(std::move(name)),
      roster_(read_roster(caller_)),
      store_(caller_, draft_name(name_)),
      database_(database) {}

std::string Draft::file() const {
  for (const char* ending : {".yaml", ".yml"}) {
    std::string path = cat(layer_folder(caller_, Layer::project), "/profiles/", name_, ending);
    if (file_info(path)) return path;
  }
  return {};
}

Version Draft::version() const {
  if (file().empty())
    throw Error(cat("there is no draft named '", name_, "'"),
                cat("write .keepup/profiles/", name_, ".yaml, or use 'keepup profile learn'"));
  try {
    const Profile profile = merge_chain(profile_chain(name_, caller_.workspace, Layer::project, caller_), caller_);
    check_consistency(profile);
    return open_version(content_of(profile, caller_), file(), caller_);
  } catch (const Error& error) {
    throw error.at("the draft is invalid");
  }
}

std::optional<Version> Draft::active() const {
  const auto record = store_.last_activation();
  return record ? store_.check(*record, roster_).version : std::nullopt;
}

std::vector<Record> Draft::publications() const {
  std::vector<Record> records = store_.records();
  std::erase_if(records,
                [&](const Record& record) { return !record.is("publish") || !store_.check(record, roster_).vouched; });
  return records;
}

Strings Draft::published_versions() const {
  Strings versions;
  for (const Record& record : publications()) versions.push_back(record.version());
  return versions;
}

DraftBase Draft::base() const {
  const Strings published = published_versions();
  const auto current = active();
  const auto source = read_layer_file(cat("profiles/", name_), Layer::project, caller_);
  return {.published = published.empty() ? "" : published.back(),
          .active = current ? current->id : "",
          .file = source ? version_of(sorted(yaml::to_json(*source->root))) : ""};
}

std::optional<DraftEvent> Draft::last_test(const std::string& version) const {
  std::optional<DraftEvent> last;
  for (DraftEvent& entry : entries()) {
    if (entry.result && (version.empty() || entry.version == version)) last = std::move(entry);
  }
  return last;
}

std::string Draft::objection(const std::string& version) const {
  const auto test = last_test(version);
  const DraftBase now = base();
  if (!test || !test->result) {
    const auto other = last_test("");
    if (!other) return "untested: it has not been tested in this checkout";
    return other->base.value_or(DraftBase{}).file != now.file
               ? "stale: it was edited since its test, so this version is untested"
               : "stale: its base has moved: a file that it extends or refers to has changed since its test";
  }
  if (!test->result->passed) return cat("untested: its last test failed (", name_of(test->result->outcome), ")");
  const DraftBase then = test->base.value_or(DraftBase{});
  if (then.published != now.published)
    return cat("stale: its base has moved: version ", short_version(now.published), " was published since its test");
  if (then.active != now.active && now.active != now.published)
    return "stale: its base has moved: another version was activated since its test";
  return {};
}

DraftEvent Draft::act(DraftAction action, const std::string& key_file,
                      const std::function<void(const Actor&, DraftEvent&)>& work) const {
  DraftEvent entry{action, name_, caller_.workspace};
  try {
    const Actor actor(caller_, roster_, key_file);
    entry.actor = actor.person();
    work(actor, entry);
    return entry;
  } catch (const Error& error) {
    entry.outcome = DraftOutcome::refused;
    entry.reason = error.what();
    log(entry);
    throw;
  }
}

void Draft::log(const DraftEvent& entry) const { append_event(database_, "", entry, Database::Commit::on_disk); }

std::vector<DraftEvent> Draft::entries() const { return draft_events(database_, caller_.workspace, name_); }

}  // namespace keepup::review
