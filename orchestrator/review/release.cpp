#include "review/release.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "profile/host/git.h"
#include "profile/host/sensitive.h"
#include "profile/team/powers.h"
#include "profile/team/project_mark.h"
#include "review/summary.h"

namespace keepup::review {
namespace {

// In one checkout, people take turns. Between checkouts, two records of one number are a conflict for git to show.
Fd take_turn(const Draft& draft) {
  Fd lock(open(draft.site().layer_folder(Layer::project).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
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

void write_record(const Draft& draft, const Actor& actor, Json& entry, const Json& details) {
  const Shelf& shelf = draft.shelf();
  const std::vector<Record> records = shelf.records();
  const std::int64_t number = records.empty() ? 1 : records.back().number + 1;
  const Json base = draft.base();
  const Json& replaced =
      base["active"].is_null() && entry["action"].text() == "publish" ? base["published"] : base["active"];
  Json body = Json::object({{"format", record_format},
                            {"action", entry["action"]},
                            {"name", draft.name()},
                            {"number", number},
                            {"project", project_mark(draft.site())},
                            {"time", format_time(now_ms())},
                            {"actor", actor.to_json()},
                            {"version", entry["version"]},
                            {"replaces", replaced}});
  const std::string text = cat(body.merge(details).dump(2), '\n');
  if (text.size() > largest_record)
    throw Error(cat("the record would be larger than ", format_size(largest_record)), "shorten the instructions");
  const std::string signature = actor.sign(text);

  const std::string path = shelf.path_of(number);
  make_own_folder(shelf.folder());
  draft.log(entry.set("replaces", replaced).set("path", path));
  if (signature.empty()) {
    make_folders(parent_of(shelf.local_mark(text)), 0700);
    write_file(shelf.local_mark(text), "", 0600);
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
  for (const Json& entry : draft.entries()) {
    if (entry["action"].text() == "discard" || entry["action"].text() == "publish") first.clear();
    if (entry["action"].text() == "test" && first.empty()) first = entry["actor"]["name"].text();
  }
  return first;
}

}  // namespace

Json publish(const Draft& draft, const std::string& key_file) {
  return draft.act("publish", key_file, [&](const Actor& actor, Json& entry) {
    actor.require(Role::admin, "publish");
    const Fd turn = take_turn(draft);
    const Version version = draft.version();
    entry.set("version", version.id);
    require_role(draft, actor, version);
    if (contains(draft.published_versions(), version.id)) {
      throw Error(cat("version ", short_version(version.id), " of ", draft.name(), " is already published"),
                  cat("'keepup draft activate ", draft.name(), "' makes it current"));
    }
    require_tested(draft, version.id, "");
    const Json summary = summarize(draft, version);
    const Json test = draft.last_test(version.id);
    write_record(draft, actor, entry,
                 Json::object({{"diff", summary["diff"]},
                               {"grants", summary["access"]},
                               {"budget", summary["budget"]},
                               {"test", Json(test["result"]).set("by", test["actor"]["name"])},
                               {"content", version.content}}));
  });
}

Json activate(const Draft& draft, const std::string& reference, const std::string& key_file) {
  return draft.act("activate", key_file, [&](const Actor& actor, Json& entry) {
    actor.require(Role::admin, "activate");
    const Fd turn = take_turn(draft);
    const Record publication = chosen_publication(draft, reference);
    entry.set("version", publication.version());
    require_role(draft, actor, open_version(publication.body["content"], publication.path, draft.site()));
    write_record(draft, actor, entry, Json::object({{"publication", publication.number}}));
  });
}

Json discard(const Draft& draft, const std::string& key_file) {
  return draft.act("discard", key_file, [&](const Actor& actor, Json& entry) {
    const Fd turn = take_turn(draft);
    const std::string file = draft.file();
    if (file.empty()) throw Error(cat("there is no draft named '", draft.name(), "'"), "see 'keepup profile list'");
    const std::string& workspace = draft.site().workspace;
    const std::string author = author_of(draft);
    // With no author known, a draft that git does not track has never left this checkout.
    const bool is_own = author.empty() ? tracked_files(workspace, git_layout(workspace), {file}).empty()
                                       : author == actor.person().name;
    if (!is_own) actor.require(Role::admin, cat("discard a draft of ", author.empty() ? "someone else" : author));
    actor.prove();
    make_own_folder(parent_of(file));
    const std::string kept = cat(project_folder(draft.site()), "/discarded/", draft.name(), '-', now_ms(), ".yaml");
    make_folders(parent_of(kept), 0700);
    write_file(kept, read_file(file).value_or(""), 0600);
    draft.log(entry.set("path", kept));
    if (unlink(file.c_str()) != 0) throw system_error(cat("cannot remove ", file));
  });
}

}  // namespace keepup::review
