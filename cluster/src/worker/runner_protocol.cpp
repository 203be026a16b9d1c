#include "worker/runner_protocol.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "json/writer.hpp"

namespace ratchet::worker {
namespace {

using Json = nlohmann::json;
using Kind = RunnerEvent::Kind;

constexpr std::size_t kMaxMetrics = 10'000;
constexpr std::size_t kLongestMessage = 4096;
constexpr Seconds kLongestStep = 1e9;
constexpr double kLastIteration = 1e13;
constexpr auto kKinds = std::to_array<std::string_view>(
    {"hello", "ready", "result", "idle", "saved", "cannot_save", "unchanged", "ended", "error", "delivered",
     "died", "amendment", "withdrawal", "vacated"});
constexpr std::array<std::string_view, 4> kAddedByRatchet{"training_iteration", "time_this_iter_s",
                                                          "time_total_s", "timestamp"};

// Results are hot, so no tree is built: each value is put in its place as the parser passes it.
class EventReader final : public Json::json_sax_t {
 public:
  RunnerEvent finish() {
    if (!kind_) throw std::invalid_argument("it has no known `event`");
    event_.kind = *kind_;
    if (event_.kind == Kind::hello && protocol_ != 1)
      throw std::invalid_argument(
          fmt::format("it speaks runner protocol {:g}, but this worker speaks 1", protocol_));
    if (!(event_.seconds >= 0 && event_.seconds < kLongestStep))
      throw std::invalid_argument("its `seconds` is out of range");
    event_.metrics = Metrics(std::move(metrics_));
    return std::move(event_);
  }

  bool key(string_t& name) override {
    if (depth_ == 1) field_ = name;
    if (in_metrics()) metric_ = name;
    return true;
  }

  bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }
  bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }

  bool boolean(bool value) override {
    if (in_metrics()) return number(value ? 1 : 0);
    if (depth_ != 1) return true;
    if (field_ == "saves") event_.saves = value;
    if (field_ == "unfinished") event_.unfinished = value;
    if (field_ == "notice") event_.notice = value;
    if (field_ == "changed") event_.changed = value;
    if (field_ == "finished") event_.finished = value;
    if (field_ == "reusable") event_.reusable = value;
    if (field_ == "infeasible") event_.infeasible = value;
    if (field_ == "settled") event_.settled = value;
    if (field_ == "refused") event_.refused = value;
    return true;
  }

  bool string(string_t& text) override {
    if (in_metrics()) {
      if (text == "nan") return number(std::numeric_limits<double>::quiet_NaN());
      if (text == "inf" || text == "-inf") return number(text == "inf" ? kForever : -kForever);
      return null();
    }
    if (depth_ != 1) return true;
    if (field_ == "event") {
      const auto* found = std::ranges::find(kKinds, std::string_view(text));
      if (found != kKinds.end()) kind_ = static_cast<Kind>(found - kKinds.begin());
    }
    if (field_ == "memo") event_.memo = text;
    if (field_ == "hook") event_.hook = text.substr(0, kLongestMessage);
    if (field_ == "message") event_.message = text.substr(0, kLongestMessage);
    return true;
  }

  bool null() override {
    if (in_metrics())
      throw std::invalid_argument("metric `" + metric_.substr(0, kLongestMessage) + "` is not a number");
    return true;
  }
  bool binary(binary_t& /*bytes*/) override { return null(); }

  bool start_object(std::size_t /*size*/) override { return null() && ++depth_ != 0; }
  bool start_array(std::size_t size) override {
    if (depth_ == 0 || (depth_ == 1 && field_ == "metrics"))
      throw std::invalid_argument("it has a list in place of an object");
    return start_object(size);
  }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return end_object(); }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    throw std::invalid_argument("it is not JSON");
  }

 private:
  bool in_metrics() const { return depth_ == 2 && field_ == "metrics"; }

  bool number(double value) {
    if (in_metrics()) {
      if (metrics_.size() == kMaxMetrics)
        throw std::invalid_argument("a result may have 10,000 metrics at most");
      if (std::ranges::count(kAddedByRatchet, std::string_view(metric_)) > 0)
        throw std::invalid_argument("Ratchet adds `" + metric_ + "` itself; give that metric another name");
      metrics_.emplace_back(metric_, value);
    } else if (depth_ == 1 && field_ == "seconds") {
      event_.seconds = value;
    } else if (depth_ == 1 && field_ == "iteration") {
      if (!(value >= 1 && value < kLastIteration))
        throw std::invalid_argument("its `iteration` is out of range");
      event_.iteration = static_cast<std::int64_t>(value);
    } else if (depth_ == 1 && (field_ == "at" || field_ == "from")) {
      event_.at = static_cast<std::int64_t>(std::clamp(value, 0.0, kLastIteration));
    } else if (depth_ == 1 && field_ == "since") {
      event_.since = value;
    } else if (depth_ == 1 && field_ == "protocol") {
      protocol_ = value;
    }
    return true;
  }

  RunnerEvent event_;
  std::optional<Kind> kind_;
  double protocol_ = 0;
  std::vector<Metrics::Entry> metrics_;
  std::ptrdiff_t depth_ = 0;
  std::string field_;
  std::string metric_;
};

}  // namespace

RunnerEvent parse_event(std::string_view line) {
  EventReader reader;
  Json::sax_parse(line, &reader);
  return reader.finish();
}

std::string start_order(const msg::Start& start, std::int64_t cpus, const std::filesystem::path& work_dir,
                        const std::optional<std::filesystem::path>& restore, const std::string& lessons) {
  json::Writer out;
  out.begin_object();
  member(out, "order", "start");
  member(out, "trial", start.trial);
  member(out, "config", json::Raw{start.config});
  member(out, "seed", start.seed);
  member(out, "cpus", cpus);
  member(out, "iteration", start.progress.iteration());
  member(out, "work_dir", work_dir.native());
  if (restore) member(out, "restore", restore->native());
  if (!start.memo.empty()) member(out, "memo", start.memo);
  if (!lessons.empty()) member(out, "lessons", lessons);
  out.end_object();
  return out.take() + '\n';
}

std::string run_order(const logic::RunOrder& order) {
  json::Writer out;
  const auto add_bound = [&out](const std::string& metric, std::string_view side,
                                std::optional<double> limit) {
    constexpr double kLargest = std::numeric_limits<double>::max();
    if (!limit) return;
    out.begin_object();
    members(out, "metric", metric, side, std::clamp(*limit, -kLargest, kLargest));
    out.end_object();
  };
  out.begin_object();
  members(out, "order", "run", "until", order.until);
  array_member(out, "bounds", order.bounds, [&](const Bound& bound) {
    add_bound(bound.metric, "at_most", bound.at_most);
    add_bound(bound.metric, "at_least", bound.at_least);
  });
  if (std::isfinite(order.seconds)) member(out, "seconds", order.seconds);
  if (order.leave != logic::RunOrder::Leave::no) member(out, "leave", static_cast<int>(order.leave));
  out.end_object();
  return out.take() + '\n';
}

std::string save_order(const std::filesystem::path& folder, bool of_outputs) {
  json::Writer out;
  out.begin_object();
  members(out, "order", of_outputs ? "save_outputs" : "save", "dir", folder.native());
  out.end_object();
  return out.take() + '\n';
}

}  // namespace ratchet::worker
