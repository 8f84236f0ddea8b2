#include "host/tool_settings.h"

#include "base/json.h"
#include "base/path.h"
#include "digest/digest.h"
#include "host/mise.h"

namespace keepup {
namespace {

// Gives the path to use inside; empty when there is no certificate at this one.
std::string copy_authorities(Borrower& borrower, const std::string& path) {
  if (!path.starts_with('/')) return path;
  const DiskView::Route route = borrower.disk.follow(path);
  if (borrower.is_sandbox_controlled(route) || (borrower.found.shows(path) && borrower.found.shows(route.real)))
    return path;
  const std::string copy = cat(borrower.request.private_home, "/.keepup-ca/", sha256_hex(path).substr(0, 12));
  bool any = false;
  const auto copy_file = [&](const std::string& from, const std::string& to) {
    if (std::string text = certificates_in(borrower.read_settings(from)); !text.empty()) {
      borrower.found.files[to] = std::move(text);
      any = true;
    }
  };
  copy_file(path, copy);
  // OpenSSL looks a folder's certificates up by a hash of their subject.
  for (const std::string& name : borrower.disk.list(route.real)) {
    if (glob_match("????????.?", name)) copy_file(child_of(path, name), child_of(copy, name));
  }
  return any ? copy : "";
}

void copy_version_files(Borrower& borrower, bool has_mise) {
  Strings folders{borrower.home};
  for (std::string above = parent_of(borrower.caller.workspace); above != "/"; above = parent_of(above))
    add_unique(folders, above);
  for (const std::string& folder : folders) {
    for (const std::string& name : borrower.recipe["version_files"].texts()) {
      const std::string path = child_of(folder, name);
      if (std::string text = borrower.read_settings(path); !text.empty()) borrower.found.files[path] = std::move(text);
    }
    for (const char* name : {"mise.toml", ".mise.toml", "mise.local.toml", ".config/mise.toml"}) {
      const std::string text = has_mise ? borrower.read_settings(child_of(folder, name)) : "";
      if (!text.empty()) borrower.found.files[child_of(folder, name)] = mise_versions(text);
    }
  }
}

void copy_mise_settings(Borrower& borrower) {
  const std::string folder =
      borrower.folder_from("MISE_CONFIG_DIR", child_of(borrower.folder_from("XDG_CONFIG_HOME", ".config"), "mise"));
  const std::string inside = child_of(borrower.request.private_home, ".config/mise");
  const std::string main = borrower.folder_from("MISE_GLOBAL_CONFIG_FILE", child_of(folder, "config.toml"));
  borrower.found.files[child_of(inside, "config.toml")] = mise_versions(borrower.read_settings(main));
  for (const std::string& name : borrower.disk.list(child_of(folder, "conf.d"))) {
    borrower.found.files[cat(inside, "/conf.d/", name)] =
        mise_versions(borrower.read_settings(cat(folder, "/conf.d/", name)));
  }
  // mise would ask before obeying a project's file. The sandbox already confines whatever that file does.
  borrower.found.variables["MISE_TRUSTED_CONFIG_PATHS"] = "/";
}

}  // namespace

std::string certificates_in(const std::string& text) {
  std::string kept;
  bool inside = false;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("-----BEGIN ")) inside = has_text(line, "CERTIFICATE-----");
    if (inside) kept += cat(trim(line), '\n');
    if (line.starts_with("-----END ")) inside = false;
  }
  return kept;
}

void carry_version_choices(Borrower& borrower, PackageFinder& packages) {
  for (const yaml::Node& shim : borrower.recipe["shims"].entries()) {
    const std::string programs = packages.folder_with(shim.key);
    if (programs.empty()) continue;
    const yaml::Node& place = shim.entries().front();
    // Under sudo, HOME may not be the home folder that the tools are in.
    std::string folder = borrower.mount_route(borrower.folder_from(place.key, place.text()));
    if (folder.empty()) folder = borrower.mount_route(child_of(parent_of(parent_of(programs)), place.text()));
    if (!folder.empty()) borrower.found.variables[place.key] = folder;
  }
  const bool has_mise = !packages.folder_with("mise").empty();
  copy_version_files(borrower, has_mise);
  if (has_mise) copy_mise_settings(borrower);
}

void carry_authorities(Borrower& borrower) {
  for (const char* name : authority_variables) {
    Strings inside;
    for (const std::string& path : split(variable(borrower.caller.environment, name), ':'))
      inside.push_back(copy_authorities(borrower, path));
    std::erase(inside, "");
    if (!inside.empty()) borrower.found.variables[name] = join(inside, ":");
  }
}

void note_npm_registries(Borrower& borrower) {
  for (const std::string& line : split(borrower.read_settings(child_of(borrower.home, ".npmrc")), '\n')) {
    const std::string_view key = trim(std::string_view(line).substr(0, line.find('=')));
    const std::string_view url = trim(std::string_view(line).substr(line.find('=') + 1));
    if ((key == "registry" || glob_match("@*:registry", key)) && url.starts_with("https://") && !contains(url, '@'))
      borrower.found.npm_registries.push_back(cat(key, '=', url));
  }
}

void carry_terminal_description(Borrower& borrower) {
  const Environment& environment = borrower.caller.environment;
  const std::string term = variable(environment, "TERM");
  if (term.empty() || contains(term, '/') || term.starts_with('.')) return;
  const std::string entry = cat(term.front(), '/', term);
  const std::string search =
      cat(variable(environment, "TERMINFO"), ':', borrower.home, "/.terminfo:", variable(environment, "TERMINFO_DIRS"),
          ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo");
  for (const std::string& folder : split(search, ':')) {
    const std::string text = borrower.read_settings(child_of(folder, entry));
    // The two magic numbers of a compiled description.
    if (!text.starts_with("\x1a\x01") && !text.starts_with("\x1e\x02")) continue;
    const bool is_found_inside =
        borrower.request.host_image && (folder == "/lib/terminfo" || folder == "/usr/share/terminfo");
    if (!is_found_inside) borrower.found.files[cat(borrower.request.private_home, "/.terminfo/", entry)] = text;
    return;
  }
}

void carry_pnpm_store(Borrower& borrower, const PackageFinder& packages) {
  if (packages.folder_with("pnpm").empty()) return;
  const std::string data = borrower.folder_from("XDG_DATA_HOME", ".local/share");
  std::string store = child_of(borrower.folder_from("PNPM_HOME", child_of(data, "pnpm")), "store");
  const std::string settings = child_of(borrower.folder_from("XDG_CONFIG_HOME", ".config"), "pnpm/rc");
  for (const std::string& file : {settings, child_of(borrower.home, ".npmrc")}) {
    for (const std::string& line : split(borrower.read_settings(file), '\n')) {
      if (trim(line.substr(0, line.find('='))) == "store-dir") store = trim(line.substr(line.find('=') + 1));
    }
  }
  const std::string inside = child_of(borrower.request.private_home, ".config/pnpm");
  borrower.found.files[child_of(inside, "rc")] = cat("store-dir=", store, '\n');
  borrower.found.files[child_of(inside, "config.yaml")] = cat("storeDir: ", Json(store).dump(), '\n');
}

}  // namespace keepup
