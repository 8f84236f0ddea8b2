// Unpacks a gzip or deflate body in pieces of bounded size, however much it was compressed.
#pragma once

#include <memory>
#include <string>

struct z_stream_s;

namespace keepup {

class Inflater {
 public:
  Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  void feed(std::string_view bytes) { input_.append(bytes); }
  // Empty when more has to be fed first. Throws for damaged data.
  std::string next();
  // False for a body that stops in the middle.
  bool is_whole() const { return is_whole_; }

 private:
  std::unique_ptr<z_stream_s> state_;
  std::string input_;
  bool is_whole_ = true;
};

}  // namespace keepup
