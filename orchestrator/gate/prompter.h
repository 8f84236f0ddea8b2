// A prompter is how the gate reaches whoever is waiting on the command. The daemon implements it with its client.
#pragma once

#include "store/approvals.h"

namespace keepup {

// Called from any thread.
class Prompter {
 public:
  virtual ~Prompter() = default;

  // True when a person is at a terminal.
  virtual bool can_prompt() const = 0;
  // Called for every request, whether or not the crossing is then held.
  virtual void announce(const Approval& approval) = 0;
  // The crossing is held until this request is answered, here or anywhere else.
  virtual void ask(const Approval& approval) = 0;
  virtual void withdraw(const Approval& approval, const std::string& why) = 0;
  virtual void tell(const std::string& line) = 0;
};

}  // namespace keepup
