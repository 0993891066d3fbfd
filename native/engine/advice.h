#pragma once

namespace streambox {

// What a running task should do next. The numbers are part of the JNI and worker protocols.
enum class Advice {
  kContinue = 0,
  // A node downstream is falling behind: run the tasks that Engine::next_downstream() gives.
  kHelpDownstream = 1,
  // End the task when that is convenient: it is under back pressure, or the job is over.
  kYield = 2,
  // A node downstream is falling behind and cannot be helped: pause, and ask again.
  kWait = 3,
  // Threads are idle, so a splittable stage should hand back part of its work.
  kShare = 4,
  // A snapshot is waiting, or idle threads could share a fused task's elements: end the task soon,
  // and report the rest of its input as unprocessed.
  kHandBack = 5,
};

}  // namespace streambox
