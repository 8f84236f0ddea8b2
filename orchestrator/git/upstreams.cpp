#include "git/upstreams.h"

#include <map>

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "digest/state_names.h"

namespace keepup {
namespace {

// With this many on record no more are added, and a branch that is not among them may have followed anything.
constexpr std::size_t most_upstreams = 5000;

// Maps the digest of a setting's key to that of its remote. Digests keep the file small whatever names a sandbox picks.
using UpstreamRecord = std::map<std::string, std::string>;

std::string upstreams_file(const std::string& config, const Caller& caller) {
  return child_of(project_folder(caller.folders, parent_of(config)), "former-upstreams");
}

UpstreamRecord read_upstreams(const std::string& file) {
  UpstreamRecord record;
  for (const std::string& line : split(read_file(file).value_or(""), '\n'))
    record[line.substr(0, line.find(' '))] = line.substr(line.find(' ') + 1);
  return record;
}

}  // namespace

void remember_upstreams(const std::string& config, const std::vector<GitSetting>& unset, const Caller& caller) {
  if (unset.empty()) return;
  const std::string file = upstreams_file(config, caller);
  UpstreamRecord record = read_upstreams(file);
  for (const GitSetting& setting : unset) {
    const std::string key = sha256_hex(setting.key);
    if (record.size() < most_upstreams || record.contains(key)) record[key] = sha256_hex(setting.value);
  }
  std::string text;
  for (const auto& [key, remote] : record) text += cat(key, ' ', remote, '\n');
  make_folders(parent_of(file), 0700);
  replace_file(file, text);
}

std::vector<GitSetting> redirected_upstreams(const std::string& config, std::vector<GitSetting> added,
                                             const Caller& caller) {
  if (added.empty()) return added;
  const UpstreamRecord record = read_upstreams(upstreams_file(config, caller));
  std::erase_if(added, [&](const GitSetting& setting) {
    const auto former = record.find(sha256_hex(setting.key));
    return former == record.end() ? record.size() < most_upstreams : former->second == sha256_hex(setting.value);
  });
  return added;
}

}  // namespace keepup
