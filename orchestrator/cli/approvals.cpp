#include "cli/context.h"
#include "cli/report.h"
#include "cli/watch.h"
#include "gate/describe.h"
#include "gate/redactor.h"
#include "store/json_forms.h"

namespace keepup::cli {
namespace {

int list(const Arguments& arguments) {
  const std::vector<Approval> approvals = list_approvals(*open_database(), arguments.has("--all"));
  if (arguments.has("--json")) {
    print_json(to_json_list(approvals));
    return 0;
  }
  if (approvals.empty()) print_line("nothing is pending");
  for (const Approval& approval : approvals) {
    print_line(cat(approval.short_id, "  ", name_of(approval.status), approval.is_held ? ", held now" : "", "  ",
                   format_time(approval.asked_ms)));
    for (const std::string& line : describe_approval(approval)) print_line(cat("  ", line));
  }
  return 0;
}

Answer answer_of(const Arguments& arguments) {
  if (arguments.has("--allow") == arguments.has("--deny"))
    throw Error("the answer is missing or contradicts itself", "give one of --allow and --deny");
  Answer answer{.allow = arguments.has("--allow"),
                .whole_folder = arguments.has("--folder"),
                .by = {DecidedBy::resolve, current_user()},
                .reason = Redactor({}, current_environment())(arguments.get("--reason"))};
  if (arguments.has("--for")) answer.lifetime = arguments.parse("--for", parse_duration);
  if (arguments.has("--for") && answer.lifetime.count() == 0)
    throw Error("--for: the time is zero", "write it like 10m or 1h");
  if (arguments.has("--uses")) answer.uses = arguments.parse("--uses", parse_count);
  const auto parse_scope = [](const std::string& text) { return parse_name<Scope>(text, "scope"); };
  answer.choose_scope(arguments.has("--scope") ? std::optional(arguments.parse("--scope", parse_scope)) : std::nullopt);
  return answer;
}

std::string answered_line(const Approval& approval, const Answer& answer) {
  return cat(answer.allow ? "allowed " : "denied ", approval.crossing, " (scope ", name_of(answer.scope), ")");
}

int resolve_all(const Arguments& arguments, Answer answer) {
  const bool is_of_one_kind = arguments.has("--kind");
  const CrossingKind kind = is_of_one_kind ? arguments.parse("--kind", parse_kind) : CrossingKind{};
  const auto database = open_database();
  const std::string project = current_project();
  std::vector<Approval> answered;
  for (const Approval& approval : list_approvals(*database, false)) {
    if (approval.project != project || (is_of_one_kind && approval.request.crossing.kind != kind)) continue;
    answer.whole_folder = arguments.has("--folder") && !approval.request.folder.empty();
    if (!resolve_approval(*database, approval, answer)) continue;
    answered.push_back(approval_by_number(*database, approval.number).value_or(approval));
    if (!arguments.has("--json")) print_line(answered_line(approval, answer));
  }
  if (arguments.has("--json")) print_json(to_json_list(answered));
  if (!arguments.has("--json") && answered.empty()) print_line(cat("nothing is pending in ", project));
  return 0;
}

int resolve(const Arguments& arguments) {
  if (arguments.has("--all") == arguments.has_operand)
    throw Error("keepup approvals resolve needs an ID or --all, and not both", "'keepup approvals list' shows the ids");
  if (arguments.has("--kind") && !arguments.has("--all")) throw Error("--kind goes with --all", "drop it");
  const Answer answer = answer_of(arguments);
  if (arguments.has("--all")) return resolve_all(arguments, answer);
  const auto database = open_database();
  const Approval approval = find_pending(*database, arguments.operand, current_project());
  if (!resolve_approval(*database, approval, answer))
    throw Error(cat("the request ", approval.short_id, " is already answered"), "see 'keepup approvals list --all'");
  if (arguments.has("--json")) {
    print_json(to_json(approval_by_number(*database, approval.number).value_or(approval)));
  } else {
    print_line(answered_line(approval, answer));
  }
  return 0;
}

void print_grants(const std::vector<Grant>& grants, const Arguments& arguments) {
  Json::List all;
  Table rows{{"ID", "ANSWER", "SCOPE", "EXPIRES", "USES", "CROSSING", "PROJECT"}};
  for (const Grant& grant : grants) {
    const Json& one = all.emplace_back(to_json(grant));
    Strings& row = rows.emplace_back();
    for (const char* key : {"short_id", "decision", "scope", "expires", "uses", "id", "project"})
      row.push_back(one[key].is_null() ? "-" : one[key].plain());
  }
  arguments.has("--json") ? print_json(all) : grants.empty() ? print_line("no grants") : print_table(rows);
}

int grants(const Arguments& arguments) {
  print_grants(list_grants(*open_database()), arguments);
  return 0;
}

int revoke(const Arguments& arguments) {
  const std::vector<Grant> revoked =
      revoke_grants(*open_database(), arguments.operand, current_project(), current_user());
  arguments.has("--json") ? print_grants(revoked, arguments) : print_line(cat("revoked ", revoked.front().crossing));
  return 0;
}

}  // namespace

Commands approvals_commands() {
  return {{"approvals list",
           "List the requests that are pending",
           "keepup approvals list --all",
           list,
           {{"--all", "", "answered and expired ones too"}, json_option()}},
          {"approvals resolve",
           "Answer a request",
           "keepup approvals resolve 3fa9c1 --allow --for 1h",
           resolve,
           {{"--allow", "", "allow it"},
            {"--deny", "", "deny it"},
            {"--scope", "SCOPE", "once (the default), run or project"},
            {"--for", "TIME", "let the answer expire; implies --scope project"},
            {"--uses", "N", "let N commands use it; implies --scope project"},
            {"--folder", "", "for a write, answer for its whole folder"},
            {"--reason", "TEXT", "why, for the log"},
            {"--all", "", "answer every pending request of this project"},
            {"--kind", "KIND", "with --all, only network, fileWrite, escalation, command, tool, request, push or sign"},
            json_option()},
           "[ID]"},
          {"approvals watch", "Answer requests in a full-screen view", "keepup approvals watch",
           [](const Arguments& /*none*/) { return watch_approvals(); }},
          {"approvals grants", "List saved answers", "keepup approvals grants", grants, {json_option()}},
          {"approvals revoke",
           "Take a saved answer back",
           "keepup approvals revoke 3fa9c1",
           revoke,
           {json_option()},
           "ID"}};
}

}  // namespace keepup::cli
