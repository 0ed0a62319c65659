// Text IDs beside npm's generators, `idlease next`, and the example shortener.
#include "tests/bench/rig.h"

namespace idlease::bench {
namespace {

Contender InNode(const std::string& name, const std::string& module, const std::string& function,
                 std::optional<double> target) {
  const std::string script = fmt::format(R"(import {{ {0} as make }} from "{1}";
    let rate, sum = 0;
    for (const length of [150, {2}]) {{  // The first warms the compiler.
      const began = performance.now();
      let count = 0;
      for (; performance.now() - began < length; count += 1000) for (let i = 0; i < 1000; ++i) sum += make().length;
      rate = count / (performance.now() - began) * 1000;
    }}
    console.log(rate, sum);)",
                                         function, module, kRoundLength.count());
  return {name,
          [script] {
            return Round{std::stod(test::MustExecute(
                {"env", "-C", test::SourcePath("tests/node"), "node", "--input-type=module", "-e", script}))};
          },
          target, 4};
}

void MeasureCommand(const Rig& rig, Report& report) {
  const test::Deployment& deployment = rig.deployment;
  const auto next = [&](std::int64_t count, const std::string& into) {
    return test::MustExecute(Words{"bash", "-o", "pipefail", "-c", R"("$@" )" + into, "bash"} +
                             deployment.Cli({"next", "orders", "-n", std::to_string(count)}));
  };
  CHECK(next(5'000'000, "| awk 'NR > 1 && $1 <= last { exit 1 } { last = $1 } END { print NR }'") ==
        "5000000\n");
  std::vector<double> rates;
  while (rates.size() < 5) rates.push_back(1e8 / Time([&] { next(100'000'000, "> /dev/null"); }).count());
  report.AtLeast("`idlease next -n 100000000 > /dev/null`", Median(rates), 50e6, "IDs a second");
  for (const char* count : {"1000000", "100000000"}) {
    const test::Output output = test::Execute(Words{"sh", "-c", R"(exec time -f %M "$@" > /dev/null)", "sh"} +
                                              deployment.Cli({"next", "orders", "-n", count}));
    report.AtMost(fmt::format("Its peak memory, for {} IDs", Figure(std::stod(count))),
                  std::stod(output.err) / 1000, {}, "MB");
  }
}

void MeasureShortener(const Rig& rig, Report& report) {
  const int port = test::ReservePort();
  test::Process shortener(
      {"env", "IDLEASE_SOCKET_DIR=" + rig.deployment.agents[0].directory.string(),
       test::ProgramPath("shortener"), rig.deployment.home / "links.db", std::to_string(port)},
      rig.deployment.home / "shortener.log");
  shortener.Start();
  CHECK(test::Eventually([&] { return static_cast<bool>(test::ConnectLoopback(port)); }));
  Pin(shortener.pid(), kServerCore);
  const Server server{[port] { return test::ConnectLoopback(port); }, shortener.pid()};
  const std::string body = R"({"url":"https://example.com/a/page/with/a/longer/path?and=a&query=too"})";
  const std::string post =
      fmt::format("POST /links HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                  body.size(), body);
  std::vector<std::string> gets;
  for (const Descriptor socket = server.connect(); gets.size() < 10'000 && test::SendAll(socket, post);) {
    const std::string reply = test::ReceiveUntil(socket, "}\n");
    gets.push_back(HttpGet("/" + reply.substr(reply.find("\"code\":\"") + 8, 7)));
  }
  for (const auto& [what, requests, target] :
       {std::tuple("creations", Words{post}, 3'000), {"redirects, over 10,000 links", gets, 40'000}}) {
    std::vector<double> rates;
    while (std::ssize(rates) < kRounds)
      rates.push_back(Generate(server, {requests, Expect::kHttpAnything, 50}).per_second);
    report.AtLeast(fmt::format("The example shortener's {}", what), Median(rates), target, "a second");
  }
}

}  // namespace

void MeasureText(Report& report) {
  const Rig rig;
  const auto lists = [&](const std::string& name) {
    return rig.Doing({{RespRequest({"LPOP", name, "1000"})}, Expect::kTexts, 8});
  };
  report.BeginGroup("Text IDs, in lists of 1,000 over the socket");
  const double codes = report.Compare("7-character codes, filtered", lists("links"),
                                      {InNode("npm's `nanoid()`, in process", "nanoid", "nanoid", 2)});
  const double uuids =
      report.Compare("`uuid7`", lists("uuid7"), {InNode("npm's `uuid.v7()`, in process", "uuid", "v7", 2)});
  report.Compare("Base62 of a range", lists("refs"), {});
  for (const std::string kind : {"uuid4", "ulid", "ksuid", "nanoid", "objectid"})
    report.Compare("`" + kind + "`", lists(kind), {});

  report.AtLeast("Codes, as above", codes, 22e6, "a second");
  report.AtLeast("`uuid7`, as above", uuids, 17e6, "a second");
  MeasureCommand(rig, report);
  MeasureShortener(rig, report);
}

}  // namespace idlease::bench
