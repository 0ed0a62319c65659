#pragma once

#include <optional>
#include <vector>

#include "common/api/json.h"
#include "common/io/event_loop.h"
#include "common/io/files.h"

namespace idlease {

// JSON messages, each with open descriptors, between two agents of one user. A call blocks for up to
// kHandOverStep.
class Channel {
 public:
  template <typename Message>
  struct Delivery {
    Message message;
    std::vector<Descriptor> descriptors;
  };

  // Fails if the peer is another user's.
  static Result<Channel> Over(Descriptor socket);

  template <typename Message>
  Result<void> Send(const Message& message, const std::vector<int>& descriptors = {}) {
    return SendText(ToJson(message), descriptors);
  }
  template <typename Message>
  Result<Delivery<Message>> Receive() {
    Delivery<std::string> text = TRY(ReceiveText());
    Message message = TRY(FromJson<Message>(text.message));
    return Delivery<Message>{std::move(message), std::move(text.descriptors)};
  }

  // Tells the peer that no more will come, though this side lives on.
  void StopSending();
  // Whether the peer has closed its end, as it does by dying. StopSending is not that.
  bool HasHungUp() const;

  int number() const { return socket_.number(); }

 private:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  Result<void> SendText(std::string_view text, const std::vector<int>& descriptors);
  Result<Delivery<std::string>> ReceiveText();
  Result<void> ReadExactly(std::span<char> bytes, std::vector<Descriptor>& descriptors);
  Result<void> AwaitAfterFailure(short event) const;

  Descriptor socket_;
};

}  // namespace idlease
