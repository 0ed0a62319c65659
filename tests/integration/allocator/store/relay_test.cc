#include "allocator/shell/stores/zookeeper/relay.h"
#include "tests/integration/expectations.h"

namespace idlease::test {
namespace {

TEST(Relay, CarriesOneConnectionOfItsOwnProcessAndKeepsItsPort) {
  const TemporaryDirectory home;
  ZooKeeper zookeeper(home.path(), 1);
  zookeeper.Start();
  const auto relay =
      Must(Relay::Start({{"localhost", static_cast<std::uint16_t>(zookeeper.port(0))}, "127.0.0.1"}));
  const int entrance = relay->Entrance().port;
  const auto ask_from_another_process = [](int port) {
    return Execute({"bash", "-c",
                    fmt::format("exec 3<>/dev/tcp/127.0.0.1/{} && printf srvr >&3 && cat <&3", port)})
        .out;
  };
  ASSERT_TRUE(Has(ask_from_another_process(zookeeper.port(0)), "Mode"));

  EXPECT_EQ(ask_from_another_process(entrance), "");
  EXPECT_TRUE(Has(Talk(ConnectLoopback(entrance), "srvr"), "Mode"));
  EXPECT_TRUE(relay->CurrentProgress().hung_up);
  EXPECT_EQ(Talk(ConnectLoopback(entrance), "srvr"), "");
  relay->Cut();
  EXPECT_TRUE(ConnectLoopback(entrance));
}

}  // namespace
}  // namespace idlease::test
