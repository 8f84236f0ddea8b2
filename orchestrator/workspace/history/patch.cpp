#include "workspace/history/patch.h"

#include <git2/sys/odb_backend.h>
#include <git2/sys/repository.h>

#include <cstring>

#include "base/scope_exit.h"
#include "workspace/history/git_keys.h"
#include "workspace/history/libgit2.h"

namespace keepup {

// Serves libgit2 the content of the files in a patch, one at a time.
struct HistoryBackend : git_odb_backend {
  explicit HistoryBackend(Contents& source) : git_odb_backend{.version = GIT_ODB_BACKEND_VERSION}, contents(source) {
    read = read_object;
    free = [](git_odb_backend* /*owned by the patch*/) {};
  }

  static int read_object(void** data, std::size_t* size, git_object_t* type, git_odb_backend* backend,
                         const git_oid* oid) {
    try {
      FileState state{.mode = S_IFREG};
      std::memcpy(state.id.data(), oid->id, state.id.size());
      const std::string content = static_cast<HistoryBackend*>(backend)->contents.read(state);
      *data = git_odb_backend_data_alloc(backend, content.size() + 1);
      if (*data == nullptr) return GIT_ERROR;
      std::memcpy(*data, content.c_str(), content.size() + 1);
      *size = content.size();
      *type = GIT_OBJECT_BLOB;
      return GIT_OK;
    } catch (const std::exception&) {
      return GIT_ENOTFOUND;
    }
  }

  Contents& contents;
};

namespace {

std::uint32_t git_mode_of(const FileState& state) {
  if (!state.has_content()) return 0;
  return state.is_symlink()            ? GIT_FILEMODE_LINK
         : (state.mode & S_IXUSR) != 0 ? GIT_FILEMODE_BLOB_EXECUTABLE
                                       : GIT_FILEMODE_BLOB;
}

// False for a name that git does not allow.
bool add_side(git_index* index, const std::string& path, const FileState& state) {
  const git_index_entry entry{.mode = git_mode_of(state),
                              .file_size = static_cast<std::uint32_t>(state.size),
                              .id = libgit2::oid_of(state.id),
                              .path = path.c_str()};
  return !state.has_content() || git_index_add(index, &entry) == 0;
}

}  // namespace

struct Patch::Objects {
  explicit Objects(Contents& contents) : backend(contents) {}

  libgit2::Owned<git_patch> patch(std::size_t index) const {
    return libgit2::make(git_patch_free, git_patch_from_diff, diff.get(), index);
  }

  HistoryBackend backend;
  libgit2::Owned<git_odb> database = libgit2::make(git_odb_free, git_odb_new);
  libgit2::Owned<git_repository> repository =
      libgit2::make(git_repository_free, git_repository_wrap_odb, database.get());
  libgit2::Owned<git_index> before = libgit2::make(git_index_free, git_index_new);
  libgit2::Owned<git_index> after = libgit2::make(git_index_free, git_index_new);
  libgit2::Owned<git_diff> diff{nullptr, git_diff_free};
};

Patch::Patch(const FileChanges& changes, Contents& contents, const std::string& main_git, bool with_binaries)
    : objects_(std::make_unique<Objects>(contents)) {
  Objects& git = *objects_;
  libgit2::check(git_odb_add_backend(git.database.get(), &git.backend, 1));
  libgit2::check(git_repository_set_config(git.repository.get(), libgit2::make(git_config_free, git_config_new).get()));
  libgit2::check(git_repository_set_index(git.repository.get(), libgit2::make(git_index_free, git_index_new).get()));
  const auto is_readable = [&](const FileState& state) {
    return !state.has_content() || (state.is_hashed() && contents.can_read(state));
  };
  for (const auto& [key, change] : changes) {
    const bool differs = change.before.id != change.after.id || git_mode_of(change.before) != git_mode_of(change.after);
    if (!differs || !GitKey(key, main_git).folder.empty() || !is_readable(change.before) || !is_readable(change.after))
      continue;
    const std::string path = shown_path(key);
    if (add_side(git.before.get(), path, change.before) && add_side(git.after.get(), path, change.after))
      shown_.insert(key);
  }
  git_diff_options options{};
  libgit2::check(git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION));
  options.flags = GIT_DIFF_INDENT_HEURISTIC | (with_binaries ? std::uint32_t{GIT_DIFF_SHOW_BINARY} : 0U);
  if (with_binaries) options.id_abbrev = 2 * std::tuple_size_v<BlobId>;
  git.diff = libgit2::make(git_diff_free, git_diff_index_to_index, git.repository.get(), git.before.get(),
                           git.after.get(), &options);
  const git_diff_find_options renames{.version = GIT_DIFF_FIND_OPTIONS_VERSION, .flags = GIT_DIFF_FIND_RENAMES};
  libgit2::check(git_diff_find_similar(git.diff.get(), &renames));
}

Patch::~Patch() = default;

void Patch::write_to(int file) const {
  for (std::size_t i = 0; i < git_diff_num_deltas(objects_->diff.get()); ++i) {
    git_buf text{};
    const ScopeExit release([&] { git_buf_dispose(&text); });
    libgit2::check(git_patch_to_buf(&text, objects_->patch(i).get()));
    if (!write_all(file, {text.ptr, text.size})) throw system_error("cannot write the patch");
  }
}

std::vector<wire::LineCounts> Patch::line_counts() const {
  std::vector<wire::LineCounts> counts;
  for (std::size_t i = 0; i < git_diff_num_deltas(objects_->diff.get()); ++i) {
    const auto patch = objects_->patch(i);
    std::size_t added = 0;
    std::size_t removed = 0;
    libgit2::check(git_patch_line_stats(nullptr, &added, &removed, patch.get()));
    const git_diff_delta& delta = *git_patch_get_delta(patch.get());
    counts.push_back({delta.new_file.path, delta.old_file.path, static_cast<std::int64_t>(added),
                      static_cast<std::int64_t>(removed), (delta.flags & GIT_DIFF_FLAG_BINARY) != 0});
  }
  return counts;
}

}  // namespace keepup
