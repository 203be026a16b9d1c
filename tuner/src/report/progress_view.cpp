#include "report/progress_view.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "os/signals_blocked.hpp"
#include "report/live_table.hpp"
#include "report/note_queue.hpp"

namespace ratchet::report {
namespace {

using namespace std::chrono_literals;

constexpr Seconds kProgressLineEvery = 10;

template <class Clock>
double reading_of() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

Seconds now() { return reading_of<std::chrono::steady_clock>(); }

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Turns notes and states into bytes, and writes them. Only `pieces_written` is for other threads.
class Display {
 public:
  /// It has a descriptor of its own, since its thread may outlive the caller's.
  explicit Display(int descriptor)
      : descriptor_(::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)),
        is_terminal_(::isatty(descriptor) == 1 && variable("TERM") != "dumb"),
        has_colour_(is_terminal_ && variable("NO_COLOR").empty()) {}
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  std::uint64_t pieces_written() const { return pieces_written_; }

  void show(const std::vector<core::Note>& notes, const LiveState* state, bool is_last) {
    std::string text;
    for (const core::Note& note : notes) text += note_lines(note, has_colour_);
    if (state != nullptr && owns_terminal()) {
      draw(text, live_table(*state, screen()), is_last);
      return;
    }
    table_.clear();
    if (state != nullptr && (is_last || now() >= line_due_at_)) {
      text += progress_line(*state, reading_of<std::chrono::system_clock>());
      line_due_at_ = now() + kProgressLineEvery;
    }
    write(text);
  }

 private:
  /// A job in the background must not draw over the shell.
  bool owns_terminal() const {
    if (!is_terminal_) return false;
    const pid_t foreground = ::tcgetpgrp(descriptor_);
    return foreground <= 0 || foreground == ::getpgrp();
  }

  Screen screen() const {
    winsize size{};
    if (::ioctl(descriptor_, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
      return {.has_colour = has_colour_};
    return {size.ws_col, size.ws_row, has_colour_};
  }

  // Between frames the cursor rests on the table's first line. So nothing depends on how many rows the old
  // table takes now, after a resize has wrapped it.
  void draw(const std::string& notes, std::vector<std::string> table, bool is_last) {
    if (notes.empty() && table == table_ && !is_last) return;
    std::string frame = "\r";
    // The space is there because tmux keeps, in its history, a screen that is erased from its very corner.
    if (!notes.empty()) frame.append(" \x1b[J\r").append(notes);
    for (std::size_t i = 0; i < table.size(); ++i) frame.append(i == 0 ? "" : "\x1b[K\n").append(table[i]);
    frame += "\x1b[J";
    if (is_last) {
      frame += '\n';
    } else {
      frame += table.size() > 1 ? fmt::format("\r\x1b[{}A", table.size() - 1) : "\r";
    }
    table_ = std::move(table);
    write(frame);
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::write(descriptor_, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
      if (count >= 0) {
        bytes.remove_prefix(count);
        ++pieces_written_;
      } else if (errno == EAGAIN) {  // a program that shares the descriptor has made it non-blocking
        pollfd writable{.fd = descriptor_, .events = POLLOUT};
        ::poll(&writable, 1, -1);
      } else if (errno != EINTR) {
        return;  // nobody is reading, and the experiment goes on
      }
    }
  }

  int descriptor_;
  bool is_terminal_;
  bool has_colour_;
  std::vector<std::string> table_;  ///< as last drawn
  Seconds line_due_at_ = now() + kProgressLineEvery;
  std::atomic<std::uint64_t> pieces_written_ = 0;
};

}  // namespace

struct ProgressView::Shared {
  explicit Shared(int descriptor) : display(descriptor) {}

  void write_until_finished() {
    std::unique_lock lock(mutex);
    for (bool is_last = false; !is_last;) {
      changed.wait_for(lock, 1s, [&] { return has_news || is_finishing; });
      has_news = false;
      is_last = is_finishing;
      const std::vector<core::Note> batch = notes.take(now(), is_last);
      const std::shared_ptr<const LiveState> shown = state;
      lock.unlock();
      try {
        display.show(batch, shown.get(), is_last);
      } catch (const std::exception&) {
        display.show(batch, nullptr, is_last);  // a state that cannot be shown must not end the head
      }
      lock.lock();
      changed.wait_for(lock, 50ms, [&] { return is_finishing; });  // bounds the rate of frames
    }
    has_finished = true;
    changed.notify_all();
  }

  /// The caller holds the mutex.
  void announce() {
    if (!std::exchange(has_news, true)) changed.notify_all();
  }

  Display display;
  std::mutex mutex;  ///< guards all below; never held while writing
  std::condition_variable changed;
  NoteQueue notes;
  std::shared_ptr<const LiveState> state;
  bool has_news = false;
  bool is_finishing = false;
  bool has_finished = false;
};

ProgressView::ProgressView(int descriptor) : shared_(std::make_shared<Shared>(descriptor)) {
  // A closed pipe, or a terminal that stops jobs which write from the background, must not touch the head.
  const os::SignalsBlocked blocked;
  writer_ = std::thread([shared = shared_] { shared->write_until_finished(); });
}

ProgressView::~ProgressView() { finish(); }

void ProgressView::note(const core::Note& note) {
  const std::scoped_lock lock(shared_->mutex);
  if (!shared_->is_finishing && shared_->notes.push(note, now())) shared_->announce();
}

void ProgressView::update(const LiveState& state) {
  auto copy = std::make_shared<const LiveState>(state);
  const std::scoped_lock lock(shared_->mutex);
  shared_->state = std::move(copy);
  shared_->announce();
}

void ProgressView::finish() {
  if (!writer_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->is_finishing = true;
  shared_->changed.notify_all();
  for (;;) {
    const std::uint64_t before = shared_->display.pieces_written();
    if (shared_->changed.wait_for(lock, 2s, [&] { return shared_->has_finished; })) break;
    if (shared_->display.pieces_written() == before) {
      writer_.detach();
      return;
    }
  }
  lock.unlock();
  writer_.join();
}

}  // namespace ratchet::report
