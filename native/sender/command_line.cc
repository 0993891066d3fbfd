#include "sender/command_line.h"

#include <cctype>
#include <charconv>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "flags/flag_parser.h"

namespace streambox::send {

const char* const kUsage = R"(Usage: streambox-send ADDRESS [FILE] [OPTION]...
       streambox-send ADDRESS --generate=N [OPTION]...

Sends a file, standard input or generated rows to a job that reads ADDRESS with StreamIO.
ADDRESS is shm://NAME, tcp://HOST:PORT or rdma://HOST:PORT.

  --format=FORMAT     csv (any delimiter), jsonl, protobuf or binary. By default the extension
                      decides: .csv .tsv .txt, .jsonl .ndjson .json, .pb .binpb, .bin
  --no-header         Delimited text has no header, and its columns are in the schema's order
  --rate=N            Records a second (default: as fast as the job takes them)
  --name=NAME         What the job knows this sender by (default: made from the file's path)
  --skip=N            The job, or one before it, has had the first N records. A message says when
                      this is needed
  --patience=SECONDS  How long to wait for the job to listen, or to restart (default 30)

  --generate=N        Makes N rows for the job's schema, with watermarks
  --keys=N            How many values each integer or string field takes (default 1000)
  --seed=N            The same seed gives the same values (default 1)
  --start=MILLIS      The first row's timestamp (default: now)

If the job restarts, or this command is run again, the job takes only the records that it lacks.

N may end in k or M. The exit status is 0 once the job has taken everything, even as dead letters;
1 if it has not; and 2 for a mistake in the command.
)";

namespace {

using Format = Sender::Format;

// The flags whose meaning depends on the kind of input, as they were given.
struct InputFlags {
  std::optional<std::string> format;
  bool lacks_header = false;
  std::optional<int64_t> generate;
  std::optional<int64_t> keys;
  std::optional<int64_t> seed;
  std::optional<int64_t> start;
};

// Parses a number that may end in k or M.
template <typename Number>
Number parse_number(const std::string& flag, const std::string& text, Number min, Number max) {
  const Number scale = text.ends_with('k') ? 1000 : text.ends_with('M') ? 1'000'000 : 1;
  const char* const end = text.data() + text.size() - (scale > 1 ? 1 : 0);
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) {
    throw std::invalid_argument(flag + " needs a " + (std::is_integral_v<Number> ? "whole " : "") +
                                "number, not '" + text + "'");
  }
  const long double scaled = static_cast<long double>(number) * scale;
  if (scaled >= min && scaled <= max) return number * scale;
  throw std::invalid_argument(flag + "=" + text + " is out of range");
}

// This function and the next make a flag that sets `field`, which the flag borrows.
template <typename Number>
Flag number_flag(std::string name, std::optional<Number>& field, std::type_identity_t<Number> min,
                 std::type_identity_t<Number> max) {
  return {std::move(name), [&field, min, max](const std::string& flag, const std::string& text) {
            field = parse_number(flag, text, min, max);
          }};
}

template <typename Text>
Flag text_flag(std::string name, Text& field) {
  return {std::move(name), [&field](const auto&, const std::string& text) { field = text; }};
}

void refuse_if_given(bool is_given, const std::string& flag, const std::string& context) {
  if (is_given) throw std::invalid_argument(flag + " does not apply " + context);
}

std::optional<Format> format_called(std::string name) {
  static const std::map<std::string, Format> formats = {
      {"csv", Format::kDelimited},     {"tsv", Format::kDelimited},    {"txt", Format::kDelimited},
      {"jsonl", Format::kJsonLines},   {"ndjson", Format::kJsonLines}, {"json", Format::kJsonLines},
      {"protobuf", Format::kProtobuf}, {"pb", Format::kProtobuf},      {"binpb", Format::kProtobuf},
      {"binary", Format::kBinary},     {"bin", Format::kBinary}};
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto found = formats.find(name);
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

// Returns the format that --format or else the file's extension names, and refuses the flags that
// do not apply to it. `file` is empty for standard input.
Format choose_format(const InputFlags& flags, const std::string& file) {
  const std::string extension = std::filesystem::path(file).extension();
  const std::optional<Format> format =
      format_called(flags.format.value_or(extension.empty() ? "" : extension.substr(1)));
  if (!format) {
    throw std::invalid_argument(
        (flags.format ? "there is no format '" + *flags.format + "'"
                      : "cannot tell the format of " + (file.empty() ? "standard input" : file)) +
        ": give --format=csv, jsonl, protobuf or binary");
  }
  const std::string context = "to this input";
  refuse_if_given(flags.keys.has_value(), "--keys", context);
  refuse_if_given(flags.lacks_header && format != Format::kDelimited, "--no-header", context);
  refuse_if_given(flags.seed.has_value(), "--seed", context);
  refuse_if_given(flags.start.has_value(), "--start", context);
  return flags.lacks_header ? Format::kDelimitedWithoutHeader : *format;
}

GeneratorSpec make_generator_spec(int64_t rows, const InputFlags& flags) {
  const std::string context = "with --generate";
  refuse_if_given(flags.format.has_value(), "--format", context);
  refuse_if_given(flags.lacks_header, "--no-header", context);
  GeneratorSpec generator{.rows = rows, .start = flags.start};
  generator.keys = flags.keys.value_or(generator.keys);
  generator.seed = flags.seed.value_or(generator.seed);
  return generator;
}

void check_operands(const std::vector<std::string>& operands, size_t max_count) {
  for (const std::string& operand : operands) {
    if (operand.size() > 1 && operand.starts_with('-')) {
      throw std::invalid_argument("unknown option " + operand.substr(0, operand.find('=')));
    }
  }
  if (operands.empty() || operands[0].find("://") == std::string::npos) {
    throw std::invalid_argument("the job's address comes first, such as shm://events");
  }
  if (operands.size() > max_count) {
    throw std::invalid_argument("unexpected argument '" + operands[max_count] +
                                "': it sends one file, or generates rows");
  }
}

}  // namespace

CommandLine CommandLine::parse(std::span<const std::string_view> arguments) {
  CommandLine command;
  InputFlags input;
  std::optional<double> patience_seconds;
  const std::vector<Flag> flags = {
      text_flag("--format", input.format),
      switch_flag("--no-header", input.lacks_header),
      number_flag("--rate", command.rate, 1e-3, 1e12),
      text_flag("--name", command.options.name),
      number_flag("--skip", command.skip, 0, INT64_MAX),
      number_flag("--patience", patience_seconds, 0, 1e9),
      number_flag("--generate", input.generate, 0, INT64_MAX),
      number_flag("--keys", input.keys, 1, INT64_MAX),
      number_flag("--seed", input.seed, INT64_MIN, INT64_MAX),
      number_flag("--start", input.start, kMinTimestamp, kEndOfGlobalWindow),
  };
  const auto [shows_help, operands] = parse_flags(arguments, flags, ValueSyntax::kAfterEquals);
  if (shows_help) return {.shows_help = true};
  check_operands(operands, input.generate ? 1 : 2);
  command.address = operands[0];
  if (patience_seconds) {
    command.options.patience =
        std::chrono::milliseconds(static_cast<int64_t>(*patience_seconds * 1000));
  }
  if (input.generate) {
    command.generator = make_generator_spec(*input.generate, input);
  } else {
    if (operands.size() == 2 && operands[1] != "-") command.file = operands[1];
    command.options.format = choose_format(input, command.file);
  }
  return command;
}

}  // namespace streambox::send
