#include "allocator/core/admin/tokens.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/enum_names.h"
#include "common/base/names.h"

namespace idlease {
namespace {

bool HasName(const Cluster& cluster, std::string_view name) {
  return std::ranges::contains(cluster.tokens, name, &Token::name);
}

bool HasSecret(const Cluster& cluster, const Token& token) {
  return std::ranges::contains(cluster.tokens, token.sha256, &Token::sha256);
}

}  // namespace

Result<void> AddToken(Cluster& cluster, const Token& token, const Author& author) {
  TRY(Within("the token's name", CheckLabel(token.name)));
  if (token.sequences) TRY(Within("--sequences", CheckPatterns(*token.sequences)));
  TRY(CheckSha256(token.sha256));
  if (std::ranges::contains(cluster.tokens, token)) return {};
  if (HasName(cluster, token.name) || HasSecret(cluster, token))
    return Fail(ErrorCode::kRefused,
                "a token named {}, or with this secret, exists; see `idlease token list`", Quote(token.name));
  if (cluster.tokens.size() >= kMaxTokens)
    return Fail(ErrorCode::kTooLarge, "a cluster has at most {} tokens; revoke one", kMaxTokens);
  cluster.tokens.push_back(token);
  author.Log(cluster.events, "token create",
             fmt::format("{} --role {}{}", token.name, NameOf(token.role),
                         token.sequences ? " --sequences " + *token.sequences : ""));
  return {};
}

Result<void> RemoveToken(Cluster& cluster, std::string_view name, const Author& author) {
  if (!HasName(cluster, name))
    return Fail(ErrorCode::kNotFound, "there is no token {}; see `idlease token list`", Quote(name));
  const auto is_other_full_admin = [&](const Token& token) {
    return token.role == Role::kAdmin && !token.sequences && token.name != name;
  };
  if (std::ranges::none_of(cluster.tokens, is_other_full_admin))
    return Fail(ErrorCode::kRefused, "{} is the last admin token for the whole cluster; create another first",
                Quote(name));
  std::erase_if(cluster.tokens, [&](const Token& token) { return token.name == name; });
  author.Log(cluster.events, "token revoke", std::string(name));
  return {};
}

void AdoptTokens(Cluster& cluster, const std::vector<Token>& tokens, std::string_view origin) {
  for (Token token : tokens) {
    if (HasName(cluster, token.name)) token.name = fmt::format("{}.{}", token.name, origin);
    if (!HasSecret(cluster, token)) cluster.tokens.push_back(std::move(token));
  }
}

Result<Token> FindToken(const Cluster& cluster, std::string_view secret) {
  const std::string digest = Sha256(secret);
  for (const Token& known : cluster.tokens) {
    if (SecretsEqual(known.sha256, digest)) return known;
  }
  return Fail(ErrorCode::kUnauthorized,
              "the allocator does not know this token, or it was revoked; check --token-file");
}

Result<void> CheckCovers(const TokenInfo& token, std::string_view sequence) {
  if (token.Covers(sequence)) return {};
  return OutOfScope(sequence, *token.sequences);
}

}  // namespace idlease
