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

#include "common/core/enum_names.h"
#include "common/core/exchange.h"
#include "common/core/time.h"

namespace idlease::json {

using Value = boost::json::value;

Result<Value> Parse(std::string_view text);
std::string Serialize(const Value& value);

// Specialise this to give a type a JSON form.
template <typename T>
struct Codec;

template <typename T>
Value Write(const T& from) {
  return Codec<T>::Write(from);
}

template <typename T>
Result<void> Read(const Value& from, T& to) {
  return Codec<T>::Read(from, to);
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

template <>
struct Codec<std::string> : TextCodec<std::string, FormatString, ParseString> {};
template <>
struct Codec<std::int64_t> : TextCodec<std::int64_t, FormatInt64, ParseInt64> {};
template <>
struct Codec<WallTime> : TextCodec<WallTime, FormatTime, ParseTime> {};
template <>
struct Codec<Duration> : TextCodec<Duration, FormatDuration, ParseDuration> {};
template <typename Enum>
  requires std::is_enum_v<Enum>
struct Codec<Enum> : TextCodec<Enum, NameOf<Enum>, ParseEnum<Enum>> {};

template <>
struct Codec<bool> {
  static Value Write(bool from);
  static Result<void> Read(const Value& from, bool& to);
};

template <>
struct Codec<double> {
  static Value Write(double from);
  static Result<void> Read(const Value& from, double& to);
};

template <>
struct Codec<int> {
  static Value Write(int from);
  static Result<void> Read(const Value& from, int& to);
};

// Written as the flags that would create them, so whatever is read has been validated.
template <>
struct Codec<Settings> {
  static Value Write(const Settings& from);
  static Result<void> Read(const Value& from, Settings& to);
};

template <typename T>
struct Codec<std::optional<T>> {
  static Value Write(const std::optional<T>& from) { return from ? json::Write(*from) : Value(); }
  static Result<void> Read(const Value& from, std::optional<T>& to) {
    if (from.is_null()) return {};
    return json::Read(from, to.emplace());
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

template <typename T>
struct Codec<std::vector<T>> {
  static Value Write(const std::vector<T>& from) {
    boost::json::array array;
    array.reserve(from.size());
    for (const T& element : from) array.push_back(json::Write(element));
    return array;
  }
  static Result<void> Read(const Value& from, std::vector<T>& to) {
    if (from.is_null()) return {};
    if (!from.is_array()) return Expected("an array", from);
    for (const Value& element : from.get_array()) TRY(json::Read(element, to.emplace_back()));
    return {};
  }
};

template <typename T>
struct Codec<std::map<std::string, T, std::less<>>> {
  static Value Write(const std::map<std::string, T, std::less<>>& from) {
    boost::json::object object;
    for (const auto& [key, element] : from) object[key] = json::Write(element);
    return object;
  }
  static Result<void> Read(const Value& from, std::map<std::string, T, std::less<>>& to) {
    if (from.is_null()) return {};
    if (!from.is_object()) return Expected("an object", from);
    for (const auto& field : from.get_object()) {
      TRY(Within(Quote(field.key()), json::Read(field.value(), to[field.key()])));
    }
    return {};
  }
};

template <typename Struct>
struct StructCodec {
  using Members =
      boost::describe::describe_members<Struct, boost::describe::mod_public | boost::describe::mod_inherited>;

  static Value Write(const Struct& from) {
    boost::json::object object(boost::mp11::mp_size<Members>::value);
    boost::mp11::mp_for_each<Members>(
        [&](auto member) { object.emplace(member.name, json::Write(from.*member.pointer)); });
    return object;
  }
  static Result<void> Read(const Value& from, Struct& to) {
    if (!from.is_object()) return Expected("an object", from);
    const Value null;
    Result<void> result;
    boost::mp11::mp_for_each<Members>([&](auto member) {
      const Value* field = from.get_object().if_contains(member.name);
      if (result) result = Within(member.name, json::Read(field ? *field : null, to.*member.pointer));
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
