#include "tests/bench/peers.h"

#include <map>

#include "common/io/unix_socket.h"

namespace idlease::bench {

Peer::Peer(Kind kind) {
  const Path socket = home_ / "peer.sock";
  // Debian's server is one program with several names. Its package of tools has it without the service.
  const Words redis{"bash",
                    "-c",
                    R"(exec -a redis-server redis-check-rdb "$@")",
                    "bash",
                    "--port",
                    "0",
                    "--unixsocket",
                    socket,
                    "--save",
                    "",
                    "--dir",
                    home_.path()};
  test::WriteFile(home_ / "nginx.conf", fmt::format(R"(
    daemon off; master_process off; pid {0}/pid; events {{}}
    http {{
      access_log off; keepalive_requests 1000000000; server_tokens off;
      client_body_temp_path {0}; proxy_temp_path {0}; fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0};
      server {{ listen unix:{1}; return 200 "123456789\n"; }}
    }})",
                                                    home_.path().string(), socket.string()));
  const std::map<Kind, std::pair<std::string, Words>> peers{
      {Kind::kRedis, {"Redis, in memory", redis}},
      {Kind::kDurableRedis,
       {"Redis, `appendfsync always`", redis + Words{"--appendonly", "yes", "--appendfsync", "always"}}},
      {Kind::kNginx,
       {"nginx, a fixed string",
        {test::ToolPath("nginx/nginx"), "-e", "stderr", "-c", home_ / "nginx.conf"}}},
      {Kind::kEcho, {"A raw echo", {test::ProgramPath("echo_server"), socket}}}};
  std::tie(name_, process_.command) = peers.at(kind);
  process_.Start();
  if (!test::Eventually([&] { return static_cast<bool>(ConnectUnix(socket, 1s)); }))
    throw std::runtime_error(process_.Log());
  Pin(process_.pid(), kServerCore);
}

Contender Peer::Doing(const Work& work, std::optional<double> target) const {
  return {name_, [server = server(), work] { return Generate(server, work); }, target};
}

}  // namespace idlease::bench
