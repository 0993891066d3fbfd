#include "sender/command_line.h"

#include <gmock/gmock.h>

namespace streambox::send {
namespace {

CommandLine command(const std::vector<std::string_view>& arguments) {
  return CommandLine::parse(arguments);
}

TEST(CommandLine, TheFormatComesFromTheFlagOrTheExtension) {
  using Format = Sender::Format;
  EXPECT_EQ(command({"shm://a", "a.b/Sales.CSV"}).options.format, Format::kDelimited);
  EXPECT_EQ(command({"shm://a", "a.ndjson"}).options.format, Format::kJsonLines);
  EXPECT_EQ(command({"shm://a", "a.csv", "--format=protobuf"}).options.format, Format::kProtobuf);
  const CommandLine piped = command({"--no-header", "shm://a", "-", "--format=csv"});
  EXPECT_EQ(piped.options.format, Format::kDelimitedWithoutHeader);
  EXPECT_EQ(piped.file, "");
}

TEST(CommandLine, Numbers) {
  const CommandLine parsed = command({"tcp://h:1", "--generate=2M", "--rate=1.5k", "--keys=7",
                                      "--seed=3", "--start=-5", "--patience=0.25", "--name=n"});
  ASSERT_TRUE(parsed.generator);
  // The fields are the rows, the keys, the seed and the first timestamp.
  EXPECT_THAT(*parsed.generator, testing::FieldsAre(2'000'000, 7, 3, -5));
  EXPECT_EQ(parsed.rate, 1500);
  EXPECT_EQ(parsed.options.patience.count(), 250);
  EXPECT_EQ(parsed.options.name, "n");
}

TEST(CommandLine, AnEmptyValueDoesNotSwallowTheNextArgument) {
  const CommandLine parsed = command({"shm://a", "--name=", "a.csv"});
  EXPECT_EQ(parsed.options.name, "");
  EXPECT_EQ(parsed.file, "a.csv");
}

TEST(CommandLine, HelpNeedsNoAddress) { EXPECT_TRUE(command({"--rate=fast", "-h"}).shows_help); }

TEST(CommandLine, MistakesAreNamed) {
  const auto refuses = [](const std::vector<std::string_view>& arguments, const char* message) {
    EXPECT_THAT([&] { command(arguments); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(message)));
  };
  refuses({}, "address comes first");
  refuses({"a.csv", "shm://a"}, "address comes first");
  refuses({"shm://a"}, "format of standard input");
  refuses({"shm://a", "a.xlsx"}, "format of a.xlsx");
  refuses({"shm://a", "--format=avro"}, "no format 'avro'");
  refuses({"shm://a", "a.csv", "b.csv"}, "unexpected argument 'b.csv'");
  refuses({"shm://a", "a.csv", "--generate=1"}, "unexpected argument 'a.csv'");
  refuses({"shm://a", "a.csv", "--rate", "5"}, "--rate needs a value");
  refuses({"shm://a", "a.csv", "--rate=fast"}, "needs a number, not 'fast'");
  refuses({"shm://a", "a.csv", "--rate=0"}, "out of range");
  refuses({"shm://a", "a.csv", "--rate=nan"}, "out of range");
  refuses({"shm://a", "--generate=9223372036854775807k"}, "out of range");
  refuses({"shm://a", "a.csv", "--keys=5"}, "--keys does not apply");
  refuses({"shm://a", "a.jsonl", "--no-header"}, "--no-header does not apply");
  refuses({"shm://a", "--generate=1", "--format=csv"}, "--format does not apply with --generate");
  refuses({"shm://a", "a.csv", "--quick"}, "unknown option --quick");
}

}  // namespace
}  // namespace streambox::send
