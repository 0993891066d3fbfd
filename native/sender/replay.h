#pragma once

#include <functional>

#include "sender/input.h"
#include "streambox/sender.h"

namespace streambox::send {

// Writes all of the input to the sender, whether or not it has been sent before, and flushes
// whenever it must wait for more. The rate counts a line of text as a record, and does not apply to
// the first `unthrottled` records. Between reads, `on_sent` is given the offset up to which the
// input has been sent.
void replay(
    Input& input, Sender::Format format, std::optional<double> rate, Sender& sender,
    uint64_t unthrottled = 0, const std::function<void(uint64_t)>& on_sent = [](uint64_t) {});

}  // namespace streambox::send
