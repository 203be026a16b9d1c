#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <ratchet/searcher.hpp>

namespace ratchet::search {

// The space must have no problems.
std::unique_ptr<Searcher> make_random(const Space& space, std::uint64_t seed);
std::unique_ptr<Searcher> make_sobol(const Space& space, std::uint64_t seed);
std::unique_ptr<Searcher> make_grid(const Space& space);
std::unique_ptr<Searcher> make_bayes(const Space& space, std::uint64_t seed);
std::unique_ptr<Searcher> make_tpe(const Space& space, std::uint64_t seed);

/// Suggests the configs of `first` that have not been tried, and then what `rest` does.
std::unique_ptr<Searcher> with_first(const std::vector<Config>& first, const Space& space, std::uint64_t seed,
                                     std::unique_ptr<Searcher> rest);

}  // namespace ratchet::search
