#include <bit>
#include <cstring>

#include "report/logs.hpp"
#include "report/results.hpp"
#include "store/fixture.hpp"
#include "support/catch.hpp"

using namespace ratchet;
using namespace ratchet::testing;
using namespace std::string_literals;
using State = core::TrialState;

namespace {

std::string export_of(decltype(report::results_csv) write, const TempFolder& temp) {
  store::Reader reader = temp.reader();
  std::ostringstream out;
  write(temp.folder(), reader, out);
  return out.str();
}

void run_two_trials(Head& head) {
  const TrialId first = head.add_trial(State::completed, R"({"lr":0.1,"hidden":[64,32],"opt":"sgd"})");
  const TrialId second = head.add_trial(State::running, R"({"lr":-1,"nesterov":true})");
  head.report(first, {{"accuracy", 0.25}});
  head.report(second, {{"accuracy", std::nan("")}});
  head.report(first, {{"accuracy", 0.1 + 0.2}, {"late", 100000}});
  head.commit();
}

std::uint32_t masked_crc(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
  }
  return std::rotr(~crc, 15) + 0xA282EAD8U;
}

/// The events of a file, once their framing is checked.
std::vector<std::string> events_in(const fs::path& path) {
  std::string file = contents_of(path);
  const auto take_checked = [&](std::size_t size) {
    REQUIRE(file.size() >= size + 4);
    std::string bytes = file.substr(0, size);
    std::uint32_t crc = 0;
    std::memcpy(&crc, file.data() + size, 4);
    REQUIRE(crc == masked_crc(bytes));
    file.erase(0, size + 4);
    return bytes;
  };
  std::vector<std::string> events;
  while (!file.empty()) {
    std::uint64_t size = 0;
    std::memcpy(&size, take_checked(8).data(), 8);
    events.push_back(take_checked(size));
  }
  return events;
}

/// A Protobuf field of bytes, with a short length.
std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

std::string logs_of(const TempFolder& temp, const store::Reopen& reopen, TrialId id, bool follow) {
  std::ostringstream out;
  report::logs(temp.folder(), reopen, id, follow, out);
  return out.str();
}

}  // namespace

TEST_CASE("jsonl has each result in the recorded order") {
  const TempFolder temp;
  Head head(temp.folder());
  CHECK(export_of(report::results_jsonl, temp).empty());
  run_two_trials(head);
  CHECK(
      export_of(report::results_jsonl, temp) ==
      R"({"trial":0,"iteration":1,"config":{"lr":0.1,"hidden":[64,32],"opt":"sgd"},"metrics":{"accuracy":0.25,)"
      R"("training_iteration":1,"time_this_iter_s":0.5,"time_total_s":0.5,"timestamp":1000000001}})"
      "\n"
      R"({"trial":1,"iteration":1,"config":{"lr":-1,"nesterov":true},"metrics":{"accuracy":null,)"
      R"("training_iteration":1,"time_this_iter_s":0.5,"time_total_s":0.5,"timestamp":1000000001}})"
      "\n"
      R"({"trial":0,"iteration":2,"config":{"lr":0.1,"hidden":[64,32],"opt":"sgd"},"metrics":{)"
      R"("accuracy":0.30000000000000004,"late":100000,)"
      R"("training_iteration":2,"time_this_iter_s":0.5,"time_total_s":1,"timestamp":1000000002}})"
      "\n");
}

TEST_CASE("json has the lines of jsonl as one array") {
  const TempFolder temp;
  Head head(temp.folder());
  CHECK(export_of(report::results_json, temp) == "[]\n");
  run_two_trials(head);
  std::istringstream lines(export_of(report::results_jsonl, temp));
  std::string expected;
  for (std::string line; std::getline(lines, line);) expected += (expected.empty() ? "[" : ",\n") + line;
  CHECK(export_of(report::results_json, temp) == expected + "]\n");
}

TEST_CASE("csv has a column for every parameter and metric, however late it comes") {
  const TempFolder temp;
  Head head(temp.folder());
  run_two_trials(head);
  CHECK(export_of(report::results_csv, temp) ==
        "trial,iteration,config/lr,config/hidden,config/opt,config/nesterov,accuracy,training_iteration,"
        "time_this_iter_s,time_total_s,timestamp,late\n"
        "0,1,0.1,\"[64,32]\",sgd,,0.25,1,0.5,0.5,1000000001,\n"
        "1,1,-1,,,true,,1,0.5,0.5,1000000001,\n"
        "0,2,0.1,\"[64,32]\",sgd,,0.30000000000000004,2,0.5,1,1000000002,100000\n");
}

TEST_CASE("csv keeps text as text, and headings apart") {
  const TempFolder temp;
  Head head(temp.folder());
  const Config config = {{"a", "=1+1"}, {"b", " @x"},  {"c", "-2"},
                         {"d", "\tx"},  {"e", "x;=1"}, {"f", "say \"a\"\nb"}};
  head.report(head.add_trial(State::running, config.to_json()),
              {{"+cmd", -1}, {"trial", 2}, {"config/a", 3}});
  head.commit();
  CHECK_THAT(export_of(report::results_csv, temp),
             Says(",'+cmd,metrics/trial,metrics/config/a,") &&
                 Says("\n0,1,'=1+1,\"' @x\",'-2,\"'\tx\",\"x;=1\",\"say \"\"a\"\"\nb\",-1,2,3,"));
}

TEST_CASE("an export says when it cannot write") {
  const TempFolder temp;
  Head head(temp.folder());
  run_two_trials(head);
  store::Reader reader = temp.reader();
  std::ofstream full("/dev/full");
  CHECK_THROWS_WITH(report::results_jsonl(temp.folder(), reader, full), Says("cannot write"));
}

TEST_CASE("tensorboard gets scalars and hyperparameters, once however often it is exported") {
  const TempFolder temp;
  Head head(temp.folder());
  run_two_trials(head);
  store::Reader reader = temp.reader();
  put_file(temp.beside("board/notes.txt"), "mine");
  for (int i = 0; i < 2; ++i) report::results_tensorboard(temp.folder(), reader, temp.beside("board"));
  CHECK(contents_of(temp.beside("board/notes.txt")) == "mine");
  CHECK_THROWS_AS(report::results_tensorboard(temp.folder(), reader, temp.beside("board/notes.txt")),
                  InputError);

  const std::vector<std::string> events =
      events_in(temp.beside("board/trial_0/events.out.tfevents.0.ratchet"));
  REQUIRE(events.size() == 5);
  CHECK_THAT(events[0], Says(field(3, "brain.Event:2")));
  CHECK_THAT(events[1], Says(field(1, "_hparams_/session_start_info")) && Says(field(1, "hparams")) &&
                            Says(field(1, field(1, "opt") + field(2, field(3, "sgd")))));
  const std::string step_one = "\x10\x01";
  const std::string a_quarter = "\x15\x00\x00\x80\x3e"s;
  CHECK_THAT(events[2], Says(step_one) && Says(field(1, field(1, "accuracy") + a_quarter)));
  CHECK_THAT(events[4], Says("_hparams_/session_end_info"));
  CHECK(events_in(temp.beside("board/trial_1/events.out.tfevents.0.ratchet")).size() == 3);
}

TEST_CASE("logs gives the older part first, byte for byte") {
  const TempFolder temp;
  Head head(temp.folder());
  run_two_trials(head);
  CHECK(logs_of(temp, temp.reopen(), TrialId{1}, false).empty());
  put_file(temp.folder().older_log(TrialId{1}), "\x1b[1mold\n");
  put_file(temp.folder().log(TrialId{1}), "\xff\0new"s);
  CHECK(logs_of(temp, temp.reopen(), TrialId{1}, false) == "\x1b[1mold\n\xff\0new"s);
  CHECK_THROWS_WITH(logs_of(temp, temp.reopen(), TrialId{2}, true), Says("no trial 2; the last is 1"));
}

TEST_CASE("logs follows across rotations until nothing more can come") {
  const TempFolder temp;
  std::optional<Head> head(temp.folder());
  const TrialId id = head->add_trial();
  head->commit();
  const bool head_ends = GENERATE(false, true);
  const fs::path log = temp.folder().log(id);
  const auto append_and_rotate = [&](const std::string& text) {
    std::ofstream(log, std::ios::app) << text;
    fs::rename(log, temp.folder().older_log(id));
  };

  int calls = 0;
  const auto play_the_head = [&] {
    if (++calls == 1) {
      put_file(log, "1");
    } else if (calls == 2) {
      append_and_rotate("2");
    } else {
      append_and_rotate("3");
      put_file(log, "4");
      if (!head_ends) head->trial(id).state = State::completed;
      head_ends ? head.reset() : head->commit();
    }
    return temp.reader();
  };
  CHECK(logs_of(temp, play_the_head, id, true) == "1234");
}
