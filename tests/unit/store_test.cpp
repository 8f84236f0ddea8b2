#include "catch.h"
#include "fixtures.h"
#include "store/export.h"
#include "store/held_requests.h"
#include "store/json_forms.h"

using namespace keepup;

namespace {

// A database in memory.
struct Store {
  void add_runs(int count) {
    for (int i = 0; i < count; ++i) append_event(database, cat("run", i), RunEvent{});
  }
  Approval ask(const std::string& path, const std::string& project = "/project") {
    return request_approval(database, project, {write_crossing(path)});
  }
  Json::List exported(const LogFilter& filter) {
    Json::List records;
    export_records(database, filter, [&](const Json& record) { records.push_back(record); });
    return records;
  }

  Scratch state;
  Database database{state.path("."), Database::Missing::treat_as_empty};
};

}  // namespace

TEST_CASE_METHOD(Store, "an untouched log verifies, and an edited one does not") {
  add_runs(3);
  CHECK(verify_log(database, "").problem.empty());
  database.execute("UPDATE log SET body = '{}' WHERE seq = 2");
  CHECK(verify_log(database, "").problem == "record 2 was edited or moved");
}

TEST_CASE_METHOD(Store, "a record that was cut from the end shows once another follows") {
  add_runs(2);
  database.execute("DELETE FROM log WHERE seq = 2");
  CHECK(verify_log(database, "").problem.empty());
  add_runs(1);
  CHECK(verify_log(database, "").problem == "record 2 is missing");
}

TEST_CASE_METHOD(Store, "a saved head shows that the log was cut short") {
  add_runs(2);
  const std::string head = verify_log(database, "").head;
  CHECK(verify_log(database, head).problem.empty());
  database.execute("DELETE FROM log WHERE seq = 2");
  CHECK_THAT(verify_log(database, head).problem, says("cut short"));
}

TEST_CASE_METHOD(Store, "a pruned log still verifies") {
  add_runs(3);
  CHECK(to_json(prune_log(database, 0, "me")).dump() == R"({"removed":0})");
  CHECK(prune_log(database, now_ms() + 1000, "me").removed == 3);
  const LogIntegrity integrity = verify_log(database, "");
  CHECK(integrity.problem.empty());
  CHECK(integrity.pruned == 3);
}

TEST_CASE_METHOD(Store, "pruning never splits a run") {
  add_runs(2);
  append_event(database, "run1", ExitEvent{});
  database.execute("UPDATE log SET time = seq");
  CHECK(prune_log(database, 3, "me").removed == 1);
}

TEST_CASE_METHOD(Store, "a run is found by the start of its id, if only one has it") {
  add_runs(2);
  CHECK(find_run(database, "last") == "run1");
  CHECK(find_run(database, "run0") == "run0");
  CHECK_THROWS_WITH(find_run(database, "run"), says("ambiguous"));
  CHECK_THROWS_WITH(find_run(database, "other"), says("no run matches"));
}

TEST_CASE_METHOD(Store, "a filter picks decisions by kind and effect") {
  append_event(database, "r", DecisionEvent{write_crossing("/a"), Effect::allow});
  append_event(database, "r", DecisionEvent{write_crossing("/b"), Effect::deny});
  append_event(database, "r", DecisionEvent{network_crossing({"a.test", 1}), Effect::deny});
  CHECK(exported({.effect = Effect::deny}).size() == 2);
  CHECK(exported({.kind = CrossingKind::file_write, .effect = Effect::deny}).at(0)["target"].text() == "/b");
  CHECK(exported({.last = 1}).at(0)["seq"].integer() == 3);
}

TEST_CASE_METHOD(Store, "an exported decision has the container that its run got later") {
  append_event(database, "r", RunEvent{.sandbox = describe_bypass(profile_of("ci"))});
  append_event(database, "r", DecisionEvent{write_crossing("/a")});
  append_event(database, "r", StartEvent{{"container", "image"}});
  const Json sandbox = exported({.only_decisions = true}).at(0)["sandbox"];
  CHECK(sandbox["profile"].text() == "ci");
  CHECK(sandbox["container_id"].text() == "container");
}

TEST_CASE_METHOD(Store, "a kind of record that is not known is exported, and otherwise passed over") {
  append_record(database, "r", "future", R"({"new":1})");
  int events = 0;
  read_events(database, {}, [&](const StoredRecord& /*record*/, const LogEvent& /*event*/) { ++events; });
  CHECK(events == 0);
  CHECK(exported({}).at(0)["new"].integer() == 1);
}

TEST_CASE_METHOD(Store, "a transaction that throws leaves nothing") {
  CHECK_THROWS_AS(database.transaction(Database::Commit::buffered,
                                       [&] {
                                         add_runs(1);
                                         throw Error("stop");
                                       }),
                  Error);
  CHECK(exported({}).empty());
}

TEST_CASE_METHOD(Store, "the same request is merged within a project, and not between two") {
  CHECK(ask("/a").number == ask("/a").number);
  CHECK(ask("/a").short_id != ask("/a", "/other").short_id);
}

TEST_CASE_METHOD(Store, "only the first answer counts") {
  const Approval approval = ask("/a");
  CHECK(resolve_approval(database, approval, {.allow = false}));
  CHECK_FALSE(resolve_approval(database, approval, {.allow = true}));
  CHECK_FALSE(list_grants(database).at(0).allow);
  CHECK_THROWS_WITH(find_pending(database, approval.short_id, "/project"), says("already denied"));
}

TEST_CASE_METHOD(Store, "a full queue drops its oldest request that nobody waits on") {
  const Awaited awaited(database.state_folder(), ask("/held").short_id);
  for (std::size_t i = 0; i <= most_pending_in_project; ++i) ask(cat('/', i));
  CHECK_NOTHROW(find_pending(database, "keepup:fileWrite:/held", "/project"));
  CHECK_THROWS_WITH(find_pending(database, "keepup:fileWrite:/0", "/project"), says("expired"));
}

TEST_CASE_METHOD(Store, "an answer for a folder needs one to have been offered") {
  CHECK_THROWS_WITH(resolve_approval(database, ask("/a/b"), {.allow = true, .whole_folder = true}),
                    says("offers no folder"));
  resolve_approval(database,
                   request_approval(database, "/project", {.crossing = write_crossing("/a/b"), .folder = "/a"}),
                   {.allow = true, .whole_folder = true});
  CHECK(list_grants(database).at(0).crossing == "keepup:fileWrite:/a/");
}

TEST_CASE_METHOD(Store, "a grant serves its own project only") {
  save_grant(database, {.project = "/project", .crossing = "id", .allow = true});
  CHECK(find_grant(database, {"/project"}, {"id"}));
  CHECK_FALSE(find_grant(database, {"/other"}, {"id"}));
}

TEST_CASE_METHOD(Store, "a refusal outranks a grant for the folder, in either order") {
  save_grant(database, {.project = "/project", .crossing = "folder", .allow = true});
  save_grant(database, {.project = "/project", .crossing = "file", .allow = false});
  for (const Strings& ids : {Strings{"folder", "file"}, Strings{"file", "folder"}})
    CHECK(find_grant(database, {"/project"}, ids).value_or(Grant{}).crossing == "file");
}

TEST_CASE_METHOD(Store, "a grant ends with its time or its uses") {
  save_grant(database, {.project = "/project", .crossing = "old", .scope = Scope::project, .expires_ms = 1});
  CHECK_FALSE(find_grant(database, {"/project"}, {"old"}));
  save_grant(database, {.project = "/project", .crossing = "twice", .scope = Scope::project, .uses = 2});
  int uses = 0;
  for (std::optional<Grant> grant; uses < 5 && (grant = find_grant(database, {"/project"}, {"twice"})); ++uses)
    use_grant(database, grant.value_or(Grant{}), {"/project"});
  CHECK(uses == 2);
}

TEST_CASE_METHOD(Store, "a grant for a run stays with the first sandbox that uses it") {
  const std::int64_t number = save_grant(database, {.project = "/project", .crossing = "id", .scope = Scope::run});
  use_grant(database, grant_by_number(database, number).value_or(Grant{}), {"/project", "box", "first"});
  CHECK(find_grant(database, {"/project", "box", "second"}, {"id"}));
  CHECK_FALSE(find_grant(database, {"/project", "other", "third"}, {"id"}));
  end_grants(database, {"/project", "box", "second"}, true);
  CHECK_FALSE(find_grant(database, {"/project", "box", "second"}, {"id"}));
}

TEST_CASE("an answer with a time or several uses is not for once") {
  Answer answer{.uses = 3};
  answer.choose_scope(std::nullopt);
  CHECK(answer.scope == Scope::project);
  CHECK_THROWS_WITH(answer.choose_scope(Scope::once), says("contradict"));
}

TEST_CASE("every decider is read back from its text, and an unknown one is kept") {
  for (std::size_t index = 0; index < names_of(DecidedBy{}).size(); ++index) {
    Decider decider(static_cast<DecidedBy>(index));
    if (decider.is_person()) decider.user = "a:b";
    CHECK(Decider::parse(decider.text()) == decider);
  }
  CHECK(name_of(DecidedBy::api) == "api");
  CHECK(Decider::parse("oracle:me").text() == "oracle:me");
  CHECK_FALSE(Decider::parse("oracle:me").is_person());
}

TEST_CASE("what each release stored is written back as it was") {
  const std::string release = GENERATE(as<std::string>{}, "0.1.0", "0.2.0");
  const Scratch scratch;
  scratch.write("keepup.db",
                read_file(cat(KEEPUP_SOURCE "/tests/fixtures/", release, "/state/keepup.db")).value_or(""));
  Database database(scratch.path(""), Database::Missing::create);
  std::int64_t records = 0;
  read_events(database, {}, [&](const StoredRecord& record, const LogEvent& event) {
    ++records;
    std::string written = to_json(event).dump();
    // These two members are newer.
    if (release == "0.1.0")
      written = replace_all(replace_all(written, R"("cached_input_tokens":0,)", ""), R"(,"cache":null)", "");
    CHECK(written == record.body);
  });
  CHECK(records > 0);
  CHECK(records == verify_log(database, "").records);
  database.query("SELECT details FROM approvals", {},
                 [](const Row& row) { CHECK(to_json(parse_request(Json::parse(row.text(0)))).dump() == row.text(0)); });
}

TEST_CASE("a database of a newer format is refused") {
  const Scratch scratch;
  Database(scratch.path(""), Database::Missing::create).execute("PRAGMA user_version = 99");
  CHECK_THROWS_WITH(Database(scratch.path(""), Database::Missing::create), says("newer than this keepup"));
}

TEST_CASE("a database that was deleted while open takes no more records") {
  const Scratch scratch;
  Database database(scratch.path(""), Database::Missing::create);
  CHECK_NOTHROW(append_event(database, "", DownEvent{}));
  remove_tree(scratch.path("keepup.db"));
  CHECK_THROWS_WITH(append_event(database, "", DownEvent{}), says("deleted or replaced"));
}

TEST_CASE("a sandbox is live from its announcement until its daemon ends") {
  const Scratch scratch;
  {
    const DaemonFolder daemon(scratch.path(""));
    daemon.announce({.summary = {.id = "box"}, .job = "job"});
    CHECK(is_live_sandbox(scratch.path(""), "box"));
    CHECK(live_sandboxes(scratch.path(""), "another job").empty());
  }
  CHECK(live_sandboxes(scratch.path("")).empty());
}

TEST_CASE("a folder's project is the innermost workspace that holds it") {
  CHECK(own_project({"/none/a", "/none/a/b", "/none/c"}, "/none/a/b/src") == 1U);
  CHECK_FALSE(own_project({"/none/a"}, "/none/ab"));
}
