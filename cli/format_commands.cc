// The commands that take IDs apart, and write numbers in other alphabets.
#include "cli/command.h"
#include "cli/table.h"
#include "common/api/leases.h"
#include "common/ids/decoding.h"
#include "common/ids/setting_flags.h"

namespace idlease {
namespace {

Result<void> Show(const Invocation& call, const Decoded& decoded) {
  return call.Show(decoded, [](const Decoded& parts) {
    Table table;
    table.Row("id", parts.id);
    if (parts.value) table.Row("value", parts.value);
    if (parts.time) table.Row("time", parts.time);
    if (parts.worker) table.Row("datacenter", parts.datacenter).Row("worker", parts.worker);
    if (parts.counter) std::visit([&](auto counter) { table.Row("counter", counter); }, *parts.counter);
    return table.Render();
  });
}

// With an alphabet it prints the bare number, as `encode` prints the bare text.
Result<void> DecodeNumerals(const Invocation& call, const std::string& text) {
  const std::string alphabet = TRY(call.options().Get("alphabet", ParseAlphabet));
  const std::int64_t value = TRY(Numerals(alphabet, std::max<std::size_t>(text.size(), 1)).Read(text));
  const Decoded decoded{text, value};
  return call.Show(decoded, [](const Decoded& number) { return fmt::format("{}\n", *number.value); });
}

Result<void> DecodeAny(Invocation& call) {
  const std::string& id = call.arguments().back();
  SettingFlags flags = GivenSettings(call.options());
  if (flags.empty() == (call.arguments().size() == 1) || (flags.contains("alphabet") && flags.size() > 1)) {
    return Fail(ErrorCode::kInvalid,
                "write `idlease decode NAME ID`, `idlease decode --layout LAYOUT ID` or `idlease decode "
                "--alphabet ALPHABET TEXT`");
  }
  if (flags.contains("alphabet")) return DecodeNumerals(call, id);
  const std::string name = flags.empty()       ? call.arguments()[0]
                           : flags.size() == 1 ? flags.begin()->second
                                               : "";
  if (const BuiltInKind* kind = FindBuiltIn(name)) return Show(call, TRY(DecodeId(*kind, id)));
  if (flags.empty()) return Show(call, TRY(call.Call(Decode{.sequence = name, .id = id})));
  flags["kind"] = NameOf(Kind::kSnowflake);
  const Settings settings = TRY(ParseSettings(flags));
  return Show(call, TRY(DecodeId(Terms{settings}, id)));
}

Result<void> Encode(Invocation& call) {
  const std::string alphabet = TRY(call.options().Get("alphabet", ParseAlphabet));
  const std::int64_t value = TRY(Within("the number", ParseInteger(call.arguments()[0], 0)));
  auto width = static_cast<std::int64_t>(WidthOf(value, alphabet));
  if (call.options().Has("length"))
    width = TRY(
        call.options().Get("length", [&](std::string_view text) { return ParseInteger(text, width, 64); }));
  const Decoded encoded{Numerals(alphabet, static_cast<std::size_t>(width)).Text(value), value};
  return call.Show(encoded, [](const Decoded& number) { return number.id + '\n'; });
}

}  // namespace

Commands FormatCommands() {
  const Flags decode_flags =
      Flags{{"layout", "NAME", "offline: a Snowflake layout, or a built-in kind such as uuid7"},
            {"alphabet", "NAME", "offline: read a number, as `encode` wrote it"}} +
      FlagsForSettings({"epoch", "bits", "tick", "encoding"});
  const Flags encode_flags{
      {"alphabet", "NAME", "base62, base58, base36, base64url, digits, or the characters", "base62"},
      {"length", "N", "pad to this many characters; base62 texts then sort"}};
  return {
      {"decode", "[NAME] ID", "show an ID's time and fields, or a code's counter value", decode_flags,
       DecodeAny},
      {"encode", "NUMBER", "write a number in an alphabet, offline", encode_flags, Encode},
  };
}

}  // namespace idlease
