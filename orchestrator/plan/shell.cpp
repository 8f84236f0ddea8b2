#include "plan/shell.h"

#include "base/path.h"

namespace keepup {

void set_up_shell(Strings& argv, Environment& variables, const SandboxPlan& plan) {
  if (argv.size() != 1 || !plan.fence.is_boundary()) return;
  const std::string shell = base_name(argv.front());
  if (shell == "fish")
    append_all(argv, {"--init-command", "function fish_prompt; echo -n '(fenced)' (prompt_pwd)'> '; end"});
  if (shell == "sh" || shell == "dash") variables.emplace("PS1", "(fenced) $ ");
  if (shell == "zsh") variables.emplace("ZDOTDIR", wire::guest_folder);
  if (shell == "bash") {
    variables.emplace("PS1", "(fenced) \\w\\$ ");
    variables.emplace("HISTSIZE", "10000");
    // A system's own bashrc may set another prompt.
    variables.emplace("PROMPT_COMMAND", R"(history -a; [[ $PS1 == '(fenced)'* ]] || PS1="(fenced) $PS1")");
  }
  if ((shell == "bash" || shell == "zsh") && !plan.cache.empty())
    variables.emplace("HISTFILE", plan.cache.child(cat("keepup-", shell, "-history")).str());
}

}  // namespace keepup
