#pragma once

#include <cstdint>

namespace ratchet::schedulers {

/// The highest rung at which a trial was judged. It passed all those below, so this is enough to repeat
/// every decision after a rollback.
struct Standing {
  std::int32_t rung = -1;
  bool passed = true;
  std::int64_t iteration = 0;  ///< of the result that was judged; above the rung's if the objective came late

  static void fields(auto& self, auto& archive) { archive(self.rung, self.passed, self.iteration); }
};

}  // namespace ratchet::schedulers
