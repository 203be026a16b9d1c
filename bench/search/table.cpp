#include "table.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <sstream>

#include <yaml-cpp/yaml.h>

namespace ratchet::bench {
namespace {

Parameter parameter_from(const std::string& name, const YAML::Node& node) {
  const auto type = node["type"].as<std::string>();
  const bool log = node["log"].as<bool>(false);
  if (type == "float") return {name, Float{node["low"].as<double>(), node["high"].as<double>(), log}};
  if (type == "int") return {name, Int{node["low"].as<std::int64_t>(), node["high"].as<std::int64_t>(), log}};
  Choice choice;
  for (const auto& value : node["values"]) choice.values.emplace_back(value.as<std::string>());
  return {name, choice};
}

std::vector<std::string> cells_of(const std::string& line) {
  std::vector<std::string> cells;
  std::istringstream stream(line.substr(0, line.find('\r')));
  for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
  return cells;
}

double sign_of(const YAML::Node& mode) { return mode.as<std::string>() == "min" ? 1 : -1; }

/// The losses in the columns `prefix`1, `prefix`2 and so on.
std::vector<double> numbered(const std::map<std::string, std::string>& row, const std::string& prefix,
                             double sign) {
  std::vector<double> losses;
  for (auto cell = row.find(prefix + '1'); cell != row.end();
       cell = row.find(prefix + std::to_string(losses.size() + 1)))
    losses.push_back(sign * std::stod(cell->second));
  return losses;
}

double position(const auto& range, double value) {
  const auto scaled = [&](auto number) { return range.log ? std::log(number) : static_cast<double>(number); };
  return (scaled(value) - scaled(range.low)) / (scaled(range.high) - scaled(range.low));
}

}  // namespace

std::set<std::filesystem::path> tables_in(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".csv") files.insert(entry.path());
  }
  return files;
}

std::vector<RecordedConfigs::Row> RecordedConfigs::read(const std::filesystem::path& csv,
                                                        const std::filesystem::path& meta) {
  const YAML::Node space = YAML::LoadFile(meta)["space"];
  for (const auto& entry : space)
    space_.parameters.push_back(parameter_from(entry.first.as<std::string>(), entry.second));
  std::ifstream file(csv);
  std::string line;
  std::getline(file, line);
  const std::vector<std::string> names = cells_of(line);
  std::vector<Row> rows;
  while (std::getline(file, line)) {
    Row& row = rows.emplace_back();
    for (const std::string& cell : cells_of(line)) row.emplace(names.at(row.size()), cell);
    Config config;
    for (const Parameter& parameter : space_.parameters) {
      std::string cell = row.at(parameter.name);
      if (cell == "True" || cell == "False") cell = cell == "True" ? "true" : "false";
      config.set(parameter.name,
                 std::holds_alternative<Choice>(parameter.domain) ? Value(cell) : Value(std::stod(cell)));
    }
    points_.push_back(encode(config));
  }
  return rows;
}

Table::Table(const std::filesystem::path& csv) {
  const std::filesystem::path meta = std::filesystem::path(csv).replace_extension(".yaml");
  const double sign = sign_of(YAML::LoadFile(meta)["mode"]);
  std::vector<double> bests;
  for (const Row& row : read(csv, meta))
    bests.push_back(std::ranges::min(curves_.emplace_back(numbered(row, "", sign))));
  std::ranges::sort(bests);
  best_ = bests.at(0);
  median_ = (bests[(bests.size() - 1) / 2] + bests[bests.size() / 2]) / 2;
}

ResultTable::ResultTable(const std::filesystem::path& csv) {
  const std::filesystem::path file = std::filesystem::path(csv).replace_extension(".json");
  const YAML::Node meta = YAML::LoadFile(file);
  limit_ = meta["limit"].as<double>(0);
  for (const Row& row : read(csv, file)) {
    std::vector<double>& losses = losses_.emplace_back();
    for (const auto& objective : meta["objectives"]) {
      const auto name = objective.first.as<std::string>();
      is_noisy_ = !row.contains(name);
      if (is_noisy_) {
        losses = numbered(row, name + '.', sign_of(objective.second));
      } else {
        losses.push_back(sign_of(objective.second) * std::stod(row.at(name)));
      }
    }
  }
}

std::vector<double> RecordedConfigs::encode(const Config& config) const {
  std::vector<double> point;
  for (const auto& [name, domain, when, was] : space_.parameters) {
    if (const auto* choice = std::get_if<Choice>(&domain)) {
      for (const Value& value : choice->values)
        point.push_back(value == config.at(name) ? std::sqrt(0.5) : 0);
    } else if (const auto* whole = std::get_if<Int>(&domain)) {
      point.push_back(position(*whole, config.get<double>(name)));
    } else {
      point.push_back(position(std::get<Float>(domain), config.get<double>(name)));
    }
  }
  return point;
}

std::size_t RecordedConfigs::nearest(const Config& config, const std::vector<bool>& used) const {
  const std::vector<double> point = encode(config);
  std::pair<double, std::size_t> found{std::numeric_limits<double>::infinity(), 0};
  for (std::size_t row = 0; row < rows(); ++row) {
    if (row < used.size() && used[row]) continue;
    double distance = 0;
    for (std::size_t i = 0; i < point.size(); ++i)
      distance += (point[i] - points_[row][i]) * (point[i] - points_[row][i]);
    found = std::min(found, {distance, row});
  }
  return found.second;
}

}  // namespace ratchet::bench
