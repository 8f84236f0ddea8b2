#include "backend/build_request.h"

#include "base/path.h"
#include "engine/tar.h"
#include "profile/build_context.h"
#include "profile/dockerfile.h"

namespace keepup {

BuildRequest build_request(const Profile& profile, const Strings& hidden_paths) {
  const std::string folder = context_folder(profile);
  const std::string text = dockerfile_text(profile);
  const std::string path = child_of(real_path_so_far(parent_of(profile.dockerfile)), base_name(profile.dockerfile));
  const std::string dockerfile = is_beneath(path, folder) ? relative_to(path, folder) : ".keepup.Dockerfile";
  // A context that is named is often a whole project. Were all of it sent, each edit would have the image built again.
  const auto sources = profile.build.context.empty() ? std::nullopt : context_sources(text);
  TarWriter tar;
  tar.add_file(dockerfile, text, 0644);
  for (const ContextEntry& entry : list_context(folder, sources, hidden_paths)) {
    const mode_t mode = entry.info.mode & 0777U;
    if (entry.info.is_folder()) tar.add_folder(entry.name, mode);
    if (entry.info.is_symlink()) tar.add_symlink(entry.name, entry.content());
    if (entry.info.is_regular() && entry.name != dockerfile) tar.add_file(entry.name, entry.content(), mode);
  }
  return {dockerfile, tar.finish(), profile.build.arguments, profile.build.target};
}

}  // namespace keepup
