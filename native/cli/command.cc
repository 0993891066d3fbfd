#include "cli/command.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "flags/flag_parser.h"

namespace streambox {

const char* const kCommandUsage = R"(Usage: streambox COMMAND

  doctor                       Prints what the engine finds on this machine, and what to change.
  jobs                         Lists your jobs on this machine.
  savepoint JOB DIR [--stop]   Writes a savepoint in a new folder within DIR, and prints its path.
                               With --stop the job then ends, having done nothing since.
  drain JOB                    Ends its sources, fires its windows, and waits for it to finish.
  cancel JOB                   Stops it where it is.

JOB is a job's id, its name or its checkpoint directory.
)";

namespace {

struct CommandSyntax {
  std::string_view name;
  Command::Kind kind;
  size_t operand_count;
};

constexpr std::array<CommandSyntax, 5> kCommands = {{{"doctor", Command::Kind::kDoctor, 0},
                                                     {"jobs", Command::Kind::kJobs, 0},
                                                     {"savepoint", Command::Kind::kSavepoint, 2},
                                                     {"drain", Command::Kind::kDrain, 1},
                                                     {"cancel", Command::Kind::kCancel, 1}}};

[[noreturn]] void refuse_argument(const std::string& argument) {
  throw std::invalid_argument("unknown argument '" + argument + "'");
}

}  // namespace

Command Command::parse(std::span<const std::string_view> arguments) {
  Command command;
  const auto [shows_help, words] =
      parse_flags(arguments, {switch_flag("--stop", command.stops)}, ValueSyntax::kAfterEquals);
  if (shows_help) return {.kind = Kind::kHelp};
  if (words.empty()) throw std::invalid_argument("a command is needed");
  const auto* const syntax = std::ranges::find(kCommands, words[0], &CommandSyntax::name);
  if (syntax == kCommands.end()) refuse_argument(words[0]);
  command.kind = syntax->kind;
  if (command.stops && command.kind != Kind::kSavepoint) refuse_argument("--stop");

  const auto operands = std::span(words).subspan(1);
  if (operands.size() > syntax->operand_count) refuse_argument(operands[syntax->operand_count]);
  if (operands.size() < syntax->operand_count) {
    throw std::invalid_argument(words[0] + " needs more arguments");
  }
  if (!operands.empty()) command.job = operands[0];
  if (operands.size() > 1) command.directory = operands[1];
  return command;
}

}  // namespace streambox
