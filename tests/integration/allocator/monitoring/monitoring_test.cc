// `idlease capacity`, metrics, alerts, logs and the status page.
#include <regex>

#include "common/io/host.h"
#include "tests/integration/expectations.h"
#include "tests/support/admin.h"
#include "tests/support/store_access.h"

namespace idlease::test {
namespace {

// Gives a new sequence four weeks of use at `per_day`, which has brought it to `counter`.
void Backdate(const Deployment& deployment, const std::string& name, const Words& options,
              std::int64_t counter, double per_day, double growth = 0) {
  StoreAccess access(deployment);
  Usage usage;
  const WallTime now = ReadWallClock();
  for (int hours = -28 * 24; hours < 0; hours += hours < -24 ? 24 : 1) {
    const double days = hours / 24.0;
    const std::int64_t leased =
        counter + std::llround(per_day * (growth > 0 ? std::expm1(growth * days) / growth : days));
    usage.samples.push_back({.at = now + hours * 1h, .version = {0, 1}, .leased = leased, .served = leased});
  }
  Record record = *access.Do(ReadRecord(*access.store, kClusterKey));
  record.body = usage;
  access.Do(Overwrite(*access.store, KeyOf<Usage>(name), Share(record)));
  deployment.Do(Words{"sequence", "create", name} + options);
  Admin admin(deployment);
  Must(admin.Call(ChangeSequence{.name = name, .floor = counter + 1}));
}

TEST(CapacityCommand, NamesTheDateAndSuitsCronAndItsHistoryOutlivesARestore) {
  const Deployment deployment({.zookeepers = 1});
  deployment.CreateSequences();
  Backdate(deployment, "invoices", {"--max", "1000000"}, 600'000, 2'000);
  const std::string table = deployment.Do({"capacity"});
  for (const char* part :
       {"warning  60.0%  400000", "(in 200 days)", "too little history", "1024 of 1024 worker IDs free"})
    EXPECT_TRUE(Has(table, part));
  for (const auto& [limit, status] :
       {std::pair("60%", 1), {"60.1%", 0}, {"warning", 1}, {"critical", 0}, {"70", 2}})
    EXPECT_TRUE(Exits(deployment.Try({"capacity", "--fail-at", limit}), status)) << limit;
  EXPECT_TRUE(Has(deployment.Do({"status"}), "capacity_warning (invoices)"));
  EXPECT_EQ(At(deployment.Do({"capacity", "orders", "--json"}), "/sequences/0/exhausts_at"), "null");

  const Deployment other({.agents = 0});
  deployment.Do({"backup", other.home / "backup", "--final", "--yes"});
  other.Do({"restore", other.home / "backup", "--yes"});
  other.Do({"recover", "--yes"});
  EXPECT_TRUE(Has(other.Do({"capacity", "invoices"}), "(in 200 days)"));
}

TEST(CapacityCommand, PlansOffline) {
  const auto plan = [](const Words& words) {
    return Execute(Words{ProgramPath("idlease"), "capacity", "--plan"} + words);
  };
  EXPECT_TRUE(Has(plan({"--rate", "100", "--max", "int32"}).out, "(in 249 days)"));
  EXPECT_TRUE(Has(plan({"--rate", "100M/day", "--kind", "code"}).out, "(in 96.4 years)"));
  EXPECT_TRUE(Has(plan({"--rate", "1/day"}).out, "over a million years"));
  const Output snowflake = plan({"--rate", "20k/s", "--kind", "snowflake", "--layout", "js-safe"});
  EXPECT_TRUE(Exits(snowflake, 0, "12800 IDs a second, so this rate needs 2 of the 256"));
  EXPECT_TRUE(Has(snowflake.out, "2107-"));
  for (const char* rate : {"0", "-1", "nan", "5/fortnight", "1e99"})
    EXPECT_TRUE(Exits(plan({"--rate=" + std::string(rate)}), 2, "is not a rate"));
}

TEST(Alerts, FireAtTheirLimitsAndLinkToRunbooksThatExist) {
  MustExecute({ToolPath("prometheus/promtool"), "test", "rules", SourcePath("tests/system/alerts_test.yml")});
  std::string anchors = Lower(Replace(Contents(SourcePath("docs/runbooks.md")), ' ', '-'));
  const std::string tests = Contents(SourcePath("tests/system/alerts_test.yml"));
  int alerts = 0;
  int links = 0;
  for (const std::string& line : Lines(Contents(SourcePath("conf/prometheus/alerts.yml")))) {
    if (line.starts_with("- alert: ")) alerts += Has(tests, "alertname: " + line.substr(9) + '\n') ? 1 : 100;
    if (line.starts_with("runbook: "))
      links += Has(anchors, "\n##-" + line.substr(line.find('#') + 1) + '\n') ? 1 : 0;
  }
  EXPECT_EQ(alerts, 18);
  EXPECT_EQ(links, alerts);
}

TEST(Metrics, ARealPrometheusAnswersTheDashboardAndNoticesThatAllIsDown) {
  const std::string agent = fmt::format("127.0.0.1:{}", ReservePort());
  const std::string allocator = fmt::format("127.0.0.1:{}", ReservePort());
  const std::string server = fmt::format("127.0.0.1:{}", ReservePort());
  Deployment deployment(
      {.allocator_options = {"--metrics-listen", allocator}, .agent_options = {"--metrics-listen", agent}});
  deployment.CreateSequences();
  deployment.Do({"next", "orders", "-n", "1234"});
  deployment.Next("events");
  deployment.Try({"next", "no\"such"});
  deployment.Try({"next", "ordrs"});

  const std::string pages = Curl("http://" + agent + "/metrics") + Curl("http://" + allocator + "/metrics");
  for (const char* line :
       {"idlease_ids_issued_total{sequence=\"orders\"} 1234\n",
        "idlease_refusals_total{cause=\"no_sequence\"} 1\n",
        "idlease_workers_free{sequence=\"events\"} 1023\n", "idlease_store_state{state=\"serving\"} 1\n"}) {
    EXPECT_TRUE(Has(pages, line));
  }
  EXPECT_FALSE(Has(pages, "ordrs"));
  const std::string rules = Contents(SourcePath("conf/prometheus/alerts.yml"));
  const std::regex metric("idlease_[a-z_]+");
  for (std::sregex_iterator name(rules.begin(), rules.end(), metric); name != std::sregex_iterator(); ++name)
    EXPECT_TRUE(Has(pages, "# TYPE " + name->str() + " ")) << name->str();
  EXPECT_TRUE(Refuses(Curl("http://" + agent + "/v1/ids/orders"), 404, "only /metrics"));
  EXPECT_TRUE(Refuses(Curl("http://" + allocator + "/v1/status"), 404));
  EXPECT_TRUE(Refuses(Curl(deployment.Url(0) + "/metrics"), 401));
  EXPECT_TRUE(Refuses(Curl(deployment.Url(0) + "/metrics",
                           {"--oauth2-bearer", Must(ReadSecretFile(deployment.Secret("viewer.token")))}),
                      200));
  for (const std::string& address : {agent, allocator})
    MustExecute({"bash", "-c", R"(set -o pipefail; curl -fsS --noproxy '*' "$0" | "$1" check metrics)",
                 address + "/metrics", ToolPath("prometheus/promtool")});

  WriteFile(deployment.home / "prometheus.yml",
            fmt::format("global: {{scrape_interval: 1s, evaluation_interval: 1s}}\nrule_files: ['{}']\n"
                        "scrape_configs: [{{job_name: idlease, "
                        "static_configs: [{{targets: ['{}', '{}']}}]}}]\n",
                        SourcePath("conf/prometheus/alerts.yml").string(), agent, allocator));
  Process prometheus({ToolPath("prometheus/prometheus"), "--config.file", deployment.home / "prometheus.yml",
                      "--storage.tsdb.path", deployment.home / "data", "--web.listen-address", server},
                     deployment.home / "prometheus.log");
  prometheus.Start();
  const json::Value dashboard = Must(json::Parse(Contents(SourcePath("conf/prometheus/dashboard.json"))));
  ASSERT_EQ(dashboard.at("panels").as_array().size(), 12U);
  const auto expect_answer = [&](const std::string& query) {
    Output reply;
    EXPECT_TRUE(Eventually([&] {
      reply = Execute(
          {"curl", "-sS", "--noproxy", "*", server + "/api/v1/query", "--data-urlencode", "query=" + query});
      return Has(reply.out, "\"value\":");
    })) << query
        << reply.out << reply.err;
  };
  for (const json::Value& panel : dashboard.at("panels").as_array()) {
    expect_answer(std::regex_replace(std::string(panel.at_pointer("/targets/0/expr").as_string()),
                                     std::regex(R"(\$__rate_interval)"), "1m"));
  }

  // An alert is listed as soon as its condition holds. promtool checks how long it then waits.
  expect_answer("absent(ALERTS)");
  deployment.allocators[0].process.Kill();
  expect_answer("ALERTS{alertname='IdleaseAllocatorsDown'}");
  expect_answer("ALERTS{alertname='IdleaseAgentCutOff'}");
  deployment.agents[0].process.Kill();
  expect_answer("ALERTS{alertname='IdleaseAgentDown'}");
}

TEST(Metrics, AnAgentsLabelsAreBounded) {
  const Deployment deployment({.parent = "/dev/shm"});
  Admin admin(deployment);
  std::string commands;
  for (std::size_t i = 0; i < kMaxLabelledSequences + 50; ++i) {
    Must(admin.Call(CreateSequence{.name = fmt::format("s{}", i)}));
    commands += fmt::format("INCR s{}\n", i);
  }
  Talk(deployment.Socket(), commands);
  const std::string page =
      Curl("http://x/metrics", {"--unix-socket", deployment.agents[0].directory / "http.sock"});
  EXPECT_TRUE(Has(page, "idlease_ids_issued_total{sequence=\"(other)\"} 50\n"));
  EXPECT_LT(Lines(page).size(), 4 * kMaxLabelledSequences);
}

TEST(Logs, AreJsonOnRequestAndTellOfEachChangeOnce) {
  const Words json{"--log-format", "json"};
  Deployment deployment({.allocator_options = json, .agent_options = json});
  deployment.CreateSequences();
  Process& allocator = deployment.allocators[0].process;
  Process& agent = deployment.agents[0].process;
  std::ranges::replace(agent.command, std::string("agent0"), std::string("a\"}\\"));
  agent.Restart();
  deployment.AwaitReady();
  const std::size_t earlier = agent.Log().size();
  allocator.Kill();
  for (int i = 0; i < 20; ++i) EXPECT_NE(deployment.Try({"next", "orders"}).status, 0);
  allocator.Start();
  ASSERT_TRUE(Eventually([&] { return Has(agent.Log().substr(earlier), "has passed"); }));
  Words entries;
  for (const std::string& line : Lines(agent.Log().substr(earlier)))
    entries.push_back(At(line, "/level") + At(line, "/subject"));
  EXPECT_EQ(entries, (Words{R"("warning""a\"}\\")", R"("info""a\"}\\")"}));
  for (const std::string& line : Lines(allocator.Log()))
    EXPECT_TRUE(ParseTime(At(line, "/time").substr(1, 24))) << line;
  for (const char* file : {"admin.token", "agent.token"})
    EXPECT_FALSE(Has(agent.Log() + allocator.Log(), Must(ReadSecretFile(deployment.Secret(file)))));
}

// It leaves screenshots in the build directory.
TEST(StatusPage, AnswersAtAGlanceInARealBrowser) {
  const Deployment deployment({.zookeepers = 1, .allocators = 2, .agents = 3, .parent = "/dev/shm"});
  Backdate(deployment, "invoices", {"--max", "int32"}, 1'180'000'000, 4.1e6, 0.012);
  Backdate(deployment, "tickets", {"--max", "99999999"}, 31'000'000, 21'000);
  Backdate(deployment, "links", {"--kind", "code", "--length", "6"}, 7'400'000'000, 1.2e7);
  deployment.Do({"sequence", "create", "messages", "--kind", "snowflake"});
  for (std::size_t agent = 0; agent < 3; ++agent) {
    for (const char* name : {"invoices", "tickets", "links", "messages"})
      deployment.Do({"next", name, "-n", "500"}, agent);
  }
  const auto visit = [&](const std::string& scene, const std::string& id) {
    return Execute({"node", SourcePath("tests/node/status_page.js"), scene, deployment.Url(0),
                    Must(ReadSecretFile(deployment.Secret("viewer.token"))), id, BuildPath("")});
  };
  ASSERT_TRUE(Eventually([&] { return Has(deployment.Do({"status"}), "3 live"); }));
  EXPECT_TRUE(Exits(visit("small", std::to_string(deployment.Next("messages", 1))), 0));

  Admin admin(deployment);
  for (int i = 0; i < 1'000; ++i) Must(admin.Call(CreateSequence{.name = fmt::format("s{}", i)}));
  Must(admin.Call(
      CreateSequence{.name = "wide", .settings = {{"start", "9123456789012345671"}, {"max", "int64"}}}));
  admin.Impersonate(1'000);
  const std::string name = "<script>document.title=1</script><img src=x onerror=alert(1)>";
  Must(admin.Call(Exchange{
      .agent = {name, name, "x", "1"}, .time = ReadWallClock(), .asks = {{.sequence = "wide", .ids = 1}}}));
  EXPECT_TRUE(Exits(visit("large", "9123456789012345671"), 0));
}

}  // namespace
}  // namespace idlease::test
