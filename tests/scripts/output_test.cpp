#include <fmt/format.h>

#include "core/shared_files.hpp"
#include "script/numbering.hpp"
#include "script/output_reader.hpp"
#include "support/catch.hpp"

namespace ratchet::script {
namespace {

using Patterns = std::map<std::string, std::string>;

const Patterns kPlain{{"loss", "val_loss[=: ]+([\\d.]+)"}, {"acc", "acc[=: ]+([\\d.]+)"}};
const Patterns kLabelled{{"loss", "val_loss[=: ]+([\\d.]+)"}, {"training_iteration", "[Ee]poch ([\\d.]+)"}};

/// Such as "1:0.5,acc=2 2:0.4". It must not matter how the output is cut into pieces.
std::string results_of(const Patterns& patterns, std::string_view output, bool was_cut_short = false) {
  std::vector<std::string> readings;
  for (const std::size_t piece : {output.size(), std::size_t{1}, std::size_t{7}}) {
    OutputReader reader(patterns, "loss");
    std::string& text = readings.emplace_back();
    const auto show = [&](const OutputReader::Findings& findings) {
      for (const Reading& report : findings.reports) {
        if (!report.amends) text += text.empty() ? "" : " ";
        if (report.label) text += fmt::format("{}:", *report.label);
        if (!report.amends) text += fmt::format("{}", report.metrics.at("loss"));
        if (const auto accuracy = report.metrics.find("acc")) text += fmt::format(",acc={}", *accuracy);
      }
    };
    for (std::size_t at = 0; at < output.size(); at += piece) show(reader.read(output.substr(at, piece), {}));
    show(reader.finish(was_cut_short));
    CHECK(text == readings.front());
  }
  return readings.front();
}

TEST_CASE("each line with the objective is a result, whatever its value and its ending") {
  CHECK(results_of(kPlain, "val_loss=1\nval_loss=1\r\nval_loss=1\r\nval_loss=2") == "1 1 1 2");
  CHECK(results_of(kLabelled, "epoch 3 val_loss=1\nepoch 3 val_loss=1\n") == "3:1 3:1");
}

TEST_CASE("a line that sums up the best value is no result") {
  CHECK(results_of(kPlain, "val_loss=2.15\nNew best val_loss=2.15\nval_loss=3\nBest val_loss=2.1\n") ==
        "2.15 3");
  CHECK(results_of(kPlain, "val_loss=2\n[best] val_loss=1\n") == "2 1");
  CHECK(results_of(kPlain, "val_loss=0.9667\nNew best val_loss=1.0\n") == "0.9667 1");
  CHECK(results_of(kPlain, "val_loss=0.9667\n[best] val_loss=1.0000\n") == "0.9667 1");
  CHECK(results_of(kPlain, "val_loss=96.67\nBest val_loss=97%\n") == "96.67");
  CHECK(results_of(kLabelled, "epoch 1 val_loss=0.9467\nepoch 2 new best val_loss=0.95\n") ==
        "1:0.9467 2:0.95");
  CHECK(
      results_of(
          kPlain,
          "val_loss=2\nNew best at epoch 1: val_loss=2\nImproved: val_loss=2\nBest epoch 1, val_loss=2\n") ==
      "2");
  CHECK(results_of(kPlain, "val_loss=2\nnot improved: val_loss=2\nbest 2, val_loss=2\n") == "2 2 2");
  CHECK(results_of(kLabelled,
                   "epoch 1 val_loss=2\nepoch 1: best model saved, val_loss=2\nepoch 2 best val_loss=2\n") ==
        "1:2 2:2");
  CHECK(results_of(kPlain, "best val_loss=2\nbest val_loss=2\n") == "2 2");
}

TEST_CASE("a later evaluation under the same label is a result of its own") {
  const std::string last = "\n\r 50%\x1b[Aepoch 6 val_loss=1.264\n";
  CHECK(results_of(kLabelled, last + "\r100%\nepoch 6 val_loss=1.24228\n") == "6:1.264 6:1.24228");
  CHECK(results_of(kLabelled, last + "\r100%\nepoch 6 val_loss=1.26431\n") == "6:1.26431");
}

TEST_CASE("colours, titles and links are no part of a line") {
  CHECK(results_of(kPlain, "\x1b]0;val_loss=9\aval_loss \x1b[1;36m0.5\x1b(B\x1b[0m\n") == "0.5");
}

TEST_CASE("a redrawn line gives a result each time that its value changes") {
  CHECK(results_of(kPlain, "\r0% val_loss=3\r50% val_loss=3\r0% val_loss=2\r50% val_loss=2\n") == "3 2");
  CHECK(results_of(kPlain, "val_loss=3\b4\b4\n") == "3 4");
  // A message pushes the bar down.
  CHECK(results_of(kPlain, "\rval_loss=3\r          \rsaved\n\rval_loss=3\rval_loss=2") == "3 2");
}

TEST_CASE("a new bar for each epoch gives a result for each, even an equal one") {
  const std::string epoch = "\r1/2 - loss: 9\b\b\b\r2/2 - loss: 9 - val_loss: 0.5\n";
  CHECK(results_of(kPlain, epoch + epoch) == "0.5 0.5");
  CHECK(results_of(kLabelled, "Epoch 1/2\n" + epoch + "Epoch 2/2\n" + epoch) == "1:0.5 2:0.5");
}

TEST_CASE("a bar with labels gives the last value under each") {
  const std::string validation = "\n\rValidation: 0%\x1b[A\n\r     \x1b[A";
  const std::string bar = "\rEpoch 0: 0%" + validation + "\rEpoch 0: val_loss=5\rEpoch 1: val_loss=5" +
                          validation + "\rEpoch 1: val_loss=4\rEpoch 2: val_loss=4";
  CHECK(results_of(kLabelled, bar) == "0:5 1:4 2:4");
  CHECK(results_of(kLabelled, bar, true) == "0:5 1:4");
}

/// A bar that is drawn five times with each of these texts.
std::string bar_of(const std::vector<std::string>& texts) {
  std::string bar;
  for (const std::string& text : texts) {
    for (int done = 0; done < 5; ++done) bar += fmt::format("\rEpoch {} {}/5", text, done);
  }
  return bar + "\n";
}

TEST_CASE("an epoch without a validation gives no result, though its bar still shows the last value") {
  CHECK(results_of(kLabelled, bar_of({"0", "1", "1 val_loss=5", "2 val_loss=5", "3 val_loss=5",
                                      "3 val_loss=4", "4 val_loss=4", "5 val_loss=4", "6 val_loss=4"})) ==
        "1:5 3:4 5:4");
  // This one begins to validate late, and then does so in every epoch.
  CHECK(results_of(kLabelled, bar_of({"0", "1", "2 val_loss=5", "3 val_loss=4", "4 val_loss=4"})) ==
        "2:5 3:4 4:4");
}

TEST_CASE("two validations under one label stop the run, and a running mean does not") {
  const std::string twice = bar_of({"0", "0 val_loss=5", "0 val_loss=4", "1 val_loss=4", "1 val_loss=3"});
  CHECK_THROWS_AS(results_of(kLabelled, twice), Ambiguity);
  CHECK(results_of(kPlain, twice) == "5 4 3");
  CHECK(results_of(kLabelled, "\rEpoch 0 val_loss=9\rEpoch 0 val_loss=8" + twice) == "0:4 1:3");
}

TEST_CASE("other metrics belong to the objective that they are printed with") {
  CHECK(results_of(kPlain, "acc=1\nval_loss=5\nacc=2\nval_loss=4\n") == "5,acc=1 4,acc=2");
  CHECK(results_of(kPlain, "val_loss=5\nacc=1\nval_loss=4\nacc=2\n") == "5,acc=1 4,acc=2");
  CHECK(results_of(kPlain, "val_loss=5\nval_loss=4\nacc=2\n") == "5 4,acc=2");
  CHECK(results_of(kLabelled, "val_loss=5\nepoch 2\nval_loss=4\nepoch 4\n") == "2:5 4:4");
}

TEST_CASE("a pattern may match one number twice on a line, but not two numbers") {
  CHECK(results_of(kPlain, "val_loss=1 best val_loss=1.0\n") == "1");
  CHECK_THROWS_AS(results_of(kPlain, "val_loss=2 best val_loss=1\n"), Ambiguity);
}

TEST_CASE("a number may be wrapped as NumPy and PyTorch print it, but a comma in it stops the run") {
  const Patterns any{{"loss", "loss=(\\S+)"}};
  CHECK(
      results_of(any, "loss=tensor(0.5,\nloss=np.float64(2)\nloss=[3.]\nloss={loss:.2f}\nloss=4,epoch=2\n") ==
      "0.5 2 3 4");
  CHECK_THROWS_AS(results_of(any, "loss=1,234.5\n"), Ambiguity);
}

using Numbers = std::vector<std::int64_t>;

/// The labels after the first `restored` are those of a second attempt.
Numbers iterations_of(const std::vector<double>& labels, std::size_t restored = 0) {
  Numbers iterations;
  Numbering numbering(0, {});
  for (std::size_t index = 0; index < labels.size(); ++index) {
    if (index == restored && index > 0)
      numbering = {iterations.back(), numbering.labels_up_to(iterations.back())};
    iterations.push_back(index == 0 || index == restored ? numbering.first(labels[index], {})
                                                         : numbering.next(labels[index]));
  }
  return iterations;
}

TEST_CASE("labels are iterations only while they are whole and rise from 1") {
  CHECK(iterations_of({2, 4, 6}) == Numbers{2, 4, 6});
  CHECK(iterations_of({0, 2, 4}) == Numbers{1, 2, 3});
  CHECK(iterations_of({1, 1.5, 2, 9}) == Numbers{1, 2, 3, 4});
  CHECK(iterations_of({1, 2, 1, 2}) == Numbers{1, 2, 3, 4});
}

TEST_CASE("only the first label of a restored attempt goes back") {
  CHECK(iterations_of({1, 2, 3, 2, 1}, 3) == Numbers{1, 2, 3, 2, 3});
  CHECK(iterations_of({0, 1, 2, 1, 2}, 3) == Numbers{1, 2, 3, 2, 3});
  CHECK(iterations_of({0.1, 0.2, 0.3, 0.3, 0.4}, 3) == Numbers{1, 2, 3, 3, 4});
  CHECK(iterations_of({1, 2, 3, 1, 2, 3}, 5) == Numbers{1, 2, 3, 4, 5, 6});
  CHECK(iterations_of({1, 2, 1, 2, 1}, 4) == Numbers{1, 2, 3, 4, 5});
}

TEST_CASE("a file is shared once no trial has run during all of its writes") {
  core::SharedFiles files;
  std::int64_t time = 0;
  const auto write = [&](const char* path, std::initializer_list<int> running, bool was_read, bool overlaps) {
    std::set<TrialId> suspects;
    for (const int trial : running) suspects.insert(TrialId{trial});
    return files.on_rewritten(WorkerId{1}, "host", {{}, path, ++time, was_read, overlaps}, suspects);
  };
  CHECK_FALSE(write("own", {0, 1}, true, true));
  CHECK_FALSE(write("own", {0, 2}, true, true));
  CHECK_FALSE(write("unread", {0, 1}, false, true));
  CHECK_FALSE(write("unread", {2, 3}, false, true));
  CHECK_FALSE(write("in turn", {0}, true, false));
  CHECK_FALSE(write("in turn", {1}, true, false));
  CHECK(write("own", {1, 2}, true, true));
}

}  // namespace
}  // namespace ratchet::script
