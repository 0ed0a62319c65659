// What an operator may do to tokens, as edits to the cluster's record.
#pragma once

#include "allocator/core/leasing/sequence_rules.h"

namespace idlease {

// Adding the very same token again succeeds.
Result<void> AddToken(Cluster& cluster, const Token& token, const Author& author);
Result<void> RemoveToken(Cluster& cluster, std::string_view name, const Author& author);
// Adds the tokens of the cluster `origin`. One whose name is in use becomes NAME.ORIGIN.
void AdoptTokens(Cluster& cluster, const std::vector<Token>& tokens, std::string_view origin);

Result<Token> FindToken(const Cluster& cluster, std::string_view secret);
// Fails if the token is limited to other sequences.
Result<void> CheckCovers(const TokenInfo& token, std::string_view sequence);

}  // namespace idlease
