#include <deque>
#include <exception>
#include <thread>

#include "engine/parking_host.h"
#include "testing/hosted_job.h"
#include "testing/simulator.h"

// Runs a scenario (a test job given as data) on real threads. A Worker plays the host's side of one
// thread's tasks, and notes what they did in a journal, which is checked at the end.

namespace streambox {
namespace {

// Yielding between steps interleaves the threads even on one core.
void serve(Engine& engine, ParkingHost& host, Worker& worker) {
  for (Engine::Next next = engine.next(); !next.over; next = engine.next()) {
    if (next.task == nullptr) {
      host.park_until(next.deadline);
      continue;
    }
    worker.start(*next.task);
    for (size_t steps = 0; worker.is_busy(); ++steps) {
      worker.step();
      if (steps % 16 == 1) std::this_thread::yield();
    }
  }
}

}  // namespace

JobResults run_on_threads(const Scenario& scenario, uint64_t seed) {
  ParkingHost host;
  HostedJob job(scenario, host, dram_tier());
  std::deque<Worker> workers;
  std::vector<const Journal*> journals;
  std::vector<std::exception_ptr> errors(scenario.threads);
  std::vector<std::jthread> threads;
  for (std::exception_ptr& error : errors) {
    Worker& worker = workers.emplace_back(job, seed + workers.size());
    journals.push_back(&worker.journal());
    threads.emplace_back([&] {
      try {
        serve(job.engine(), host, worker);
      } catch (...) {
        error = std::current_exception();
        job.engine().stop();
      }
    });
  }
  // This joins the threads.
  threads.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return job.verify(journals);
}

}  // namespace streambox
