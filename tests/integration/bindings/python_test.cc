// What is particular to the Python package, and the examples in docs/python.md.
#include <csignal>

#include "tests/integration/expectations.h"
#include "tests/support/dialogue.h"
#include "tests/support/packages.h"
#include "tests/support/postgres.h"
#include "tests/support/snippets.h"

namespace idlease::test {
namespace {

class Python : public testing::TestWithParam<Language> {
 protected:
  void SetUp() override {
    if (GetParam() == Language::kNewestPython && !HasMicromamba())
      GTEST_SKIP() << "scripts/setup needs micromamba to install the newest Python";
    package.emplace(GetParam());
    deployment.CreateSequences();
    deployment.Do({"sequence", "create", "links", "--kind", "code"});
  }

  Words Script(std::string_view text) const { return package->Script(directory, "script.py", text); }
  std::string Run(std::string_view text) const { return MustExecute(Script(text)); }

  Deployment deployment;
  const Path directory = deployment.agents[0].directory;
  std::optional<InstalledPackage> package;
};

INSTANTIATE_TEST_SUITE_P(Releases, Python, testing::Values(Language::kPython, Language::kNewestPython),
                         [](const auto& info) {
                           return info.param == Language::kPython ? "Debians" : "Newest";
                         });

TEST_P(Python, TheExamplesRunAndNoCopyHasTheOriginalsIds) {
  EXPECT_TRUE(Run(Snippet("README.md", "first.py")).starts_with("1\n[2, 3, 4]\n"));
  EXPECT_TRUE(Has(Run(Snippet("docs/python.md", "ids.py")), "NOSEQ"));
  EXPECT_EQ(Run(R"(
import copy, idlease.testing, multiprocessing, pickle
orders = idlease.Sequence("orders")
with idlease.testing.fake_sequences():
    assert orders.next() == 1
ids = [orders.next()] + orders.take(19_999)
assert ids[0] > 1
for twin in copy.copy(orders), copy.deepcopy(orders), pickle.loads(pickle.dumps(orders)), orders:
    assert twin == orders
    ids += twin.take(100)
with multiprocessing.get_context("fork").Pool(2) as pool:
    ids += sum(pool.map(orders.take, [100] * 4), [])
    try:
        pool.apply(idlease.Sequence("ordrs").next)
    except idlease.Error as error:
        print(error.code, len(set(ids)))
)"),
            "NOSEQ 20800\n");
}

TEST_P(Python, OtherThreadsRunWhileItWaitsAndCtrlCEndsTheWait) {
  Process& agent = deployment.agents[0].process;
  agent.Signal(SIGSTOP);
  Dialogue python(Script(R"(
import idlease, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
orders, never = idlease.Sequence("orders", timeout=3600), idlease.Sequence("x", socket_dir="none", timeout=3600)
threading.Thread(target=never.next, daemon=True).start()  # It is still waiting at exit.
threading.Timer(0.3, lambda: print("another thread ran", flush=True)).start()
try:
    orders.next()
except KeyboardInterrupt:
    print("interrupted", flush=True)
print(orders.take(2), flush=True)
)"));
  EXPECT_EQ(python.Hear(), "another thread ran");
  kill(python.pid(), SIGINT);
  EXPECT_EQ(python.Hear(), "interrupted");
  agent.Signal(SIGCONT);
  EXPECT_EQ(python.Hear(), "[1, 2]");
  EXPECT_EQ(python.Finish(), 0);
}

TEST_P(Python, TheFakeNeedsNoNativeCodeAndNothingFallsBackToIt) {
  std::filesystem::remove(package->directory() / "idlease/_native.abi3.so");
  WriteFile(package->directory() / "shop.py", "import idlease\norders = idlease.Sequence('orders')\n");
  EXPECT_EQ(Run(Snippet("docs/python.md", "fake.py") + "test_order_ids()\nprint('passed')"), "passed\n");
  EXPECT_TRUE(Exits(Execute(Script("import shop\nshop.orders()")), 1, "did not load"));
}

TEST_P(Python, DjangoAndSqlAlchemyInsertIntoPostgres) {
  const Postgres database({"-c", "fsync=off"});
  const Path& home = package->directory();
  std::filesystem::create_directory(home / "shop");
  WriteFile(home / "shop/__init__.py", "");
  WriteFile(home / "shop/models.py", Snippet("docs/python.md", "models.py"));
  WriteFile(home / "settings.py", fmt::format(R"(
SECRET_KEY = "none"
INSTALLED_APPS = ["shop"]
DATABASES = dict(default=dict(ENGINE="django.db.backends.postgresql", NAME="postgres", USER="postgres", HOST="{}", PORT=5432))
)",
                                              database.socket_dir().string()));
  const auto manage = [&](const Path& socket_dir, const Words& words) {
    return MustExecute(package->Interpreter(socket_dir) + Words{"-m", "django"} + words +
                       Words{"--settings=settings"});
  };
  manage("no agent", {"makemigrations", "shop"});
  manage("no agent", {"migrate"});
  EXPECT_TRUE(Has(manage("no agent", {"makemigrations", "--check"}), "No changes"));
  EXPECT_TRUE(Has(manage("no agent", {"shell", "-c", R"(
from idlease.testing import fake_sequences
from shop.models import Order
with fake_sequences(start=7):
    order = Order()
print(repr((order.id, order.code))))"}),
                  "(7, '7')"));
  manage(directory, {"shell", "-c", R"(
from shop.models import Order
assert Order.objects.create().id == 1
Order.objects.bulk_create(Order() for _ in range(9_999)))"});
  EXPECT_EQ(database.Run("SELECT count(*), max(id), count(DISTINCT code), max(length(code)) FROM shop_order"),
            "10000,10000,10000,7\n");

  const std::string url =
      fmt::format("postgresql+{}://postgres@:5432/postgres?host={}",
                  GetParam() == Language::kPython ? "psycopg2" : "psycopg", database.socket_dir().string());
  Run(Snippet("docs/python.md", "alchemy.py", {{"postgresql:///shop", url}}));
  EXPECT_EQ(database.Run("SELECT count(*), min(id) > 10000, max(length(code)) FROM orders"), "100,t,7\n");
}

TEST(PythonServers, PreforkedWorkersOfGunicornRepeatNoId) {
  const Deployment deployment;
  deployment.CreateSequences();
  const InstalledPackage package(Language::kPython);
  WriteFile(package.directory() / "app.py", R"(
import idlease, os
orders = idlease.Sequence("orders")
orders.take(20_000)  # So that the master holds IDs when it forks.
def app(environ, respond):
    respond("200 OK", [])
    return [f"{orders.next()} {os.getpid()}\n".encode()]
)");
  const Path socket = package.directory() / "socket";
  Process server(package.Interpreter(deployment.agents[0].directory) +
                     Words{"-m", "gunicorn", "--preload", "--workers=3", "--max-requests=50",
                           "--bind=unix:" + socket.string(), "app:app"},
                 package.directory() / "log");
  server.Start();
  ASSERT_TRUE(Eventually([&] { return Exists(socket); })) << server.Log();
  std::set<std::string> ids;
  std::set<std::string> workers;
  for (const std::string& line : Lines(MustExecute(
           {"curl", "-fsS", "--noproxy", "*", "--unix-socket", socket, "http://localhost/[1-300]"}))) {
    ids.emplace(Split(line, ' ')[0]);
    workers.emplace(Split(line, ' ')[1]);
  }
  EXPECT_EQ(ids.size(), 300U);
  EXPECT_GE(workers.size(), 6U);
  server.Stop();
}

TEST(PythonInstall, PipBuildsItFromAGitUrl) {
  const Deployment deployment;
  const Path clone = deployment.home / "clone";
  MustExecute(
      {"bash", "-euc",
       R"(mkdir "$1"; cd "$0"; cp -r --parents CMakeLists.txt client bindings/{CMakeLists.txt,common} \
      bindings/python/{CMakeLists.txt,native.cc,pyproject.toml,setup.py,idlease} "$1"
      cd "$1"; git init -q; git add .; git -c user.name=test -c user.email=test@localhost commit -qm Test)",
       SourcePath(""), clone});
  MustExecute({"/usr/bin/python3", "-m", "venv", deployment.home / "venv"});
  // Debian's wheels of setuptools stand in for the package index.
  MustExecute({"env", "PIP_NO_INDEX=1", "PIP_FIND_LINKS=/usr/share/python-wheels",
               deployment.home / "venv/bin/pip", "install", "--no-cache-dir",
               "git+file://" + clone.string() + "#subdirectory=bindings/python"});
  deployment.CreateSequences();
  EXPECT_EQ(
      MustExecute({deployment.home / "venv/bin/python", "-c",
                   "import idlease, sys; print(idlease.Sequence('orders', socket_dir=sys.argv[1]).next())",
                   deployment.agents[0].directory}),
      "1\n");
}

}  // namespace
}  // namespace idlease::test
