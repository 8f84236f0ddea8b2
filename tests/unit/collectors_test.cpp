#include "catch.h"
#include "cli/collectors/ocsf.h"
#include "cli/collectors/otlp.h"
#include "fixtures.h"
#include "rules/login_crossings.h"
#include "store/cursor.h"

using namespace keepup;

namespace {

// A log in memory, with one run that has its container.
struct CollectedLog {
  CollectedLog() {
    RunEvent run{.command = "make all", .workspace = "/project", .user = "ada"};
    run.sandbox.summary.backend = "docker";
    run.sandbox.image = "tools:1";
    append_event(database, "run1", run);
    append_event(database, "run1", StartEvent{{"c0ffee", "sha256:1234"}});
  }

  ExportedRecord newest() {
    ExportedRecord found;
    export_with_runs(database, {.last = 1}, [&](const ExportedRecord& one) { found = one; });
    return found;
  }
  Json ocsf(const LogEvent& event, const std::string& run = "run1") {
    append_event(database, run, event);
    return cli::ocsf_event(newest(), {"desk", "9.9"});
  }
  // The attributes of the resource and of the record, by name.
  Json otlp(const LogEvent& event) {
    append_event(database, "run1", event);
    const Json resource_logs = cli::otlp_logs(newest(), {"desk", "9.9"})["resourceLogs"].list().at(0);
    Json found = resource_logs["scopeLogs"].list().at(0)["logRecords"].list().at(0);
    Json::List attributes = found["attributes"].list();
    append_all(attributes, resource_logs["resource"]["attributes"].list());
    for (const Json& attribute : attributes) found.set(attribute["key"].text(), attribute["value"].dump());
    return found;
  }
  // The numbers of the records in the next batch.
  std::vector<std::int64_t> advance(LogCursor& cursor, const LogFilter& filter = {}, const BatchBounds& bounds = {}) {
    std::vector<std::int64_t> numbers;
    cursor = export_batch(database, cursor, filter, bounds, [&](const ExportedRecord& one) {
               numbers.push_back(one.record["seq"].integer());
             }).end;
    return numbers;
  }

  Scratch state;
  Database database{state.path("."), Database::Missing::treat_as_empty};
};

using RecordNumbers = std::vector<std::int64_t>;

DecisionEvent denial_of(Crossing crossing) {
  return {std::move(crossing), Effect::deny, DecidedBy::rule, "no-way", "it is not wanted"};
}

}  // namespace

TEST_CASE_METHOD(CollectedLog, "in OCSF a denied connection has its server, rule, user and container") {
  const Json event = ocsf(denial_of(network_crossing({"files.test", 8443})));
  CHECK(event["type_uid"].integer() == 400101);
  CHECK(event["dst_endpoint"].dump() == R"({"hostname":"files.test","port":8443})");
  CHECK(event["action_id"].integer() == 2);
  CHECK(event["policy"]["name"].text() == "no-way");
  CHECK(event["status_detail"].text() == "it is not wanted");
  CHECK(event["actor"]["user"]["name"].text() == "ada");
  CHECK(event["actor"]["process"]["container"].dump() ==
        R"({"uid":"c0ffee","image":{"uid":"sha256:1234","name":"tools:1"},"runtime":"docker"})");
  CHECK(event["metadata"]["sequence"].integer() == 3);
  CHECK(event["metadata"]["uid"].text() == verify_log(database, "").head);
  CHECK(contains(event["metadata"]["profiles"].strings(), "security_control"));
  CHECK(event["unmapped"]["decided_by"].text() == "rule");

  const Json allowed = ocsf(DecisionEvent{network_crossing({"127.0.0.1", 80}), Effect::allow});
  CHECK(allowed["action_id"].integer() == 1);
  CHECK(allowed["status_id"].is_null());
  CHECK(allowed["dst_endpoint"].dump() == R"({"ip":"127.0.0.1","port":80})");
}

TEST_CASE_METHOD(CollectedLog, "OCSF's activity follows a request's method and a write's verb") {
  const Endpoint forge{"forge.test", 443};
  const Json request = ocsf(denial_of(request_crossing("DELETE", forge, "/a b")));
  CHECK(request["type_uid"].integer() == 400202);
  CHECK(request["http_request"].dump() ==
        R"({"http_method":"DELETE","url":{"hostname":"forge.test","port":443,"path":"/a b"}})");
  const Json unlisted = ocsf(denial_of(request_crossing("PATCH", forge, "/")));
  CHECK(unlisted["type_uid"].integer() == 400299);
  CHECK(unlisted["activity_name"].text() == "PATCH");
  CHECK(unlisted["http_request"]["http_method"].is_null());
  CHECK(ocsf(denial_of(push_crossing(forge, "/app.git", "refs/heads/main")))["type_uid"].integer() == 400206);

  Crossing write = write_crossing("/project/.git/config");
  for (const auto& [verb, type] :
       {std::pair{"mkdir", 100101}, {"write", 100103}, {"rmdir", 100104}, {"chmod", 100107}}) {
    write.args = {verb, write.target};
    CHECK(ocsf(denial_of(write))["type_uid"].integer() == type);
  }
  write.args = {"rename", "/project/.git/config.lock", write.target};
  CHECK(ocsf(denial_of(setting_crossing(write, "core.pager", "a/b")))["file"].dump() ==
        R"({"name":"config","path":"/project/.git/config","type_id":0})");
}

TEST_CASE_METHOD(CollectedLog, "a host goes in the OCSF field that can hold it") {
  for (const auto& [host, field] : {std::pair{"files_1.test", "hostname"},
                                    {"[secret:KEY].test", "name"},
                                    {"2001:0db8:0000:0000:0000:0000:0000:0001", "ip"},
                                    {"0000:0000:0000:0000:0000:ffff:192.0.2.100", "name"}}) {
    CHECK(ocsf(denial_of(network_crossing({host, 80})))["dst_endpoint"].dump() ==
          Json::object({{field, host}, {"port", 80}}).dump());
  }
}

TEST_CASE_METHOD(CollectedLog, "OCSF has a connection's bytes and failure, and a command's exit") {
  ConnectionEvent connection{"files.test", 80, "127.0.0.2", 3, 10, 200, 7};
  const Json traffic = ocsf(connection);
  CHECK(traffic["type_uid"].integer() == 400106);
  CHECK(traffic["traffic"].dump() == R"({"bytes":210,"bytes_out":10,"bytes_in":200})");
  CHECK(traffic["dst_endpoint"]["ip"].text() == "127.0.0.2");
  CHECK(traffic["duration"].is_null());
  CHECK(traffic["unmapped"]["duration_ms"].integer() == 7);
  connection.error = "refused";
  connection.count = 1;
  const Json failure = ocsf(connection);
  CHECK(failure["duration"].integer() == 7);
  CHECK(failure["type_uid"].integer() == 400104);
  CHECK(failure["status_detail"].text() == "refused");

  const Json ending = ocsf(ExitEvent{3, wire::Outcome::exited, 40});
  CHECK(ending["type_uid"].integer() == 100702);
  CHECK(ending["exit_code"].integer() == 3);
  CHECK(ending["status"].text() == "Failure");
  CHECK(ending["process"]["cmd_line"].text() == "make all");
}

TEST_CASE_METHOD(CollectedLog, "the user is whoever acted, and a service has its own container") {
  const AnswerEvent answer{.id = "keepup:network:a.test:80", .answered_by = {DecidedBy::resolve, "bob"}};
  CHECK(ocsf(answer)["actor"]["user"]["name"].text() == "bob");
  CHECK(ocsf(DraftEvent{.name = "agent", .actor = Person{.name = "cy"}}, "")["actor"]["user"]["name"].text() == "cy");
  CHECK(ocsf(DraftEvent{.action = DraftAction::activate, .name = "agent"}, "")["type_uid"].integer() == 300410);
  ServiceEvent service{.service = "db"};
  service.sandbox.ids.container_id = "beef";
  CHECK(ocsf(service)["process"]["container"]["uid"].text() == "beef");
  CHECK(otlp(service)["container.id"].text() == R"({"stringValue":"beef"})");
}

TEST_CASE_METHOD(CollectedLog, "a record from a later release, or a damaged one, still comes out") {
  append_record(database, "run1", "teleport", R"({"to":"the moon"})");
  const Json event = cli::ocsf_event(newest(), {});
  CHECK(event["type_uid"].integer() == 99);
  CHECK(event["activity_name"].text() == "teleport");
  CHECK(event["unmapped"].dump() == R"({"to":"the moon"})");
  CHECK_THAT(cli::otlp_logs(newest(), {}).dump(), says(R"({"key":"keepup.to","value":{"stringValue":"the moon"}})"));
  for (const char* name : {"decision", "run", "exit", "connection", "changes", "history", "route", "draft"}) {
    append_record(database, "other", name, "not JSON");
    CHECK(cli::ocsf_event(newest(), {})["metadata"]["event_code"].text() == name);
    CHECK_THAT(cli::otlp_logs(newest(), {}).dump(), says(cat("keepup.", name)));
  }
}

TEST_CASE_METHOD(CollectedLog, "OTLP has conventional names, integers as text, and keepup's names for the rest") {
  const Json request = otlp(denial_of(request_crossing("PURGE", {"forge.test", 443}, "/a")));
  CHECK(request["timeUnixNano"].text() == cat(newest().time_ms * 1'000'000));
  CHECK(request["severityNumber"].integer() == 13);
  CHECK(request["server.port"].text() == R"({"intValue":"443"})");
  CHECK(request["http.request.method"].text() == R"({"stringValue":"_OTHER"})");
  CHECK(request["http.request.method_original"].text() == R"({"stringValue":"PURGE"})");
  CHECK(request["security_rule.name"].text() == R"({"stringValue":"no-way"})");
  CHECK(request["container.image.name"].text() == R"({"stringValue":"tools:1"})");
  CHECK(request["keepup.seq"].text() == R"({"intValue":"3"})");
  CHECK(request["keepup.args"].text() == R"({"arrayValue":{"values":[{"stringValue":"PURGE"},{"stringValue":"/a"}]}})");
  CHECK(request["keepup.sandbox.version"].is_null());

  const Json route = otlp(RouteEvent{.upstream = "https://api.test/v1", .input_tokens = 5, .cost_usd = 0.5});
  CHECK(route["severityNumber"].integer() == 9);
  CHECK(route["server.address"].text() == R"({"stringValue":"api.test"})");
  CHECK(route["gen_ai.usage.input_tokens"].text() == R"({"intValue":"5"})");
  CHECK(route["keepup.cost_usd"].text() == R"({"doubleValue":0.5})");
  CHECK(otlp(RepeatsEvent{{{"a", 2}}})["keepup.attempts"].text() ==
        R"({"kvlistValue":{"values":[{"key":"a","value":{"intValue":"2"}}]}})");
}

TEST_CASE("a cursor is a number and a hash, and nothing else") {
  const std::string hash(64, 'a');
  CHECK(parse_cursor(cat(" 12:", upper(hash), "\n")).text() == cat("12:", hash));
  CHECK(parse_cursor(LogCursor{}.text()).hash.empty());
  for (const std::string& text : {cat("12"), hash, cat("-1:", hash), cat("0:", hash), cat("12:", hash.substr(1)),
                                  cat("12:", hash, "\n13:", hash), cat("99999999999999999999:", hash)})
    CHECK_THROWS_WITH(parse_cursor(text), says("is not a cursor"));
}

TEST_CASE_METHOD(CollectedLog, "a cursor moves past what does not match, but not past --until") {
  append_event(database, "run1", denial_of(write_crossing("/a")));
  append_event(database, "run1", ExitEvent{});
  database.execute("UPDATE log SET time = seq * 1000");
  LogCursor cursor;
  CHECK(advance(cursor, {.until_ms = 2000}) == RecordNumbers{1, 2});
  CHECK(advance(cursor, {.effect = Effect::deny}) == RecordNumbers{3});
  CHECK(cursor.seq == 4);
  CHECK(advance(cursor).empty());
  CHECK(starting_cursor(database, {}).seq == 0);
  CHECK(starting_cursor(database, {.since_ms = 3000}).seq == 2);
  CHECK(starting_cursor(database, {.since_ms = 9000}).seq == 4);
  CHECK(starting_cursor(database, {.effect = Effect::deny, .last = 5}).seq == 2);
}

TEST_CASE_METHOD(CollectedLog, "a batch is bounded in records and in bytes") {
  for (int i = 0; i < 1000; ++i) append_event(database, "run1", ExitEvent{});
  for (int i = 0; i < 3; ++i) append_event(database, "run1", DownEvent{.reason = std::string(600'000, 'x')});
  LogCursor cursor;
  CHECK(advance(cursor).size() == 1000);
  CHECK(advance(cursor) == RecordNumbers{1001, 1002, 1003, 1004});
  CHECK(advance(cursor) == RecordNumbers{1005});
}

TEST_CASE_METHOD(CollectedLog, "a follower waits for a new run's container, but not for long") {
  const BatchBounds following{.awaits_containers = true};
  append_event(database, "run2", RunEvent{});
  LogCursor cursor;
  CHECK(advance(cursor, {}, following) == RecordNumbers{1, 2});
  CHECK(advance(cursor, {}, following).empty());
  append_event(database, "run2", StartEvent{});
  append_event(database, "run3", RunEvent{});
  CHECK(advance(cursor, {}, following) == RecordNumbers{3, 4});
  database.execute("UPDATE log SET time = time - 6000");
  CHECK(advance(cursor, {}, following) == RecordNumbers{5});
  append_event(database, "run4", RunEvent{.action = wire::Action::check});
  append_event(database, "run5", RunEvent{.action = wire::Action::apply});
  CHECK(advance(cursor, {}, following) == RecordNumbers{6, 7});
}

TEST_CASE_METHOD(CollectedLog, "a cursor outlasts a prune only if nothing after it went") {
  LogCursor behind;
  advance(behind, {}, {.through_seq = 1});
  LogCursor current = behind;
  advance(current);
  CHECK_THROWS_WITH(check_cursor(database, {2, behind.hash}), says("whose record 2 is another one"));
  CHECK_THROWS_WITH(check_cursor(database, {3, current.hash}), says("which has no record 3"));
  prune_log(database, now_ms() + 1000, "ada");
  CHECK(starting_cursor(database, {}).text() == current.text());
  CHECK(advance(current) == RecordNumbers{3});
  CHECK_THROWS_WITH(advance(behind), says("records 2 to 2"));
  CHECK_THROWS_WITH(check_cursor(database, {}), says("records 1 to 2"));
}
