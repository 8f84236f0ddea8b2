#pragma once

#include <functional>
#include <optional>

#include "base/json.h"
#include "engine/docker_config.h"
#include "engine/http.h"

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

// The Docker Engine API. Calls throw Error with the engine's own reason, and may be made from any thread.
class Engine {
 public:
  // Reaches the engine and agrees on an API version.
  explicit Engine(EngineAddress address);

  const std::string& socket() const { return address_.socket; }
  const EngineTraits& traits() const { return traits_; }
  const std::string& api_version() const { return version_; }
  Json info() const;

  std::optional<Json> inspect_image(const std::string& reference) const;
  void import_image(const std::string& reference, std::string_view tar) const;
  void pull_image(const std::string& reference, const std::string& auth, const Progress& progress) const;
  void build_image(const std::string& reference, const std::string& dockerfile, std::string_view tar,
                   const std::string& auth, const Progress& progress) const;

  // Gives the container's id.
  std::string create_container(const std::string& name, const Json& settings) const;
  void start_container(const std::string& id) const;
  std::optional<Json> inspect_container(const std::string& id) const;
  // Returns when the container has stopped, when the patience is spent, or on any failure.
  void await_stop(const std::string& id, Duration patience) const;
  // Engines differ in how they refuse one that has already stopped, so the caller has to look at its state.
  void kill_container(const std::string& id) const;
  // Kills it first. A container that is already gone is no error.
  void remove_container(const std::string& id) const;
  Json::List containers_labelled(const std::string& label) const;

 private:
  HttpRequest request(const std::string& method, const std::string& path) const;
  HttpResponse send(const HttpRequest& request) const;
  Json call(const HttpRequest& request, const std::string& doing) const;
  std::optional<Json> inspect(const std::string& path) const;
  void follow(HttpRequest request, const std::string& doing, const Progress& progress) const;

  EngineAddress address_;
  std::string version_;
  EngineTraits traits_;
};

// The version to speak to an engine whose newest is `offered`. Throws for one that is too old.
std::string choose_api_version(const std::string& offered);

}  // namespace keepup
