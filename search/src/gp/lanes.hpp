#pragma once

// The model's hot loops are compiled for each width of vector, and the widest that the processor has is
// chosen at run time. No sum crosses lanes and no multiply is fused with an add, so all widths give the same
// bits.
namespace ratchet::search::gp {

/// Calls `loop.operator()<N>()`, where N is the number of doubles in a vector.
#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx512f"), gnu::flatten]] void in_eight_lanes(const Loop& loop) {
  loop.template operator()<8>();
}

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] void in_four_lanes(const Loop& loop) {
  loop.template operator()<4>();
}
#endif

/// Tests lower it, to compare the widths.
inline thread_local int most_lanes = 8;

template <class Loop>
void in_lanes(const Loop& loop) {
#ifdef __x86_64__
  if (most_lanes >= 8 && __builtin_cpu_supports("avx512f")) return in_eight_lanes(loop);
  if (most_lanes >= 4 && __builtin_cpu_supports("avx2")) return in_four_lanes(loop);
#endif
  loop.template operator()<2>();
}

}  // namespace ratchet::search::gp
