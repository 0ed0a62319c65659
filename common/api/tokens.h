// The calls behind `idlease token`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/call.h"
#include "common/base/names.h"

namespace idlease {

struct TokenInfo {
  std::string name;
  Role role = Role::kViewer;
  std::optional<std::string> sequences;  // The patterns that it is limited to.

  bool operator==(const TokenInfo&) const = default;

  bool Covers(std::string_view sequence) const { return !sequences || MatchesAny(*sequences, sequence); }
};
BOOST_DESCRIBE_STRUCT(TokenInfo, (), (name, role, sequences))

struct Token : TokenInfo {
  std::string sha256;

  bool operator==(const Token&) const = default;
};
BOOST_DESCRIBE_STRUCT(Token, (TokenInfo), (sha256))

struct TokenList {
  std::vector<TokenInfo> tokens;
};
BOOST_DESCRIBE_STRUCT(TokenList, (), (tokens))

struct TokensChanged {
  std::int64_t change = 0;  // Allocators that have applied this many of the cluster's changes obey it.
};
BOOST_DESCRIBE_STRUCT(TokensChanged, (), (change))

// The caller makes the secret, so it never travels, and the request is safe to repeat.
struct CreateToken : Call<Role::kAdmin, TokensChanged> {
  static constexpr std::string_view kPath = "/v1/tokens/create";
  Token token;
};
BOOST_DESCRIBE_STRUCT(CreateToken, (), (token))

struct RevokeToken : Call<Role::kAdmin, TokensChanged> {
  static constexpr std::string_view kPath = "/v1/tokens/revoke";
  std::string name;
};
BOOST_DESCRIBE_STRUCT(RevokeToken, (), (name))

struct ListTokens : Call<Role::kAdmin, TokenList> {
  static constexpr std::string_view kPath = "/v1/tokens";
};
BOOST_DESCRIBE_STRUCT(ListTokens, (), ())

}  // namespace idlease
