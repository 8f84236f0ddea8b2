#include "gate/advice.h"

#include "base/json.h"
#include "base/path.h"
#include "gate/describe.h"
#include "plan/plan.h"
#include "rules/escalation.h"
#include "rules/login_crossings.h"
#include "store/grants.h"

namespace keepup {
namespace {

constexpr std::size_t most_explained = 20;

std::string write_flag(const std::string& path, const DenialSetting& setting) {
  const std::string& workspace = setting.workspace;
  const bool is_read_only = setting.mode == SandboxMode::read_only;
  if (setting.is_remote) return is_read_only && is_within(path, workspace) ? "--sandbox workspace-write" : "";
  const std::string git = child_of(workspace, ".git");
  if (is_within(path, git)) return cat("--writable ", shell_quote(git));
  if (!is_within(path, workspace)) return cat("--writable ", shell_quote(parent_of(path)));
  if (is_read_only) return cat("--sandbox workspace-write, or --writable ", shell_quote(parent_of(path)));
  return cat("--writable ", shell_quote(child_of(workspace, split(relative_to(path, workspace), '/').front())));
}

// Empty when no flag would change the outcome.
std::string allowing_flag(const DecidedCrossing& denial, const DenialSetting& setting) {
  const std::string& target = denial.crossing.target;
  if (contains(std::array{DecidedBy::rule, DecidedBy::ceiling, DecidedBy::error, DecidedBy::fence, DecidedBy::budget,
                          DecidedBy::roster},
               denial.decision.decided_by.source))
    return {};
  if (denial.crossing.kind == CrossingKind::network) return cat("--allow-host ", shell_quote(target));
  if (denial.crossing.kind == CrossingKind::file_write)
    return write_flag(written_path(target, denial.crossing.args), setting);
  if (uses_login(denial.crossing.kind))
    return cat("a rule in policy.yaml, {", key_of(denial.crossing.kind), ": ",
               Json(rule_subject_for(denial.crossing.kind, target)).dump(), ", decision: allow}");
  const auto escalation = denial.crossing.kind == CrossingKind::escalation ? Escalation::parse(target) : std::nullopt;
  if (escalation && escalation->kind == Escalation::Kind::trust)
    return cat("--trust ", target.substr(target.rfind(':') + 1));
  return denial.decision.decided_by == DecidedBy::approval_never ? "--approval on-request" : "";
}

}  // namespace

DenialSetting setting_of(const SandboxPlan& plan) { return {plan.fence.sandbox, plan.workspace, plan.is_remote()}; }

std::string hint_for_program(const DecidedCrossing& denial, const DenialSetting& setting) {
  if (!denial.decision.pending.empty())
    return cat("ask the user to run `", resolve_command(denial.decision.pending), "`, then try again");
  if (denial.decision.grant != 0)
    return cat("the user refused it, and can take that back with `keepup approvals revoke ",
               short_id_of(setting.workspace, denial.crossing.id()), '`');
  const std::string flag = allowing_flag(denial, setting);
  return flag.empty() ? "it cannot be allowed from inside; tell the user" : cat("the user can allow it with ", flag);
}

Strings explain_inside(const DecidedCrossing& denial, const DenialSetting& setting) {
  return {printable(cat("keepup denied ", name_of(denial.crossing.kind), ' ', denial.crossing.target, ": ",
                        denial.decision.reason,
                        denial.decision.rule.empty() ? "" : cat(" (rule ", denial.decision.rule, ')'))),
          printable(cat("hint: ", hint_for_program(denial, setting)))};
}

Strings explain_denials(const std::vector<DecidedCrossing>& denials, const DenialSetting& setting) {
  Strings lines;
  for (std::size_t i = 0; i < std::min(denials.size(), most_explained); ++i) {
    const auto& [crossing, decision, count] = denials[i];
    lines.push_back(cat(decision.pending.empty() ? "denied " : "needs approval: ", name_of(crossing.kind), ' ',
                        crossing.target, count > 1 ? cat(" (", count, " attempts)") : "", ": ", decision.reason,
                        decision.rule.empty() ? "" : cat(" (rule ", decision.rule, ")")));
    if (!decision.pending.empty())
      lines.push_back(cat("  approve it, then run again: ", resolve_command(decision.pending)));
    const std::string flag = allowing_flag(denials[i], setting);
    if (!flag.empty())
      lines.push_back(cat(decision.pending.empty() ? "  to allow it: " : "  or allow it with: ", flag));
  }
  if (denials.size() > most_explained) {
    lines.push_back(
        cat("and ", denials.size() - most_explained, " more: see 'keepup audit show --run last --decision deny'"));
  }
  return lines;
}

}  // namespace keepup
