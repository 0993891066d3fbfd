#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "record/schema.h"
#include "record/timestamp.h"
#include "source/record_sink.h"

namespace streambox {

// An input that the engine reads itself, without calling user code. The input is divided into
// splits, each of which is an ordered sequence of records with its own watermark and position.
//
// The calls come in this order:
//
//   restore()                     for each split that has a position in the snapshot, if any
//   start()                       once
//   read(), watch()               any number of times
//   snapshot_position()           for every split, whenever a snapshot is taken
//   commit()                      whenever that snapshot has become a durable checkpoint
//
// Threading: read(), watch() and snapshot_position() of one split must not overlap, but different
// splits may be used at once. The const methods, commit() and begin_drain() may be called from any
// thread at any time.
//
// source/testing/contract.h has the tests that every implementation must pass.
class Source {
 public:
  struct ReadResult {
    // A lower bound on the timestamps of the split's later records, except for late ones. It never
    // decreases, and it is kMaxTimestamp once the split has ended.
    Timestamp watermark = kMinTimestamp;
    // Whether the split has nothing more to give for now. If so, the reader should call watch().
    bool caught_up = false;
  };

  // Once the destructor has returned, no callback given to watch() is running or will run.
  virtual ~Source() = default;

  // The schema of the rows, and the index of the field that holds each row's event time.
  virtual const Schema& schema() const = 0;
  virtual uint32_t timestamp_field() const = 0;

  // The splits are numbered from 0. Their number is fixed for the life of the source, and a split
  // has the same number in a source that is opened again to restore a job.
  virtual uint32_t split_count() const = 0;

  // Makes a split continue from a position that snapshot_position() returned, perhaps in an earlier
  // process. Throws std::invalid_argument if there is no such split or the position is malformed.
  virtual void restore(uint32_t split, std::string_view position) = 0;

  // Tells the source that every position has been restored, so it may begin to fetch input.
  virtual void start() = 0;

  // Gives `sink` the split's next records, from about `max_bytes` of input at most. It never waits
  // for input to arrive. It returns early at a watermark that the input itself carries, so that the
  // records on either side of that watermark fall in different epochs. Throws std::runtime_error,
  // with a message for the user, if the job cannot go on.
  virtual ReadResult read(uint32_t split, size_t max_bytes, RecordSink& sink) = 0;

  // Calls `on_readable` once, when read() may have something new to give or to throw, so that a
  // split that has caught up need not be polled. The call may come before watch() returns, or later
  // on any thread. The callback must be brief, and must not call the source. A second watch() of a
  // split replaces a callback that has not yet been called.
  virtual void watch(uint32_t split, std::function<void()> on_readable) = 0;

  // Returns the position just after the records that read() has given, as bytes that only this kind
  // of source interprets. They are stored in savepoints, so later releases must still accept them.
  // Returns nothing if the split has no progress to store.
  virtual std::optional<std::string> snapshot_position(uint32_t split) = 0;

  // Tells the source that the positions last returned by snapshot_position() are durable. The job
  // will never again ask for the input before them, which the source may now acknowledge upstream.
  // An upstream system may be waiting for that, so a checkpoint should soon follow a split's end.
  virtual void commit() = 0;

  // Tells the source that the job is being drained: it will stop reading, and no later job will be
  // restored from its positions. The source may report upstream how much of the input was consumed.
  virtual void begin_drain() = 0;
};

}  // namespace streambox
