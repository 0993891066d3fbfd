#pragma once

#include <mutex>

// A mutex that Clang's thread-safety analysis (-Wthread-safety) can follow. The standard library's
// has no annotations. Other compilers ignore the macros.

#ifdef __clang__
#define STREAMBOX_THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define STREAMBOX_THREAD_SAFETY(attribute)
#endif

// The member may be used only while the mutex is held. Abseil, which gRPC includes, may have
// defined this macro and NO_THREAD_SAFETY_ANALYSIS already, with the same meanings.
#ifndef GUARDED_BY
#define GUARDED_BY(mutex) STREAMBOX_THREAD_SAFETY(guarded_by(mutex))
#endif
// The caller must hold the mutex.
#define REQUIRES(mutex) STREAMBOX_THREAD_SAFETY(requires_capability(mutex))
// The function uses guarded members without the mutex. Its comment must say why that is safe.
#ifndef NO_THREAD_SAFETY_ANALYSIS
#define NO_THREAD_SAFETY_ANALYSIS STREAMBOX_THREAD_SAFETY(no_thread_safety_analysis)
#endif

namespace streambox {

class STREAMBOX_THREAD_SAFETY(capability("mutex")) Mutex {
 public:
  void lock() STREAMBOX_THREAD_SAFETY(acquire_capability()) { mutex_.lock(); }
  void unlock() STREAMBOX_THREAD_SAFETY(release_capability()) { mutex_.unlock(); }

  // Tells the analysis that the caller holds this mutex. It is for calls between classes, where the
  // analysis cannot see that two references name one mutex. Nothing is checked at run time.
  void assume_held() const STREAMBOX_THREAD_SAFETY(assert_capability()) {}

 private:
  std::mutex mutex_;
};

// Holds a mutex until the end of the scope.
class STREAMBOX_THREAD_SAFETY(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) STREAMBOX_THREAD_SAFETY(acquire_capability(mutex))
      : mutex_(mutex) {
    mutex_.lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() STREAMBOX_THREAD_SAFETY(release_capability()) { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

// Releases a held mutex until the end of the scope.
class STREAMBOX_THREAD_SAFETY(scoped_lockable) MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) STREAMBOX_THREAD_SAFETY(release_capability(mutex))
      : mutex_(mutex) {
    mutex_.unlock();
  }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  ~MutexUnlock() STREAMBOX_THREAD_SAFETY(release_capability()) { mutex_.lock(); }

 private:
  Mutex& mutex_;
};

}  // namespace streambox
