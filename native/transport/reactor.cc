#include "transport/reactor.h"

#include <pthread.h>
#include <sys/epoll.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "transport/kernel_objects.h"

namespace streambox {
namespace {

thread_local bool is_reactor_thread = false;

// The epoll loop of the process's one transport thread. It calls a handler when one of that
// handler's descriptors becomes readable.
class Reactor {
 public:
  // The reactor is never destroyed, since channels may still be in use while the process exits.
  static Reactor& instance() {
    static Reactor& reactor = *new Reactor;
    return reactor;
  }

  uint64_t add(const std::vector<int>& descriptors, std::function<void()> handler) {
    const std::lock_guard lock(mutex_);
    const uint64_t id = ++last_id_;
    for (const int fd : descriptors) {
      epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.u64 = id}};
      if (epoll_ctl(epoll_.fd(), EPOLL_CTL_ADD, fd, &event) != 0) throw_errno("watch a descriptor");
    }
    handlers_[id] = std::make_shared<std::function<void()>>(std::move(handler));
    return id;
  }

  void remove(uint64_t id, const std::vector<int>& descriptors) {
    std::unique_lock lock(mutex_);
    for (const int fd : descriptors) epoll_ctl(epoll_.fd(), EPOLL_CTL_DEL, fd, nullptr);
    handlers_.erase(id);
    if (!is_reactor_thread) has_returned_.wait(lock, [&] { return running_id_ != id; });
  }

 private:
  // The thread is started with all signals blocked, so that signals go to the program's own
  // threads.
  Reactor() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    std::thread([this] { run(); }).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void run() {
    is_reactor_thread = true;
    pthread_setname_np(pthread_self(), "streambox-io");
    for (std::array<epoll_event, 64> events;;) {
      const int count = epoll_wait(epoll_.fd(), events.data(), events.size(), -1);
      for (int i = 0; i < count; ++i) dispatch(events[i].data.u64);
    }
  }

  void dispatch(uint64_t id) {
    std::unique_lock lock(mutex_);
    const auto found = handlers_.find(id);
    if (found == handlers_.end()) return;
    const std::shared_ptr<std::function<void()>> handler = found->second;
    running_id_ = id;
    lock.unlock();
    (*handler)();
    lock.lock();
    running_id_ = 0;
    has_returned_.notify_all();
  }

  const Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC), "make an epoll instance"};
  std::mutex mutex_;
  std::condition_variable has_returned_;
  std::unordered_map<uint64_t, std::shared_ptr<std::function<void()>>> handlers_;
  uint64_t last_id_ = 0;
  // The id of the handler that is running, or 0 if none is.
  uint64_t running_id_ = 0;
};

}  // namespace

Subscription::Subscription(std::vector<int> descriptors, std::function<void()> handler)
    : descriptors_(std::move(descriptors)),
      id_(Reactor::instance().add(descriptors_, std::move(handler))) {}

Subscription::~Subscription() { Reactor::instance().remove(id_, descriptors_); }

bool is_on_transport_thread() { return is_reactor_thread; }

}  // namespace streambox
