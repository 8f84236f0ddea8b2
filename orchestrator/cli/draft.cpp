#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "cli/command.h"
#include "cli/context.h"
#include "cli/report.h"
#include "cli/review_formats.h"
#include "client/terminal.h"
#include "review/draft_test.h"
#include "review/release.h"
#include "review/summary.h"
#include "store/json_forms.h"

namespace keepup::cli {
namespace {

using review::Draft;

template <int (*run)(const Arguments&, const Draft&)>
int with_draft(const Arguments& arguments) {
  Caller caller = current_caller();
  if (exists(child_of(layer_folder(caller, Layer::project), "roster.yaml")))
    print_notice("warning: .keepup/roster.yaml is ignored: a repository cannot give roles");
  Database database(caller.folders.state, Database::Missing::create);
  try {
    return run(arguments, Draft(std::move(caller), arguments.operand, database));
  } catch (const review::Forbidden& error) {
    write_all(STDERR_FILENO, render_error(error));
    return exit_status::denied;
  }
}

int show_review(const Arguments& arguments, const Draft& draft) {
  const std::string format = arguments.has("--json")       ? "json"
                             : arguments.has("--markdown") ? "markdown"
                                                           : lower(arguments.get("--format"));
  if (!contains(std::array{"", "text", "json", "markdown"}, format))
    throw Error(cat("--format: unknown format '", format, "'"), "use text, json or markdown");
  const Json summary = review::summarize(draft, draft.version());
  format == "json" ? print_json(summary)
                   : print(format == "markdown" ? review_as_markdown(summary) : review_as_text(summary));
  return 0;
}

int test(const Arguments& arguments, const Draft& draft) {
  std::signal(SIGPIPE, SIG_IGN);
  const Fd stop = stop_signals();
  const bool json = arguments.has("--json");
  std::string output;
  const StreamCallbacks callbacks{.on_output =
                                      [&](int stream, std::string_view bytes) {
                                        return json ? (output.append(bytes), true) : write_all(stream, bytes);
                                      },
                                  .on_notice = print_notice,
                                  .cancel_when = {{stop.get(), POLLIN, 0}}};
  const DraftEvent entry =
      review::test_draft(draft,
                         {invocation_of(arguments), arguments.command, arguments.all("--file"),
                          arguments.has("--allow-writes"), arguments.has("--allow-secrets"), arguments.get("--key")},
                         callbacks);
  const DraftTestResult result = entry.result.value_or(DraftTestResult{});
  const bool passed = result.passed;
  const std::string verdict = passed ? "passed" : cat("failed (", name_of(result.outcome), ")");
  json ? print_json(to_json(entry).set("output", output))
       : print_notice(cat("the test of ", draft.name(), " version ", short_version(entry.version), ' ', verdict));
  if (signalfd_siginfo caught{}; wait_readable(stop.get(), {}) && read(stop.get(), &caught, sizeof caught) > 0) {
    return exit_status::signal_base + static_cast<int>(caught.ssi_signo);
  }
  const auto status = static_cast<int>(result.status);
  return status != 0 || passed ? status : exit_status::denied;
}

int report_record(const Arguments& arguments, const Draft& draft, const DraftEvent& entry, const char* done) {
  const std::string folder = relative_to(parent_of(entry.path), draft.caller().workspace);
  arguments.has("--json")
      ? print_json(to_json(entry))
      : print_line(cat(done, ' ', draft.name(), " version ", short_version(entry.version), "; commit ", folder));
  return 0;
}

int publish(const Arguments& arguments, const Draft& draft) {
  return report_record(arguments, draft, review::publish(draft, arguments.get("--key")), "published");
}

int activate(const Arguments& arguments, const Draft& draft) {
  return report_record(arguments, draft, review::activate(draft, arguments.second_operand, arguments.get("--key")),
                       "activated");
}

int discard(const Arguments& arguments, const Draft& draft) {
  const DraftEvent entry = review::discard(draft, arguments.get("--key"));
  arguments.has("--json") ? print_json(to_json(entry))
                          : print_line(cat("discarded the draft ", draft.name(), "; a copy is in ", entry.path));
  return 0;
}

int history(const Arguments& arguments, const Draft& draft) {
  const Json::List records = review::history_of(draft);
  if (records.empty() && draft.file().empty())
    throw Error(cat("nothing is named '", draft.name(), "' in this project"), "see 'keepup profile list'");
  Table rows{{"N", "TIME", "ACTION", "VERSION", "REPLACES", "BY", ""}};
  for (const Json& one : records) {
    const std::string doubt = one["verified"].boolean()  ? ""
                              : one["problem"].is_null() ? "not verified: there is no roster"
                                                         : one["problem"].text();
    rows.push_back({one["number"].plain(), one["time"].text(), one["action"].text(),
                    short_version(one["version"].text()), short_version(one["replaces"].text()),
                    one["actor"]["name"].text(), cat(one["active"].boolean() ? "active " : "", doubt)});
  }
  arguments.has("--json") ? print_json(records)
  : records.empty()       ? print_line("nothing is published")
                          : print_table(rows);
  return 0;
}

}  // namespace

Commands draft_commands() {
  const std::vector<Option> signing{{"--key", "FILE", "your SSH key, when there is a roster"}, json_option()};
  std::vector<Option> test_options{{"--file", "PATH", "show it only these files, instead of the workspace"},
                                   {"--allow-writes", "", "let it write the workspace; for owners"},
                                   {"--allow-secrets", "", "let it use its routes and variables; for owners"}};
  std::ranges::copy_if(profile_options(), std::back_inserter(test_options), [](const Option& option) {
    return contains(std::array{"--timeout", "--backend", "--trust"}, option.names);
  });
  test_options.insert(test_options.end(), signing.begin(), signing.end());
  return {{"draft review",
           "Show what a draft would grant, against the active version",
           "keepup draft review agent --markdown",
           with_draft<show_review>,
           {{"--format", "FORMAT", "text (the default), json or markdown"},
            {"--markdown", "", "print Markdown, for a pull request"},
            json_option()},
           "NAME"},
          {"draft test", "Run a draft read-only, with no network or secrets", "keepup draft test agent -- make check",
           with_draft<test>, test_options, "NAME", "CMD"},
          {"draft publish", "Write a signed record of a tested draft", "keepup draft publish agent",
           with_draft<publish>, signing, "NAME"},
          {"draft activate", "Make a published version the one that runs", "keepup draft activate agent 3fa9c1",
           with_draft<activate>, signing, "NAME [VERSION]"},
          {"draft discard", "Remove a draft; published versions stay", "keepup draft discard agent",
           with_draft<discard>, signing, "NAME"},
          {"draft history",
           "List a profile's records, and verify each",
           "keepup draft history agent",
           with_draft<history>,
           {json_option()},
           "NAME"}};
}

}  // namespace keepup::cli
