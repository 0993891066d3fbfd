#include "ingress/replay_filter.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <utility>

namespace streambox::ingress {
namespace {

// The filter drops the records of a replay that the job already has. `taken_` describes those
// records: their count, a fingerprint of the first, a running hash of them all, and a fingerprint
// of the parser's settings. Records can be compared only if those settings are unchanged. `others_`
// are the inputs of other sender slots, which a renamed sender may be sending again. `replay_.skip`
// is the user's --skip, a count of records that some job has already taken.

// Snapshots store fingerprints, so this function must not change. It never returns 0, which stands
// for an unknown fingerprint.
uint64_t fingerprint_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size()) | 1;
}

// Covers the settings that decide what row a record becomes, such as the unit of its Unix times.
// The Welcome message serves only as an encoding of the schema.
uint64_t fingerprint_of(const IngressSpec& spec) {
  std::string settings = Welcome{spec.schema}.encode();
  put_number(settings, spec.epoch_unit.count());
  put_number(settings, spec.epoch_unit_is_assumed);
  put_number(settings, spec.decimal_separator);
  for (const auto& [field, encoding] : spec.protobuf_encodings) {
    put_number(settings, field);
    put_number(settings, encoding);
  }
  return fingerprint_of(settings);
}

// Whether no other process can have used the sender's name. That is so for the default name of a
// pipe, which is random.
bool has_unique_name(const Replay& replay) { return replay.has_default_name && !replay.is_file; }

}  // namespace

ReplayFilter::ReplayFilter(const IngressSpec& spec, const Replay& replay,
                           const InputProgress& taken, bool has_same_name,
                           std::vector<OtherInput> others)
    : spec_(spec),
      replay_(replay),
      has_same_name_(has_same_name),
      settings_fingerprint_(fingerprint_of(spec)),
      others_(std::move(others)),
      taken_(taken),
      // Hashes are not compared if the job has no records, if the name proves that this is the same
      // input, or if they cannot be compared and --skip confirms the count.
      trusts_count_(taken.records == 0 || (has_same_name && has_unique_name(replay)) ||
                    (!can_compare(taken) && replay.skip == taken.records)),
      records_to_drop_(taken.records > 0 ? taken.records : replay.skip.value_or(0)),
      position_(replay.first_record),
      first_fingerprint_(can_compare(taken) ? taken.first : 0),
      hash_(replay.hash) {}

// Counts and hashes the next `count` records, and returns how many of the first of them to drop.
template <typename RecordAt>
size_t ReplayFilter::count_records(size_t count, RecordAt record_at) {
  if (position_ == 0) {
    first_fingerprint_ = fingerprint_of(record_at(0));
    check_first_against_others();
    if (taken_.records > 0 && !is_same_input()) {
      is_new_input_ = true;
      trusts_count_ = true;
      records_to_drop_ = replay_.skip.value_or(0);
    }
  }
  // Each record's hash is seeded with its position, so that the order of records matters. A sum,
  // unlike a chain of hashes, lets the processor hash several records at once.
  const auto add_to_hash = [&](size_t begin, size_t end) {
    uint64_t sum = 0;
    for (size_t index = begin; index < end; ++index) {
      const std::string_view record = record_at(index);
      sum += XXH3_64bits_withSeed(record.data(), record.size(), position_ + index);
    }
    hash_ += sum;
  };
  const size_t dropped =
      std::min<uint64_t>(count, is_dropping() ? records_to_drop_ - position_ : 0);
  add_to_hash(0, dropped);
  if (position_ + dropped == records_to_drop_) check_dropped();
  add_to_hash(dropped, count);
  position_ += count;
  if (!is_dropping()) taken_ = {position_, first_fingerprint_, hash_, settings_fingerprint_};
  return dropped;
}

void ReplayFilter::check_first_against_others() const {
  for (const OtherInput& other : others_) {
    if (can_compare(other.taken) ? other.taken.first == first_fingerprint_ : !other.has_finished) {
      throw WrongInput("it already has " + std::to_string(other.taken.records) + " records from '" +
                       other.name + "', and this may be the same input. If it is, give --name=" +
                       other.name + ". Other input needs a new --name");
    }
  }
}

// Judges by the first record whether this is the input that the job has a part of.
bool ReplayFilter::is_same_input() const {
  if (trusts_count_) return true;
  // With --skip=0 the user declares that the job has none of this input. But the user may run the
  // same command again, so --skip does not override what the job has already taken from that
  // command.
  const bool is_declared_new = replay_.skip == 0U;
  const bool has_new_name = !has_same_name_ && !replay_.has_default_name;
  if (!can_compare(taken_)) {
    if (is_declared_new && (has_new_name || taken_.settings == 0)) return false;
    refuse_as_incomparable();
  }
  if (first_fingerprint_ == taken_.first) {
    if (replay_.skip > taken_.records) refuse("has a --skip of more than that");
    return !is_declared_new || !has_new_name;
  }
  // A file is always sent whole, but a pipe may have been started again where it left off.
  if (has_same_name_ && replay_.is_file && !is_declared_new) refuse("starts with another record");
  return false;
}

// Throws unless the dropped records hash the same as those that the job took. Only the first call
// checks.
void ReplayFilter::check_dropped() {
  if (std::exchange(has_checked_dropped_, true) || trusts_count_ || hash_ == taken_.hash) return;
  if (!can_compare(taken_)) refuse_as_incomparable();
  refuse("differs in at least one of them");
}

void ReplayFilter::on_rows(const PackedRows& rows) {
  const size_t dropped = count_records(rows.count, [&](size_t row) {
    return rows.bytes.substr(start_of(rows, row), start_of(rows, row + 1) - start_of(rows, row));
  });
  dropped_.rows += dropped;
  if (dropped == 0) return sink_->on_rows(rows);
  if (dropped < rows.count) pass_on(rows, dropped);
}

// Gives the sink the rows from index `first` on. They are copied, because a batch must start at an
// aligned address.
void ReplayFilter::pass_on(const PackedRows& rows, size_t first) {
  const size_t start = start_of(rows, first);
  const std::vector<char> bytes(rows.bytes.begin() + start, rows.bytes.end());
  std::vector<uint32_t> starts;
  for (size_t row = first; row < rows.starts.size(); ++row) {
    starts.push_back(rows.starts[row] - rows.starts[first]);
  }
  sink_->on_rows({{bytes.data(), bytes.size()}, rows.count - first, starts});
}

size_t ReplayFilter::start_of(const PackedRows& rows, size_t row) const {
  return rows.starts.empty() ? row * spec_.schema.fields.size() * sizeof(int64_t)
                             : rows.starts[row];
}

void ReplayFilter::on_bad_record(std::string_view record, std::string_view reason,
                                 std::string_view sender) {
  if (count_records(1, [record](size_t) { return record; }) == 0) {
    return sink_->on_bad_record(record, reason, sender);
  }
  ++dropped_.bad_records;
}

void ReplayFilter::finish() {
  if (!is_dropping()) return check_dropped();
  // An empty input is a legitimate way to end a sender's stream, unless it claims to be the same
  // file or to have records to skip.
  if (position_ < replay_.skip) {
    throw WrongInput("this input has fewer records than --skip says");
  }
  if (position_ > 0 || (has_same_name_ && replay_.is_file)) {
    refuse("ends after " + std::to_string(position_));
  }
}

void ReplayFilter::refuse(const std::string& difference) const {
  throw WrongInput(
      "it already has the first " + std::to_string(taken_.records) +
      " records of this sender, and this input " + difference +
      ". To resume, send the same input again. Other input needs another --name and --skip=0");
}

void ReplayFilter::refuse_as_incomparable() const {
  const std::string count = std::to_string(taken_.records);
  throw WrongInput("it already has the first " + count +
                   " records of this sender, and this input cannot be compared with them, because "
                   "they were read with another schema or other options, or came from another "
                   "program or version. If it starts with those records, give --skip=" +
                   count + ". If it has none of them, give --skip=0" +
                   (taken_.settings == 0 ? "" : " and another --name"));
}

}  // namespace streambox::ingress
