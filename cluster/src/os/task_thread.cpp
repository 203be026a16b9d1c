#include "os/task_thread.hpp"

#include "os/signals_blocked.hpp"

namespace ratchet::os {
namespace {

std::exception_ptr caught(const Task& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

TaskThread::~TaskThread() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void TaskThread::attempt(Task work, Done done) {
  push([this, job = std::move(work), report = std::move(done)]() mutable {
    loop_.post([error = caught(job), next = std::move(report)] { next(error); });
  });
}

void TaskThread::run(Task work, Task then) {
  push([this, job = std::move(work), next = std::move(then)]() mutable {
    if (failure_) return;
    failure_ = caught(job);
    if (failure_) {
      loop_.post([error = failure_] { std::rethrow_exception(error); });
    } else if (next) {
      loop_.post(std::move(next));
    }
  });
}

void TaskThread::push(Task job) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  changed_.notify_all();
  if (thread_.joinable()) return;
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { serve(); });
}

void TaskThread::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return jobs_.empty() && !busy_; });
  if (failure_) std::rethrow_exception(failure_);
}

void TaskThread::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !jobs_.empty(); });
    if (closing_) return;
    Task job = std::move(jobs_.front());
    jobs_.pop_front();
    busy_ = true;
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    busy_ = false;
    changed_.notify_all();
  }
}

}  // namespace ratchet::os
