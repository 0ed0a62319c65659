#pragma once

#include <map>

#include "allocator/core/context.h"

namespace idlease {

// Helps agents to notice that they were cloned. Each reply names the last message that came from the agent's
// instance. An agent that did not send it has a clone, or has gone back. It drops its leases and reports
// them.
class Clones {
 public:
  explicit Clones(Context& context) : context_(context) {}

  // Returns the highest that had come from the instance before.
  std::optional<MessageId> NoteMessage(const std::string& instance, const MessageId& id);
  bool IsCloned(const std::string& instance) const;
  void ForgetSilent();

  // Stores the exposures as suspects, and has every allocator tell the other clones.
  Task<> Note(const CloneReport& report, const TokenInfo& token);

 private:
  struct Last {
    MessageId id;
    BootTime heard_at;
  };

  Task<> StoreExposure(const std::string& instance, const Exposure& exposure);

  Context& context_;
  std::map<std::string, Last> last_;
  BootTime next_forgetting_;
};

}  // namespace idlease
