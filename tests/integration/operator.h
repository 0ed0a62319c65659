// For tests in which a person copies, restores or follows the runbooks.
#pragma once

#include <set>

#include "tests/integration/expectations.h"
#include "tests/support/snippets.h"

namespace idlease::test {

inline const Words kKinds{"orders", "events", "links"};

// Runs a code block of the docs in `directory`, against the deployment, and answers yes to each question.
inline Output Follow(const Deployment& deployment, std::string_view page, std::string_view name,
                     const Replacements& replacements = {}, const Path& directory = {}) {
  const std::string script =
      R"(command=("$@"); idlease() { "${command[@]}" "$@"; }; )" + Snippet(page, name, replacements);
  return Execute(Words{"env", "-C", directory.empty() ? deployment.home.path() : directory, "bash", "-ec",
                       script, "bash"} +
                 deployment.Cli({"--yes"}));
}

inline Output FollowRunbook(const Deployment& deployment, std::string_view name,
                            const Replacements& replacements = {}) {
  return Follow(deployment, "docs/runbooks.md", name, replacements);
}

// One sequence of each kind. The codes are short enough to collide if anything goes wrong.
inline void CreateEveryKind(const Deployment& deployment, const Words& options = {"--reserve", "2s"}) {
  deployment.CreateSequences(options);
  deployment.Do(Words{"sequence", "create", "links", "--kind", "code", "--length", "4"} + options);
}

// Waits until `status` shows `text`, and returns what it printed.
inline Output AwaitStatus(const Deployment& deployment, std::string_view text, Duration limit = 60s) {
  Output status;
  EXPECT_TRUE(Eventually([&] { return Has((status = deployment.Try({"status"})).out, text); }, limit))
      << status.out << status.err;
  return status;
}

// Once the agent has started.
inline Output TryNext(const Deployment& deployment, const std::string& sequence, std::size_t agent = 0) {
  Output output;
  Eventually([&] { return (output = deployment.Try({"next", sequence}, agent)).status != 3; });
  return output;
}

// Every ID that a test has drawn, as a user's tables would hold them.
class Tables {
 public:
  // Waits until the agent serves.
  Words Draw(const Deployment& deployment, const std::string& sequence, std::size_t agent = 0,
             int count = 2'000) {
    Output output;
    Eventually([&] {
      return (output = deployment.Try({"next", sequence, "-n", std::to_string(count)}, agent)).status == 0;
    });
    Words ids = Lines(output.out);
    EXPECT_EQ(std::ssize(ids), count) << output.err;
    for (const std::string& id : ids) {
      if (!ids_[sequence].insert(id).second) duplicates[sequence].push_back(id);
    }
    return ids;
  }
  void DrawEveryKind(const Deployment& deployment, std::size_t agent = 0) {
    for (const std::string& sequence : kKinds) Draw(deployment, sequence, agent);
  }
  std::string Export(const std::string& sequence) {
    return Join({ids_[sequence].begin(), ids_[sequence].end()}, "\n");
  }

  testing::AssertionResult AreUnique() const {
    if (ids_.empty()) return testing::AssertionFailure() << "no ID was drawn";
    if (duplicates.empty()) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << duplicates.begin()->second.size() << " duplicates of " << duplicates.begin()->first;
  }

  std::map<std::string, Words> duplicates;

 private:
  std::map<std::string, std::set<std::string>> ids_;
};

}  // namespace idlease::test
