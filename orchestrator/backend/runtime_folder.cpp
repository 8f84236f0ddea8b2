#include "backend/runtime_folder.h"

#include <unistd.h>

#include "backend/service_files.h"
#include "base/account.h"
#include "base/path.h"
#include "base/utf8.h"
#include "digest/digest.h"
#include "host/cache_folder.h"
#include "plan/service_plan.h"
#include "plan/shell.h"
#include "wire/ssh_format.h"

namespace keepup {
namespace {

std::string passwd_file(const SandboxPlan& plan, const std::string& name) {
  const Identity& user = plan.host.user;
  // Codex, among others, takes the shell for its commands from here.
  const std::string shell = plan.shell().find_first_of(":\n") == std::string::npos ? plan.shell() : "/bin/sh";
  return cat(name, ":x:", user.uid, ':', user.gid, "::", plan.home.str(), ':', shell, '\n',
             user.uid == 0 ? "" : "root:x:0:0::/root:/bin/sh\n", "nobody:x:65534:65534::/nonexistent:/bin/false\n");
}

std::string group_file(const Identity& user) {
  std::vector<gid_t> groups = user.groups;
  for (const gid_t group : {user.gid, gid_t{0}, gid_t{5}, gid_t{65534}}) add_unique(groups, group);
  std::string text;
  for (const gid_t group : groups) text += cat(group_name(group), ":x:", group, ":\n");
  return text;
}

// Behind the gate, names from --add-host go through the resolver like any other, and the daemon applies them.
std::string hosts_file(const SandboxPlan& plan) {
  std::string text = cat("127.0.0.1 localhost ", sandbox_hostname, "\n::1 ip6-localhost ip6-loopback\n");
  for (const std::string& name : service_names(plan.profile)) text += cat("127.0.0.1 ", name, '\n');
  if (plan.has_resolver) return text;
  for (const auto& [name, address] : plan.profile.host_addresses) text += cat(address, ' ', name, '\n');
  return plan.fence.is_boundary() ? text : text + best_effort::read_file("/etc/hosts");
}

// Each mount slows bubblewrap down, so where /etc is not mounted from the host the generated files are symlinked
// instead.
bool links_etc(const SandboxPlan& plan) {
  return !plan.setup.has_engine && plan.fence.is_boundary() && plan.fence.mount_at(GuestPath("/etc")) == nullptr;
}

bool is_utf8(const std::string& text) { return valid_utf8_length(text) == text.size(); }

void make_link(const std::string& path, const std::string& target) {
  make_folders(parent_of(path), 0755);
  if (symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST) throw system_error(cat("cannot make ", path));
}

}  // namespace

void RuntimeFolder::fill(const SandboxPlan& plan, const Image& image) {
  make_folders(link_folder(), 0755);
  make_folders(child_of(folder_, "empty-folder"), 0555);
  write_file(child_of(folder_, "empty-file"), "", 0444);
  write_file(link_folder().child(wire::denials_name), "", 0644);
  write_file(link_folder().child(".zshrc"), zsh_start_up, 0644);
  for (const char* format : ssh::signing_formats) {
    if (plan.setup.serves_agent) make_link(link_folder().child(cat(ssh::signer_prefix, format)), wire::guest_program);
  }
  if (plan.setup.keeps_user) {
    service_files_ = copy_service_files(plan, image, folder_);
  } else if (plan.fence.is_boundary() || !plan.uses_host_image()) {
    generate("passwd", passwd_file(plan, name_inside(plan)));
    generate("group", group_file(plan.host.user));
  }
  generate("hosts", hosts_file(plan));
  if (plan.has_resolver) generate("resolv.conf", cat("nameserver ", wire::resolver_address, '\n'));
  // Under an engine these are in the image.
  for (const std::string& path : links_etc(plan) ? plan.host.toolchain.copies : Strings{}) {
    if (const std::string content = best_effort::read_file(path); !content.empty()) generate(base_name(path), content);
  }
  for (const Mount& mount : plan.fence.mounts()) {
    if (mount.is_kept_by_keepup()) make_kept_folder(mount.host_path, plan.host.user);
  }
}

RuntimeFolder::~RuntimeFolder() { remove_tree(folder_); }

void RuntimeFolder::generate(const std::string& name, const std::string& content) {
  write_file(etc_files_[GuestPath("/etc").child(name)] = link_folder().child(name), content, 0644);
}

HostPath RuntimeFolder::link_folder() const { return folder_.child("link"); }

HostPath RuntimeFolder::source_of(const Mount& mount) const {
  if (mount.role != MountRole::mask) return mount.host_path;
  return folder_.child(mount.file.is_folder() ? "empty-folder" : "empty-file");
}

std::vector<Bind> RuntimeFolder::binds(const SandboxPlan& plan) const {
  std::vector<Bind> all{{HostPath(plan.host.guest_program), GuestPath(wire::guest_program)},
                        {link_folder(), GuestPath(wire::guest_folder)}};
  for (const Mount& mount : plan.fence.mounts()) all.push_back({source_of(mount), mount.guest_path, mount.access});
  for (const Mount& mount : plan.fence.mounts()) {
    if (const auto second = plan.second_path(mount.guest_path))
      all.push_back({source_of(mount), *second, mount.access});
  }
  append_all(all, service_files_);
  for (const auto& [inside, generated] : etc_files_) {
    if (!links_etc(plan) && !contains(plan.setup.mount_points, inside.str())) all.push_back({generated, inside});
  }
  return all;
}

std::vector<Bind> RuntimeFolder::own_files() const {
  std::vector<Bind> all = service_files_;
  for (const auto& [inside, generated] : etc_files_) all.push_back({generated, inside});
  return all;
}

Bind RuntimeFolder::in_utf8(Bind bind) const {
  if (!is_utf8(bind.host_path)) {
    const HostPath link = folder_.child("sources").child(sha256_hex(bind.host_path));
    make_link(link, std::exchange(bind.host_path, link));
  }
  if (!is_utf8(bind.guest_path.str())) {
    // Engines mount in order of depth, so the link lies as deep as the path, and deeper than the folder that it is in.
    std::string name;
    for (auto depth = std::ranges::count(bind.guest_path.str(), '/'); depth > 0; --depth) name += "m/";
    name += sha256_hex(bind.guest_path.str());
    make_link(child_of(link_folder(), name),
              std::exchange(bind.guest_path, GuestPath(wire::guest_folder).child(name)).str());
  }
  return bind;
}

std::string RuntimeFolder::keep_file(const std::string& name, const std::string& content) const {
  std::string path = child_of(folder_, name);
  write_file(path, content, 0644);
  return path;
}

std::string name_inside(const SandboxPlan& plan) {
  return plan.profile.layout.user.empty() ? user_name(plan.host.user.uid) : plan.profile.layout.user;
}

Strings guest_capabilities(const SandboxPlan& plan, bool mounts) {
  Strings names{"SETUID", "SETGID", "SETPCAP", "CHOWN", "NET_BIND_SERVICE"};
  if (plan.setup.outbound != wire::Outbound::untouched) names.emplace_back("NET_ADMIN");
  if (plan.setup.outbound == wire::Outbound::refuse) names.emplace_back("NET_RAW");
  if (mounts) names.insert(names.end(), {"SYS_ADMIN", "SETFCAP"});
  return names;
}

std::map<GuestPath, std::string> RuntimeFolder::links(const SandboxPlan& plan) const {
  std::map<GuestPath, std::string> all = plan.links;
  for (const auto& [inside, generated] : etc_files_) {
    if (links_etc(plan) && !contains(plan.setup.mount_points, inside.str()))
      all[inside] = child_of(wire::guest_folder, base_name(generated));
  }
  return all;
}

}  // namespace keepup
