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

double position(const auto& range, double value) {
  const auto scaled = [&](auto number) { return range.log ? std::log(number) : static_cast<double>(number); };
  return (scaled(value) - scaled(range.low)) / (scaled(range.high) - scaled(range.low));
}

}  // namespace

Table::Table(const std::filesystem::path& csv) {
  const YAML::Node meta = YAML::LoadFile(std::filesystem::path(csv).replace_extension(".yaml"));
  for (const auto& entry : meta["space"])
    space_.parameters.push_back(parameter_from(entry.first.as<std::string>(), entry.second));
  const double sign = meta["mode"].as<std::string>() == "min" ? 1 : -1;

  std::ifstream file(csv);
  std::string line;
  std::getline(file, line);
  const std::vector<std::string> names = cells_of(line);
  const auto column = [&](const std::string& name) { return std::ranges::find(names, name) - names.begin(); };
  std::vector<double> bests;
  while (std::getline(file, line)) {
    const std::vector<std::string> cells = cells_of(line);
    Config config;
    for (const Parameter& parameter : space_.parameters) {
      const std::string& cell = cells.at(column(parameter.name));
      config.set(parameter.name,
                 std::holds_alternative<Choice>(parameter.domain) ? Value(cell) : Value(std::stod(cell)));
    }
    points_.push_back(encode(config));
    auto& curve = curves_.emplace_back(1, sign * std::stod(cells.at(column("1"))));
    for (std::size_t cell = column("1") + 1; cell < cells.size(); ++cell)
      curve.push_back(sign * std::stod(cells[cell]));
    bests.push_back(std::ranges::min(curve));
  }
  std::ranges::sort(bests);
  best_ = bests.at(0);
  median_ = (bests[(bests.size() - 1) / 2] + bests[bests.size() / 2]) / 2;
}

std::vector<double> Table::encode(const Config& config) const {
  std::vector<double> point;
  for (const auto& [name, domain, when] : space_.parameters) {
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

std::size_t Table::nearest(const Config& config, const std::vector<bool>& used) const {
  const std::vector<double> point = encode(config);
  std::pair<double, std::size_t> found{std::numeric_limits<double>::infinity(), 0};
  for (std::size_t row = 0; row < rows(); ++row) {
    if (used[row]) continue;
    double distance = 0;
    for (std::size_t i = 0; i < point.size(); ++i)
      distance += (point[i] - points_[row][i]) * (point[i] - points_[row][i]);
    found = std::min(found, {distance, row});
  }
  return found.second;
}

}  // namespace ratchet::bench
