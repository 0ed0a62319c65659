// JSON for any described struct, in the project's conventions: 64-bit integers are strings, so that no
// parser rounds them; times are RFC 3339; what is absent is null. Unknown fields are ignored, so that a
// newer peer can add some. A failure names the field.
#pragma once

#include <boost/describe/members.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11/algorithm.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/api/exchange.h"
#include "common/api/wire_name.h"
#include "common/base/enum_names.h"
#include "common/base/time.h"

namespace idlease::json {

using Value = boost::json::value;

Result<Value> Parse(std::string_view text);
std::string Serialize(const Value& value);

// A schema says which fields each struct has, and how each enum is spelled. This one is for messages, and
// goes by the BOOST_DESCRIBE declarations. Stored records have a schema of their own.
struct ApiSchema {
  template <typename Struct>
  using Members =
      boost::describe::describe_members<Struct, boost::describe::mod_public | boost::describe::mod_inherited>;

  template <typename Struct>
  static constexpr std::size_t kFieldCount = boost::mp11::mp_size<Members<Struct>>::value;

  template <typename Struct>
  static void ForEachField(const auto& visit) {
    boost::mp11::mp_for_each<Members<Struct>>([&]<typename Member>(Member) {
      visit(kWireName<Member::pointer>.empty() ? Member::name : kWireName<Member::pointer>, Member::pointer);
    });
  }
};

// Specialise this to give a type a JSON form.
template <typename T, typename Schema = ApiSchema>
struct Codec;

template <typename Schema = ApiSchema, typename T>
Value Write(const T& from) {
  return Codec<T, Schema>::Write(from);
}

template <typename Schema = ApiSchema, typename T>
Result<void> Read(const Value& from, T& to) {
  return Codec<T, Schema>::Read(from, to);
}

Failure Expected(std::string_view what, const Value& found);

// A type that is written as one string.
template <typename T, auto Format, auto ParseText>
struct TextCodec {
  static Value Write(const T& from) { return boost::json::string(Format(from)); }
  static Result<void> Read(const Value& from, T& to) {
    if (!from.is_string()) return Expected("a string", from);
    to = TRY(ParseText(from.get_string()));
    return {};
  }
};

inline std::string_view FormatString(const std::string& text) { return text; }
inline Result<std::string> ParseString(std::string_view text) { return std::string(text); }
inline std::string FormatInt64(std::int64_t value) { return std::to_string(value); }
inline Result<std::int64_t> ParseInt64(std::string_view text) { return ParseInteger(text, -kInt64Max); }

template <typename Schema>
struct Codec<std::string, Schema> : TextCodec<std::string, FormatString, ParseString> {};
template <typename Schema>
struct Codec<std::int64_t, Schema> : TextCodec<std::int64_t, FormatInt64, ParseInt64> {};
template <typename Schema>
struct Codec<WallTime, Schema> : TextCodec<WallTime, FormatTime, ParseTime> {};
template <typename Schema>
struct Codec<Duration, Schema> : TextCodec<Duration, FormatDuration, ParseDuration> {};
template <typename Enum>
  requires std::is_enum_v<Enum>
struct Codec<Enum> : TextCodec<Enum, NameOf<Enum>, ParseEnum<Enum>> {};

struct BoolCodec {
  static Value Write(bool from);
  static Result<void> Read(const Value& from, bool& to);
};
template <typename Schema>
struct Codec<bool, Schema> : BoolCodec {};

template <>
struct Codec<double> {
  static Value Write(double from);
  static Result<void> Read(const Value& from, double& to);
};

struct IntCodec {
  static Value Write(int from);
  static Result<void> Read(const Value& from, int& to);
};
template <typename Schema>
struct Codec<int, Schema> : IntCodec {};

// Written as the flags that would create them, so whatever is read has been validated.
template <>
struct Codec<Settings> {
  static Value Write(const Settings& from);
  static Result<void> Read(const Value& from, Settings& to);
};

template <typename T, typename Schema>
struct Codec<std::optional<T>, Schema> {
  static Value Write(const std::optional<T>& from) { return from ? json::Write<Schema>(*from) : Value(); }
  static Result<void> Read(const Value& from, std::optional<T>& to) {
    if (from.is_null()) return {};
    return json::Read<Schema>(from, to.emplace());
  }
};

template <>
struct Codec<std::variant<int, std::int64_t>> {
  static Value Write(const std::variant<int, std::int64_t>& from) {
    return std::visit([](auto number) { return json::Write(number); }, from);
  }
  static Result<void> Read(const Value& from, std::variant<int, std::int64_t>& to) {
    return from.is_string() ? json::Read(from, to.emplace<std::int64_t>())
                            : json::Read(from, to.emplace<int>());
  }
};

template <typename T, typename Schema>
struct Codec<std::vector<T>, Schema> {
  static Value Write(const std::vector<T>& from) {
    boost::json::array array;
    array.reserve(from.size());
    for (const T& element : from) array.push_back(json::Write<Schema>(element));
    return array;
  }
  static Result<void> Read(const Value& from, std::vector<T>& to) {
    if (from.is_null()) return {};
    if (!from.is_array()) return Expected("an array", from);
    for (const Value& element : from.get_array()) TRY(json::Read<Schema>(element, to.emplace_back()));
    return {};
  }
};

template <typename T, typename Schema>
struct Codec<std::map<std::string, T, std::less<>>, Schema> {
  static Value Write(const std::map<std::string, T, std::less<>>& from) {
    boost::json::object object;
    for (const auto& [key, element] : from) object[key] = json::Write<Schema>(element);
    return object;
  }
  static Result<void> Read(const Value& from, std::map<std::string, T, std::less<>>& to) {
    if (from.is_null()) return {};
    if (!from.is_object()) return Expected("an object", from);
    for (const auto& field : from.get_object()) {
      TRY(Within(Quote(field.key()), json::Read<Schema>(field.value(), to[field.key()])));
    }
    return {};
  }
};

template <typename Struct, typename Schema = ApiSchema>
struct StructCodec {
  static Value Write(const Struct& from) {
    boost::json::object object(Schema::template kFieldCount<Struct>);
    Schema::template ForEachField<Struct>(
        [&](std::string_view name, auto member) { object.emplace(name, json::Write<Schema>(from.*member)); });
    return object;
  }
  static Result<void> Read(const Value& from, Struct& to) {
    if (!from.is_object()) return Expected("an object", from);
    const Value null;
    Result<void> result;
    Schema::template ForEachField<Struct>([&](std::string_view name, auto member) {
      const Value* field = from.get_object().if_contains(name);
      if (result) result = Within(name, json::Read<Schema>(field ? *field : null, to.*member));
    });
    return result;
  }
};

template <typename Struct>
  requires boost::describe::has_describe_members<Struct>::value
struct Codec<Struct> : StructCodec<Struct> {};

// An answer that this release cannot read becomes a refusal of that one sequence, and spoils no other.
template <>
struct Codec<Answer> : StructCodec<Answer> {
  static Result<void> Read(const Value& from, Answer& to);
};

}  // namespace idlease::json

namespace idlease {

template <typename T>
std::string ToJson(const T& value) {
  return json::Serialize(json::Write(value));
}

template <typename T>
Result<T> FromJson(std::string_view text) {
  T value{};
  TRY(json::Read(TRY(json::Parse(text)), value));
  return value;
}

}  // namespace idlease
