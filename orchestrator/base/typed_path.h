// Defines two types for absolute paths, so that a path inside a sandbox cannot be mistaken for one on the host.
// They are often spelled alike, but not always: /tmp and the home folder inside are not the host's.
#pragma once

#include <compare>
#include <string>

#include "base/path.h"

namespace keepup {

template <class Self>
class TypedPath {
 public:
  TypedPath() = default;
  explicit TypedPath(std::string_view text) : text_(text) {}

  const std::string& str() const { return text_; }
  bool empty() const { return text_.empty(); }
  bool is_root() const { return text_ == "/"; }
  Self parent() const { return Self(parent_of(text_)); }
  Self child(std::string_view name) const { return Self(child_of(text_, name)); }
  // True for `folder` itself too.
  bool is_within(const Self& folder) const { return keepup::is_within(text_, folder.str()); }
  bool is_beneath(const Self& folder) const { return keepup::is_beneath(text_, folder.str()); }

  friend bool operator==(const Self& one, const Self& other) { return one.str() == other.str(); }
  friend auto operator<=>(const Self& one, const Self& other) { return one.str() <=> other.str(); }

 private:
  std::string text_;
};

// A path on this machine. It converts to text, so it can be given to the functions that read the disk.
class HostPath : public TypedPath<HostPath> {
 public:
  using TypedPath::TypedPath;
  operator const std::string&() const { return str(); }
  operator std::string_view() const { return str(); }
};

// A path as a sandboxed program sees it. It does not convert, so it cannot be opened on the host by accident.
class GuestPath : public TypedPath<GuestPath> {
 public:
  using TypedPath::TypedPath;
};

// The host's folders are mounted inside under their own paths. Code that relies on this says so by calling
// `same_path_inside` or `same_path_on_host`.
inline GuestPath same_path_inside(std::string_view host_path) { return GuestPath(host_path); }
inline HostPath same_path_on_host(const GuestPath& guest_path) { return HostPath(guest_path.str()); }

}  // namespace keepup
