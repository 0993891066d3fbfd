// How the `streambox` program parses its command line.

#include "cli/command.h"

#include <gmock/gmock.h>

namespace streambox {
namespace {

Command parse_command(const std::vector<std::string_view>& arguments) {
  return Command::parse(arguments);
}

// The fields of a Command are {kind, job, directory, stops}.
TEST(Command, TakesItsOperandsAndStopAnywhereAmongThem) {
  using enum Command::Kind;
  using testing::FieldsAre;
  EXPECT_THAT(parse_command({"doctor"}), FieldsAre(kDoctor, "", "", false));
  EXPECT_THAT(parse_command({"jobs"}), FieldsAre(kJobs, "", "", false));
  EXPECT_THAT(parse_command({"drain", "jobs"}), FieldsAre(kDrain, "jobs", "", false));
  EXPECT_THAT(parse_command({"cancel", "-odd-name"}), FieldsAre(kCancel, "-odd-name", "", false));
  EXPECT_THAT(parse_command({"savepoint", "a", "b"}), FieldsAre(kSavepoint, "a", "b", false));
  EXPECT_THAT(parse_command({"savepoint", "a", "--stop", "b"}),
              FieldsAre(kSavepoint, "a", "b", true));
  EXPECT_EQ(parse_command({"cancel", "--help"}).kind, kHelp);
}

TEST(Command, MistakesAreNamed) {
  const auto refuses = [](const std::vector<std::string_view>& arguments, const char* message) {
    EXPECT_THAT([&] { parse_command(arguments); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(message)));
  };
  refuses({"--stop"}, "a command is needed");
  refuses({"nurse"}, "unknown argument 'nurse'");
  refuses({"doctor", "--all"}, "unknown argument '--all'");
  refuses({"drain", "a", "--stop"}, "unknown argument '--stop'");
  refuses({"savepoint", "a", "--stop"}, "savepoint needs more arguments");
}

}  // namespace
}  // namespace streambox
