#include "workspace/stage/commits.h"

#include "base/path.h"
#include "git/objects.h"
#include "git/state_files.h"
#include "workspace/history/ref_landing.h"
#include "workspace/history/scratch_objects.h"

namespace keepup {
namespace {

class CommitImport {
 public:
  CommitImport(Landing& landing, ProjectHistory& history, GitLayout layout, std::string run)
      : landing_(landing),
        history_(history),
        layout_(std::move(layout)),
        run_(std::move(run)),
        unchecked_(history, layout_, "objects-unchecked"),
        checked_(history, layout_, "objects-checked") {}

  Strings bring(const JoinedSteps& stage, const std::string& head) {
    unchecked_.add(stage.changes);
    if (is_hex_name(head)) add_branch("HEAD", new_commit(head));
    Strings left;
    for (const auto& [name, before, after] : stage.refs) {
      if (name.starts_with("refs/remotes/") && is_hex_name(after)) fetched_ += cat('^', after, '\n');
    }
    for (const auto& [name, before, after] : stage.refs) {
      if (name == "HEAD" || name.starts_with("refs/remotes/") || (after == head && name.starts_with("refs/heads/")))
        continue;
      // Popping one stash brings an older one of the user's to the top.
      if (name == "refs/stash" && has_text(landing_.planned_refs().text_of(landing_.git_key("logs/refs/stash")), after))
        continue;
      const bool is_work = name.starts_with("refs/heads/") || name == "refs/stash";
      const bool has_come = is_hex_name(after) && add_branch(name, is_work ? new_commit(after) : lone_commit(after));
      if (!has_come) left.push_back(name);
    }
    if (!branches_.empty()) add_pack();
    set_refs(landing_, branches_);
    return left.empty() ? left : Strings{cat("these refs of the stage are not applied: ", some_of(left))};
  }

 private:
  Error failure(const std::string& why) const {
    return Error(cat("the stage's commits cannot be brought: ", why),
                 cat("nothing was changed; 'keepup apply ", run_, " -- ", shell_quote(history_.workspace()),
                     "' brings the files alone"));
  }

  std::string git(const ScratchObjects& objects, const Strings& arguments, const std::string& input = {}) const {
    auto result = objects.git(arguments, input);
    if (result && result->status == 0) return std::move(result->out);
    const Strings said = split(result ? result->err : "it is not installed", '\n');
    throw failure(cat("git says: ", said.empty() ? "nothing, in the time that it had" : said.front()));
  }

  // Empty if the repository has it already.
  std::string new_commit(const std::string& object) const {
    return std::string(trim(git(unchecked_, {"rev-list", "-1", cat(object, "^{commit}"), "--not", "--all"})));
  }

  // For a tag or the like: its commit, if no branch, fetched or brought, leads to that.
  std::string lone_commit(const std::string& object) {
    if (constexpr std::size_t most_tags = 100; ++tag_count_ > most_tags) return {};
    std::string input = cat(object, "^{commit}\n", fetched_);
    for (const auto& branch : branches_) input += cat('^', branch.second, '\n');
    return std::string(trim(output_or_nothing(unchecked_.git({"rev-list", "-1", "--stdin", "--not", "--all"}, input))));
  }

  bool add_branch(const std::string& ref, const std::string& commit) {
    constexpr std::size_t most_branches = 1000;
    if (commit.empty()) return false;
    if (branches_.size() == most_branches) throw failure(cat("they are on more than ", most_branches, " branches"));
    RefReader refs = landing_.planned_refs();
    const std::string stem = landing_.git_key("refs/heads/keepup");
    const bool is_taken = is_ref_blocked(landing_, refs, child_of(stem, "any"));
    std::string wanted = cat(stem, is_taken ? '-' : '/', run_);
    const std::string own = replace_each(ref.substr(ref.find('/', std::string_view("refs/").size()) + 1), "/.", '-');
    if (!branches_.empty() || ref == "refs/stash")
      wanted += cat('-', ref == "refs/stash" ? "stash" : is_plain_name(own) ? own : "other");
    std::string name = wanted;
    for (int count = 2; branches_.contains(name) || !refs.value_of(name).empty(); ++count)
      name = cat(wanted, '-', count);
    branches_[name] = commit;
    return true;
  }

  void add_pack() {
    std::string tips;
    for (const auto& branch : branches_) tips += cat(branch.second, '\n');
    std::string known;
    for (const std::string& tip : branch_tips(history_.workspace(), layout_)) known += cat('^', tip, '\n');
    git(checked_, {"index-pack", "--strict", "--stdin"},
        git(unchecked_, {"pack-objects", "--revs", "--local", "--quiet", "--stdout"}, tips + known));
    git(checked_, {"rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"}, tips);
    const std::string packs = child_of(checked_.folder(), "pack");
    for (const std::string& name : list_folder(packs)) {
      landing_.put_text(landing_.git_key(child_of("objects/pack", name)),
                        read_file(child_of(packs, name), SIZE_MAX).value_or(""), 0444);
    }
  }

  Landing& landing_;
  ProjectHistory& history_;
  const GitLayout layout_;
  const std::string run_;
  const ScratchObjects unchecked_;
  const ScratchObjects checked_;
  std::map<std::string, std::string> branches_;  // the commit for each new ref, by key
  std::string fetched_;                          // as revisions to leave out
  std::size_t tag_count_ = 0;
};

}  // namespace

Strings add_commits(Landing& landing, ProjectHistory& history, const JoinedSteps& stage, const std::string& head,
                    const std::string& run) {
  if (stage.refs.empty() && head.empty()) return {};
  GitLayout layout = git_layout(history.workspace());
  if (layout.common.empty() || key_for(layout.common, history.workspace()) != history.rules().git_folder)
    throw Error("the stage has commits, and the workspace no longer has its repository",
                cat("'keepup apply ", run, " -- .' brings the files alone"));
  return CommitImport(landing, history, std::move(layout), run).bring(stage, head);
}

}  // namespace keepup
