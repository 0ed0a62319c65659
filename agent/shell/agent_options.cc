#include "agent/shell/agent_options.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>

#include "agent/shell/user_namespace.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/io/host.h"
#include "common/io/unix_socket.h"

namespace idlease {
namespace {

constexpr std::size_t kMinPasswordBytes = 8;

// A number, or a name to look up. No thread runs yet, so the plain lookups are safe.
template <typename Entry>
Result<std::uint32_t> ParseAccount(std::string_view text, std::string_view kind, Entry* (*find)(const char*),
                                   std::uint32_t Entry::* id) {
  if (const Entry* entry = find(std::string(text).c_str())) return entry->*id;
  if (const Result<std::int64_t> number = ParseInteger(text, 0, UINT32_MAX - 1))
    return static_cast<std::uint32_t>(*number);
  return Fail(ErrorCode::kInvalid, "this host has no {} {}", kind, Quote(text));
}

Result<gid_t> ParseGroup(std::string_view text) {
  return ParseAccount(text, "group", getgrnam, &group::gr_gid);
}

Result<AllowRule> ParseAllowRule(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '=');
  if (parts.size() != 2)
    return Fail(ErrorCode::kInvalid, "{} is not NAME=USER; give one for each user", Quote(text));
  TRY(CheckPatterns(parts[0]));
  const UserId user = TRY(ParseAccount(parts[1], "user", getpwnam, &passwd::pw_uid));
  TRY(CheckIdentifiesOneUser(user));
  return AllowRule{std::string(parts[0]), user};
}

Result<std::string> ReadPassword(std::string_view file) {
  std::string password = TRY(ReadSecretFile(file));
  if (password.size() >= kMinPasswordBytes) return password;
  return Fail(ErrorCode::kInvalid, "{} must hold {} characters or more", file, kMinPasswordBytes);
}

Result<AgentConfig> ReadConfig(const Options& options, const std::vector<Url>& allocators) {
  const std::string host = CheckLabel(HostName()) ? HostName() : "unknown";
  const std::string name = options.Find("name").value_or(host);
  if (options.Has("name")) TRY(Within(options.Source("name"), CheckLabel(name)));
  const std::int64_t datacenter = TRY(options.Get(
      "datacenter", [](std::string_view text) { return ParseInteger(text, 0, (1 << kMaxSlotBits) - 1); }));
  AgentConfig config{
      {name, host, RandomSecret().substr(0, 16), std::string(kVersion), static_cast<int>(datacenter)},
      {},
      options.All("preload")};
  for (const Url& allocator : allocators) config.allocators.push_back(allocator.address.Text());
  for (const std::string& sequence : config.preload)
    TRY(Within(options.Source("preload"), CheckSequenceName(sequence)));
  for (const std::string& rule : options.All("allow"))
    config.allow.push_back(TRY(Within(options.Source("allow"), ParseAllowRule(rule))));
  return config;
}

}  // namespace

const Flags& AgentOptions::AllFlags() {
  static const Flags kFlags =
      Flags{
          {.name = "allocator",
           .placeholder = "URL",
           .help = "an allocator, such as http://127.0.0.1:7420",
           .repeats = true},
          {"token-file", "FILE", "the file that holds an agent token"},
          kSocketDirFlag,
          {"socket-group", "GROUP", "the group whose members may connect (default the agent's)"},
          {.name = "allow",
           .placeholder = "NAME=USER",
           .help = "serve the matching sequences, such as billing-*, only to the users named",
           .repeats = true},
          {"resp-listen", "HOST:PORT", "also serve the Redis protocol over TCP"},
          {"http-listen", "HOST:PORT", "also serve HTTP over TCP"},
          {"password-file", "FILE",
           "the password that TCP callers must give; required unless the address is loopback"},
          {"name", "NAME",
           "the name that `idlease whois` and `agent list` show for this agent (default the host name)"},
          {"datacenter", "N", "this host's datacenter, for Snowflake layouts that have one", "0"},
          {.name = "preload",
           .placeholder = "NAME,...",
           .help = "sequences to lease at the start",
           .repeats = true},
          {"filter-dir", "DIR", "the directory that holds the filter files which `--taken` wrote"},
          {"generation-device", "FILE",
           "the counter that shows a restored virtual machine (default /dev/vmclock0 or /dev/sysgenid)"},
          kMetricsFlag,
          {"takeover", "", "replace the agent that serves --socket-dir, if any, and drop no request"},
          {"pod", "NAME",
           "on Kubernetes, this pod's name, so that it never takes over again once it is replaced (default "
           "the host name)"},
          {"background", "", "exit once the agent is serving, and leave it running in the background"},
      } +
      kClientTlsFlags;
  return kFlags;
}

Result<AgentOptions> AgentOptions::From(const Options& options) {
  if (!options.words().empty())
    return Fail(ErrorCode::kInvalid, "{} is not an option; see --help", Quote(options.words()[0]));
  ApiAccess access = TRY(ApiAccess::From(options));
  AgentOptions all{.access = std::move(access), .filter_dir = options.Find("filter-dir")};
  all.config = TRY(ReadConfig(options, all.access.allocators));
  all.generation_device = options.Find("generation-device");
  all.takeover = options.Has("takeover");
  all.background = options.Has("background");
  all.pod = options.Find("pod").value_or(all.config.identity.host);
  TRY(Within("--pod", CheckLabel(all.pod)));
  all.socket_dir = TRY(options.Require("socket-dir"));
  TRY(CheckSocketPath(all.socket_dir / kTakeoverSocket));
  if (options.Has("socket-group")) all.socket_group = TRY(options.Get("socket-group", ParseGroup));
  if (options.Has("password-file")) all.password = TRY(options.Get("password-file", ReadPassword));
  for (const auto& [protocol, flag] :
       {std::pair(Protocol::kResp, "resp-listen"), std::pair(Protocol::kHttp, "http-listen"),
        std::pair(Protocol::kMonitoring, "metrics-listen")}) {
    if (!options.Has(flag)) continue;
    const Address address = TRY(options.Get(flag, ParseListenAddress));
    if (protocol != Protocol::kMonitoring && !address.IsLoopback() && all.password.empty()) {
      return Fail(ErrorCode::kInvalid,
                  "{}: {} is not a loopback address, so anyone could draw IDs; add --password-file",
                  options.Source(flag), address.host);
    }
    if (std::ranges::any_of(
            all.tcp, [&](const TcpListener& listener) { return listener.address.Text() == address.Text(); }))
      return Fail(ErrorCode::kInvalid, "{}: another listener has {}", options.Source(flag), address.Text());
    all.tcp.push_back({protocol, address});
  }
  return all;
}

}  // namespace idlease
