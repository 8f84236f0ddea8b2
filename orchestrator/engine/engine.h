// Talks to a container engine through the Docker Engine API, which Podman serves too.
#pragma once

#include <functional>
#include <optional>

#include "base/error.h"
#include "engine/http.h"
#include "host/docker_config.h"

namespace keepup {

// Follows a pull or a build.
struct Progress {
  std::function<void(const std::string&)> report = [](const std::string& /*line*/) {};
  std::function<bool()> still_wanted;
};

struct EngineTraits {
  bool is_podman = false;
  bool is_rootless = false;
};

struct EngineInfo {
  std::string version;
  Strings security_options;  // such as "name=selinux"
  std::string default_runtime;
};

struct Image {
  std::string id;
  Environment variables;
  Strings volumes;
  std::string architecture;  // as Go names it
  // These matter only to a service.
  Strings entrypoint;
  Strings command;
  Strings health_check;
  std::string user;
  std::string folder;
  std::vector<std::uint16_t> ports;
};

struct BuildRequest {
  std::string dockerfile;  // its name in the archive
  std::string tar;
  Environment arguments;
  std::string target;
};

// A container that the engine no longer has counts as not running.
struct ContainerState {
  bool running = false;
  bool ran_out_of_memory = false;
  std::int64_t exit_code = 0;
  bool exists = false;
};

// A container by its id, or a volume by its name.
struct Labelled {
  std::string id;
  std::map<std::string, std::string> labels;
};

// Calls throw Error with the engine's own reason, and may be made from any thread.
class Engine {
 public:
  // Reaches the engine and agrees on an API version.
  explicit Engine(EngineAddress address);

  const EngineAddress& address() const { return address_; }
  // Tells one engine, and one login to it, from another.
  std::string key() const { return address_.url + peer_.reuse_key; }
  const EngineTraits& traits() const { return traits_; }
  const std::string& api_version() const { return version_; }
  EngineInfo info() const;

  std::optional<Image> inspect_image(const std::string& reference) const;
  void import_image(const std::string& reference, std::string_view tar) const;
  void pull_image(const std::string& reference, const std::string& auth, const Progress& progress) const;
  void build_image(const std::string& reference, const BuildRequest& build, const std::string& auth,
                   const Progress& progress) const;

  // `body` is the API's JSON. Gives the container's id.
  std::string create_container(const std::string& name, const std::string& body) const;
  // Unpacks a tar archive at the root of one that has not been started.
  void put_files(const std::string& id, std::string_view tar) const;
  void commit_container(const std::string& id, const std::string& reference) const;
  FarStreams attach(const std::string& id) const;
  void start_container(const std::string& id) const;
  ContainerState container_state(const std::string& id) const;
  // Returns when the container has stopped or, if it `removes_itself`, has gone; after `patience`; or on any failure.
  void await_stop(const std::string& id, Duration patience, bool removes_itself) const;
  // Engines differ in how they refuse to kill a stopped container, so the caller has to look at its state.
  void kill_container(const std::string& id) const;
  // Kills the container first. A container that is already gone is no error.
  void remove_container(const std::string& id) const;
  std::vector<Labelled> containers_labelled(const std::string& label) const;

  // A volume is made with the first container that mounts it. One that is gone is no error.
  void remove_volume(const std::string& name) const;
  std::vector<Labelled> volumes_labelled(const std::string& label) const;

 private:
  HttpRequest request(const std::string& method, const std::string& path) const;
  Error unreachable(const std::string& cause) const;
  HttpResponse send(const HttpRequest& request) const;
  // `call` and `inspect` give the body of the reply.
  std::string call(const HttpRequest& request, const std::string& doing) const;
  std::optional<std::string> inspect(const std::string& path) const;
  void follow(HttpRequest request, const std::string& doing, const Progress& progress) const;

  EngineAddress address_;
  Peer peer_;
  std::string version_;
  EngineTraits traits_;
};

// The version to speak to an engine whose newest is `offered`. Throws for one that is too old.
std::string choose_api_version(const std::string& offered);

}  // namespace keepup
