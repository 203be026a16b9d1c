#include <cmath>
#include <utility>

#include <ratchet/metrics.hpp>

#include "transfer/hasher.hpp"
#include "transport/wire.hpp"
#include "wire.pb.h"

namespace ratchet::transport {
namespace {

/// Far above any real count, and far enough below the limit of 64 bits for sums not to overflow.
constexpr std::int64_t kMostCounted = std::int64_t{1} << 48;
constexpr int kMostAmounts = 2048;
constexpr Milli kLargestPool = Milli{1} << 36;
constexpr std::size_t kLongestLabel = 256;

// Any check here may throw, so no struct is written in braces inside another: GCC 12 destroys the inner one
// twice if a later member throws.
void require(bool holds, const char* what) {
  if (!holds) throw BadPacket(std::string("a packet has ") + what);
}

std::int64_t count(std::int64_t value) {
  require(value >= 0 && value <= kMostCounted, "a count out of range");
  return value;
}

Seconds span(double seconds) {
  require(seconds >= 0 && seconds <= kMostCounted, "a time out of range");
  return seconds;
}

std::optional<double> loss(bool present, double value) {
  require(value > -kForever, "a loss that is not a number");
  return present ? std::optional(value) : std::nullopt;
}

const std::string& label(const std::string& text) {
  require(text.size() <= kLongestLabel, "a name that is too long");
  return text;
}

Resources get(const google::protobuf::RepeatedPtrField<pb::Amount>& in) {
  require(in.size() <= kMostAmounts, "too many resources");
  Resources resources;
  for (const pb::Amount& amount : in) {
    const Milli most = amount.device().empty() ? kLargestPool : kWhole;
    require(amount.size() >= 0 && amount.size() <= most, "a resource out of range");
    resources.amounts.push_back({label(amount.name()), amount.size(), label(amount.device())});
  }
  return resources;
}

template <class Enum>
Enum one_of(std::uint32_t value, Enum last) {
  require(value <= static_cast<std::uint32_t>(last), "an unknown value");
  return static_cast<Enum>(value);
}

bool matches(const Manifest& manifest, std::string_view stream) {
  transfer::Hasher hasher;
  for (const ManifestEntry& entry : manifest) {
    hasher.add(stream.substr(0, entry.size));
    stream.remove_prefix(entry.size);
    if (entry.size > 0 && hasher.finish() != entry.hash) return false;
  }
  return true;
}

Contents get(const pb::Contents& in) {
  const auto manifest = std::make_shared<Manifest>();
  for (const pb::Entry& entry : in.manifest()) {
    manifest->push_back({entry.path(),
                         one_of(entry.kind(), ManifestEntry::Kind::folder),
                         entry.size(),
                         {entry.hash_high(), entry.hash_low()}});
  }
  if (const auto problem = problem_with(*manifest)) throw BadPacket("a folder is refused: " + *problem);
  if (!in.has_stream()) return {manifest, nullptr};
  require(in.stream().size() == stream_size(*manifest) && in.stream().size() <= kSmallFolderBytes,
          "a folder of the wrong size");
  require(matches(*manifest, in.stream()), "a folder that does not match its hashes");
  return {manifest, std::make_shared<std::string>(in.stream())};
}

Result get(const pb::Result& in) {
  try {
    if (in.iteration() != 0 || !in.metrics().empty()) Metrics::from_json(in.metrics());
  } catch (const std::invalid_argument&) {
    require(false, "metrics that cannot be read");
  }
  return {count(in.iteration()),    in.metrics(),        loss(in.has_loss(), in.loss()), span(in.seconds()),
          span(in.total_seconds()), span(in.timestamp())};
}

Progress get(const pb::Progress& in) {
  return {get(in.last()), loss(in.has_last_loss(), in.last_loss()), loss(in.has_best_loss(), in.best_loss()),
          count(in.best_iteration())};
}

std::map<std::string, std::string> get(const google::protobuf::RepeatedPtrField<pb::Variable>& in) {
  std::map<std::string, std::string> variables;
  for (const pb::Variable& variable : in) variables[variable.name()] = variable.value();
  return variables;
}

Script get(const pb::Script& in) {
  return {in.command(), {in.parameters().begin(), in.parameters().end()}, get(in.patterns()), in.dir()};
}

Plan get(const pb::Plan& in) {
  require(!in.argv().empty() && in.every() > 0 && in.step_timeout() > 0 && !std::isnan(in.stop_seconds()),
          "a plan that cannot be followed");
  Program program{{in.argv().begin(), in.argv().end()}, in.folder(), get(in.env()), {}, in.reuse()};
  Stops stops{in.stop_iteration(), in.stop_seconds(), {}};
  Objective objective{in.metric(), in.maximise(), in.by_last()};
  Plan plan{ExperimentId{in.experiment()},
            std::move(program),
            std::move(objective),
            std::move(stops),
            one_of(in.cadence(), Plan::Cadence::never),
            in.every(),
            in.step_timeout(),
            in.delivers(),
            in.keepable()};
  plan.program.job = in.job();
  if (in.has_script()) plan.program.script = get(in.script());
  if (in.has_files()) plan.program.files = get(in.files());
  for (const pb::Bound& bound : in.bounds()) {
    plan.stops.bounds.push_back({bound.metric(),
                                 bound.has_at_most() ? std::optional(bound.at_most()) : std::nullopt,
                                 bound.has_at_least() ? std::optional(bound.at_least()) : std::nullopt});
  }
  return plan;
}

msg::Keep get(AttemptId attempt, const pb::Keep& in) {
  require(in.until() >= 0, "an environment that cannot be kept");
  return {attempt, label(in.experiment()), count(in.trial()), in.until()};
}

msg::Hello get(const pb::Hello& in) {
  msg::Machine machine{label(in.host()), count(in.pid()), get(in.resources()),  count(in.max_trials()),
                       in.spot(),        in.local(),      label(in.instance()), label(in.address())};
  msg::Hello hello{std::move(machine), label(in.name()), {}};
  for (const pb::HeldAttempt& held : in.attempts()) {
    const AttemptId attempt{held.attempt()};
    hello.attempts.push_back({attempt, SlotId{held.slot()}, get(held.resources()),
                              held.has_kept() ? std::optional(get(attempt, held.kept())) : std::nullopt});
  }
  return hello;
}

msg::ToHead get(const pb::ToHead& in) {
  const AttemptId attempt{in.attempt()};
  switch (in.kind_case()) {
    case pb::ToHead::kHello:
      return get(in.hello());
    case pb::ToHead::kAvailability:
      return msg::Available{one_of(in.availability(), msg::Availability::leaving)};
    case pb::ToHead::kStartedProgram:
      return msg::Started{attempt, label(in.started_program())};
    case pb::ToHead::kResults: {
      msg::Results results{attempt, count(in.results().before()), {}, span(in.results().save_seconds())};
      results.results.reserve(static_cast<std::size_t>(in.results().results_size()));
      for (const pb::Result& result : in.results().results()) results.results.push_back(get(result));
      return results;
    }
    case pb::ToHead::kOffer:
      return msg::Offer{attempt, count(in.offer().number()), get(in.offer().progress()),
                        in.offer().mid_step(), get(in.offer().contents())};
    case pb::ToHead::kCannotSave:
      return msg::CannotSave{attempt};
    case pb::ToHead::kEnded: {
      const pb::Ended& ended = in.ended();
      return msg::Ended{attempt,
                        one_of(ended.how(), msg::Ended::How::infeasible),
                        ended.cause(),
                        ended.log_tail(),
                        span(ended.seconds()),
                        span(ended.save_seconds()),
                        ended.exited()};
    }
    case pb::ToHead::kLog:
      return msg::Log{attempt, in.log()};
    case pb::ToHead::KIND_NOT_SET:
      break;
  }
  throw BadPacket("a packet has a message of an unknown kind");
}

msg::Start get(AttemptId attempt, const pb::Start& in) {
  msg::Node node{count(in.rank()), count(in.other_nodes()) + 1, label(in.master_address()),
                 count(in.master_port())};
  return {attempt,
          ExperimentId{in.experiment()},
          SlotId{in.slot()},
          get(in.resources()),
          count(in.trial()),
          in.config(),
          in.seed(),
          get(in.progress()),
          in.has_restore() ? std::optional(get(in.restore())) : std::nullopt,
          in.lease(),
          Score{in.best_loss()},
          std::move(node)};
}

msg::ToWorker get(const pb::ToWorker& in) {
  const AttemptId attempt{in.attempt()};
  switch (in.kind_case()) {
    case pb::ToWorker::kWelcome:
      return msg::Welcome{label(in.welcome().name()), span(in.welcome().heartbeat())};
    case pb::ToWorker::kPlan:
      return get(in.plan());
    case pb::ToWorker::kStart:
      return get(attempt, in.start());
    case pb::ToWorker::kLeaseUntil:
      return msg::Lease{attempt, in.lease_until()};
    case pb::ToWorker::kStored:
      return msg::Stored{attempt, count(in.stored().results()), Score{in.stored().best_loss()}};
    case pb::ToWorker::kReceived:
      return msg::Received{attempt, count(in.received())};
    case pb::ToWorker::kDurable:
      return msg::Durable{attempt, count(in.durable())};
    case pb::ToWorker::kFinish:
      return msg::Finish{attempt};
    case pb::ToWorker::kHandBack:
      return msg::HandBack{attempt};
    case pb::ToWorker::kDropTrialGoesOn:
      return msg::Drop{attempt, in.drop_trial_goes_on()};
    case pb::ToWorker::kLogged:
      return msg::Logged{};
    case pb::ToWorker::kEvictHard:
      return msg::Evict{in.evict_hard()};
    case pb::ToWorker::kDismiss:
      return msg::Dismiss{};
    case pb::ToWorker::kKeep:
      return get(attempt, in.keep());
    case pb::ToWorker::KIND_NOT_SET:
      break;
  }
  throw BadPacket("a packet has a message of an unknown kind");
}

template <class Frame, class In>
Frame get_frame(const In& in) {
  const pb::Stamp& stamp = in.stamp();
  Frame frame{{WorkerId{stamp.worker()}, stamp.session(), stamp.epoch(), stamp.number()}, {}};
  for (const auto& message : in.messages()) frame.messages.push_back(get(message));
  return frame;
}

}  // namespace

msg::Packet decode(std::string_view bytes) {
  pb::Packet in;
  if (bytes.size() > kMaxPacketBytes || !in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw BadPacket("a packet cannot be read");
  if (in.has_refusal()) return msg::Refusal{in.refusal()};
  if (in.version() != msg::kProtocolVersion) {
    throw BadPacket("one side speaks protocol version " + std::to_string(msg::kProtocolVersion) +
                    " and the other " + std::to_string(in.version()) +
                    "; use the same release of Ratchet on the head and its workers");
  }
  switch (in.kind_case()) {
    case pb::Packet::kWorkerFrame:
      return get_frame<msg::WorkerFrame>(in.worker_frame());
    case pb::Packet::kHeadFrame:
      return get_frame<msg::HeadFrame>(in.head_frame());
    case pb::Packet::kFetch:
      return msg::Fetch{TransferId{in.fetch().transfer()}, in.fetch().offset(), in.fetch().length()};
    case pb::Packet::kChunk: {
      pb::Chunk& chunk = *in.mutable_chunk();
      return msg::Chunk{TransferId{chunk.transfer()}, chunk.offset(), std::move(*chunk.mutable_data()),
                        chunk.error(), chunk.damaged()};
    }
    case pb::Packet::kRequest:
      return msg::Request{in.request()};
    case pb::Packet::kReply:
      return msg::Reply{in.reply()};
    case pb::Packet::kTunnel:
      return msg::Tunnel{in.tunnel().id(), AttemptId{in.tunnel().attempt()}, in.tunnel().from_worker(),
                         in.tunnel().data(), in.tunnel().closed()};
    case pb::Packet::kRefusal:
    case pb::Packet::KIND_NOT_SET:
      break;
  }
  throw BadPacket("a packet is of an unknown kind");
}

}  // namespace ratchet::transport
