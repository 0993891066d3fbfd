#include "snapshot/shared_work.h"

namespace streambox {

bool SharedWork::any_untaken() const {
  const std::lock_guard lock(mutex_);
  return taken_ < pieces_.size();
}

void SharedWork::help() {
  std::unique_lock lock(mutex_);
  while (taken_ < pieces_.size()) {
    const std::function<void()>& piece = pieces_[taken_++];
    lock.unlock();
    std::exception_ptr failure;
    try {
      piece();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = std::move(failure);
    if (++done_ == pieces_.size()) all_done_.notify_all();
  }
}

void SharedWork::finish() {
  help();
  std::unique_lock lock(mutex_);
  all_done_.wait(lock, [this] { return done_ == pieces_.size(); });
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace streambox
