#include "review/release.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "digest/state_names.h"
#include "git/index.h"
#include "git/layout.h"
#include "review/summary.h"
#include "store/json_forms.h"
#include "team/owner_grants.h"
#include "team/project_identity.h"

namespace keepup::review {
namespace {

// In one checkout, people take turns. Between checkouts, two records of one number are a conflict for git to show.
Fd take_turn(const Draft& draft) {
  Fd lock(open(layer_folder(draft.caller(), Layer::project).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(lock.get(), LOCK_EX);
  return lock;
}

void require_role(const Draft& draft, const Actor& actor, const Version& version) {
  const Strings grants = owner_grants(version, draft.sensitive_tools());
  if (!grants.empty()) actor.require(Role::owner, cat("approve ", join(grants, ", ")));
}

void require_tested(const Draft& draft, const std::string& version, const std::string& more_advice) {
  const std::string objection = draft.objection(version);
  if (!objection.empty())
    throw Error(cat("the draft ", draft.name(), " is ", objection),
                cat("run 'keepup draft test ", draft.name(), "'", more_advice));
}

void write_record(const Draft& draft, const Actor& actor, DraftEvent& entry, const Json& details) {
  const RecordStore& store = draft.store();
  const std::vector<Record> records = store.records();
  const std::int64_t number = records.empty() ? 1 : records.back().number + 1;
  const DraftBase base = draft.base();
  const std::string& replaced =
      base.active.empty() && entry.action == DraftAction::publish ? base.published : base.active;
  Json body = Json::object({{"format", record_format},
                            {"action", name_of(entry.action)},
                            {"name", draft.name()},
                            {"number", number},
                            {"project", project_identity(draft.caller())},
                            {"time", format_time(now_ms())},
                            {"actor", to_json(actor.person())},
                            {"version", entry.version},
                            {"replaces", Json::or_null(replaced)}});
  const std::string text = cat(body.merge(details).dump(2), '\n');
  if (text.size() > largest_record)
    throw Error(cat("the record would be larger than ", format_size(largest_record)), "shorten the instructions");
  const std::string signature = actor.sign(text);

  const std::string path = store.path_of(number);
  make_own_folder(store.folder());
  entry.replaces = replaced;
  entry.path = path;
  draft.log(entry);
  if (signature.empty()) {
    make_folders(parent_of(store.local_mark(text)), 0700);
    write_file(store.local_mark(text), "", 0600);
  } else {
    replace_file(cat(path, ".sig"), signature);
  }
  replace_file(path, text);
}

Record chosen_publication(const Draft& draft, std::string reference) {
  std::vector<Record> found = draft.publications();
  if (reference.empty() && !draft.file().empty()) {
    reference = draft.version().id;
    if (!contains(draft.published_versions(), reference)) {
      const char* other = found.empty() ? "" : "; or name a version from 'keepup draft history'";
      require_tested(draft, reference, cat(" and publish it", other));
      throw Error(cat("the draft ", draft.name(), " is not published"),
                  cat("run 'keepup draft publish ", draft.name(), "'", other));
    }
  }
  std::erase_if(found, [&](const Record& record) { return !record.version().starts_with(lower(reference)); });
  const std::string hint =
      cat("'keepup draft history ", draft.name(), "' lists the versions, and what is wrong with any");
  if (found.empty())
    throw Error(cat("no verified, published version of ", draft.name(), " matches '", reference, "'"), hint);
  const auto differs = [&](const Record& record) { return record.version() != found.back().version(); };
  if (!reference.empty() && std::ranges::any_of(found, differs))
    throw Error(cat("'", reference, "' is ambiguous"), hint);
  return found.back();
}

// The person that the draft names, else the first to test it; empty if neither tells.
std::string author_of(const Draft& draft) {
  try {
    if (const Profile profile = draft.version().profile; !profile.setting("provenance.author").value.empty())
      return profile.setting("provenance.author").value;
  } catch (const Error&) {
    // An invalid draft can be discarded too.
  }
  std::string first;
  for (const DraftEvent& entry : draft.entries()) {
    if (entry.action == DraftAction::discard || entry.action == DraftAction::publish) first.clear();
    if (entry.action == DraftAction::test && first.empty()) first = entry.actor.value_or(Person{}).name;
  }
  return first;
}

}  // namespace

DraftEvent publish(const Draft& draft, const std::string& key_file) {
  return draft.act(DraftAction::publish, key_file, [&](const Actor& actor, DraftEvent& entry) {
    actor.require(Role::admin, "publish");
    const Fd turn = take_turn(draft);
    const Version version = draft.version();
    entry.version = version.id;
    require_role(draft, actor, version);
    if (contains(draft.published_versions(), version.id)) {
      throw Error(cat("version ", short_version(version.id), " of ", draft.name(), " is already published"),
                  cat("'keepup draft activate ", draft.name(), "' makes it current"));
    }
    require_tested(draft, version.id, "");
    const Json summary = summarize(draft, version);
    const DraftEvent test = draft.last_test(version.id).value_or(DraftEvent{});
    write_record(
        draft, actor, entry,
        Json::object(
            {{"diff", summary["diff"]},
             {"grants", summary["access"]},
             {"budget", summary["budget"]},
             {"test", to_json(test.result.value_or(DraftTestResult{})).set("by", test.actor.value_or(Person{}).name)},
             {"content", version.content}}));
  });
}

DraftEvent activate(const Draft& draft, const std::string& reference, const std::string& key_file) {
  return draft.act(DraftAction::activate, key_file, [&](const Actor& actor, DraftEvent& entry) {
    actor.require(Role::admin, "activate");
    const Fd turn = take_turn(draft);
    const Record publication = chosen_publication(draft, reference);
    entry.version = publication.version();
    require_role(draft, actor, open_version(publication.body["content"], publication.path, draft.caller()));
    write_record(draft, actor, entry, Json::object({{"publication", publication.number}}));
  });
}

DraftEvent discard(const Draft& draft, const std::string& key_file) {
  return draft.act(DraftAction::discard, key_file, [&](const Actor& actor, DraftEvent& entry) {
    const Fd turn = take_turn(draft);
    const std::string file = draft.file();
    if (file.empty()) throw Error(cat("there is no draft named '", draft.name(), "'"), "see 'keepup profile list'");
    const std::string& workspace = draft.caller().workspace;
    const std::string author = author_of(draft);
    // With no author known, a draft that git does not track has never left this checkout.
    const bool is_own = author.empty() ? tracked_files(workspace, git_layout(workspace), {file}).empty()
                                       : author == actor.person().name;
    if (!is_own) actor.require(Role::admin, cat("discard a draft of ", author.empty() ? "someone else" : author));
    actor.prove();
    make_own_folder(parent_of(file));
    const std::string kept = cat(project_folder(draft.caller()), "/discarded/", draft.name(), '-', now_ms(), ".yaml");
    make_folders(parent_of(kept), 0700);
    write_file(kept, read_file(file).value_or(""), 0600);
    entry.path = kept;
    draft.log(entry);
    if (unlink(file.c_str()) != 0) throw system_error(cat("cannot remove ", file));
  });
}

}  // namespace keepup::review
