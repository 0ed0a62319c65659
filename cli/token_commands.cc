// `idlease token ...`
#include "cli/command.h"
#include "cli/propagation.h"
#include "cli/table.h"
#include "common/api/tokens.h"
#include "common/base/crypto.h"
#include "common/io/host.h"

namespace idlease {
namespace {

struct NewToken : TokenInfo {
  std::string token;
};
BOOST_DESCRIBE_STRUCT(NewToken, (TokenInfo), (token))

Result<void> Create(Invocation& call) {
  const Role role = TRY(call.options().Get("role", ParseEnum<Role>));
  const NewToken made{{call.arguments()[0], role, call.options().Find("sequences")}, RandomSecret()};
  const TokensChanged changed = TRY(call.Call(CreateToken{.token = {made, Sha256(made.token)}}));
  std::ignore =
      AwaitAllocators(call, changed.change);  // The token exists now, so it must be printed regardless.
  return call.Show(made, [](const NewToken& token) { return token.token + '\n'; });
}

Result<void> Revoke(Invocation& call) {
  const std::string& name = call.arguments()[0];
  const TokenList list = TRY(call.Call(ListTokens()));
  if (std::ranges::contains(list.tokens, name, &TokenInfo::name))
    TRY(call.Confirm(
        fmt::format("Whoever uses the token {} will be refused. Agents serve on only from what they hold.",
                    Quote(name))));
  const TokensChanged changed = TRY(call.Call(RevokeToken{.name = name}));
  // Having revoked its own token, the command can learn no more.
  if (Result<void> obeyed = AwaitAllocators(call, changed.change); !obeyed.Is(ErrorCode::kUnauthorized))
    TRY(obeyed);
  return call.Show(
      changed, [&](const TokensChanged&) { return fmt::format("The token {} is revoked.\n", Quote(name)); });
}

Result<void> List(Invocation& call) {
  return call.Show(TRY(call.Call(ListTokens())), [](const TokenList& list) {
    Table table;
    table.Row("NAME", "ROLE", "SEQUENCES");
    for (const TokenInfo& token : list.tokens)
      table.Row(token.name, token.role, token.sequences.value_or("*"));
    return table.Render();
  });
}

}  // namespace

Commands TokenCommands() {
  const Flags create_flags{{"role", "ROLE", "admin, agent or viewer"},
                           {"sequences", "GLOB,...", "limit it to these sequences, such as 'billing-*'"}};
  return {
      {"token create", "NAME", "make an API token and print it; it cannot be shown again", create_flags,
       Create},
      {"token list", "", "list the tokens, without their secrets", {}, List},
      {"token revoke", "NAME", "refuse a token from now on", {}, Revoke},
  };
}

}  // namespace idlease
