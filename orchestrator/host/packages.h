// Finds the installed packages behind the programs on the user's PATH.
#pragma once

#include "host/borrower.h"

namespace keepup {

// Follows programs through their links, interpreters and libraries to the packages that they are installed in, and
// borrows those.
class PackageFinder {
 public:
  explicit PackageFinder(Borrower& borrower);

  // Each program in a folder such as one on PATH.
  void add_programs_in(const std::string& folder);
  void add_program(const std::string& path);
  // The first folder given to `add_programs_in` that has a program of that name; empty if none has.
  std::string folder_with(const std::string& name) const;

 private:
  bool has_marker(const std::string& folder, std::string_view list);
  std::string whole_package_of(const std::string& folder);
  void add_package_of(const std::string& folder);
  void add_sandbox_controlled(const DiskView::Route& route);
  void add_needs(const std::string& real);
  void add_library(const std::string& name, const Strings& own_folders);

  Borrower& borrower_;
  DiskView& disk_;
  Strings library_folders_;
  std::set<std::string> visited_;
  std::set<std::string> packaged_;
  std::map<std::string, std::string> folders_;  // by a program's name
};

}  // namespace keepup
