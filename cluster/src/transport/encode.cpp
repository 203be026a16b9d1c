#include <boost/pfr/core.hpp>

#include "messages/overloaded.hpp"
#include "transport/wire.hpp"
#include "wire.pb.h"

namespace ratchet::transport {
namespace {

template <class Id>
std::uint64_t raw(Id id) {
  return static_cast<std::uint64_t>(id);
}

void put(pb::Contents* out, const Contents& contents) {
  for (const ManifestEntry& entry : *contents.manifest) {
    pb::Entry* next = out->add_manifest();
    next->set_path(entry.path);
    next->set_kind(static_cast<std::uint32_t>(entry.kind));
    next->set_size(entry.size);
    next->set_hash_high(entry.hash.high);
    next->set_hash_low(entry.hash.low);
    next->set_mode(entry.mode);
    next->set_modified(entry.modified);
    next->set_target(entry.target);
  }
  if (contents.stream) out->set_stream(*contents.stream);
}

void put(pb::Criteria* out, const Criteria& criteria) {
  for (const double loss : criteria.further_losses()) out->add_further_losses(loss);
  for (const double excess : criteria.excesses()) out->add_excesses(excess);
}

void put(pb::Result* out, const Result& result) {
  out->set_iteration(result.iteration);
  out->set_metrics(result.metrics);
  if (result.loss) out->set_loss(*result.loss);
  out->set_seconds(result.seconds);
  out->set_total_seconds(result.total_seconds);
  out->set_timestamp(result.timestamp);
  out->set_amends(result.amends);
  if (!result.criteria.empty()) put(out->mutable_criteria(), result.criteria);
}

void put(pb::Progress* out, const Progress& progress) {
  put(out->mutable_last(), progress.last);
  if (progress.last_loss) out->set_last_loss(*progress.last_loss);
  if (progress.best_loss) out->set_best_loss(*progress.best_loss);
  out->set_best_iteration(progress.best_iteration);
  out->set_gained_at(progress.gained_at);
  if (!progress.last_criteria.empty()) put(out->mutable_last_criteria(), progress.last_criteria);
  if (!progress.best_criteria.empty()) put(out->mutable_best_criteria(), progress.best_criteria);
  if (!progress.lows.empty()) put(out->mutable_lows(), progress.lows);
}

/// `get_field` in decode.cpp reads what this writes.
template <class T>
void put_field(pb::Field* out, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out->set_integer(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    out->set_number(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out->set_text(value);
  } else if constexpr (std::is_same_v<T, Contents>) {
    put(out->mutable_contents(), value);
  } else {
    const auto add = [list = out->mutable_list()](const auto& item) { put_field(list->add_items(), item); };
    if constexpr (requires { value.has_value(); }) {
      if (value) add(*value);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (const auto& [key, item] : value) {
        add(key);
        add(item);
      }
    } else if constexpr (requires { value.begin(); }) {
      for (const auto& item : value) add(item);
    } else {
      boost::pfr::for_each_field(value, add);
    }
  }
}

void put(google::protobuf::RepeatedPtrField<pb::Amount>* out, const Resources& resources) {
  for (const Resources::Amount& amount : resources.amounts) {
    pb::Amount* next = out->Add();
    next->set_name(amount.name);
    next->set_size(amount.size);
    next->set_device(amount.device);
  }
}

void put(pb::Keep* out, const msg::Keep& keep) {
  out->set_experiment(keep.experiment);
  out->set_trial(keep.trial);
  out->set_until(keep.until);
}

void put(pb::ToHead* out, const msg::Hello& hello) {
  pb::Hello* body = out->mutable_hello();
  body->set_host(hello.machine.host);
  body->set_pid(hello.machine.pid);
  put(body->mutable_resources(), hello.machine.resources);
  body->set_max_trials(hello.machine.max_trials);
  body->set_spot(hello.machine.spot);
  body->set_local(hello.machine.local);
  body->set_instance(hello.machine.instance);
  body->set_address(hello.machine.address);
  body->set_given_name(hello.machine.name);
  body->set_type(hello.machine.type);
  body->set_zone(hello.machine.zone);
  body->set_name(hello.name);
  for (const msg::HeldAttempt& held : hello.attempts) {
    pb::HeldAttempt* next = body->add_attempts();
    next->set_attempt(raw(held.attempt));
    next->set_slot(raw(held.slot));
    put(next->mutable_resources(), held.resources);
    if (held.kept) put(next->mutable_kept(), *held.kept);
  }
}

void put(pb::ToHead* out, const msg::Results& results) {
  pb::Results* body = out->mutable_results();
  body->set_before(results.before);
  for (const Result& result : results.results) put(body->add_results(), result);
  body->set_save_seconds(results.save_seconds);
}

void put(pb::ToHead* out, const msg::Offer& offer) {
  pb::Offer* body = out->mutable_offer();
  body->set_number(offer.number);
  put(body->mutable_progress(), offer.progress);
  body->set_mid_step(offer.mid_step);
  put(body->mutable_contents(), offer.contents);
  body->set_memo(offer.memo);
}

void put(pb::ToHead* out, const msg::Ended& ended) {
  pb::Ended* body = out->mutable_ended();
  body->set_how(static_cast<std::uint32_t>(ended.how));
  body->set_cause(ended.cause);
  body->set_log_tail(ended.log_tail);
  body->set_seconds(ended.seconds);
  body->set_save_seconds(ended.save_seconds);
  body->set_exited(ended.exited);
}

void put(pb::ToHead* out, const msg::Available& available) {
  out->set_availability(static_cast<std::uint32_t>(available.availability));
}
void put(pb::ToHead* out, const msg::Started& started) { out->set_started_program(started.program); }
void put(pb::ToHead* out, const msg::CannotSave& /*message*/) { out->mutable_cannot_save(); }
void put(pb::ToHead* out, const msg::Withdrawal& message) { put_field(out->mutable_withdrawal(), message); }
void put(pb::ToHead* out, const msg::Vacated& /*message*/) { out->mutable_vacated(); }
void put(pb::ToHead* out, const msg::Rewritten& message) { put_field(out->mutable_rewritten(), message); }
void put(pb::ToHead* out, const msg::UnusedGpu& /*message*/) { out->mutable_unused_gpu(); }
void put(pb::ToHead* out, const msg::Log& log) { out->set_log(log.bytes); }

void put(pb::ToWorker* out, const msg::Welcome& welcome) {
  out->mutable_welcome()->set_name(welcome.name);
  out->mutable_welcome()->set_heartbeat(welcome.heartbeat);
}

void put(pb::ToWorker* out, const msg::Start& start) {
  pb::Start* body = out->mutable_start();
  body->set_experiment(raw(start.experiment));
  body->set_slot(raw(start.slot));
  put(body->mutable_resources(), start.resources);
  body->set_trial(start.trial);
  body->set_config(start.config);
  body->set_seed(start.seed);
  put(body->mutable_progress(), start.progress);
  if (start.restore) put(body->mutable_restore(), *start.restore);
  body->set_lease(start.lease);
  body->set_best_loss(start.best.loss);
  body->set_rank(start.node.rank);
  body->set_other_nodes(start.node.count - 1);
  body->set_master_address(start.node.master_address);
  body->set_master_port(start.node.master_port);
  body->set_memo(start.memo);
  body->set_revision(start.revision);
  if (!start.front.empty()) put_field(body->mutable_front(), start.front);
}

void put(pb::ToWorker* out, const msg::Stored& stored) {
  out->mutable_stored()->set_results(stored.results);
  out->mutable_stored()->set_best_loss(stored.best.loss);
  if (!stored.front.empty()) put_field(out->mutable_stored()->mutable_front(), stored.front);
}

void put(pb::ToWorker* out, const Plan& plan) { put_field(out->mutable_plan(), plan); }
void put(pb::ToWorker* out, const msg::Keep& keep) { put(out->mutable_keep(), keep); }
void put(pb::ToWorker* out, const msg::Lease& lease) { out->set_lease_until(lease.until); }
void put(pb::ToWorker* out, const msg::Received& received) { out->set_received(received.number); }
void put(pb::ToWorker* out, const msg::Durable& durable) { out->set_durable(durable.number); }
void put(pb::ToWorker* out, const msg::Finish& /*message*/) { out->mutable_finish(); }
void put(pb::ToWorker* out, const msg::HandBack& order) { out->set_hand_back_ends_trial(order.ends_trial); }
void put(pb::ToWorker* out, const msg::Drop& drop) { out->set_drop_trial_goes_on(drop.trial_goes_on); }
void put(pb::ToWorker* out, const msg::Logged& /*message*/) { out->mutable_logged(); }
void put(pb::ToWorker* out, const msg::Evict& evict) { out->set_evict_hard(evict.hard); }
void put(pb::ToWorker* out, const msg::Dismiss& /*message*/) { out->mutable_dismiss(); }

template <class Out, class Frame>
void put_frame(Out* out, const Frame& frame) {
  pb::Stamp* stamp = out->mutable_stamp();
  stamp->set_worker(raw(frame.stamp.worker));
  stamp->set_session(frame.stamp.session);
  stamp->set_epoch(frame.stamp.epoch);
  stamp->set_number(frame.stamp.number);
  for (const auto& message : frame.messages) {
    std::visit(
        [next = out->add_messages()](const auto& body) {
          if constexpr (requires { body.attempt; }) next->set_attempt(raw(body.attempt));
          put(next, body);
        },
        message);
  }
}

}  // namespace

std::string encode(const msg::Packet& packet) {
  pb::Packet out;
  out.set_version(msg::kProtocolVersion);
  const auto put_fetch = [&](const msg::Fetch& fetch) {
    pb::Fetch* body = out.mutable_fetch();
    body->set_transfer(raw(fetch.transfer));
    body->set_offset(fetch.offset);
    body->set_length(fetch.length);
  };
  const auto put_chunk = [&](const msg::Chunk& chunk) {
    pb::Chunk* body = out.mutable_chunk();
    body->set_transfer(raw(chunk.transfer));
    body->set_offset(chunk.offset);
    body->set_data(chunk.bytes);
    body->set_error(chunk.error);
    body->set_damaged(chunk.damaged);
  };
  const auto put_tunnel = [&](const msg::Tunnel& tunnel) {
    pb::Tunnel* body = out.mutable_tunnel();
    body->set_id(tunnel.id);
    body->set_attempt(raw(tunnel.attempt));
    body->set_from_worker(tunnel.from_worker);
    body->set_data(tunnel.bytes);
    body->set_closed(tunnel.closed);
  };
  std::visit(Overloaded{[&](const msg::WorkerFrame& frame) { put_frame(out.mutable_worker_frame(), frame); },
                        [&](const msg::HeadFrame& frame) { put_frame(out.mutable_head_frame(), frame); },
                        [&](const msg::Request& request) { out.set_request(request.body); },
                        [&](const msg::Reply& reply) { out.set_reply(reply.body); },
                        [&](const msg::Refusal& refusal) { out.set_refusal(refusal.reason); }, put_fetch,
                        put_chunk, put_tunnel},
             packet);
  return out.SerializeAsString();
}

}  // namespace ratchet::transport
