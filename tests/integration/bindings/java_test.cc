// The jar itself, and the examples in docs/java.md.
#include "tests/integration/expectations.h"
#include "tests/support/packages.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

TEST(Java, TheExampleRunsCleanlyAsAModuleToo) {
  const Deployment deployment;
  deployment.CreateSequences();
  const InstalledPackage package(Language::kJava);
  const Path& directory = deployment.agents[0].directory;
  const std::string printed =
      MustExecute(package.Script(directory, "Ids.java", Snippet("docs/java.md", "Ids.java")));
  EXPECT_TRUE(printed.starts_with("1\n[2, 3, 4]\n") && printed.ends_with("NOSEQ\n")) << printed;

  const std::string checked =
      MustExecute(package.Interpreter(directory) + Words{"-Xcheck:jni", "--module-path", "idlease.jar",
                                                         "--add-modules", "idlease", "Ids.java"});
  EXPECT_TRUE(checked.ends_with("NOSEQ\n") && !checked.contains("WARNING")) << checked;
  EXPECT_TRUE(Has(MustExecute({"jar", "--list", "--file", package.directory() / "idlease.jar"}),
                  "META-INF/maven/idlease/idlease/pom.xml"));
}

TEST(Java, TheFakeNeedsNoNativeCodeAndNothingFallsBackToIt) {
  const InstalledPackage package(Language::kJava);
  WriteFile(package.directory() / "Ids.java", Snippet("docs/java.md", "Ids.java"));
  WriteFile(package.directory() / "Fake.java", Snippet("docs/java.md", "Fake.java"));
  const Words on_a_mac = package.Interpreter("no agent") + Words{"-Dos.arch=a Mac's"};
  EXPECT_EQ(MustExecute(on_a_mac + Words{"Fake.java"}), "100\n");
  EXPECT_TRUE(Exits(Execute(on_a_mac + Words{"Ids.java"}), 1, "this jar has none for"));
}

}  // namespace
}  // namespace idlease::test
