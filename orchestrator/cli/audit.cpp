#include "base/files.h"
#include "base/path.h"
#include "cli/collectors/delivery.h"
#include "cli/collectors/feed.h"
#include "cli/collectors/ocsf.h"
#include "cli/collectors/otlp.h"
#include "cli/context.h"
#include "cli/record_formats.h"
#include "cli/report.h"
#include "digest/digest.h"
#include "store/export.h"
#include "store/json_forms.h"
#include "store/log.h"

namespace keepup::cli {
namespace {

enum class Format { jsonl, csv, markdown, summary, github, otlp, ocsf };
constexpr std::array<std::string_view, 7> names_of(Format /*tag*/) {
  return {"jsonl", "csv", "markdown", "summary", "github", "otlp", "ocsf"};
}

// A project that has been removed is still in the log.
std::string project_named(const std::string& typed) {
  const std::string folder = real_path_so_far(absolute_path(typed, current_folder()));
  return is_folder(folder) ? locate_caller(folder, current_environment()).workspace : folder;
}

LogFilter filter_of(const Arguments& arguments, Database& database) {
  LogFilter filter;
  if (arguments.has("--run") || !arguments.operand.empty())
    filter.run = find_run(database, arguments.has("--run") ? arguments.get("--run") : arguments.operand);
  if (arguments.has("--since")) filter.since_ms = arguments.parse("--since", parse_time);
  if (arguments.has("--until")) filter.until_ms = arguments.parse("--until", parse_time);
  if (arguments.has("--last")) filter.last = arguments.parse("--last", parse_count);
  if (arguments.has("--kind")) filter.kind = arguments.parse("--kind", parse_kind);
  if (arguments.has("--project")) filter.project = project_named(arguments.get("--project"));
  const std::string decision = lower(arguments.get("--decision"));
  filter.effect = find_name<Effect>(decision);
  if (arguments.has("--decision") && filter.effect != Effect::allow && filter.effect != Effect::deny) {
    throw Error(cat("--decision: unknown decision '", decision, "'"), "use allow or deny");
  }
  return filter;
}

// The file is made if there is none yet, since records would never arrive in one that is only in memory.
std::unique_ptr<Database> open_to_follow() {
  return std::make_unique<Database>(folders_of(current_environment()).state, Database::Missing::create);
}

// Goes on until it is interrupted, or the reader of stdout has gone.
int follow(const Arguments& arguments) {
  const auto opened = open_to_follow();
  Database& database = *opened;
  LogFilter filter = filter_of(arguments, database);
  do {
    database.require_in_place();
    std::int64_t seen = newest_record(database);
    export_records(database, filter, [&](const Json& record) {
      print(arguments.has("--json") ? json_row(record) : text_row(record));
      seen = std::max(seen, record["seq"].integer());
    });
    flush_output();
    filter.after_seq = seen;
    filter.last = 0;
  } while (!reader_leaves_within(std::chrono::milliseconds(200)));
  return 0;
}

int show(const Arguments& arguments) {
  if (arguments.has("--follow")) return follow(arguments);
  const auto database = open_database();
  const bool json = arguments.has("--json");
  bool any = false;
  export_records(*database, filter_of(arguments, *database), [&](const Json& record) {
    print(json ? cat(any ? ",\n" : "[\n", record.dump()) : text_row(record));
    any = true;
  });
  if (json) print(any ? "\n]\n" : "[]\n");
  return 0;
}

RowFormat row_format(Format format) {
  if (format == Format::otlp || format == Format::ocsf) {
    const auto convert = format == Format::otlp ? otlp_logs : ocsf_event;
    return {"", [convert, exporter = this_exporter()](const ExportedRecord& one) {
              return json_row(convert(one, exporter));
            }};
  }
  const std::array headers{std::string(), csv_header(), markdown_header(), summary_header(), std::string()};
  const std::array rows{json_row, csv_row, markdown_row, summary_row, github_row};
  const auto index = static_cast<std::size_t>(format);
  return {headers.at(index), [row = rows.at(index)](const ExportedRecord& one) { return row(one.record); }};
}

FeedOptions feed_options(const Arguments& arguments) {
  FeedOptions options{.cursor_file = arguments.get("--cursor-file"), .follows = arguments.has("--follow")};
  if (arguments.has("--cursor-file") && options.cursor_file.empty())
    throw Error("--cursor-file: the name is empty", "name a file, which need not exist yet");
  if (!options.cursor_file.empty() && arguments.get("--run") == "last")
    throw Error("'last' is another run each time, so --cursor-file would skip the ones between",
                "name the run by its id");
  if (arguments.has("--after-cursor")) options.after = arguments.parse("--after-cursor", parse_cursor);
  return options;
}

int export_log(const Arguments& arguments) {
  const Format format =
      arguments.has("--format")
          ? arguments.parse("--format", [](const std::string& text) { return parse_name<Format>(text, "format"); })
          : Format::jsonl;
  if (arguments.has("--json") && format != Format::jsonl)
    throw Error(cat("--json contradicts --format ", name_of(format)), "drop one of the two");
  const FeedOptions options = feed_options(arguments);
  const auto database = options.follows ? open_to_follow() : open_database();
  const LogFilter filter = filter_of(arguments, *database);
  const RowFormat rows = row_format(format);
  if (options.follows || options.after || !options.cursor_file.empty()) {
    feed_log(*database, filter, rows, options);
  } else {
    print(rows.header);
    export_with_runs(*database, filter, [&](const ExportedRecord& one) { print(rows.row(one)); });
  }
  return 0;
}

int verify(const Arguments& arguments) {
  const std::string head = lower(arguments.get("--head"));
  if (arguments.has("--head") && !is_sha256(head))
    throw Error(cat("--head: '", head, "' is not a hash"),
                "give the 64 digits that an earlier 'keepup audit verify' printed");
  const LogIntegrity result = verify_log(*open_database(), head);
  if (arguments.has("--json")) {
    print_json(Json::object({{"ok", result.problem.empty()},
                             {"records", result.records},
                             {"pruned", result.pruned},
                             {"head", Json::or_null(result.head)},
                             {"problem", Json::or_null(result.problem)}}));
  } else if (!result.problem.empty()) {
    print_line(cat("the log is not whole: ", result.problem));
  } else {
    print_line(cat("the log is whole: ", result.records, " records",
                   result.pruned > 0 ? cat(" after ", result.pruned, " pruned") : "",
                   result.head.empty() ? "" : ", head ", result.head));
    print_line(head.empty() ? "Not checked: records cut from the end, or a chain rewritten whole. Keep the head "
                              "elsewhere and pass it as --head."
                            : "Not checked: records after the saved head could have been cut off or rewritten.");
  }
  return result.problem.empty() ? 0 : 1;
}

int prune(const Arguments& arguments) {
  if (!arguments.has("--before"))
    throw Error("keepup audit prune needs --before", "for example: keepup audit prune --before 90d");
  const std::int64_t before = arguments.parse("--before", parse_time);
  const auto database = open_database();
  if (const std::string problem = verify_log(*database, "").problem; !problem.empty()) {
    throw Error(cat("the log is not whole: ", problem),
                "pruning could hide that; move keepup.db aside to start a new log");
  }
  const PruneEvent result = prune_log(*database, before, current_user());
  arguments.has("--json") ? print_json(to_json(result)) : print_line(cat("removed ", result.removed, " records"));
  return 0;
}

}  // namespace

Commands audit_commands() {
  const std::vector<Option> filters{
      {"--run", "RUN", "one run: its id, the start of it, or 'last'"},
      {"--since", "TIME", "from a date or time, or that long ago, such as 2h"},
      {"--until", "TIME", "up to that time"},
      {"--kind", "KIND", "decisions on network, fileWrite, escalation, command, tool, request, push or sign"},
      {"--decision", "DECISION", "decisions to allow, or to deny"},
      {"--project", "[DIR]", "only this project, or that folder's"},
      {"--last", "N", "only the newest N records"},
      json_option()};
  std::vector<Option> with_follow = filters;
  with_follow.push_back({"-f,--follow", "", "go on showing new records; with --json, one object on each line"});
  std::vector<Option> with_format = filters;
  append_all(with_format,
             {{"--format", "FORMAT",
               "jsonl (the default), csv or markdown; for collectors, otlp or ocsf; for CI, summary or github"},
              {"-f,--follow", "", "go on writing new records"},
              {"--cursor-file", "FILE", "start after the place that this file holds, and keep it up to date"},
              {"--after-cursor", "SEQ:HASH", "start after the record with this seq and hash"}});
  return {{"audit show", "Show the log", "keepup audit show --run last --decision deny", show, with_follow, "[RUN]"},
          {"audit export", "Write the log as JSON Lines, CSV, Markdown, OTLP or OCSF",
           "keepup audit export --format csv --since 7d", export_log, with_format},
          {"audit verify",
           "Check that no record was edited, removed or moved",
           "keepup audit verify",
           verify,
           {{"--head", "HASH", "a head saved earlier, which the log must still hold"}, json_option()}},
          {"audit prune",
           "Remove the oldest records, leaving a log that verifies",
           "keepup audit prune --before 90d",
           prune,
           {{"--before", "TIME", "a date or time, or that long ago"}, json_option()}}};
}

}  // namespace keepup::cli
