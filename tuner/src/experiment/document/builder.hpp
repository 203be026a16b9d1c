#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>

#include "experiment/document/parse.hpp"

namespace ratchet::document {

/// Makes a tree from the parser's events. yaml-cpp's own tree has no limits, merge keys or check for
/// duplicates, and may have cycles.
class Builder final : public YAML::EventHandler {
 public:
  Builder(Place start, Errors& errors, const Limits& limits);

  /// Null until a document has had a value.
  const NodePtr& root() const { return root_; }
  Place place(const YAML::Mark& mark) const;
  /// Of the last event: a hint to where something began that never ended.
  const Place& last_place() const { return last_; }
  const Place& innermost_open() const { return open_.empty() ? last_ : open_.back().node.place; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override;
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override;
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override;
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override;
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override;
  void OnMapEnd() override { close(); }

 private:
  /// What a node would take if its aliases were written out.
  struct Size {
    std::size_t values = 0;
    std::size_t text = 0;
    std::size_t depth = 0;
  };

  struct Built {
    NodePtr node;
    Size size;
  };

  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Size size;
    NodePtr key;  ///< waits for its value
    std::unordered_map<std::string, int> key_lines;
  };

  void check_tag(const std::string& tag);
  void count(const Size& size);
  void open(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor);
  void close();
  void attach(const Built& built, YAML::anchor_t anchor);
  void add_entry(Open& map, const Node& key, NodePtr value);
  void merge(Open& map);

  Place start_;
  Place last_;
  Errors& errors_;
  Limits limits_;
  Size total_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Built> anchors_;
  NodePtr root_;
};

}  // namespace ratchet::document
