// Stored bytes. Each format is one line, "idlease <format> <version> <SHA-256 of the rest>", and then lines
// of JSON. tests/fixtures holds a sample of each, which every later release must open.
#pragma once

#include <string>
#include <string_view>

#include "allocator/core/rollback/witness_state.h"

namespace idlease {

// Decoding fails with kDamaged, or with kRefused if a newer release wrote the bytes.

std::string AddEnvelope(std::string_view format, int version, std::string_view contents);

// Fails if the record is larger than kMaxRecordBytes.
Result<std::string> EncodeRecord(const Key& key, const Record& record);
Result<RecordPtr> DecodeRecord(const Key& key, std::string_view bytes);

// A record as one line of a backup or a witness, and the lowest version that can hold it.
std::string EncodeLine(const Key& key, const Record& record);
int VersionOf(const Record& record);
Result<RecordMap> DecodeLines(std::string_view lines);

std::string EncodeWitness(const WitnessState& state);
Result<WitnessState> DecodeWitness(std::string_view bytes);

// Whether a record could have this key.
bool IsKey(std::string_view key);

}  // namespace idlease
