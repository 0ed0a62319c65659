#include <fstream>

#include "allocator/core/store/record_format.h"
#include "common/api/json.h"
#include "tests/support/results.h"

namespace idlease {
namespace {

// A later release may add fields, but must write each one that it read under the same name, with the same
// value.
void ExpectKept(const json::Value& before, const json::Value& after, const std::string& path) {
  ASSERT_EQ(before.kind(), after.kind()) << path;
  if (before.is_object()) {
    for (const auto& field : before.get_object()) {
      const json::Value* kept = after.get_object().if_contains(field.key());
      ASSERT_NE(kept, nullptr) << path << " has lost " << field.key();
      ExpectKept(field.value(), *kept, path + '/' + std::string(field.key()));
    }
  } else if (before.is_array()) {
    ASSERT_EQ(before.get_array().size(), after.get_array().size()) << path;
    for (std::size_t i = 0; i < before.get_array().size(); ++i)
      ExpectKept(before.get_array()[i], after.get_array()[i], path);
  } else {
    EXPECT_EQ(json::Serialize(before), json::Serialize(after)) << path;
  }
}

TEST(StoredSchema, RewritingTheRecordsOfEachReleaseKeepsEveryField) {
  for (int version = kFirstFormat; version <= kNewestFormat; ++version) {
    std::ifstream backup(fmt::format("{}/tests/fixtures/v{}/backup", IDLEASE_SOURCE_DIR, version));
    std::string line;
    for (int headers = 0; headers < 2; ++headers) std::getline(backup, line);
    int records = 0;
    for (; std::getline(backup, line); ++records) {
      const auto [key, record] = *Must(DecodeLines(line)).begin();
      ExpectKept(Must(json::Parse(line)), Must(json::Parse(EncodeLine(key, *record))), key);
    }
    EXPECT_GE(records, 2) << version;
  }
}

}  // namespace
}  // namespace idlease
