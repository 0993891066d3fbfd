#pragma once

#include <stdexcept>

#include "ingress/ingress_spec.h"
#include "ingress/protocol.h"
#include "ingress/slot_position.h"
#include "source/record_sink.h"

namespace streambox::ingress {

// Thrown when a sender's input is not the one that the job has a part of. The job has taken no
// record of the wrong input.
class WrongInput : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The input that another sender slot has, which a sender of an unknown name may be sending again.
struct OtherInput {
  std::string name;
  InputProgress taken;
  bool has_finished = false;
};

// Drops the records of a replayed input that the job already has, and passes on the rest. Before it
// passes any on, it compares a hash of the dropped records with the hash of those that the job
// took, so that different records are never dropped unnoticed. It serves one connection, borrows
// the spec, and is not thread-safe.
class ReplayFilter final : public RecordSink {
 public:
  // `taken` is what the job has taken through this sender slot, perhaps from a sender of another
  // name. An input that may be the same as one of `others` is refused.
  ReplayFilter(const IngressSpec& spec, const Replay& replay, const InputProgress& taken,
               bool has_same_name, std::vector<OtherInput> others = {});

  // Returns this filter, set to pass records on to `sink`, which is borrowed until the next call.
  RecordSink& into(RecordSink& sink) {
    sink_ = &sink;
    return *this;
  }

  // These three throw WrongInput.
  void on_rows(const PackedRows& rows) override;
  void on_bad_record(std::string_view record, std::string_view reason,
                     std::string_view sender) override;
  void finish();

  bool is_dropping() const { return position_ < records_to_drop_; }
  // Whether the input may yet be refused, so that its watermarks must not count.
  bool may_refuse() const { return is_dropping() || (position_ == 0 && !others_.empty()); }
  // How many records of the input come before the next one.
  uint64_t position() const { return position_; }
  // The running hash of the records before position().
  uint64_t hash() const { return hash_; }
  // Whether a later replay could begin at position(), and still be compared with what the job has.
  bool can_resume() const {
    return !is_dropping() || (has_same_name_ && !is_new_input_ && can_compare(taken_));
  }
  // What the job has taken through the sender slot, including the records passed on so far.
  const InputProgress& taken() const { return taken_; }
  // How many rows and bad records have been dropped.
  const Receipt& dropped() const { return dropped_; }
  // Whether the replay turned out to be a different input from the one that the sender slot had.
  bool is_new_input() const { return is_new_input_; }

 private:
  // Counts and hashes the next `count` records, and returns how many of the first of them to drop.
  template <typename RecordAt>
  size_t count_records(size_t count, RecordAt record_at);
  // Whether the fingerprint of `input` is known, and was made with the current settings.
  bool can_compare(const InputProgress& input) const {
    return input.first != 0 && input.settings == settings_fingerprint_;
  }
  void check_first_against_others() const;
  // Judges by the first record whether this is the input that the sender slot has a part of.
  bool is_same_input() const;
  // Throws WrongInput unless the dropped records hash the same as those that the job took. Only the
  // first call checks.
  void check_dropped();
  // Gives the sink the rows from index `first` on.
  void pass_on(const PackedRows& rows, size_t first);
  size_t start_of(const PackedRows& rows, size_t row) const;
  [[noreturn]] void refuse(const std::string& difference) const;
  [[noreturn]] void refuse_as_incomparable() const;

  const IngressSpec& spec_;
  const Replay replay_;
  const bool has_same_name_;
  // A fingerprint of the settings that decide what row a record becomes.
  const uint64_t settings_fingerprint_;
  const std::vector<OtherInput> others_;
  InputProgress taken_;
  // Whether records are dropped by their count alone, without comparing hashes.
  bool trusts_count_;
  uint64_t records_to_drop_;
  // These three describe the input that is being sent: how many records have been seen, the
  // fingerprint of the first, and the running hash of them all.
  uint64_t position_;
  uint64_t first_fingerprint_;
  uint64_t hash_;
  bool has_checked_dropped_ = false;
  Receipt dropped_;
  bool is_new_input_ = false;
  RecordSink* sink_ = nullptr;
};

}  // namespace streambox::ingress
