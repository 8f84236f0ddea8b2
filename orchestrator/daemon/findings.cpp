#include "daemon/findings.h"

#include "base/path.h"

namespace keepup {

Strings report_findings(const Tripwire::Findings& findings, const std::string& workspace, Gate& gate) {
  constexpr std::size_t most_shown = 20;
  Strings notes;
  for (const Tripwire::Finding& finding : findings) {
    const std::string path = gate.settings().redact(finding.path);
    const std::string change = gate.settings().redact(finding.change);
    gate.note("protected", Json::object({{"path", path}, {"change", change}}));
    if (notes.size() < most_shown)
      notes.push_back(cat("warning: the protected path ", relative_to(path, workspace), " was ", change,
                          "; look before you use it"));
  }
  if (findings.size() > most_shown)
    notes.push_back(cat("and ", findings.size() - most_shown, " more: see 'keepup audit show --run ",
                        gate.settings().holder.run, "'"));
  return notes;
}

}  // namespace keepup
