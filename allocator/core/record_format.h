// Stored bytes. Each format is one line, "idlease <format> <version> <SHA-256 of the rest>", and then lines
// of JSON. tests/fixtures holds a sample of each, which every later release must open.
//
// An older release erases the fields that it does not know when it rewrites a record. So a new field must
// either be safe to lose, or raise the version of the records that use it, which that release then refuses.
#pragma once

#include <string>
#include <string_view>

#include "allocator/core/archive.h"

namespace idlease {

// Decoding fails with kDamaged, or with kRefused if a newer release wrote the bytes.

std::string Seal(std::string_view format, int version, std::string_view contents);

// Fails if the record is larger than kMaxRecordBytes.
Result<std::string> EncodeRecord(const Key& key, const Record& record);
Result<RecordPtr> DecodeRecord(const Key& key, std::string_view bytes);

// For BackupHeader and WitnessHeader.
template <typename Header>
std::string EncodeArchive(const Archive<Header>& archive);
template <typename Header>
Result<Archive<Header>> DecodeArchive(std::string_view bytes);

}  // namespace idlease
