#include "kubernetes/kubeconfig.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "digest/digest.h"
#include "host/docker_config.h"
#include "rules/proxy.h"
#include "rules/tool_effects.h"
#include "yaml/node.h"

namespace keepup::kubernetes {
namespace {

constexpr const char* service_account = "/var/run/secrets/kubernetes.io/serviceaccount";

struct KubeconfigFile {
  std::string path;
  yaml::Node root;
};

// One cluster, user or context, and the file that has it.
struct NamedEntry {
  const yaml::Node& node;
  const std::string& file;

  std::string text(const char* key) const { return node[key].is_empty() ? "" : node[key].text(); }
};

class KubeconfigReader {
 public:
  explicit KubeconfigReader(const Caller& caller) : caller_(caller) {
    const std::string listed = variable(caller.environment, "KUBECONFIG");
    paths_ = listed.empty() ? Strings{child_of(caller.folders.home, ".kube/config")} : split(listed, ':');
    for (const std::string& named : paths_) {
      const std::string path = absolute_path(named, caller.folder);
      const auto bytes = read_file(path);
      if (!bytes) continue;
      require_outside_workspace(path, caller);
      files_.push_back({path, yaml::parse(*bytes, path)});
    }
  }

  Cluster read(std::string context) const {
    if (files_.empty() && context.empty() && caller_.environment.contains("KUBERNETES_SERVICE_HOST"))
      return own_cluster();
    if (files_.empty())
      throw Error(cat("there is no kubeconfig at ", join(paths_, " or ")), "set KUBECONFIG, as you would for kubectl");
    for (const KubeconfigFile& file : files_) {
      if (context.empty()) context = NamedEntry{file.root, file.path}.text("current-context");
    }
    if (context.empty())
      throw Error(cat(files_.front().path, " has no current-context"), "set kubernetes.context in the profile");
    const NamedEntry chosen = find("context", context);
    Cluster cluster{.context = context, .name = chosen.text("cluster"), .default_namespace = chosen.text("namespace")};
    if (cluster.default_namespace.empty()) cluster.default_namespace = "default";
    read_cluster(find("cluster", cluster.name), cluster);
    if (!chosen.text("user").empty()) read_user(find("user", chosen.text("user")), cluster);
    return cluster;
  }

 private:
  // The first file to have a name decides.
  NamedEntry find(const std::string& kind, const std::string& name) const {
    Strings names;
    for (const KubeconfigFile& file : files_) {
      for (const yaml::Node* item : file.root[cat(kind, 's')].items()) {
        names.push_back(NamedEntry{*item, file.path}.text("name"));
        if (names.back() == name) return {(*item)[kind], file.path};
      }
    }
    throw Error(cat(files_.front().path, " has no ", kind, " '", name, "'"),
                names.empty() ? "add it with 'kubectl config'" : suggest(name, names));
  }

  std::string path_in(const NamedEntry& entry, const char* key) const {
    if (entry.text(key).empty()) return {};
    std::string path = absolute_path(entry.text(key), parent_of(entry.file));
    require_outside_workspace(path, caller_);
    return path;
  }

  // From the key with "-data", or else from the file that the key names.
  std::string pem(const NamedEntry& entry, const char* key) const {
    const std::string inline_key = cat(key, "-data");
    if (const std::string data = entry.text(inline_key.c_str()); !data.empty()) {
      if (auto decoded = base64_decode(data)) return std::move(*decoded);
      throw Error(cat(entry.node[inline_key].place, ": ", inline_key, " is not base64"), "fetch the kubeconfig again");
    }
    const std::string path = path_in(entry, key);
    if (auto bytes = path.empty() ? std::optional<std::string>("") : read_file(path)) return std::move(*bytes);
    throw Error(cat(entry.node[key].place, ": ", path, " does not exist"), "correct the path");
  }

  void read_cluster(const NamedEntry& entry, Cluster& cluster) const {
    std::string server = entry.text("server");
    while (server.ends_with('/')) server.pop_back();
    if (!server.starts_with("https://") && !server.starts_with("http://")) {
      throw Error(cat(entry.node.place, ": the cluster '", cluster.name, "' has '", server, "' for its server"),
                  "write it like https://HOST:6443");
    }
    const Endpoint endpoint = endpoint_of_url(server);
    cluster.url = cluster.server = server;
    cluster.peer.tls.authorities = pem(entry, "certificate-authority");
    cluster.peer.tls.verifies = lower(entry.text("insecure-skip-tls-verify")) != "true";
    cluster.peer.proxy = entry.text("proxy-url");
    if (cluster.peer.proxy.empty() && !is_loopback_name(endpoint.host))
      cluster.peer.proxy = proxy_for(endpoint, server.starts_with("http://"), caller_.environment);
    if (const std::string name = entry.text("tls-server-name"); !name.empty() && server.starts_with("https://")) {
      const std::size_t path = std::min(server.find('/', std::string_view("https://").size()), server.size());
      cluster.url = cat("https://", name, ':', endpoint.port, server.substr(path));
      cluster.peer.connect_to = endpoint.text();
    }
  }

  void read_user(const NamedEntry& entry, Cluster& cluster) const {
    for (const char* key : {"auth-provider", "username", "as-user-extra"}) {
      if (!entry.node[key].is_empty())
        throw Error(cat(entry.node[key].key_place, ": keepup cannot log in with ", key),
                    "use a token, a client certificate or an exec plugin");
    }
    cluster.peer.tls.certificate = pem(entry, "client-certificate");
    cluster.peer.tls.key = pem(entry, "client-key");
    cluster.token = entry.text("token");
    cluster.token_file = path_in(entry, "tokenFile");
    if (!entry.text("as").empty()) cluster.headers.push_back(cat("Impersonate-User: ", entry.text("as")));
    if (!entry.text("as-uid").empty()) cluster.headers.push_back(cat("Impersonate-Uid: ", entry.text("as-uid")));
    for (const std::string& group : entry.node["as-groups"].texts())
      cluster.headers.push_back(cat("Impersonate-Group: ", group));
    if (!entry.node["exec"].is_empty()) read_plugin({entry.node["exec"], entry.file}, cluster);
  }

  void read_plugin(const NamedEntry& entry, Cluster& cluster) const {
    Subprocess& process = cluster.plugin.process;
    cluster.plugin.install_hint = entry.text("installHint");
    process = {.environment = environment_for_helpers(caller_), .timeout = std::chrono::minutes(2)};
    process.most_output = default_read_limit;
    // Shells change these with each command.
    for (const char* name : {"_", "PWD", "OLDPWD", "SHLVL"}) process.environment.erase(name);
    const std::string command = entry.text("command");
    process.argv = entry.node["args"].texts();
    process.argv.insert(process.argv.begin(), contains(command, '/') ? path_in(entry, "command")
                                                                     : find_program(command, process.environment));
    if (process.argv.front().empty())
      throw Error(cat(entry.node.place, ": the exec plugin '", command, "' is not on PATH"),
                  cluster.plugin.install_hint.empty() ? "install it" : cluster.plugin.install_hint);
    for (const yaml::Node* item : entry.node["env"].items())
      process.environment[NamedEntry{*item, entry.file}.text("name")] = NamedEntry{*item, entry.file}.text("value");
    Json spec = Json::object({{"interactive", false}});
    if (lower(entry.text("provideClusterInfo")) == "true") {
      spec.set("cluster", Json::object({{"server", cluster.server},
                                        {"certificate-authority-data", base64(cluster.peer.tls.authorities)},
                                        {"insecure-skip-tls-verify", !cluster.peer.tls.verifies}}));
    }
    process.environment["KUBERNETES_EXEC_INFO"] =
        Json::object({{"apiVersion", entry.text("apiVersion")}, {"kind", "ExecCredential"}, {"spec", spec}}).dump();
  }

  Cluster own_cluster() const {
    const auto read = [](const char* name) { return read_file(child_of(service_account, name)).value_or(""); };
    const Endpoint endpoint{variable(caller_.environment, "KUBERNETES_SERVICE_HOST"),
                            parse_port(variable(caller_.environment, "KUBERNETES_SERVICE_PORT"))};
    Cluster cluster{.name = "in-cluster", .server = cat("https://", endpoint.text())};
    cluster.url = cluster.server;
    cluster.default_namespace = trim(read("namespace"));
    cluster.peer.tls.authorities = read("ca.crt");
    cluster.token_file = child_of(service_account, "token");
    return cluster;
  }

  const Caller& caller_;
  Strings paths_;
  std::vector<KubeconfigFile> files_;
};

}  // namespace

std::string Cluster::key() const {
  Strings parts{name, server, url, default_namespace, peer.proxy, token, token_file, cat(int{peer.tls.verifies})};
  for (const Strings& more : {Strings{peer.tls.authorities, peer.tls.certificate, peer.tls.key}, headers,
                              plugin.process.argv, to_entries(plugin.process.environment)})
    append_all(parts, more);
  return sha256_hex(shell_line(parts));
}

Cluster find_cluster(const Caller& caller, const std::string& context) {
  Cluster cluster = KubeconfigReader(caller).read(context);
  cluster.peer.reuse_key = cluster.key();
  return cluster;
}

}  // namespace keepup::kubernetes
