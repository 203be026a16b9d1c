#include "gp/triangles.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "gp/kernel.hpp"
#include "gp/lanes.hpp"

namespace ratchet::search::gp {
namespace {

constexpr Index kRows = 8;

/// Eight rows of a matrix, so that a product reads memory in order.
using Strip = Eigen::Matrix<double, kRows, Eigen::Dynamic>;
using Block = Eigen::Matrix<double, kRows, kRows>;

template <int kLanes>
struct Lanes {
  [[gnu::vector_size(kLanes * sizeof(double))]] double all;
};

/// Doubles at any address. With AVX2, GCC makes a `memcpy` of them in two halves, and reading those as one
/// vector stalls the processor.
template <int kLanes>
struct [[gnu::packed, gnu::may_alias]] StoredLanes {
  [[gnu::vector_size(kLanes * sizeof(double))]] double all;
};

Index padded(Index size) { return (size + kRows - 1) / kRows * kRows; }

/// Of a lower triangle, each up to its diagonal block. The identity fills the last one.
std::vector<Strip> strips_of(const Eigen::Ref<const MatrixXd>& lower) {
  std::vector<Strip> strips;
  for (Index first = 0; first < lower.rows(); first += kRows) {
    Strip& strip = strips.emplace_back(kRows, first + kRows);
    if (const Index rows = lower.rows() - first; rows >= kRows) {
      strip = lower.block<kRows, Eigen::Dynamic>(first, 0, kRows, first + kRows);
    } else {
      strip.setZero();
      strip.rightCols<kRows>().setIdentity();
      strip.topLeftCorner(rows, lower.cols()) = lower.bottomRows(rows);
    }
  }
  return strips;
}

/// Takes from a block the product of `count` columns of one strip and the transpose of those of another.
template <int kLanes>
void subtract_product(double* block, const double* left, const double* right, Index count) {
  constexpr int kParts = kRows / kLanes;
  // As many columns at a time as there are lanes keep eight sums in registers.
  for (Index first = 0; first < kRows; first += kLanes) {
    std::array<Lanes<kLanes>, kRows> sums;
    std::memcpy(sums.data(), block + first * kRows, sizeof sums);
    for (Index column = 0; column < count; ++column) {
#pragma GCC unroll 8
      for (Index at = 0; at < kRows; ++at) {
        const auto* parts = reinterpret_cast<const StoredLanes<kLanes>*>(left + column * kRows);
        sums[at].all -= parts[at % kParts].all * right[column * kRows + first + at / kParts];
      }
    }
    std::memcpy(block + first * kRows, sums.data(), sizeof sums);
  }
}

/// Multiplies the columns of `strip` from `from` to `to` by the inverse of the factor's transpose. Those
/// before are zero.
void solve(Strip& strip, const std::vector<Strip>& factor, Index from, Index to) {
  in_lanes([&]<int kLanes>() {
    for (Index first = from; first < to; first += kRows) {
      const double* rows = factor[static_cast<std::size_t>(first / kRows)].data();
      double* __restrict block = strip.data() + first * kRows;
      subtract_product<kLanes>(block, strip.data() + from * kRows, rows + from * kRows, first - from);
      const double* __restrict diagonal = rows + first * kRows;
      for (Index column = 0; column < kRows; ++column) {
        std::array<double, kRows> solved;
        const double scale = 1 / diagonal[column * kRows + column];
        for (Index row = 0; row < kRows; ++row) solved[row] = block[column * kRows + row] *= scale;
        for (Index later = column + 1; later < kRows; ++later) {
          for (Index row = 0; row < kRows; ++row)
            block[later * kRows + row] -= solved[row] * diagonal[column * kRows + later];
        }
      }
    }
  });
}

void subtract_product(double* block, const Strip& left, const Strip& right, Index from, Index to) {
  in_lanes([&]<int kLanes>() {
    subtract_product<kLanes>(block, left.data() + from * kRows, right.data() + from * kRows, to - from);
  });
}

bool factorise(std::vector<Strip>& strips) {
  for (Strip& strip : strips) {
    const Index first = strip.cols() - kRows;
    solve(strip, strips, 0, first);
    auto block = strip.rightCols<kRows>();
    subtract_product(block.data(), strip, strip, 0, first);
    for (Index column = 0; column < kRows; ++column) {
      if (!(block(column, column) > 0)) return false;
      block.col(column).head(column).setZero();
      block.col(column) /= std::sqrt(block(column, column));
      for (Index later = column + 1; later < kRows; ++later)
        block.col(later) -= block(later, column) * block.col(column);
    }
  }
  return true;
}

}  // namespace

MatrixXd cholesky(const MatrixXd& matrix) {
  const Index size = matrix.rows();
  for (double jitter = 0; jitter < 1e6; jitter = std::max(jitter, kJitter) * 100) {
    std::vector<Strip> strips = strips_of(matrix);
    for (Strip& strip : strips) strip.rightCols<kRows>().diagonal().array() += jitter;
    if (!factorise(strips)) continue;
    MatrixXd factor = MatrixXd::Zero(size, size);
    for (const Strip& strip : strips) {
      const Index first = strip.cols() - kRows;
      const Index end = std::min(strip.cols(), size);
      factor.block(first, 0, end - first, end) = strip.topLeftCorner(end - first, end);
    }
    return factor;
  }
  throw std::logic_error("a covariance matrix is not positive definite");
}

ArrayXd whitened_squares(const Eigen::Ref<const MatrixXd>& factor, const MatrixXd& columns) {
  const std::vector<Strip> strips = strips_of(factor);
  ArrayXd squares(columns.cols());
  Strip strip(kRows, padded(factor.rows()));
  for (Index first = 0; first < columns.cols(); first += kRows) {
    const Index count = std::min(kRows, columns.cols() - first);
    strip.setZero();
    strip.topLeftCorner(count, columns.rows()) = columns.middleCols(first, count).transpose();
    solve(strip, strips, 0, strip.cols());
    squares.segment(first, count) = strip.rowwise().squaredNorm().eval().head(count);
  }
  return squares;
}

MatrixXd inverse_from(const MatrixXd& factor) {
  const std::vector<Strip> strips = strips_of(factor);
  const Index size = padded(factor.rows());
  std::vector<Strip> upper;  // the transpose of the factor's inverse
  MatrixXd inverse = MatrixXd::Zero(size, size);
  for (Index first = 0; first < size; first += kRows) {
    Strip& strip = upper.emplace_back(Strip::Zero(kRows, size));
    strip.middleCols<kRows>(first).setIdentity();
    solve(strip, strips, first, size);
    for (Index column = 0; column <= first; column += kRows) {
      Block block = Block::Zero();
      subtract_product(block.data(), strip, upper[static_cast<std::size_t>(column / kRows)], first, size);
      inverse.block<kRows, kRows>(first, column) = -block;
    }
  }
  return inverse.topLeftCorner(factor.rows(), factor.rows());
}

}  // namespace ratchet::search::gp
