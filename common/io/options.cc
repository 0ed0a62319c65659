#include "common/io/options.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/program_options.hpp>
#include <cstdlib>
#include <sstream>

#include "common/base/text.h"
#include "common/io/files.h"

namespace idlease {
namespace {

namespace po = boost::program_options;

const Flag* FindFlag(const Flags& flags, std::string_view name) {
  const auto found = std::ranges::find(flags, name, &Flag::name);
  return found == flags.end() ? nullptr : &*found;
}

std::string_view Unquote(std::string_view value) {
  const bool quoted = value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0];
  return quoted ? value.substr(1, value.size() - 2) : value;
}

// Reads `key = value`. Empty for a comment or a blank line.
Result<std::optional<po::option>> ParseConfigLine(std::string_view line) {
  if (line.starts_with(';')) return std::nullopt;
  try {
    std::istringstream stream{std::string(line)};
    const auto options = po::parse_config_file(stream, po::options_description(), true).options;
    if (!options.empty()) return options[0];
    if (!line.starts_with('[')) return std::nullopt;
  } catch (const po::error&) {  // NOLINT(bugprone-empty-catch): the message below says more.
  }
  return Fail(ErrorCode::kInvalid,
              "it is not of the form `key = value`");  // Unquoted: it may be a token's file.
}

}  // namespace

Flags operator+(Flags a, const Flags& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::string DescribeFlags(const Flags& flags) {
  std::string text;
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "";
    text += fmt::format("  {:<27}  {}{}{}\n", fmt::format("{}--{} {}", letter, flag.name, flag.placeholder),
                        flag.help, flag.repeats ? "; may repeat" : "",
                        flag.fallback.empty() ? "" : fmt::format(" (default {})", flag.fallback));
  }
  return text;
}

Result<Options> Options::Parse(const Flags& known, std::span<char*> arguments) {
  po::options_description description;
  for (const Flag& flag : known) {
    if (description.find_nothrow(flag.name, false) != nullptr) continue;  // Commands share some flags.
    const std::string names = flag.letter != 0 ? fmt::format("{},{}", flag.name, flag.letter) : flag.name;
    description.add_options()(names.c_str(), new po::untyped_value(flag.placeholder.empty()));
  }
  Options options;
  try {
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    po::command_line_parser parser(std::vector<std::string>(arguments.begin(), arguments.end()));
    for (const po::option& option : parser.options(description).style(style).run().options) {
      const std::string value = option.value.empty() ? "" : option.value[0];
      if (option.string_key.empty()) {
        options.words_.push_back(value);
      } else {
        Given& given = options.given_[option.string_key];
        given.values.push_back(value);
        given.source = "--" + option.string_key;
      }
    }
  } catch (const po::unknown_option& error) {
    return Fail(ErrorCode::kInvalid,
                "{} is not an option; see --help, or put -- before an argument that starts with a dash",
                Quote(error.get_option_name()));
  } catch (const po::error& error) {
    return Fail(ErrorCode::kInvalid, "{}; see --help", error.what());
  }
  return options;
}

Result<void> Options::Restrict(const Flags& allowed, std::string_view command) const {
  for (const auto& [name, given] : given_) {
    const Flag* flag = FindFlag(allowed, name);
    if (flag == nullptr)
      return Fail(ErrorCode::kInvalid, "--{} is not an option of `{}`; see --help", name, command);
    if (given.values.size() > 1 && !flag->repeats)
      return Fail(ErrorCode::kInvalid, "--{} is given twice", name);
  }
  return {};
}

Result<void> Options::AddEnvironmentAndConfig(const Flags& flags) {
  GivenMap environment;
  for (const Flag& flag : flags) {
    const std::string variable = "IDLEASE_" + boost::to_upper_copy(Replace(flag.name, '-', '_'));
    const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
    if (value != nullptr && *value != '\0') TRY(AddSetting(flag, value, variable, environment));
  }
  given_.merge(environment);
  const std::optional<std::string> file = Find("config");
  if (!file) return {};
  return AddConfig(flags, TRY(ReadTextFile(*file)), *file);
}

Result<void> Options::AddConfig(const Flags& flags, std::string_view text, std::string_view file_name) {
  GivenMap config;
  const std::string lines = !text.contains('\n') ? Replace(text, '\r', '\n') : std::string(text);
  int number = 0;
  for (const std::string_view line : Split(lines, '\n')) {
    const std::string place = fmt::format("{} line {}", file_name, ++number);
    const std::optional<po::option> option = TRY(Within(place, ParseConfigLine(line)));
    if (!option) continue;
    const Flag* flag = FindFlag(flags, Replace(Lower(option->string_key), '_', '-'));
    if (flag == nullptr || flag->name == "config") {
      return Fail(ErrorCode::kInvalid,
                  "{}: {} is not a key here; the keys are the flags in --help, without dashes", place,
                  Quote(option->string_key));
    }
    TRY(AddSetting(*flag, Unquote(option->value.at(0)), fmt::format("{} ({})", place, flag->name), config));
  }
  given_.merge(config);
  return {};
}

Result<void> Options::AddSetting(const Flag& flag, std::string_view value, std::string source, GivenMap& to) {
  if (value.empty()) return Fail(ErrorCode::kInvalid, "{}: the value is missing", source);
  if (to.contains(flag.name) && !flag.repeats) {
    return Fail(ErrorCode::kInvalid, "{}: it is already set at {}", source, to[flag.name].source);
  }
  if (flag.placeholder.empty()) {
    const std::string word = Lower(value);
    if (word == "false" || word == "no" || word == "off" || word == "0") return {};
    if (word != "true" && word != "yes" && word != "on" && word != "1") {
      return Fail(ErrorCode::kInvalid, "{}: {} is not true or false", source, Quote(value));
    }
  }
  to[flag.name].values.emplace_back(value);
  to[flag.name].source = std::move(source);
  return {};
}

void Options::AddFallbacks(const Flags& flags) {
  for (const Flag& flag : flags) {
    if (!flag.fallback.empty())
      given_.try_emplace(flag.name, Given{{std::string(flag.fallback)}, "--" + flag.name});
  }
}

std::vector<std::string> Options::All(std::string_view name) const {
  std::vector<std::string> all;
  if (!Has(name)) return all;
  // A variable cannot repeat, so a list may also be separated by commas.
  for (const std::string& value : given_.find(name)->second.values) {
    for (const std::string_view part : Split(value, ',')) all.emplace_back(part);
  }
  return all;
}

std::optional<std::string> Options::Find(std::string_view name) const {
  if (!Has(name)) return std::nullopt;
  return given_.find(name)->second.values.back();
}

Result<std::string> Options::Require(std::string_view name) const {
  if (std::optional<std::string> value = Find(name)) return *std::move(value);
  return Fail(ErrorCode::kInvalid, "--{} is required; see --help", name);
}

}  // namespace idlease
