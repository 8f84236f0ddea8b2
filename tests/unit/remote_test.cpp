#include <fcntl.h>
#include <unistd.h>

#include "catch.h"
#include "engine/engine_peer.h"
#include "fixtures.h"
#include "kubernetes/kubeconfig.h"
#include "kubernetes/pod_status.h"
#include "profile/widening.h"
#include "sync/checks.h"
#include "sync/content_cache.h"
#include "sync/tree_filler.h"

using namespace keepup;

namespace {

bool passes_as_change(const std::string& key, std::uint32_t mode = S_IFREG | 0644, std::uint16_t root = 1) {
  sync::Entry entry{root, key, mode};
  try {
    sync::EntryChecker({false, true}).check(entry);
    return true;
  } catch (const Error&) {
    return false;
  }
}

sync::ContentCache cache_in(const Scratch& scratch) {
  return sync::ContentCache(Fd(open(scratch.path(".").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)));
}

Json pod_with_status(std::string_view status) { return Json::object({{"status", Json::parse(status)}}); }

}  // namespace

TEST_CASE("a change that comes back has a plain path in a copy that may be changed") {
  for (const char* key : {"./a", "./a/b c/caf\xe9\n", "./..a", "./.git"}) CHECK(passes_as_change(key));
  for (const char* key : {"", ".", "./", "a", "/a", "./..", "./a/../b", "./a/./b", "./a//b", "./a/"})
    CHECK_FALSE(passes_as_change(key));
  CHECK_FALSE(passes_as_change(cat("./a", '\0', "b")));
  CHECK(passes_as_change(cat("./", std::string(255, 'x'))));
  CHECK_FALSE(passes_as_change(cat("./", std::string(256, 'x'))));
  CHECK(passes_as_change(cat("./", join(Strings(200, "a"), "/"))));
  CHECK_FALSE(passes_as_change(cat("./", join(Strings(201, "a"), "/"))));
  CHECK_FALSE(passes_as_change("./a", S_IFIFO | 0644));
  CHECK_FALSE(passes_as_change("./a", S_IFREG | 0644, 0));
  CHECK_FALSE(passes_as_change("./a", S_IFREG | 0644, 2));
  CHECK_NOTHROW(sync::check_link_target("./a", "../anywhere"));
  CHECK_THROWS_AS(sync::check_link_target("./a", ""), Error);
}

TEST_CASE("a folder that a list of changes only implies is added to it, and counts towards its limit") {
  const auto keys_of = [](std::vector<sync::Entry> entries) {
    sync::add_implied_folders(entries, [](std::uint16_t /*root*/, const std::string& key) -> std::uint32_t {
      return key == "./known" ? S_IFDIR : key == "./link" ? S_IFLNK : 0;
    });
    Strings keys;
    for (const sync::Entry& entry : entries) keys.push_back(entry.key);
    return keys;
  };
  CHECK(keys_of({{1, "./known/x/objects/a", S_IFREG}, {1, "./known/x/refs", S_IFDIR}, {1, "./y/gone", 0}}) ==
        Strings{"./known/x", "./known/x/objects", "./known/x/objects/a", "./known/x/refs", "./y/gone"});
  CHECK_THROWS_AS(keys_of({{1, "./link/a/b", S_IFREG}}), Error);
  CHECK_THROWS_AS(keys_of({{1, "./a", S_IFREG}, {1, "./a/b", S_IFREG}}), Error);
  std::vector<sync::Entry> deep;
  for (int i = 1000; i < 1200; ++i)
    deep.push_back({1, cat("./", i, '/', join(Strings(199, std::string(19, 'x')), "/")), S_IFREG});
  CHECK_THROWS_AS(keys_of(deep), Error);
}

TEST_CASE("a copy is filled whatever is in the way, and never through a symlink") {
  const Scratch scratch;
  scratch.write("outside/file", "kept");
  scratch.write("copy/folder/deep/file", "");
  REQUIRE(symlink("../outside", scratch.path("copy/link").c_str()) == 0);
  REQUIRE(symlink("../outside/file", scratch.path("copy/file").c_str()) == 0);
  sync::TreeFiller filler(real_path_so_far(scratch.path("copy")));
  filler.remove("./link/file");
  for (const char* key : {"./file", "./folder", "./link/file"}) {
    filler.put_file({.key = key, .mode = S_IFREG | 04755}, [](int file) { write_all(file, "new"); });
    CHECK(read_file(scratch.path(cat("copy/", key))) == "new");
    CHECK(filler.state_of(key).mode == (S_IFREG | 0755));
  }
  CHECK(read_file(scratch.path("outside/file")) == "kept");
}

TEST_CASE("the cache gives back what was kept, passes over what is damaged, and drops what is no longer used") {
  const Scratch scratch;
  const BlobId small{'s'};
  const BlobId large{'l'};
  sync::ContentCache first = cache_in(scratch);
  first.add_piece("changed meanwhile");
  first.drop_pieces();
  first.add_piece("small");
  first.keep_as(small);
  first.add_piece(std::string(std::size_t{33} << 20U, 'x'));
  first.keep_as(large);
  CHECK(cache_in(scratch).answer({{small}}) == "0");
  first.commit();

  sync::ContentCache second = cache_in(scratch);
  CHECK(second.answer({{small, BlobId{'o'}, large}}) == "101");
  CHECK(second.answer({{small}, true}) == "1");
  const Fd file = memory_file("");
  second.copy_to(small, file.get());
  second.commit();
  CHECK(read_file(proc_path(file.get())) == "small");
  CHECK(cache_in(scratch).answer({{small, large}}) == "10");

  REQUIRE(truncate(scratch.path(list_folder(scratch.path(".")).at(0)).c_str(), 3) == 0);
  CHECK(cache_in(scratch).answer({{small}}) == "0");
}

TEST_CASE("an engine's address is read as Docker's client reads it") {
  const auto url_for = [](const char* host, Environment more = {}) {
    more["DOCKER_HOST"] = host;
    return base_url_of(find_engine(more));
  };
  CHECK(url_for("tcp://docker") == "http://docker:2375");
  CHECK(url_for("docker:1") == "http://docker:1");
  CHECK(url_for("tcp://docker/", {{"DOCKER_TLS_VERIFY", "1"}}) == "https://docker:2376");
  CHECK(url_for("tcp://[::1]:2", {{"DOCKER_TLS", "1"}}) == "https://[::1]:2");
  const EngineAddress ssh = find_engine({{"DOCKER_HOST", "ssh://me@build.test:2222/run/d.sock"}});
  CHECK(Strings{ssh.user, ssh.host, cat(ssh.port), ssh.far_socket} ==
        Strings{"me", "build.test", "2222", "/run/d.sock"});
  for (const char* host : {"ssh://", "ssh://-oProxyCommand=x", "ssh://me:secret@host", "tcp://host:99999", "tcp://a b",
                           "tcp://host/path", "npipe:////./pipe/docker", "unix://relative"})
    CHECK_THROWS_AS(url_for(host), Error);
}

TEST_CASE("kubeconfig files are merged, and the first to have a name decides") {
  const Scratch scratch;
  scratch.write("second/ca.pem", "authority");
  const std::string first = scratch.write("first", R"(
current-context: one
contexts: [{name: one, context: {cluster: c, user: u}}]
users: [{name: u, user: {token: first, as: other, exec: null}}]
preferences: {})");
  const std::string second = scratch.write("second/config", R"({"current-context": "two",
"contexts": [{"name": "two", "context": {"cluster": "c", "user": "old", "namespace": "jobs"}}],
"clusters": [{"name": "c", "cluster": {"server": "https://c.test/k8s/", "certificate-authority": "ca.pem"}}],
"users": [{"name": "u", "user": {"token": "second"}}, {"name": "old", "user": {"auth-provider": {"name": "gcp"}}}]})");
  Caller caller = made_up_caller({{"KUBECONFIG", cat(first, ":/absent::", second)}});
  const kubernetes::Cluster cluster = kubernetes::find_cluster(caller, "");
  CHECK(Strings{cluster.url, cluster.default_namespace, cluster.token, cluster.peer.tls.authorities} ==
        Strings{"https://c.test/k8s", "default", "first", "authority"});
  CHECK(cluster.headers == Strings{"Impersonate-User: other"});
  CHECK_THROWS_WITH(kubernetes::find_cluster(caller, "two"),
                    cat(second, ":4:80: keepup cannot log in with auth-provider"));
  caller.workspace = real_path_so_far(scratch.path("second"));
  CHECK_THROWS_AS(kubernetes::find_cluster(caller, ""), Error);
}

TEST_CASE("a pod's status gives the cause") {
  const Json pending =
      pod_with_status(R"({"containerStatuses": [{"state": {"waiting": {"reason": "PodInitializing"}}}]})");
  const auto mount_failures = [](int count) {
    return Json::List(1, Json::object({{"reason", "FailedMount"}, {"message", "no disk"}, {"count", count}}));
  };
  CHECK_FALSE(kubernetes::start_failure(pending, mount_failures(1)));
  CHECK(has_text(kubernetes::start_failure(pending, mount_failures(2)).value().what(), "no disk"));
  CHECK(kubernetes::why_pod_has_ended(pod_with_status(R"({"reason": "Evicted", "message": "low on memory"})"), {}) ==
        "its pod was evicted: low on memory");
  CHECK(has_text(kubernetes::why_pod_has_ended(pod_with_status(R"({"reason": "OutOfcpu"})"), {}), "OutOfcpu"));
  CHECK(kubernetes::why_pod_has_ended(Json(), {}) == "its pod was deleted or evicted");
}

TEST_CASE("a pod that the cluster has opened up is not used") {
  const auto pod = [](const std::string& mounts, const std::string& more = "") {
    return Json::parse(
        cat(R"({"spec": {"containers": [{"name": "sandbox", "volumeMounts": [)", mounts, "]}]", more, "}}"));
  };
  const std::string own = R"({"mountPath": "/tmp"})";
  CHECK(kubernetes::unsafe_mutation(pod(own), pod(own, R"(, "priority": 0)")).empty());
  CHECK(kubernetes::unsafe_mutation(pod(own), pod(own, R"(, "initContainers": [{"name": "mesh"}])")) ==
        "added the container mesh");
  CHECK(kubernetes::unsafe_mutation(pod(own), pod(own, R"(, "volumes": [{"hostPath": {"path": "/"}}])")) ==
        "mounted the node's /");
  CHECK(kubernetes::unsafe_mutation(pod(own), pod(own, R"(, "hostNetwork": true)")) == "set hostNetwork");
  CHECK(kubernetes::unsafe_mutation(pod(own), pod(cat(own, R"(, {"mountPath": "/token"})"))) ==
        "mounted a volume at /token");
}

TEST_CASE("sending pods elsewhere is a widening") {
  const Profile own = profile_of("ci", "backend: kubernetes\nkubernetes: {runtime_class: gvisor, namespace: a}");
  CHECK(widenings(own, own).empty());
  CHECK(texts_of(widenings(own, profile_of("ci", "backend: kubernetes\nkubernetes: {namespace: b}"))) ==
        Strings{"kubernetes:namespace=b", "kubernetes:runtime_class="});
  CHECK_THROWS_AS(profile_of("ci", "kubernetes: {namespace: ../other}"), Error);
  CHECK_THROWS_AS(profile_of("ci", "kubernetes: {deadline: none}"), Error);
}
