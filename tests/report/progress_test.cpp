#include <pty.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <utility>

#include "report/live_table.hpp"
#include "report/note_queue.hpp"
#include "report/progress_view.hpp"
#include "report/table.hpp"
#include "support/catch.hpp"

using namespace ratchet;
using namespace ratchet::report;
using Kind = core::Note::Kind;

namespace {

LiveState busy_state() {
  LiveState state{.name = "fashion",
                  .metric = "accuracy",
                  .maximise = true,
                  .total_trials = 20,
                  .fraction_done = 0.6,
                  .fraction_done_at_start = 0.5,
                  .elapsed = 200,
                  .elapsed_this_run = 10,
                  .workers = 4,
                  .preemptions = 2,
                  .steps_repeated = 3};
  state.count(core::TrialState::running) = 10;
  const std::string config = R"({"lr":0.0123456,"名前":"日本語日本語日本語\u001b[2J","hidden":[64,32]})";
  for (std::int64_t i = 0; i < 10; ++i)
    state.running.push_back({TrialId{i}, core::TrialState::running, config, 12, 9, "0.5", "w1", 1});
  for (std::int64_t i = 10; i < 15; ++i)
    state.best.push_back({TrialId{i}, core::TrialState::completed, config, 500, 500, "0.875"});
  return state;
}

/// Two descriptors: a pipe's, or a terminal's.
class Channel {
 public:
  explicit Channel(bool is_terminal) {
    const winsize size{.ws_row = 40, .ws_col = 100};
    REQUIRE((is_terminal ? ::openpty(ends_.data(), &ends_[1], nullptr, nullptr, &size)
                         : ::pipe(ends_.data())) == 0);
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    close_reading();
    close_writing();
  }

  int writing() const { return ends_[1]; }
  void close_reading() { ::close(std::exchange(ends_[0], -1)); }
  void close_writing() { ::close(std::exchange(ends_[1], -1)); }

  /// Until `text` has come, or without it until no writer is left.
  std::string read(const std::string& text = "") const {
    std::string all;
    std::array<char, 4096> buffer{};
    while (text.empty() || all.find(text) == std::string::npos) {
      const ssize_t count = ::read(ends_[0], buffer.data(), buffer.size());
      if (count <= 0) break;
      all.append(buffer.data(), count);
    }
    return all;
  }

 private:
  std::array<int, 2> ends_{};
};

std::string shown_on(bool is_terminal, const char* term, const char* no_colour) {
  ::setenv("TERM", term, 1);
  ::setenv("NO_COLOR", no_colour, 1);
  Channel channel(is_terminal);
  std::optional<ProgressView> view(channel.writing());
  channel.close_writing();
  view->update(busy_state());
  view->note({.kind = Kind::loss, .text = "trial 3 lost w1\nsecond \x1b[2J"});
  const std::string before_finish = channel.read("second");
  auto rest = std::async(std::launch::async, [&] { return channel.read(); });
  view->finish();
  view->note({.text = "too late"});
  view.reset();
  return before_finish + rest.get();
}

}  // namespace

TEST_CASE("words for people") {
  CHECK(name_of(core::TrialState::early_stopped) == "early_stopped");
  CHECK(short_config(R"({"lr":0.0123456,"n":3,"opt":"a\nb","hidden":[64,0.33333],"on":true})") ==
        R"(lr=0.01235 n=3 opt=a\nb hidden=[64,0.3333] on=true)");
  CHECK(printable("é\xc3(\xc2\x9b") == R"(é\xc3(\xc2\x9b)");
  CHECK(short_duration(59.6) == "1m00s");
  CHECK(short_duration(7500) == "2h05m");
  CHECK(width_of("日本é") == 5);
  CHECK(fit("日本語日本語", 8) == "日本...");
}

TEST_CASE("the live table fits any screen") {
  for (const std::size_t width : {1, 2, 5, 20, 40, 79, 200}) {
    for (std::size_t height = 1; height < 40; ++height) {
      const std::vector<std::string> lines = live_table(busy_state(), {width, height});
      REQUIRE(lines.size() < height);
      REQUIRE(std::ranges::all_of(lines, [&](const std::string& line) {
        return width_of(line) < width && line.find('\x1b') == std::string::npos;
      }));
    }
  }
  std::string table;
  for (const std::string& line : live_table(busy_state(), {80, 24})) table += line + '\n';
  CHECK_THAT(table, Says("60% in 3m20s, about 40s left") && Says("2 preemptions, 3 steps repeated") &&
                        Says("on w1") && Says("0.875"));
}

TEST_CASE("a flood of notes about trials is thinned, and the others are kept") {
  NoteQueue queue;
  std::int64_t trials = 0;
  std::int64_t losses = 0;
  std::int64_t left_out = 0;
  for (int i = 1; i <= 50'000; ++i) {
    const Seconds now = i / 5000.0;
    queue.push({.kind = i % 10 == 0 ? Kind::loss : Kind::trial, .text = "x"}, now);
    if (i % 500 != 0) continue;
    for (const core::Note& note : queue.take(now, i == 50'000)) {
      if (note.text != "x") {
        left_out += std::stoll(note.text.substr(1));
      } else {
        ++(note.kind == Kind::loss ? losses : trials);
      }
    }
  }
  CHECK(losses == 5000);
  CHECK(trials < 200);
  CHECK(trials + left_out == 45'000);
}

TEST_CASE("a terminal gets a table, and anything else plain lines") {
  CHECK_THAT(shown_on(true, "xterm", ""), Says("\x1b[1;31mLOST     trial 3 lost w1") && Says("#---"));
  CHECK_THAT(shown_on(true, "xterm", "1"), Says("#---") && !Says("\x1b[0m"));
  for (const std::string& plain : {shown_on(true, "dumb", ""), shown_on(false, "xterm", "")}) {
    CHECK_THAT(plain, Says("LOST     trial 3 lost w1") && Says(R"(second \x1b[2J)") && Says("progress 60%") &&
                          !Says("\x1b") && !Says("too late"));
  }
}

TEST_CASE("output that nobody reads holds nothing up") {
  Channel channel(GENERATE(false, true));
  {
    ProgressView view(channel.writing());
    channel.close_writing();
    for (int i = 0; i < 30'000; ++i) {
      view.note({.kind = Kind::warning, .text = std::string(1000, 'x')});
      if (i % 1000 == 0) view.update(busy_state());
    }
  }
  const std::string shown = channel.read();
  CHECK(shown.size() < 20'000'000);
  CHECK(shown.find("left out, because this output was not being read") != std::string::npos);
}

TEST_CASE("a closed pipe does not end the process") {
  Channel channel(false);
  channel.close_reading();
  ProgressView view(channel.writing());
  view.note({.text = "unheard"});
  CHECK_NOTHROW(view.finish());
}
