#include "sender/command_line.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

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

// Hands out each --name=value once, so that what is left over can be named.
class Flags {
 public:
  void add(std::string_view argument) {
    const size_t equals = argument.find('=');
    std::optional<std::string>& value = values_[std::string(argument.substr(0, equals))];
    if (equals != std::string_view::npos) value = argument.substr(equals + 1);
  }

  bool take_switch(const std::string& name) {
    const auto flag = values_.extract(name);
    if (flag && flag.mapped()) throw std::invalid_argument(name + " takes no value");
    return !flag.empty();
  }

  std::optional<std::string> take_text(const std::string& name) {
    const auto flag = values_.extract(name);
    if (!flag) return std::nullopt;
    if (!flag.mapped()) throw std::invalid_argument(name + " needs a value, as in " + name + "=X");
    return flag.mapped();
  }

  template <typename Number>
  std::optional<Number> take_number(const std::string& name, Number least, Number most) {
    const std::optional<std::string> text = take_text(name);
    if (!text) return std::nullopt;
    const Number scale = text->ends_with('k') ? 1000 : text->ends_with('M') ? 1'000'000 : 1;
    const char* const end = text->data() + text->size() - (scale > 1 ? 1 : 0);
    Number number{};
    const auto [stop, error] = std::from_chars(text->data(), end, number);
    if (error != std::errc() || stop != end) {
      throw std::invalid_argument(name + " needs a " +
                                  (std::is_integral_v<Number> ? "whole " : "") + "number, not '" +
                                  *text + "'");
    }
    const long double scaled = static_cast<long double>(number) * scale;
    if (scaled >= least && scaled <= most) return number * scale;
    throw std::invalid_argument(name + "=" + *text + " is out of range");
  }

  void refuse_the_rest(const std::string& context) const {
    if (values_.empty()) return;
    const std::string& name = values_.begin()->first;
    const bool is_known = std::string_view(kUsage).find("  " + name + "=") != std::string::npos ||
                          name == "--no-header";
    throw std::invalid_argument(is_known ? name + " does not apply " + context
                                         : "unknown option " + name);
  }

 private:
  std::map<std::string, std::optional<std::string>> values_;
};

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

Format take_format(Flags& flags, const std::string& file) {
  const std::optional<std::string> name = flags.take_text("--format");
  const std::string extension = std::filesystem::path(file).extension();
  const std::optional<Format> format =
      format_called(name.value_or(extension.empty() ? "" : extension.substr(1)));
  if (!format) {
    throw std::invalid_argument(
        (name ? "there is no format '" + *name + "'"
              : "cannot tell the format of " + (file.empty() ? "standard input" : file)) +
        ": give --format=csv, jsonl, protobuf or binary");
  }
  const bool lacks_header = format == Format::kDelimited && flags.take_switch("--no-header");
  return lacks_header ? Format::kDelimitedWithoutHeader : *format;
}

std::optional<Load> take_load(Flags& flags) {
  const auto rows = flags.take_number<int64_t>("--generate", 0, INT64_MAX);
  if (!rows) return std::nullopt;
  Load load{.rows = *rows};
  load.keys = flags.take_number<int64_t>("--keys", 1, INT64_MAX).value_or(load.keys);
  load.seed = flags.take_number<int64_t>("--seed", INT64_MIN, INT64_MAX).value_or(load.seed);
  load.start = flags.take_number<int64_t>("--start", kMinTimestamp, kEndOfGlobalWindow);
  return load;
}

}  // namespace

CommandLine CommandLine::parse(std::span<const std::string_view> arguments) {
  Flags flags;
  std::vector<std::string> words;
  for (const std::string_view argument : arguments) {
    if (argument.size() > 1 && argument.starts_with('-')) {
      flags.add(argument);
    } else {
      words.emplace_back(argument);
    }
  }
  if (words.empty() || words[0].find("://") == std::string::npos) {
    throw std::invalid_argument("the job's address comes first, such as shm://events");
  }
  CommandLine command{.address = words[0]};
  command.options.name = flags.take_text("--name").value_or("");
  if (const auto seconds = flags.take_number("--patience", 0.0, 1e9)) {
    command.options.patience = std::chrono::milliseconds(static_cast<int64_t>(*seconds * 1000));
  }
  command.rate = flags.take_number("--rate", 1e-3, 1e12);
  command.skip = flags.take_number<uint64_t>("--skip", 0, INT64_MAX);
  command.load = take_load(flags);
  if (const size_t max_words = command.load ? 1 : 2; words.size() > max_words) {
    throw std::invalid_argument("unexpected argument '" + words[max_words] +
                                "': it sends one file, or generates rows");
  }
  if (words.size() == 2 && words[1] != "-") command.file = words[1];
  if (!command.load) command.options.format = take_format(flags, command.file);
  flags.refuse_the_rest(command.load ? "with --generate" : "to this input");
  return command;
}

}  // namespace streambox::send
