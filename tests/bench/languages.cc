// The language packages, beside what each language's users would otherwise call.
#include "tests/bench/rig.h"
#include "tests/support/dialogue.h"
#include "tests/support/packages.h"
#include "tests/support/postgres.h"

namespace idlease::bench {
namespace {

using test::Language;

// A program of this directory, which times a round of whatever it is told.
class Timer {
 public:
  Timer(const Rig& rig, Language language, const std::string& file, const Words& arguments = {})
      : package_(language), dialogue_(Prepare(rig, file) + arguments) {}

  std::function<Round()> Of(const std::string& line) {
    return [this, line] { return Round{std::stod(dialogue_.Ask(line))}; };
  }
  Contender Peer(const std::string& call, std::optional<double> target) {
    return {"`" + call + "`", Of(call), target};
  }

 private:
  Words Prepare(const Rig& rig, const std::string& file) const {
    package_.LinkNodeModules({"nanoid"});
    return package_.Script(rig.deployment.agents[0].directory, file,
                           test::Contents(test::SourcePath("tests/bench") / file));
  }

  test::InstalledPackage package_;
  test::Dialogue dialogue_;
};

void MeasurePython(const Rig& rig, Report& report) {
  if (!test::HasMicromamba())
    throw std::runtime_error("scripts/setup needs micromamba to install Python's peers");
  Timer python(rig, Language::kNewestPython, "timer.py");
  report.Compare("Python, range", python.Of("orders.next()"),
                 {python.Peer("uuid.uuid4()", 25), python.Peer("uuid_utils.uuid7()", 2)});
  report.Compare("Python, Snowflake", python.Of("events.next()"), {python.Peer("uuid.uuid4()", 10)});
  report.Compare("Python, codes", python.Of("links.next_text()"), {python.Peer("uuid.uuid4()", 10)});

  const test::Postgres database({"-c", "synchronous_commit=off"});
  Timer django(rig, Language::kNewestPython, "bulk_create.py", {database.socket_dir()});
  report.Compare("Django's `bulk_create` of 10,000 rows", django.Of("default"),
                 {{"With ready-made keys", django.Of("ready-made"), 1 / 1.1}});
}

void MeasureNode(const Rig& rig, Report& report) {
  Timer node(rig, Language::kNode, "timer.mjs");
  report.Compare("Node.js, range", node.Of("orders.next()"), {node.Peer("randomUUID()", 4)});
  report.Compare("Node.js, Snowflake", node.Of("events.nextBigInt()"), {node.Peer("nanoid()", 2)});
  report.Compare("Node.js, codes", node.Of("links.nextText()"), {node.Peer("nanoid()", 2)});
}

void MeasureJava(const Rig& rig, Report& report) {
  Timer java(rig, Language::kJava, "Timer.java");
  report.Compare("Java, range", java.Of("orders 1"), {{"`AtomicLong`", java.Of("AtomicLong 1"), 2}});
  report.Compare("Java, range, 2 threads", java.Of("orders 2"),
                 {{"A shared `AtomicLong`", java.Of("AtomicLong 2"), 2}});
  report.Compare("Java, Snowflake", java.Of("events 1"), {{"`UUID.randomUUID()`", java.Of("UUID 1"), 5}});
  report.Compare("Java, codes", java.Of("links 1"), {{"`UUID.randomUUID()`", java.Of("UUID 1"), 5}});
}

}  // namespace

void MeasureLanguages(Report& report) {
  const Rig rig;
  rig.UseBothCores();
  report.BeginGroup("The language packages, refills included");
  MeasurePython(rig, report);
  MeasureNode(rig, report);
  MeasureJava(rig, report);
}

}  // namespace idlease::bench
