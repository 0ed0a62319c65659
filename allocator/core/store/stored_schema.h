// The name of every stored field, and the spelling of every stored enum. They are declared here alone, apart
// from the structs and the API. So renaming a member, or adding one to a message, changes no stored byte, and
// a new member is stored only once it has a line in stored_schema.cc.
//
// An older release erases the fields that it does not know when it rewrites a record. So a new field must
// either be safe to lose, or raise the version of the records that use it (see VersionOf), which that release
// refuses.
#pragma once

#include "allocator/core/rollback/witness_state.h"
#include "common/api/json.h"

namespace idlease {

json::Value ToStoredJson(const Record& record);
json::Value ToStoredJson(const WitnessHeader& header);

Result<void> FromStoredJson(const json::Value& from, Record& to);
Result<void> FromStoredJson(const json::Value& from, WitnessHeader& to);

}  // namespace idlease
