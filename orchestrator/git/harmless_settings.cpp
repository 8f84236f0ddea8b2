#include "git/harmless_settings.h"

#include <array>

#include "base/text.h"

namespace keepup {
namespace {

// From git-config(1): a section, with `.*` for any subsection, and its harmless names. They are listed one by one,
// since a later git may add a program to any section. rebase.instructionFormat is absent because it can write `exec`
// lines.
constexpr auto harmless_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"add", "ignoreerrors ignore-errors"},
    {"am", "keepcr threeway messageid"},
    {"apply", "ignorewhitespace whitespace"},
    {"author", "name email"},
    {"committer", "name email"},
    {"user", "name email useconfigonly"},
    {"blame", "blankboundary coloring showroot showemail date markunblamablelines markignoredlines"},
    {"branch", "autosetupmerge autosetuprebase sort"},
    {"branch.*", "merge rebase description vscode-merge-base gh-merge-base"},
    {"checkout", "defaultremote guess workers thresholdforparallelism"},
    {"clean", "requireforce"},
    {"clone", "defaultremotename rejectshallow filtersubmodules"},
    {"commit", "cleanup gpgsign status verbose"},
    {"commitgraph", "generationversion maxnewfilters readchangedpaths changedpathsversion changedpaths"},
    {"core",
     "abbrev autocrlf bigfilethreshold checkroundtripencoding checkstat commentchar commentstring commitgraph "
     "compression createobject deltabasecachelimit eol filemode filesreflocktimeout fsync fsyncmethod "
     "fsyncobjectfiles ignorecase ignorestat logallrefupdates longpaths loosecompression maxtreedepth "
     "multipackindex packedgitlimit packedgitwindowsize packedrefstimeout precomposeunicode preloadindex "
     "configlocktimeout hidedotfiles notesref quotepath repositoryformatversion safecrlf sparsecheckout "
     "sparsecheckoutcone splitindex symlinks "
     "trustctime untrackedcache usereplacerefs warnambiguousrefs whitespace"},
    {"diff",
     "algorithm autorefreshindex colormoved colormovedws context dirstat dstprefix ignoresubmodules "
     "indentheuristic interhunkcontext mnemonicprefix noprefix relative renamelimit renames srcprefix "
     "statgraphwidth statnamewidth submodule suppressblankempty wordregex wserrorhighlight"},
    {"diff.*", "algorithm binary cachetextconv funcname wordregex xfuncname"},
    {"difftool", "prompt trustexitcode"},
    {"extensions", "worktreeconfig relativeworktrees"},
    {"fastimport", "unpacklimit"},
    {"feature", "experimental manyfiles"},
    {"fetch",
     "all followremotehead fsckobjects negotiationalgorithm output parallel prune prunetags showforcedupdates "
     "unpacklimit "
     "writecommitgraph"},
    {"format",
     "attach coverfromdescription coverletter encodeemailheaders filenamemaxlength forceinbodyfrom from mboxrd "
     "noprefix notes numbered pretty signature signoff subjectprefix thread useautobase"},
    {"gc",
     "aggressivedepth aggressivewindow auto autodetach autopacklimit bigpackthreshold cruftpacks logexpiry "
     "maxcruftsize packrefs pruneexpire reflogexpire reflogexpireunreachable rerereresolved rerereunresolved "
     "worktreepruneexpire writecommitgraph"},
    {"gc.*", "reflogexpire reflogexpireunreachable"},
    {"grep", "column extendedregexp fallbacktonoindex fullname linenumber patterntype threads"},
    {"http", "lowspeedlimit lowspeedtime maxrequests minsessions postbuffer version"},
    {"i18n", "commitencoding logoutputencoding"},
    {"index", "recordendofindexentries recordoffsettable skiphash sparse threads version"},
    {"init", "defaultbranch defaultobjectformat defaultrefformat"},
    {"interactive", "singlekey"},
    {"lfs", "repositoryformatversion concurrenttransfers fetchexclude fetchinclude locksverify"},
    {"lfs.*", "access locksverify"},
    {"log",
     "abbrevcommit date decorate diffmerges excludedecoration follow graphcolors graphindent initialdecorationset "
     "mailmap showroot"},
    {"mailinfo", "quotedcr scissors"},
    {"maintenance", "auto autodetach strategy"},
    {"maintenance.*", "auto batchsize enabled schedule splitfactor"},
    {"merge",
     "autostash branchdesc conflictstyle defaulttoupstream directoryrenames ff log renamelimit renames "
     "renormalize stat summary suppressdest verbosity"},
    {"merge.*", "name"},
    {"mergetool", "hideresolved keepbackup keeptemporaries prompt writetotemp"},
    {"mergetool.*", "hasoutput hideresolved trustexitcode useautomerge"},
    {"notes", "displayref mergestrategy rewritemode rewriteref"},
    {"notes.*", "mergestrategy amend rebase"},
    {"pack",
     "allowpackreuse compression deltacachelimit deltacachesize depth indexversion packsizelimit "
     "island islandcore preferbitmaptips readreverseindex threads usebitmapboundarytraversal usebitmaps usepathwalk "
     "usesparse window windowmemory writebitmaphashcache writebitmaplookuptable writereverseindex"},
    {"protocol", "version"},
    {"pull", "autostash ff rebase"},
    {"push", "autosetupremote default followtags negotiate usebitmaps useforceifincludes"},
    {"rebase",
     "abbreviatecommands autosquash autostash backend forkpoint maxlabellength missingcommitscheck "
     "rebasemerges reschedulefailedexec stat updaterefs"},
    {"reftable", "blocksize geometricfactor indexobjects locktimeout restartinterval"},
    {"remote.*", "fetch followremotehead prune prunetags skipdefaultupdate skipfetchall tagopt"},
    {"repack",
     "cruftdepth cruftthreads cruftwindow cruftwindowmemory packkeptobjects updateserverinfo "
     "usedeltabaseoffset usedeltaislands writebitmaps"},
    {"rerere", "autoupdate enabled"},
    {"reset", "quiet"},
    {"revert", "reference"},
    {"showbranch", "default"},
    {"sparse", "expectfilesoutsideofpatterns"},
    {"splitindex", "maxpercentchange sharedindexexpire"},
    {"stash", "index showincludeuntracked showpatch showstat"},
    {"status",
     "aheadbehind branch comparebranches displaycommentprefix relativepaths renamelimit renames short showstash "
     "showuntrackedfiles submodulesummary"},
    {"submodule", "active fetchjobs"},
    {"submodule.*", "active branch ignore shallow"},
    {"tag", "forcesignannotated gpgsign sort"},
    {"trailer", "ifexists ifmissing separators where"},
    {"trailer.*", "ifexists ifmissing key where"},
    {"transfer", "fsckobjects unpacklimit"},
    {"versionsort", "suffix prereleasesuffix"},
    {"worktree", "guessremote userelativepaths"},
});

// Every setting in these sections only changes how git's output looks.
constexpr std::array harmless_sections{"advice", "color", "column", "pretty"};

// True for an alias such as `st = status -sb`. Only some commands count, and no option may come before the command,
// since other aliases could name a program for the host's git to run.
bool is_plain_alias(const std::string& value) {
  constexpr std::array commands{"add",  "blame", "branch",   "checkout", "commit", "diff",   "log", "reset",
                                "show", "stash", "shortlog", "restore",  "status", "switch", "tag"};
  const Strings words = split(replace_each(value, "\t\n\v\f\r", ' '), ' ');
  // --output=FILE writes a file, and --recurse-submodules enters other repositories. Git accepts any prefix of an
  // option, and removes quotes and backslashes first.
  const auto reaches_further = [](std::string word) {
    std::erase_if(word, [](char letter) { return contains(std::string_view("\"'\\"), letter); });
    return word.starts_with("--ou") || word.starts_with("--rec");
  };
  return !words.empty() && contains(commands, words.front()) && std::ranges::none_of(words, reaches_further);
}

// Options that choose a strategy or sign are not listed, as they run a program. --edit starts only the user's editor.
bool are_plain_merge_options(const std::string& value) {
  constexpr std::array options{"autostash", "commit",  "edit",   "ff",   "ff-only",
                               "log",       "signoff", "squash", "stat", "summary"};
  return std::ranges::all_of(split(value, ' '), [&](const std::string& word) {
    return word == "-n" ||
           (word.starts_with("--") && contains(options, word.substr(word.starts_with("--no-") ? 5 : 2)));
  });
}

}  // namespace

bool is_harmless(const GitSetting& setting) {
  const std::size_t first = setting.key.find('.');
  const std::size_t last = setting.key.rfind('.');
  const std::string section = setting.key.substr(0, first);
  if (section == "alias") return first == last && is_plain_alias(setting.value);
  const std::string group = first == last ? section : cat(section, ".*");
  if (group == "branch.*" && setting.key.ends_with(".mergeoptions")) return are_plain_merge_options(setting.value);
  const auto names = std::ranges::find(harmless_names, group, [](const auto& entry) { return entry.first; });
  return contains(harmless_sections, section) ||
         (names != harmless_names.end() && contains(split(names->second, ' '), setting.key.substr(last + 1)));
}

}  // namespace keepup
