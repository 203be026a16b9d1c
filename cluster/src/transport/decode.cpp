#include <cmath>
#include <utility>

#include <boost/pfr/core.hpp>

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
                         one_of(entry.kind(), ManifestEntry::Kind::link),
                         entry.size(),
                         {entry.hash_high(), entry.hash_low()},
                         entry.mode() & 0777,
                         entry.modified(),
                         entry.target()});
  }
  if (const auto problem = problem_with(*manifest)) throw BadPacket("a folder is refused: " + *problem);
  if (!in.has_stream()) return {manifest, nullptr};
  require(in.stream().size() == stream_size(*manifest) && in.stream().size() <= kSmallFolderBytes,
          "a folder of the wrong size");
  require(matches(*manifest, in.stream()), "a folder that does not match its hashes");
  return {manifest, std::make_shared<std::string>(in.stream())};
}

Criteria get(const pb::Criteria& in) {
  constexpr int kMostCriteria = 1000;
  require(in.further_losses_size() + in.excesses_size() <= kMostCriteria, "too many criteria");
  for (const double value : in.further_losses()) loss(true, value);
  for (const double value : in.excesses()) require(!std::isnan(value), "an excess that is not a number");
  return Criteria({in.further_losses().begin(), in.further_losses().end()},
                  {in.excesses().begin(), in.excesses().end()});
}

Result get(const pb::Result& in) {
  try {
    if (in.iteration() != 0 || !in.metrics().empty()) Metrics::from_json(in.metrics());
  } catch (const std::invalid_argument&) {
    require(false, "metrics that cannot be read");
  }
  return {count(in.iteration()),
          in.metrics(),
          loss(in.has_loss(), in.loss()),
          span(in.seconds()),
          span(in.total_seconds()),
          span(in.timestamp()),
          in.amends(),
          get(in.criteria())};
}

Progress get(const pb::Progress& in) {
  return {get(in.last()),
          loss(in.has_last_loss(), in.last_loss()),
          loss(in.has_best_loss(), in.best_loss()),
          count(in.best_iteration()),
          get(in.last_criteria()),
          get(in.best_criteria()),
          count(in.gained_at()),
          get(in.lows())};
}

template <class T>
T get_field(const pb::Field& in);

/// An optional, a map, a vector or a struct.
template <class T>
T get_list(const pb::Fields& in) {
  T value{};
  int taken = 0;
  const auto next = [&]() -> const pb::Field& {
    require(taken < in.items_size(), "a message with too few fields");
    return in.items(taken++);
  };
  if constexpr (requires { value.has_value(); }) {
    if (in.items_size() > 0) value = get_field<typename T::value_type>(next());
  } else if constexpr (requires { typename T::mapped_type; }) {
    while (taken < in.items_size()) {
      auto& item = value[get_field<typename T::key_type>(next())];
      item = get_field<typename T::mapped_type>(next());
    }
  } else if constexpr (requires { value.begin(); }) {
    while (taken < in.items_size()) value.push_back(get_field<typename T::value_type>(next()));
  } else {
    boost::pfr::for_each_field(value,
                               [&]<class Member>(Member& member) { member = get_field<Member>(next()); });
  }
  require(taken == in.items_size(), "a message with too many fields");
  return value;
}

/// Reads what `put_field` in encode.cpp wrote. It checks types, and leaves ranges to its caller.
template <class T>
T get_field(const pb::Field& in) {
  constexpr const char* kWrongType = "a message with a field of another type";
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    const auto value = static_cast<T>(in.integer());
    require(in.kind_case() == pb::Field::kInteger && static_cast<std::int64_t>(value) == in.integer(),
            kWrongType);
    return value;
  } else if constexpr (std::is_floating_point_v<T>) {
    require(in.kind_case() == pb::Field::kNumber, kWrongType);
    return in.number();
  } else if constexpr (std::is_same_v<T, std::string>) {
    require(in.kind_case() == pb::Field::kText, kWrongType);
    return in.text();
  } else if constexpr (std::is_same_v<T, Contents>) {
    require(in.kind_case() == pb::Field::kContents, kWrongType);
    return get(in.contents());
  } else {
    require(in.kind_case() == pb::Field::kList, kWrongType);
    return get_list<T>(in.list());
  }
}

Plan get_plan(const pb::Field& in) {
  Plan plan = get_field<Plan>(in);
  require(!plan.program.argv.empty() && plan.every > 0 && plan.step_timeout > 0 &&
              !std::isnan(plan.stops.total_seconds),
          "a plan that cannot be followed");
  one_of(static_cast<std::uint32_t>(plan.cadence), Plan::Cadence::never);
  return plan;
}

msg::Keep get(AttemptId attempt, const pb::Keep& in) {
  require(in.until() >= 0, "an environment that cannot be kept");
  return {attempt, label(in.experiment()), count(in.trial()), in.until()};
}

msg::Hello get(const pb::Hello& in) {
  msg::Machine machine{label(in.host()),       count(in.pid()),     get(in.resources()),
                       count(in.max_trials()), in.spot(),           in.local(),
                       label(in.instance()),   label(in.address()), label(in.given_name()),
                       label(in.type()),       label(in.zone())};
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
      return msg::Offer{attempt,
                        count(in.offer().number()),
                        get(in.offer().progress()),
                        in.offer().mid_step(),
                        get(in.offer().contents()),
                        in.offer().memo()};
    case pb::ToHead::kCannotSave:
      return msg::CannotSave{attempt};
    case pb::ToHead::kEnded: {
      const pb::Ended& ended = in.ended();
      return msg::Ended{attempt,
                        one_of(ended.how(), msg::Ended::How::gpu_full),
                        ended.cause(),
                        ended.log_tail(),
                        span(ended.seconds()),
                        span(ended.save_seconds()),
                        ended.exited()};
    }
    case pb::ToHead::kLog:
      return msg::Log{attempt, in.log()};
    case pb::ToHead::kWithdrawal:
      return get_field<msg::Withdrawal>(in.withdrawal());
    case pb::ToHead::kVacated:
      return msg::Vacated{attempt};
    case pb::ToHead::kUnusedGpu:
      return msg::UnusedGpu{attempt};
    case pb::ToHead::kRewritten:
      return get_field<msg::Rewritten>(in.rewritten());
    case pb::ToHead::KIND_NOT_SET:
      break;
  }
  throw BadPacket("a packet has a message of an unknown kind");
}

std::vector<Losses> front_in(const auto& message) {
  return message.has_front() ? get_field<std::vector<Losses>>(message.front()) : std::vector<Losses>();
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
          std::move(node),
          in.memo(),
          count(in.revision()),
          front_in(in)};
}

msg::ToWorker get(const pb::ToWorker& in) {
  const AttemptId attempt{in.attempt()};
  switch (in.kind_case()) {
    case pb::ToWorker::kWelcome:
      return msg::Welcome{label(in.welcome().name()), span(in.welcome().heartbeat())};
    case pb::ToWorker::kPlan:
      return get_plan(in.plan());
    case pb::ToWorker::kStart:
      return get(attempt, in.start());
    case pb::ToWorker::kLeaseUntil:
      return msg::Lease{attempt, in.lease_until()};
    case pb::ToWorker::kStored:
      return msg::Stored{attempt, count(in.stored().results()), Score{in.stored().best_loss()},
                         front_in(in.stored())};
    case pb::ToWorker::kReceived:
      return msg::Received{attempt, count(in.received())};
    case pb::ToWorker::kDurable:
      return msg::Durable{attempt, count(in.durable())};
    case pb::ToWorker::kFinish:
      return msg::Finish{attempt};
    case pb::ToWorker::kHandBackEndsTrial:
      return msg::HandBack{attempt, in.hand_back_ends_trial()};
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
