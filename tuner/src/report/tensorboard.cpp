#include <endian.h>
#include <fcntl.h>

#include <bit>

#include <boost/crc.hpp>

#include "report/marks.hpp"
#include "report/metrics.hpp"
#include "report/results.hpp"
#include "store/file.hpp"
#include "tensorboard_event.pb.h"

namespace ratchet::report {
namespace {

namespace fs = std::filesystem;
namespace pb = ratchet::tensorboard;

/// A file of records. Each is a length and then an event, both followed by a masked CRC-32C.
class EventFile {
 public:
  explicit EventFile(const fs::path& path) : file_(path, O_WRONLY | O_CREAT | O_TRUNC) {}

  void add(const pb::Event& event) {
    const std::string bytes = event.SerializeAsString();
    const std::uint64_t length = htole64(bytes.size());
    add_checked({reinterpret_cast<const char*>(&length), sizeof length});
    add_checked(bytes);
    if (pending_.size() > kBatchBytes) file_.write(std::exchange(pending_, {}));
  }

  void close() {
    file_.write(pending_);
    file_.flush();
  }

 private:
  static constexpr std::size_t kBatchBytes = 64 << 10;

  void add_checked(std::string_view bytes) {
    boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
    crc.process_bytes(bytes.data(), bytes.size());
    const std::uint32_t masked =
        htole32(std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xA282EAD8U);
    pending_.append(bytes).append(reinterpret_cast<const char*>(&masked), sizeof masked);
  }

  store::File file_;
  std::string pending_;
};

pb::Session& add_session(pb::Event& event, const char* tag, double time) {
  event.set_wall_time(time);
  pb::Entry& entry = *event.mutable_summary()->add_entries();
  entry.set_tag(tag);
  pb::PluginData& plugin = *entry.mutable_metadata()->mutable_plugin_data();
  plugin.set_plugin_name("hparams");
  return *plugin.mutable_content();
}

void set_value(pb::ParameterValue& out, const Value& value) {
  if (const auto* real = value.as<double>()) {
    out.set_number(*real);
  } else if (const auto* integer = value.as<std::int64_t>()) {
    out.set_number(static_cast<double>(*integer));
  } else if (const auto* flag = value.as<bool>()) {
    out.set_flag(*flag);
  } else if (const auto* text = value.as<std::string>()) {
    out.set_text(*text);
  } else {
    out.set_text(value.to_json());
  }
}

pb::Event start_event(const core::TrialRecord& trial, const std::string& name, double time) {
  pb::Event event;
  pb::SessionStart& start = *add_session(event, "_hparams_/session_start_info", time).mutable_start();
  start.set_group_name(name);
  start.set_start_time(time);
  for (const auto& [key, value] : Config::from_json(trial.config)) {
    pb::Parameter& parameter = *start.add_parameters();
    parameter.set_name(key);
    set_value(*parameter.mutable_value(), value);
  }
  return event;
}

pb::Event end_event(pb::SessionEnd::Status status, double time) {
  pb::Event event;
  pb::SessionEnd& end = *add_session(event, "_hparams_/session_end_info", time).mutable_end();
  end.set_status(status);
  end.set_end_time(time);
  return event;
}

void write_trial(store::Reader& reader, const Marks& marks, const core::TrialRecord& trial,
                 const fs::path& to) {
  const std::string name = "trial_" + std::to_string(static_cast<std::int64_t>(trial.id));
  const std::vector<core::AttemptRecord> attempts = reader.attempts(trial.id);
  const double started_at = attempts.empty() ? 0 : attempts.front().started_at;
  fs::create_directory(to / name);
  EventFile file(to / name / "events.out.tfevents.0.ratchet");

  pb::Event event;
  event.set_wall_time(started_at);
  event.set_file_version("brain.Event:2");
  file.add(event);
  file.add(start_event(trial, name, started_at));

  reader.for_each_result_of(trial.id, [&](const Result& result) {
    event.Clear();
    event.set_wall_time(result.timestamp);
    event.set_step(result.iteration);
    Metrics scalars = metrics_of(result);
    for (std::size_t index = 0; const Value& mark : marks.of(trial.id, result)) {
      const std::string tag = "ratchet/" + std::string(marks.names()[index++]);
      if (const auto* truth = mark.as<bool>()) scalars[tag] = *truth ? 1 : 0;
      if (const auto* first = mark.as<std::int64_t>()) scalars[tag] = static_cast<double>(*first);
    }
    for (const auto& [metric, value] : scalars) {
      if (metric == "timestamp") continue;  // it is the wall time, and a 32-bit float cannot hold it
      pb::Entry& entry = *event.mutable_summary()->add_entries();
      entry.set_tag(metric);
      entry.set_scalar(static_cast<float>(value));
    }
    file.add(event);
  });

  using State = core::TrialState;
  const double ended_at =
      attempts.empty() ? 0 : attempts.back().ended_at.value_or(trial.progress.last.timestamp);
  if (trial.state == State::completed || trial.state == State::early_stopped)
    file.add(end_event(pb::SessionEnd::SUCCESS, ended_at));
  if (trial.state == State::failed) file.add(end_event(pb::SessionEnd::FAILURE, ended_at));
  file.close();
}

}  // namespace

void results_tensorboard(const store::Folder& /*folder*/, store::Reader& reader, const fs::path& to) {
  if (fs::exists(to) && !fs::is_directory(to))
    throw InputError(to.string() + " is a file, but TensorBoard needs a folder; choose another --out");
  fs::create_directories(to);
  const Marks marks(reader);
  reader.for_each_trial([&](const core::TrialRecord& trial) { write_trial(reader, marks, trial, to); });
}

}  // namespace ratchet::report
