#include <unistd.h>

#include "base/names.h"
#include "base/path.h"
#include "cli/context.h"
#include "cli/patch_view.h"
#include "cli/report.h"
#include "client/session.h"
#include "client/terminal.h"
#include "store/json_forms.h"

namespace keepup::cli {
namespace {

using wire::HistoryVerb;

HistoryAnswer ask_history(HistoryVerb verb, const Arguments& arguments, wire::DiffForm form = wire::DiffForm::list) {
  constexpr std::size_t longest_message = 1000;
  wire::HistoryRequest request{.verb = verb,
                               .invocation = invocation_of(arguments),
                               .step = arguments.operand,
                               .since = arguments.has("--since"),
                               .all = arguments.has("--all"),
                               .dry_run = arguments.has("--dry-run"),
                               .force = arguments.has("--force"),
                               .form = form,
                               .message = arguments.get("--message")};
  if (request.message.size() > longest_message)
    throw Error(cat("--message: the text has ", request.message.size(), " bytes"),
                cat("use at most ", longest_message));
  if (arguments.has_operand && arguments.operand.empty())
    throw Error("the step or run is empty", "give its id, or leave it out for the newest");
  for (const std::string& path : arguments.command) {
    if (path.empty()) throw Error("a path is empty", "name a file or folder, or '.' for this one");
    // The last name is not resolved: it may be a symlink that the run made.
    const std::string full = absolute_path(path, request.invocation.folder);
    const bool is_relative = !path.starts_with('/');
    request.paths.push_back(is_relative ? full
                                        : child_of(best_effort::real_path_so_far(parent_of(full)), base_name(full)));
  }
  return attend_history(std::move(request));
}

Json step_json(const wire::StepSummary& step) {
  return Json::object({{"id", step.id},
                       {"run", Json::or_null(step.run)},
                       {"time", format_time(step.time_ms)},
                       {"command", step.command},
                       {"changes", step.changes},
                       {"undone", step.is_undone},
                       {"staged", step.is_staged},
                       {"message", Json::or_null(step.message)},
                       {"interrupted", step.is_interrupted}});
}

Json steps_json(const wire::HistoryReport& report) {
  Json::List steps;
  for (const wire::StepSummary& step : report.steps) steps.push_back(step_json(step));
  return steps;
}

void print_steps(const wire::HistoryReport& report) {
  constexpr std::size_t longest_command = 100;
  Table rows{{"STEP", "RUN", "TIME", "CHANGES", "STATE", "COMMAND"}};
  for (const wire::StepSummary& step : report.steps) {
    const char* state = step.is_staged        ? "staged"
                        : step.is_undone      ? "undone"
                        : step.is_interrupted ? "interrupted"
                                              : "";
    rows.push_back({step.id, step.run, format_time(step.time_ms), cat(step.changes), state,
                    cat(step.message, step.message.empty() ? "" : ": ", abridged(step.command, longest_command))});
  }
  print_table(rows);
}

int finish_with_notes(const wire::HistoryReport& report) {
  flush_output();
  for (const std::string& note : report.notes) print_notice(note);
  return report.status;
}

int show_history(const Arguments& arguments) {
  const wire::HistoryReport report = ask_history(HistoryVerb::list, arguments).report;
  if (arguments.has("--json")) {
    print_json(steps_json(report));
  } else {
    report.steps.empty() ? print_notice("this project has no steps yet") : print_steps(report);
  }
  return finish_with_notes(report);
}

int show_diff(const Arguments& arguments) {
  using wire::DiffForm;
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  const DiffForm form = arguments.has("--json")   ? DiffForm::list
                        : arguments.has("--stat") ? DiffForm::line_counts
                        : is_terminal             ? DiffForm::readable_patch
                                                  : DiffForm::full_patch;
  auto [report, patch] = ask_history(HistoryVerb::diff, arguments, form);
  if (form == DiffForm::list) {
    print_json(Json::object({{"changes", to_json(report.changes)}, {"refs", to_json(report.refs)}}));
    return finish_with_notes(report);
  }
  for (const wire::RefChange& ref : report.refs) report.notes.push_back(describe_ref(ref));
  if (report.steps.empty()) report.notes.emplace_back("no run in this project has changes that are not undone");
  if (form == DiffForm::line_counts) print_line_counts(report.lines);
  if (form == DiffForm::full_patch) print_patch(patch);
  if (form == DiffForm::readable_patch) page_patch(patch, std::exchange(report.notes, {}));
  return finish_with_notes(report);
}

std::string describe_landing(const wire::HistoryReport& report) {
  constexpr std::size_t longest_command = 60;
  const wire::StepSummary& oldest = report.steps.back();
  const auto later = std::ranges::count_if(
      report.steps, [&](const auto& step) { return step.run != oldest.run && !step.run.empty(); });
  const std::string what =
      cat(abridged(oldest.command, longest_command), later > 0 ? cat(" and ", counted(later, "later step")) : "", ": ");
  if (report.made_step.empty()) return cat(what, "nothing was changed");
  return cat(what, report.changes.empty() ? "git's state" : counted(std::ssize(report.changes), "file"),
             " changed; 'keepup undo ", report.made_step, "' takes this back");
}

// For `undo` and `apply`. `done` is the verb's past tense.
int land(HistoryVerb verb, const char* done, const Arguments& arguments) {
  const wire::HistoryReport report = ask_history(verb, arguments).report;
  if (arguments.has("--json")) {
    Json::List conflicts;
    for (const auto& [path, reason] : report.conflicts)
      conflicts.push_back(Json::object({{"path", path}, {"reason", reason}}));
    print_json(Json::object({{"step", Json::or_null(report.made_step)},
                             {"steps", steps_json(report)},
                             {"changes", to_json(report.changes)},
                             {"refs", to_json(report.refs)},
                             {"conflicts", std::move(conflicts)}}));
  } else if (!report.conflicts.empty()) {
    for (const auto& [path, reason] : report.conflicts) print_notice(cat("conflict in ", path, ": ", reason));
    print_notice(
        "nothing was changed; name the other paths after '--', or pass --force to overwrite these, which an undo takes "
        "back");
  } else if (arguments.has("--dry-run")) {
    constexpr std::array verbs{"would add", "would change", "would delete"};
    for (const auto& change : report.changes)
      print_line(cat(verbs.at(static_cast<std::size_t>(change.change)), ' ', change.path,
                     change.is_protected ? " (protected)" : ""));
    for (const wire::RefChange& ref : report.refs) print_line(cat("would move ", describe_ref(ref)));
    if (report.changes.empty()) print_line("no file would change");
  } else if (!report.steps.empty()) {
    for (const wire::RefChange& ref : report.refs) print_line(describe_ref(ref));
    print_line(cat(done, ' ', describe_landing(report)));
  }
  return finish_with_notes(report);
}

int checkpoint(const Arguments& arguments) {
  const wire::HistoryReport report = ask_history(HistoryVerb::checkpoint, arguments).report;
  if (arguments.has("--json")) {
    print_json(steps_json(report));
  } else {
    report.steps.empty() ? print_line("the workspace is saved; there is no change to make a step of")
                         : print_steps(report);
  }
  return finish_with_notes(report);
}

int discard(const Arguments& arguments) {
  const wire::HistoryReport report = ask_history(HistoryVerb::discard, arguments).report;
  if (arguments.has("--json")) {
    print_json(Json::object({{"steps", steps_json(report)}, {"changes", to_json(report.changes)}}));
  } else {
    print_line(cat("discarded the stage of ", report.steps.front().run, ", with ",
                   counted(std::ssize(report.changes), "changed file")));
  }
  return finish_with_notes(report);
}

int clean(const Arguments& arguments) {
  const wire::HistoryReport report = ask_history(HistoryVerb::clean, arguments).report;
  Json::List list;
  Table rows{{"WHAT", "SIZE", "FREED", "PROJECT"}};
  for (const auto& [project, what, bytes, freed] : report.disk) {
    list.push_back(Json::object({{"project", project}, {"what", what}, {"bytes", bytes}, {"freed", freed}}));
    rows.push_back({what, rough_size(bytes), arguments.has("--dry-run") ? "-" : rough_size(freed), project});
  }
  arguments.has("--json") ? print_json(list) : print_table(rows);
  return finish_with_notes(report);
}

}  // namespace

Commands history_commands() {
  const Option since{"--since", "", "also every later step"};
  const Option dry_run{"--dry-run", "", "say what would change, and change nothing"};
  const Option force{"--force", "", "on a conflict, overwrite; what is overwritten is saved first"};
  std::vector<Option> apply_options{dry_run, force, json_option()};
  std::ranges::copy_if(profile_options(), std::back_inserter(apply_options), [](const Option& option) {
    return option.key == "approval" || option.key == "wait" || option.names == "--trust" ||
           option.names == "-p,--profile";
  });
  return {{"history",
           "List this project's steps, newest first",
           "keepup history",
           show_history,
           {{"--all", "", "also what changed outside any sandbox"}, json_option()}},
          {"diff",
           "Show what a run or a step changed, as a patch",
           "keepup diff last --stat -- src",
           show_diff,
           {since, {"--stat", "", "only count the lines of each file"}, json_option()},
           "[STEP]",
           "PATH"},
          {"undo",
           "Take back a run or a step",
           "keepup undo",
           [](const Arguments& arguments) { return land(HistoryVerb::undo, "undid", arguments); },
           {since, {"--all", "", "also what was changed outside the sandbox meanwhile"}, dry_run, force, json_option()},
           "[STEP]",
           "PATH"},
          {"checkpoint",
           "End the running commands' steps here, and save the workspace",
           "keepup checkpoint -m 'tests pass'",
           checkpoint,
           {{"-m,--message", "TEXT", "a name for the step that ends"}, json_option()}},
          {"apply", "Merge what a staged run changed into the workspace", "keepup apply",
           [](const Arguments& arguments) { return land(HistoryVerb::apply, "applied", arguments); },
           std::move(apply_options), "[RUN]", "PATH"},
          {"discard", "Drop what a staged run changed", "keepup discard", discard, {json_option()}, "[RUN]"},
          {"clean",
           "Free what this project's history, stages, caches and set-up take",
           "keepup clean --dry-run",
           clean,
           {{"--dry-run", "", "only say what they take"},
            {"--all", "", "of every project that has a history"},
            json_option()}}};
}

}  // namespace keepup::cli
