#include "tests/support/load.h"

#include <map>

#include "client/link.h"
#include "common/api/leases.h"
#include "common/base/text.h"
#include "common/ids/numerals.h"
#include "common/io/host.h"
#include "tests/support/admin.h"

namespace idlease::test {
namespace {

constexpr const char* kCodes = "links";

}  // namespace

std::string Findings::Text() const {
  return fmt::format(
      "{} IDs issued, {} of them codes, {} duplicates, {} order violations, {} refusals, {} disconnections, "
      "longest stall {}",
      issued, codes, duplicates, out_of_order, refusals, disconnections, FormatDuration(longest_stall));
}

Load::Load(const Deployment& deployment, std::int64_t batch, Duration pace, std::int64_t codes)
    : pace_(pace) {
  for (const Deployment::Daemon& agent : deployment.agents) {
    for (const auto& [sequence, count] : {std::pair("orders", batch), {"events", batch}, {kCodes, codes}}) {
      if (count == 0) continue;
      Caller& caller = callers_.emplace_back();
      caller.socket_dir = agent.directory;
      caller.sequence = sequence;
      caller.batch = count;
      caller.thread = std::jthread([this, &caller](const std::stop_token& stop) { Call(caller, stop); });
    }
  }
}

void Load::Call(Caller& caller, const std::stop_token& stop) const {
  Findings& findings = caller.findings;
  client::Link agent;
  std::int64_t last = -1;
  const bool draws_codes = caller.sequence == kCodes;
  const Numerals codes(kBase62, 7);
  const auto draw = [&] {
    if (!agent.IsOpen()) {
      agent.Open(caller.socket_dir);

      last = -1;  // Order is promised within one connection.
    }
    agent.Send({"LPOP", caller.sequence, std::to_string(caller.batch)});
    const client::Deadline deadline = client::ReadClock() + 30s;
    CHECK(ToInteger(agent.Receive(deadline).substr(1)) == caller.batch);
    for (std::int64_t i = 0; i < caller.batch; ++i) {
      CHECK(agent.Receive(deadline).starts_with('$'));
      const std::int64_t id =
          *(draws_codes ? codes.Read(agent.Receive(deadline)) : ParseInteger(agent.Receive(deadline), 0));
      findings.out_of_order += !draws_codes && std::exchange(last, id) >= id ? 1 : 0;
      caller.ids.Add(id);
    }
  };

  for (BootTime served_at = ReadBootClock(); !stop.stop_requested();) {
    const auto next = std::chrono::steady_clock::now() + pace_;
    const BootTime stalled_since = served_at;
    const bool was_open = agent.IsOpen();
    try {
      draw();
      served_at = ReadBootClock();
    } catch (const Error& error) {
      if (error.status() == IDLEASE_UNREACHABLE) {
        findings.disconnections += was_open ? 1 : 0;
      } else {
        ++findings.refusals;
        findings.last_refusal = error.what();
      }
    }
    findings.longest_stall =
        std::max(findings.longest_stall, std::chrono::floor<Duration>(ReadBootClock() - stalled_since));
    caller.issued = caller.ids.size();
    std::this_thread::sleep_until(next);
  }
}

std::int64_t Load::LeastIssued() const {
  std::map<std::string, std::int64_t> issued;
  for (const Caller& caller : callers_) issued[caller.sequence] += caller.issued;
  return std::min(issued["orders"], issued["events"]);
}

bool Load::AwaitProgress(Duration limit) const {
  std::vector<std::pair<const Caller*, std::int64_t>> before;
  before.reserve(callers_.size());
  // A batch that is under way may be from before.
  for (const Caller& caller : callers_) before.emplace_back(&caller, caller.issued + caller.batch);
  return Eventually(
      [&] { return std::ranges::all_of(before, [](const auto& b) { return b.first->issued > b.second; }); },
      limit);
}

Findings Load::Finish() {
  for (Caller& caller : callers_) caller.thread.request_stop();
  Findings all;
  std::map<std::string, IdSet> ids;
  for (Caller& caller : callers_) {
    caller.thread.join();
    ids[caller.sequence].Add(caller.ids);
    const Findings& own = caller.findings;
    all.issued += caller.ids.size();
    all.codes += caller.sequence == kCodes ? caller.ids.size() : 0;
    all.out_of_order += own.out_of_order;
    all.refusals += own.refusals;
    all.disconnections += own.disconnections;
    all.longest_stall = std::max(all.longest_stall, own.longest_stall);
    if (own.refusals > 0) all.last_refusal = own.last_refusal;
  }
  for (auto& [sequence, set] : ids) all.duplicates += set.CountDuplicates();
  return all;
}

std::int64_t Load::CountLostLeases(const Deployment& deployment, std::size_t agent) const {
  const Path& directory = deployment.agents[agent].directory;
  const IdSet& ids = std::ranges::find(callers_, directory, &Caller::socket_dir)->ids;
  const LeaseList list = Must(
      Admin(deployment)
          .Call(ListLeases{.sequence = "orders", .agent = directory.filename(), .limit = kMaxListedLeases}));
  CHECK(!list.leases.empty() && !list.truncated);
  return std::ranges::count_if(list.leases, [&](const LeaseInfo& lease) {
    return !ids.HasAnyOf(*lease.first, *lease.last) && ids.HasAnyOf(*lease.last, kInt64Max);
  });
}

}  // namespace idlease::test
