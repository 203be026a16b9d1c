#include "store/codecs.hpp"

#include <endian.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "json/writer.hpp"

namespace ratchet::store {
namespace {

using ManifestCodec = Codec<std::shared_ptr<const Manifest>>;
using Words = std::array<std::uint64_t, 4>;

[[noreturn]] void refuse(const std::string& problem) {
  throw std::runtime_error("the experiment's database has a damaged list of a checkpoint's files: " +
                           problem);
}

}  // namespace

std::string ManifestCodec::encode(const std::shared_ptr<const Manifest>& manifest) {
  std::string blob;
  for (const ManifestEntry& entry : *manifest) {
    const Words words = {htole64(static_cast<std::uint64_t>(entry.kind)), htole64(entry.size),
                         htole64(entry.hash.high), htole64(entry.hash.low)};
    blob.append(reinterpret_cast<const char*>(words.data()), sizeof words).append(entry.path).push_back('\0');
  }
  return blob;
}

std::shared_ptr<const Manifest> ManifestCodec::decode(std::string_view blob) {
  Manifest manifest;
  while (!blob.empty()) {
    Words words{};
    const std::size_t end = blob.find('\0', sizeof words);
    if (end == std::string_view::npos) refuse("it is cut short");
    std::memcpy(words.data(), blob.data(), sizeof words);
    manifest.push_back({.path = std::string(blob.substr(sizeof words, end - sizeof words)),
                        .kind = static_cast<ManifestEntry::Kind>(le64toh(words[0])),
                        .size = le64toh(words[1]),
                        .hash = {le64toh(words[2]), le64toh(words[3])}});
    blob.remove_prefix(end + 1);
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

}  // namespace ratchet::store
