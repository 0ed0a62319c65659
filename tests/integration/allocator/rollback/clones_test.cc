// A running agent that is saved, as its virtual machine would be, and restored twice.
#include <csignal>
#include <fstream>

#include "tests/integration/operator.h"

namespace idlease::test {
namespace {

const Words kBuiltIns{"uuid4", "uuid7", "ulid", "ksuid", "nanoid", "objectid"};

class Clones : public testing::Test {
 protected:
  ~Clones() override {
    for (const pid_t copy : copies) kill(copy, SIGKILL);
  }

  // Starts the agent, draws from it, and saves it twice. Then it ends, as the saved machine does.
  void RunAndSave(const Words& options = {}) {
    CreateEveryKind(deployment, {});
    Process& agent = deployment.AddAgent(options).process;
    agent.Kill();
    const Path pids = deployment.home / "pids";
    WriteFile(pids, "");
    agent.command = Words{"env", "LD_PRELOAD=" + BuildPath("tests/libsnapshot.so").string(),
                          "SNAPSHOT_PIDS=" + pids.string(), "ASAN_OPTIONS=verify_asan_link_order=0"} +
                    agent.command;
    agent.Start();
    for (const std::string& name : kKinds + kBuiltIns) tables.Draw(deployment, name, 0, 10);
    for (std::size_t saved = 1; saved <= 2; ++saved) {
      agent.Signal(SIGUSR2);
      ASSERT_TRUE(Eventually([&] { return Lines(Contents(pids)).size() == saved; }));
      copies.push_back(static_cast<pid_t>(ToInteger(Lines(Contents(pids)).back()).value()));
      ASSERT_TRUE(
          Eventually([&] { return Has(Contents(fmt::format("/proc/{}/stat", copies.back())), ") T "); }));
    }
    agent.Kill();
  }

  void RestoreNext() {
    if (std::exchange(restored, true)) {
      kill(copies.front(), SIGKILL);
      copies.erase(copies.begin());
    }
    kill(copies.front(), SIGCONT);
  }

  Deployment deployment{{.agents = 0}};
  Tables tables;
  std::vector<pid_t> copies;
  bool restored = false;
};

TEST_F(Clones, TheBuiltInKindsDifferFromTheFirstId) {
  RunAndSave();
  for (int restores = 0; restores < 2; ++restores) {
    RestoreNext();
    for (const std::string& name : kBuiltIns) tables.Draw(deployment, name, 0, 100);
  }
  EXPECT_TRUE(tables.AreUnique());
}

// As the kernel's two devices lay it out.
struct Device {
  const char* name;
  std::string contents;
  std::streamoff counter;
};

class GenerationCounter : public Clones, public testing::WithParamInterface<Device> {};

INSTANTIATE_TEST_SUITE_P(
    Clones, GenerationCounter,
    testing::Values(Device{"SysGenId", std::string(4, '\0'), 0},
                    Device{"VmClock", "VCLK" + std::string(21, '\0') + '\1' + std::string(86, '\0'), 104}),
    [](const auto& info) { return info.param.name; });

TEST_P(GenerationCounter, NoIdRepeatsAtAll) {
  const Path device = deployment.home / "device";
  WriteFile(device, GetParam().contents);
  RunAndSave({"--generation-device", device});
  for (const char generation : {'\1', '\2'}) {
    std::fstream(device).seekp(GetParam().counter).put(generation);
    RestoreNext();
    tables.DrawEveryKind(deployment);
  }
  EXPECT_TRUE(tables.AreUnique());
  EXPECT_TRUE(Has(deployment.agents[0].process.Log(), "restored from a snapshot"));
  EXPECT_FALSE(Has(deployment.Do({"status"}), "duplicates"));
  const std::string free = At(deployment.Do({"worker", "list", "events", "--json"}), "/free");
  EXPECT_LE(ToInteger(free).value(), 1024 - 3);  // No copy has released the worker ID that it started with.
}

TEST_F(Clones, WithoutOneTheAllocatorEndsTheHarmAndNamesIt) {
  RunAndSave();
  RestoreNext();
  for (const std::string& name : kKinds) tables.Draw(deployment, name, 0, 100);
  deployment.Do({"sequence", "resume", "orders"});  // It returns once this copy has reported.
  deployment.allocators[0].process.Signal(SIGSTOP);
  RestoreNext();
  for (const char* name : {"orders", "links"}) tables.Draw(deployment, name, 0, 10);
  ASSERT_EQ(tables.duplicates.size(), 2U);
  deployment.allocators[0].process.Signal(SIGCONT);

  ASSERT_TRUE(Has(AwaitStatus(deployment, "duplicates (links)").out, "was cloned"));
  AwaitStatus(deployment, "duplicates (orders)");
  for (const auto& [name, ids] : std::exchange(tables.duplicates, {}))
    EXPECT_TRUE(Has(deployment.Do({"whois", name, ids.back()}), "may have been issued twice"));
  tables.DrawEveryKind(deployment);
  EXPECT_TRUE(tables.AreUnique());
}

}  // namespace
}  // namespace idlease::test
