#pragma once

#include <ostream>

#include "sender/command_line.h"

namespace streambox::send {

// Sends the command's input to its end, so that the job takes each record once. If the job
// restarts, this connects again and replays the input, and the job drops the records that it
// already has. Such events are reported to the user on `notes`. Throws Sender::Error and
// std::system_error.
Sender::Receipt deliver(const CommandLine& command, std::ostream& notes);

// Formats a count with its noun, such as "1 row" or "2 rows".
std::string counted(uint64_t count, const std::string& noun);

}  // namespace streambox::send
