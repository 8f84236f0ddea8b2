#include "profile/host/upstreams.h"

#include <map>

#include "base/digest.h"
#include "base/files.h"
#include "base/path.h"

namespace keepup {
namespace {

// With this many on record no more are added, and a branch that is not among them may have followed anything.
constexpr std::size_t most_upstreams = 5000;

// The digest of each remote's name, by that of its key: a sandbox chooses the names, and their length.
using UpstreamRecord = std::map<std::string, std::string>;

std::string upstreams_file(const std::string& config, const Site& site) {
  return child_of(project_folder(site.folders, parent_of(config)), "former-upstreams");
}

UpstreamRecord read_upstreams(const std::string& file) {
  UpstreamRecord record;
  for (const std::string& line : split(read_file(file).value_or(""), '\n'))
    record[line.substr(0, line.find(' '))] = line.substr(line.find(' ') + 1);
  return record;
}

}  // namespace

void remember_upstreams(const std::string& config, const std::vector<GitSetting>& unset, const Site& site) {
  if (unset.empty()) return;
  const std::string file = upstreams_file(config, site);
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
                                             const Site& site) {
  if (added.empty()) return added;
  const UpstreamRecord record = read_upstreams(upstreams_file(config, site));
  std::erase_if(added, [&](const GitSetting& setting) {
    const auto former = record.find(sha256_hex(setting.key));
    return former == record.end() ? record.size() < most_upstreams : former->second == sha256_hex(setting.value);
  });
  return added;
}

}  // namespace keepup
