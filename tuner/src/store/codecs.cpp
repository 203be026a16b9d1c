#include "store/codecs.hpp"

#include <endian.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <nlohmann/json.hpp>

#include "json/writer.hpp"

namespace ratchet::store {
namespace {

using ManifestCodec = Codec<std::shared_ptr<const Manifest>>;
using MapCodec = Codec<std::map<std::string, std::string>>;
using Words = std::array<std::uint64_t, 4>;

constexpr std::uint64_t kDetailed = 1 << 20;

[[noreturn]] void refuse(const std::string& problem) {
  throw std::runtime_error("the experiment's database has a damaged list of a checkpoint's files: " +
                           problem);
}

}  // namespace

// An entry is four words, for its kind, its size and its hash, and then its path, which a zero byte ends. The
// first word is 0, 1 or 2 in format 1, for a file, an executable and a folder. Since format 2 it is
// `kDetailed + mode * 256 + kind`, and the entry goes on with its time as text and its target, each ended in
// the same way.
std::string ManifestCodec::encode(const std::shared_ptr<const Manifest>& manifest) {
  std::string blob;
  for (const ManifestEntry& entry : *manifest) {
    const Words words = {htole64(kDetailed | entry.mode << 8 | static_cast<std::uint64_t>(entry.kind)),
                         htole64(entry.size), htole64(entry.hash.high), htole64(entry.hash.low)};
    blob.append(reinterpret_cast<const char*>(words.data()), sizeof words);
    for (const std::string& text : {entry.path, std::to_string(entry.modified), entry.target})
      blob.append(text).push_back('\0');
  }
  return blob;
}

std::shared_ptr<const Manifest> ManifestCodec::decode(std::string_view blob) {
  using Kind = ManifestEntry::Kind;
  const auto take = [&](std::size_t length) {
    if (length > blob.size()) refuse("it is cut short");
    return std::exchange(blob, blob.substr(length)).substr(0, length);
  };
  const auto take_text = [&] {
    std::string text(take(blob.find('\0')));
    take(1);
    return text;
  };
  Manifest manifest;
  while (!blob.empty()) {
    Words words{};
    std::memcpy(words.data(), take(sizeof words).data(), sizeof words);
    const std::uint64_t first = le64toh(words[0]);
    ManifestEntry& entry = manifest.emplace_back(
        ManifestEntry{take_text(), Kind::file, le64toh(words[1]), {le64toh(words[2]), le64toh(words[3])}});
    if (first < kDetailed) {
      entry.kind = first == 2 ? Kind::folder : Kind::file;
      entry.mode = first == 0 ? 0644 : 0755;
    } else {
      entry.kind = static_cast<Kind>(first & 0xff);
      entry.mode = first >> 8 & 0777;
      entry.modified = std::strtoll(take_text().c_str(), nullptr, 10);
      entry.target = take_text();
    }
  }
  if (const auto problem = problem_with(manifest)) refuse(*problem);
  return std::make_shared<const Manifest>(std::move(manifest));
}

std::string Codec<Resources>::encode(const Resources& resources) {
  json::Writer out;
  out.begin_array();
  for (const Resources::Amount& amount : resources.amounts) row(out, amount.name, amount.size, amount.device);
  out.end_array();
  return out.take();
}

Resources Codec<Resources>::decode(std::string_view text) {
  Resources resources;
  try {
    for (const nlohmann::json& amount : nlohmann::json::parse(text))
      resources.amounts.push_back({amount.at(0), amount.at(1), amount.at(2)});
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(std::string("the experiment's database has a damaged list of resources: ") +
                             error.what());
  }
  return resources;
}

std::string Codec<Criteria>::encode(const Criteria& criteria) {
  if (criteria.empty()) return {};
  std::vector<double> numbers = criteria.losses(static_cast<double>(criteria.further_losses().size()));
  numbers.insert(numbers.end(), criteria.excesses().begin(), criteria.excesses().end());
  return Codec<std::vector<double>>::encode(numbers);
}

Criteria Codec<Criteria>::decode(std::string_view blob) {
  if (blob.empty()) return {};
  const std::vector<double> numbers = Codec<std::vector<double>>::decode(blob);
  const bool is_whole = numbers[0] >= 0 && numbers[0] < static_cast<double>(numbers.size());
  if (!is_whole) throw std::runtime_error("the experiment's database has a result with damaged criteria");
  const auto excesses = numbers.begin() + 1 + static_cast<std::ptrdiff_t>(numbers[0]);
  return Criteria({numbers.begin() + 1, excesses}, {excesses, numbers.end()});
}

std::string Codec<std::set<TrialId>>::encode(const std::set<TrialId>& trials) {
  return Codec<std::vector<TrialId>>::encode({trials.begin(), trials.end()});
}

std::set<TrialId> Codec<std::set<TrialId>>::decode(std::string_view blob) {
  const std::vector<TrialId> trials = Codec<std::vector<TrialId>>::decode(blob);
  return {trials.begin(), trials.end()};
}

std::string Codec<std::map<TrialId, std::int64_t>>::encode(const std::map<TrialId, std::int64_t>& numbers) {
  std::vector<std::int64_t> words;
  for (const auto& [trial, number] : numbers)
    words.insert(words.end(), {static_cast<std::int64_t>(trial), number});
  return Codec<std::vector<std::int64_t>>::encode(words);
}

std::map<TrialId, std::int64_t> Codec<std::map<TrialId, std::int64_t>>::decode(std::string_view blob) {
  const std::vector<std::int64_t> words = Codec<std::vector<std::int64_t>>::decode(blob);
  std::map<TrialId, std::int64_t> numbers;
  for (std::size_t i = 1; i < words.size(); i += 2) numbers[TrialId{words[i - 1]}] = words[i];
  return numbers;
}

std::string Codec<std::vector<std::string>>::encode(const std::vector<std::string>& texts) {
  std::string blob;
  for (const std::string& text : texts) blob.append(text).push_back('\0');
  return blob;
}

std::vector<std::string> Codec<std::vector<std::string>>::decode(std::string_view blob) {
  std::vector<std::string> texts;
  std::istringstream all{std::string(blob)};
  for (std::string text; std::getline(all, text, '\0');) texts.push_back(text);
  return texts;
}

std::string MapCodec::encode(const std::map<std::string, std::string>& entries) {
  std::string blob;
  for (const auto& [name, value] : entries) blob.append(name + '\0').append(value + '\0');
  return blob;
}

std::map<std::string, std::string> MapCodec::decode(std::string_view blob) {
  std::map<std::string, std::string> entries;
  std::istringstream texts{std::string(blob)};
  for (std::string name; std::getline(texts, name, '\0');) std::getline(texts, entries[name], '\0');
  return entries;
}

}  // namespace ratchet::store
