#pragma once

#include <unistd.h>

#include "tests/bench/generator.h"
#include "tests/support/deployment.h"

namespace idlease::bench {

// One agent with default settings and metrics on, leasing from a real ZooKeeper, with a sequence of each
// kind.
struct Rig {
  explicit Rig(std::size_t zookeepers = 1)
      : deployment({.zookeepers = zookeepers,
                    .agent_options = {"--metrics-listen", fmt::format("127.0.0.1:{}", metrics_port)}}) {
    deployment.CreateSequences();
    deployment.Do({"sequence", "create", "links", "--kind", "code"});
    deployment.Do({"sequence", "create", "refs", "--encoding", "base62"});
    Pin(agent.pid(), kServerCore);
    Pin(getpid(), kCallerCore);
  }

  void UseBothCores() const {
    Pin(getpid(), std::nullopt);
    Pin(agent.pid(), std::nullopt);
  }

  Server At(const std::string& socket) const {
    return AtSocket(deployment.agents[0].directory / socket, agent.pid());
  }
  std::function<Round()> Doing(const Work& work) const {
    return [server = At(work.expect == Expect::kHttpNumbers ? "http.sock" : "agent.sock"), work] {
      return Generate(server, work);
    };
  }

  const int metrics_port = test::ReservePort();
  test::Deployment deployment;
  test::Process& agent = deployment.agents[0].process;
};

}  // namespace idlease::bench
