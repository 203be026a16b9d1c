#include "json/writer.hpp"
#include "report/export.hpp"
#include "report/marks.hpp"
#include "report/metrics.hpp"
#include "report/results.hpp"

namespace ratchet::report {
namespace {

void append_result(json::Writer& out, const Marks& marks, std::int64_t trial, const std::string& config,
                   const Result& result) {
  out.begin_object();
  member(out, "trial", trial);
  member(out, "iteration", result.iteration);
  member(out, "config", json::Raw{config});
  member(out, "metrics", metrics_of(result));
  for (std::size_t index = 0; const Value& mark : marks.of(TrialId{trial}, result))
    member(out, marks.names()[index++], json::Raw{mark.to_json()});
  out.end_object();
}

}  // namespace

void results_jsonl(const store::Folder& /*folder*/, store::Reader& reader, std::ostream& out) {
  const Marks marks(reader);
  export_lines(reader, out, std::identity{},
               [&](std::string& text, std::int64_t trial, const std::string& config, const Result& result) {
                 json::Writer line(std::move(text));
                 append_result(line, marks, trial, config, result);
                 text = line.take() + '\n';
               });
}

void results_json(const store::Folder& /*folder*/, store::Reader& reader, std::ostream& out) {
  const Marks marks(reader);
  json::Writer array;
  array.begin_array();
  export_lines(reader, out, std::identity{},
               [&](std::string& text, std::int64_t trial, const std::string& config, const Result& result) {
                 array.wrap();
                 append_result(array, marks, trial, config, result);
                 text += array.take();
               });
  array.end_array();
  out << array.take() << '\n';
}

}  // namespace ratchet::report
