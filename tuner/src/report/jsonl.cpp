#include "report/export.hpp"
#include "report/json.hpp"
#include "report/results.hpp"

namespace ratchet::report {

void results_jsonl(const store::Folder& /*folder*/, store::Reader& reader, std::ostream& out) {
  export_lines(reader, out, std::identity{},
               [](std::string& text, std::int64_t trial, const std::string& config, const Result& result) {
                 text += '{';
                 member(text, "trial", trial);
                 member(text, "iteration", result.iteration);
                 member(text, "config", Json{config});
                 member(text, "metrics", metrics_of(result));
                 text += "}\n";
               });
}

}  // namespace ratchet::report
