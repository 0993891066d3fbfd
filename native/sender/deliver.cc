#include "sender/deliver.h"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <random>
#include <sstream>
#include <thread>

#include "record/resident_key.h"
#include "sender/connection.h"
#include "sender/pack_row.h"
#include "sender/replay.h"

namespace streambox::send {
namespace {

using Clock = std::chrono::steady_clock;
using Connection = Sender::Connection;

// Makes a name for a sender that the user has not named. `path` is empty unless the input is a
// file. A file has the same name in every run on one machine, so that a second run resumes the
// first. Nothing tells one pipe from another, so each gets a random name.
std::string default_name(const std::string& path) {
  constexpr size_t kMaxShownBytes = 100;
  std::ostringstream name;
  if (path.empty()) {
    std::random_device random;
    name << "stream-" << std::hex << random() << random();
    return name.str();
  }
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  for (const char c : std::filesystem::path(path).filename().string().substr(0, kMaxShownBytes)) {
    name << (c > ' ' && c <= '~' ? c : '_');
  }
  name << '-' << std::hex << hash_long_key(host.data() + (':' + path));
  return name.str();
}

// Sends one input to a job. When the connection is interrupted, it reconnects and replays the input
// (sends it again) from a position that the job has acknowledged, or from the start.
class Delivery {
 public:
  Delivery(CommandLine command, std::ostream& notes) : command_(std::move(command)), notes_(notes) {
    if (!command_.generator) {
      input_.emplace(command_.file);
    } else if (!command_.generator->start) {
      command_.generator->start = millis_of(std::chrono::system_clock::now());
    }
    replay_.is_file = input_ && input_->is_file();
    replay_.skip = command_.skip;
    replay_.has_default_name = command_.options.name.empty();
    if (replay_.has_default_name) {
      command_.options.name = default_name(input_ ? input_->path() : "");
    }
  }

  Sender::Receipt run() {
    auto connection = std::make_unique<Connection>(command_.address, command_.options, replay_);
    // A pipe cannot be read twice, so its bytes are kept until the job acknowledges them.
    if (input_ && !input_->is_file() && connection->terms().may_reconnect) {
      input_->start_buffering();
    }
    const bool can_replay = !input_ || input_->is_file() || input_->is_buffering();
    for (;;) {
      try {
        return send_over(std::move(connection));
      } catch (const Interrupted& interruption) {
        if (!can_replay) throw;
        notes_ << "streambox-send: " << interruption.what() << ". Waiting for it to restart\n";
        connection = reconnect(interruption.what());
      }
    }
  }

 private:
  // A place from which the input can be replayed: the count and the hash of the records before it,
  // its offset in bytes, and what must be sent first, such as the header of delimited text.
  struct Position {
    uint64_t records = 0;
    uint64_t hash = 0;
    uint64_t offset = 0;
    std::string preamble;
  };

  std::unique_ptr<Connection> reconnect(const std::string& cause) {
    constexpr std::chrono::milliseconds kPause(100);
    replay_.is_reconnecting = true;
    replay_.first_record = older_position_.records;
    replay_.hash = older_position_.hash;
    if (input_) input_->rewind(older_position_.offset, older_position_.preamble);
    newer_position_ = older_position_;
    marked_offset_ = older_position_.offset;
    awaits_acknowledgement_ = false;
    for (const Clock::time_point deadline = Clock::now() + command_.options.patience;;) {
      try {
        return std::make_unique<Connection>(command_.address, command_.options, replay_);
      } catch (const Sender::Error& error) {
        // An interruption is retried, because the job that is ending may still have been listening.
        const bool may_retry = dynamic_cast<const Interrupted*>(&error) != nullptr;
        if (!may_retry || Clock::now() >= deadline) {
          throw Sender::Error(cause + ". It could not be resumed: " + error.what());
        }
      }
      std::this_thread::sleep_for(kPause);
    }
  }

  Sender::Receipt send_over(std::unique_ptr<Connection> owned) {
    Connection& connection = *owned;
    Sender sender(std::move(owned));
    // The job already has all of the input if it answered the handshake with its final counts, the
    // receipt.
    if (connection.has_receipt()) return sender.finish();
    const uint64_t taken = connection.terms().records_taken;
    if (taken > 0) {
      notes_ << "streambox-send: the job already has " << counted(taken, "record") << " from '"
             << command_.options.name << "', and will not take those again\n";
    }
    const bool is_same_input = replay_.is_file || replay_.is_reconnecting;
    // The job will drop this many records, so --rate does not apply to them.
    const uint64_t unthrottled =
        std::max(is_same_input ? taken : 0, command_.skip.value_or(0)) - replay_.first_record;
    if (input_) {
      replay(*input_, command_.options.format, command_.rate, sender, unthrottled,
             [&](uint64_t offset) { trim_replay_buffer(*input_, offset, connection); });
    } else if (command_.generator) {
      generate(*command_.generator, command_.rate, sender, unthrottled);
    }
    return sender.finish();
  }

  // Discards the buffered input that the job has acknowledged, and asks for the next
  // acknowledgement. All of the input before `offset` has been sent.
  void trim_replay_buffer(Input& input, uint64_t offset, Connection& connection) {
    constexpr uint64_t kMinBytesBetweenMarks = uint64_t{1} << 20;
    if (!input.is_buffering()) return;
    if (const std::optional<ingress::Acknowledgement> acknowledged =
            connection.take_acknowledgement()) {
      awaits_acknowledgement_ = false;
      if (acknowledged->can_resume) {
        older_position_ =
            std::exchange(newer_position_,
                          {acknowledged->records, acknowledged->hash,
                           marked_offset_ - acknowledged->unparsed_bytes, acknowledged->preamble});
        input.discard_before(older_position_.offset);
      }
    }
    if (awaits_acknowledgement_ || offset < marked_offset_ + kMinBytesBetweenMarks) return;
    connection.mark();
    marked_offset_ = offset;
    awaits_acknowledgement_ = true;
  }

  CommandLine command_;
  // Where messages for the user go.
  std::ostream& notes_;
  std::optional<Input> input_;
  // What each handshake tells the job about the input, and about where in it the connection starts.
  ingress::Replay replay_;
  // The last two positions that the job acknowledged. A replay starts from the older, because a job
  // whose newest checkpoint is damaged falls back on the one before it.
  Position older_position_;
  Position newer_position_;
  // The input's offset at the last mark, which is a request for an acknowledgement.
  uint64_t marked_offset_ = 0;
  bool awaits_acknowledgement_ = false;
};

}  // namespace

Sender::Receipt deliver(const CommandLine& command, std::ostream& notes) {
  return Delivery(command, notes).run();
}

std::string counted(uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace streambox::send
