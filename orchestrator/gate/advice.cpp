#include "gate/advice.h"

#include "base/path.h"
#include "gate/describe.h"

namespace keepup {
namespace {

constexpr std::size_t most_explained = 20;

std::string write_flag(const std::string& path, const Profile& profile, const std::string& workspace) {
  const std::string git = child_of(workspace, ".git");
  if (is_within(path, git)) return cat("--writable ", shell_quote(git));
  if (!is_within(path, workspace)) return cat("--writable ", shell_quote(parent_of(path)));
  if (profile.fence == Fence::read_only)
    return cat("--sandbox workspace-write, or --writable ", shell_quote(parent_of(path)));
  return cat("--writable ", shell_quote(child_of(workspace, split(relative_to(path, workspace), '/').front())));
}

// Empty when no flag would change the outcome.
std::string allowing_flag(const Denial& denial, const Profile& profile, const std::string& workspace) {
  const std::string& target = denial.crossing.target;
  if (contains(std::array{"rule", "ceiling", "error", "fence", "budget", "roster"}, denial.ruling.decided_by))
    return {};
  if (denial.crossing.kind == Kind::network) return cat("--allow-host ", shell_quote(target));
  if (denial.crossing.kind == Kind::file_write)
    return write_flag(written_path(target, denial.crossing.args), profile, workspace);
  if (denial.crossing.kind == Kind::escalation && target.starts_with("trust:"))
    return cat("--trust ", target.substr(target.rfind(':') + 1));
  return denial.ruling.decided_by == "approval:never" ? "--approval on-request" : "";
}

}  // namespace

Strings explain_denials(const std::vector<Denial>& denials, const Profile& profile, const std::string& workspace) {
  Strings lines;
  for (std::size_t i = 0; i < std::min(denials.size(), most_explained); ++i) {
    const auto& [crossing, ruling, count] = denials[i];
    lines.push_back(cat(ruling.pending.empty() ? "denied " : "needs approval: ", name_of(crossing.kind), ' ',
                        crossing.target, count > 1 ? cat(" (", count, " attempts)") : "", ": ", ruling.reason,
                        ruling.rule.empty() ? "" : cat(" (rule ", ruling.rule, ")")));
    if (!ruling.pending.empty())
      lines.push_back(cat("  approve it, then run again: ", resolve_command(ruling.pending)));
    const std::string flag = allowing_flag(denials[i], profile, workspace);
    if (!flag.empty()) lines.push_back(cat(ruling.pending.empty() ? "  to allow it: " : "  or allow it with: ", flag));
  }
  if (denials.size() > most_explained) {
    lines.push_back(
        cat("and ", denials.size() - most_explained, " more: see 'keepup audit show --run last --decision deny'"));
  }
  return lines;
}

}  // namespace keepup
