#include "common/api/json.h"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "common/base/limits.h"
#include "common/ids/setting_flags.h"

namespace idlease::json {

Result<Value> Parse(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = kMaxJsonDepth;
  boost::json::error_code error;
  Value value = boost::json::parse(
      text, error, boost::json::make_shared_resource<boost::json::monotonic_resource>(), options);
  if (error) return Fail(ErrorCode::kInvalid, "not valid JSON: {}", error.message());
  return value;
}

std::string Serialize(const Value& value) { return boost::json::serialize(value); }

Failure Expected(std::string_view what, const Value& found) {
  return Fail(ErrorCode::kInvalid, "expected {}, found {}", what,
              found.is_null() ? "nothing" : Quote(Serialize(found)));
}

Value BoolCodec::Write(bool from) { return from; }

Result<void> BoolCodec::Read(const Value& from, bool& to) {
  if (!from.is_null() && !from.is_bool()) return Expected("true or false", from);
  to = from.is_bool() && from.get_bool();
  return {};
}

Value Codec<double>::Write(double from) { return from; }

Result<void> Codec<double>::Read(const Value& from, double& to) {
  if (!from.is_number()) return Expected("a number", from);
  to = from.to_number<double>();
  return {};
}

Value IntCodec::Write(int from) { return from; }

Result<void> IntCodec::Read(const Value& from, int& to) {
  boost::json::error_code error;
  to = from.to_number<int>(error);
  if (error) return Expected("a 32-bit whole number", from);
  return {};
}

Value Codec<Settings>::Write(const Settings& from) { return json::Write(ShowSettings(from)); }

Result<void> Codec<Settings>::Read(const Value& from, Settings& to) {
  SettingFlags flags;
  if (!from.is_object()) return Expected("an object", from);
  TRY(json::Read(from, flags));
  to = TRY(ParseSettings(flags));
  return {};
}

Result<void> Codec<Answer>::Read(const Value& from, Answer& to) {
  Result<void> read = StructCodec::Read(from, to);
  if (read || to.sequence.empty()) return read;
  to = {.sequence = to.sequence, .error = AgentTooOld(to.sequence)};
  return {};
}

}  // namespace idlease::json
