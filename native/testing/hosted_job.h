#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <vector>

#include "engine/engine.h"
#include "testing/model.h"
#include "testing/random.h"

// The host's side of a scenario, which is a test job given as data: a plan, its user code and its
// input. The model (testing/model.h) works out the results that the engine must give.

namespace streambox {

// What one thread's tasks did, by node: the records that sources read, and the elements that stages
// processed.
struct Journal {
  explicit Journal(size_t nodes) : readings(nodes), processed(nodes) {}

  void add(const Journal& more);

  std::vector<std::vector<Reading>> readings;
  std::vector<std::vector<Element>> processed;
};

// An engine running a scenario, and how far the host has read each split. Threads share it without
// a lock, so that only the engine orders them and ThreadSanitizer sees where it fails to.
class HostedJob {
 public:
  struct Split {
    // Only the task that is reading the split uses these two.
    size_t next_event = 0;
    Timestamp reported_watermark = kMinTimestamp;
    // Any thread may read this: a reported watermark that the engine has taken in.
    std::atomic<Timestamp> known_watermark = kMinTimestamp;
    // Whether the split had ended before the restart. A restored engine does not know that, and may
    // read the split once more.
    bool had_ended = false;
  };

  // What the host knows at a snapshot, apart from its journals.
  struct Position {
    // By source and split: the next event, and the reported watermark.
    std::vector<std::vector<std::pair<size_t, Timestamp>>> splits;
    std::vector<uint64_t> late_rows;
    // By source. Each is behind its splits' watermarks while some splits have not been read since
    // the last restart.
    std::vector<Timestamp> known_watermarks;
  };

  HostedJob(const Scenario& scenario, Host& host, MemoryTier& memory,
            bool takes_checkpoints = false);

  Position position();
  // Starts a new engine at a position. If `restores`, the engine waits for a snapshot.
  void restart(const Position& from, bool restores);

  const Scenario& scenario() const { return scenario_; }
  Engine& engine() { return *engine_; }
  Split& split(NodeId source, uint32_t index) { return splits_[source][index]; }

  // The engine's watermark for the source is at least this.
  Timestamp known_watermark(NodeId source) const;

  // Checks a job that has finished. Returns the model's results, and throws std::runtime_error if
  // the engine gave other results or still holds memory.
  JobResults verify(const std::vector<const Journal*>& journals);

 private:
  const Scenario& scenario_;
  Host& host_;
  MemoryTier& memory_;
  const bool takes_checkpoints_;
  std::optional<Engine> engine_;
  // The late rows that the engines before the last restart counted, by node.
  std::vector<uint64_t> earlier_late_rows_;
  std::vector<std::deque<Split>> splits_;
};

// One of the host's threads, as a state machine that makes about one call to the engine a step. It
// is unrelated to streambox-worker.
class Worker {
 public:
  Worker(HostedJob& job, uint64_t seed);
  ~Worker();

  // A task that starts while the worker is busy runs inside the current one.
  void start(const Task& task);
  bool is_busy() const { return !stack_.empty(); }
  void step();

  const Journal& journal() const { return journal_; }

 private:
  struct RunningTask;

  // These two work out all of a task's output, which later steps send.
  void prepare_read(RunningTask& running);
  void prepare_process(RunningTask& running);
  std::vector<Element> elements_of(const Task& task, size_t input);
  void send_one_bundle(RunningTask& running);
  void finish(RunningTask& running);

  HostedJob& job_;
  Random random_;
  Journal journal_;
  // Each task but the first runs inside the one before.
  std::vector<std::unique_ptr<RunningTask>> stack_;
};

}  // namespace streambox
