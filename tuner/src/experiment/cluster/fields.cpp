#include "experiment/cluster/fields.hpp"

#include <algorithm>

#include "experiment/document/wording.hpp"
#include "experiment/size.hpp"

namespace ratchet::experiment {
namespace {

using document::Field;

/// In a VM's body, whatever is under these keys is text, even if it looks like a number or a boolean.
/// Google's JSON has 64-bit integers as text too.
constexpr std::array<std::string_view, 15> kTextKeys = {"metadata",
                                                        "labels",
                                                        "tags",
                                                        "resourceManagerTags",
                                                        "description",
                                                        "diskSizeGb",
                                                        "provisionedIops",
                                                        "provisionedThroughput",
                                                        "seconds",
                                                        "TagSpecifications",
                                                        "MaxPrice",
                                                        "UserData",
                                                        "KeyName",
                                                        "machineType",
                                                        "Version"};

}  // namespace

void take(const Field& field, std::string& into) { into = field.text().value_or(into); }

void take(const Field& field, std::vector<std::string>& into) {
  if (field) into = texts_of(field);
}

std::vector<std::string> texts_of(const Field& field) {
  std::vector<std::string> texts;
  for (const Field& item : field.items()) {
    if (auto text = item.text()) texts.push_back(std::move(*text));
  }
  return texts;
}

std::string json_of(const Field& field, bool as_text) {
  as_text = as_text || std::find(kTextKeys.begin(), kTextKeys.end(), field.key()) != kTextKeys.end();
  if (field.is_scalar()) {
    if (as_text) return Value(field.text().value_or("")).to_json();
    if (field.is("yes") || field.is("no")) return field.is("yes") ? "true" : "false";
    return field.value().value_or(Value()).to_json();
  }
  std::string parts;
  for (const Field& part : field.is_map() ? field.entries("") : field.items()) {
    if (!part) continue;
    parts.append(parts.empty() ? "" : ",");
    if (field.is_map()) parts.append(Value(part.key()).to_json()).append(":");
    parts.append(json_of(part, as_text));
  }
  return field.is_list() ? '[' + parts + ']' : '{' + parts + '}';
}

Field either(const Field& ours, const Field& rays) {
  if (ours && rays) rays.fail("says the same as `" + ours.key() + "`; give only one of them");
  return rays && !ours ? rays : ours;
}

providers::WorkerSize read_size(const Field& field) {
  providers::WorkerSize size{field["cpu"].number(), field["gpu"].number()};
  if (size.cpu && (*size.cpu < 0.001 || *size.cpu > 100'000))
    size.cpu = field["cpu"].refuse("it must be from 0.001 to 100000");
  if (size.gpu && (*size.gpu < 0 || *size.gpu > 1000))
    size.gpu = field["gpu"].refuse("it must be from 0 to 1000");
  if (const auto text = field["memory"].text(); text && !(size.memory = parse_size(*text)))
    field["memory"].refuse("it must be a size with a unit, such as 16G");
  return size;
}

std::optional<std::int64_t> read_worker_count(const Field& field) {
  const auto workers = field.integer(0);
  return workers > scaling::WorkerType().max_workers ? field.refuse("it must be at most 10000") : workers;
}

void pass_over(const Field& field, const std::vector<const char*>& keys, providers::Cluster& cluster) {
  constexpr std::string_view kOpening = "these keys have no meaning here, and are passed over: ";
  for (const char* key : keys) {
    const Field given = field[key];
    if (given.is_map() ? given.entries("").empty() : given.items().empty()) continue;
    const std::string name = document::ticked(key);
    const auto remark = std::ranges::find_if(
        cluster.remarks, [&](const std::string& one) { return one.starts_with(kOpening); });
    if (remark == cluster.remarks.end()) {
      cluster.remarks.push_back(std::string(kOpening) + name);
    } else if (remark->find(name) == std::string::npos) {
      remark->append(", ").append(name);
    }
  }
}

}  // namespace ratchet::experiment
