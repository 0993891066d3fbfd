#include "flags/flag_parser.h"

#include <gmock/gmock.h>

#include <optional>

namespace streambox {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Flags : public testing::Test {
 protected:
  ParsedArguments parse(const std::vector<std::string_view>& arguments,
                        ValueSyntax syntax = ValueSyntax::kAfterEqualsOrSpace) {
    const auto set_name = [this](const auto&, const std::string& value) { name = value; };
    return parse_flags(arguments, {{"--name", set_name}, switch_flag("--stop", stops)}, syntax);
  }

  std::optional<std::string> name;
  bool stops = false;
};

TEST_F(Flags, AValueIsPassedOnExactlyInEitherSpelling) {
  for (const std::string value :
       {"a=b=", "[a,b]", "{}", "-5", "--stop", "--name=", "a b", "true", ""}) {
    const std::string joined = "--name=" + value;
    name.reset();
    EXPECT_THAT(parse({joined, "next"}).rest, ElementsAre("next"));
    EXPECT_EQ(name, value);
    name.reset();
    EXPECT_THAT(parse({"--name", value, "next"}).rest, ElementsAre("next"));
    EXPECT_EQ(name, value);
  }
  EXPECT_FALSE(stops);
}

TEST_F(Flags, TheLastOfARepeatedFlagCounts) {
  parse({"--name=a", "--stop", "--name=b", "--stop"});
  EXPECT_EQ(name, "b");
  EXPECT_TRUE(stops);
}

TEST_F(Flags, OtherArgumentsAreLeftInOrder) {
  EXPECT_THAT(parse({"[a,b]", "--stop", "-", "--na=1", "", "-xy", "/z", "++"}).rest,
              ElementsAre("[a,b]", "-", "--na=1", "", "-xy", "/z", "++"));
  EXPECT_EQ(name, std::nullopt);
}

TEST_F(Flags, HelpComesBeforeAnyMistake) {
  EXPECT_TRUE(parse({"--stop=no", "-h"}).shows_help);
  EXPECT_TRUE(parse({"--help", "--name"}).shows_help);
  EXPECT_FALSE(parse({}).shows_help);
  EXPECT_THAT(parse({"--name", "-h", "-hourly"}).rest, ElementsAre("-hourly"));
}

TEST_F(Flags, AMissingOrUnwantedValueIsNamed) {
  const auto is_refused = [](const char* message) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(message));
  };
  EXPECT_THAT([&] { parse({"--name"}); }, is_refused("--name needs a value"));
  const auto parse_spaced_value = [&] { parse({"--name", "a"}, ValueSyntax::kAfterEquals); };
  EXPECT_THAT(parse_spaced_value, is_refused("--name needs a value, as in --name=X"));
  for (const char* argument : {"--stop=false", "--stop=true", "--stop=", "--stop={}"}) {
    EXPECT_THAT([&] { parse({argument}); }, is_refused("--stop must be given without a value"));
  }
  EXPECT_FALSE(stops);
}

}  // namespace
}  // namespace streambox
