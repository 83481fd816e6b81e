#include "backends/cpu/steps/eigen.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <limits>

namespace kerata::backends::cpu::eigen {
namespace {

using Eigen::MatrixXd;

template <class T = float>
auto elements(const Matrix& matrix) {
  using Stored = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<Stored>(static_cast<T*>(matrix.data), matrix.rows, matrix.columns);
}

MatrixXd load(const Matrix& from) { return elements(from).cast<double>(); }
void store(const MatrixXd& from, const Matrix& to) { elements(to) = from.cast<float>(); }

void store_nan(Matrices results) {
  for (const Matrix& result : results) elements(result).fill(std::numeric_limits<float>::quiet_NaN());
}

struct PivotedLu : Eigen::PartialPivLU<MatrixXd> {
  using PartialPivLU::PartialPivLU;
  const auto& pivots() const { return m_rowsTranspositions.indices(); }
};

}  // namespace

void cholesky(Matrices matrices) {
  const Eigen::LLT<MatrixXd> llt(load(matrices[0]));
  MatrixXd l = llt.matrixLLT();
  if (llt.info() != Eigen::Success || !(l.diagonal().array() > 0).all())
    l.fill(std::numeric_limits<double>::quiet_NaN());
  store(l.triangularView<Eigen::Lower>(), matrices[1]);
}

void solve_lower(Matrices matrices) {
  const MatrixXd a = load(matrices[0]);
  MatrixXd x = load(matrices[1]);
  a.triangularView<Eigen::Lower>().solveInPlace(x);
  store(x, matrices[2]);
}

void lu(Matrices matrices) {
  const PivotedLu factors(load(matrices[0]));
  store(factors.matrixLU(), matrices[1]);
  const auto& places = factors.permutationP().indices();
  for (int row = 0; row < places.size(); ++row) {
    elements<std::int32_t>(matrices[2])(row, 0) = factors.pivots()[row];
    elements<std::int32_t>(matrices[3])(places[row], 0) = row;
  }
}

void qr(Matrices matrices) {
  const Eigen::HouseholderQR<MatrixXd> factors(load(matrices[0]));
  MatrixXd q = MatrixXd::Identity(matrices[1].rows, matrices[1].columns);
  q.applyOnTheLeft(factors.householderQ());
  store(q, matrices[1]);
  store(factors.matrixQR().topRows(matrices[2].rows).triangularView<Eigen::Upper>(), matrices[2]);
}

void eigh(Matrices matrices) {
  const MatrixXd x = load(matrices[0]);
  if (!x.allFinite()) return store_nan(matrices.subspan(1));
  const Eigen::SelfAdjointEigenSolver<MatrixXd> pairs(x);
  if (pairs.info() != Eigen::Success) return store_nan(matrices.subspan(1));
  store(pairs.eigenvalues().transpose(), matrices[1]);
  store(pairs.eigenvectors(), matrices[2]);
}

void svd(Matrices matrices) {
  const MatrixXd x = load(matrices[0]);
  if (!x.allFinite()) return store_nan(matrices.subspan(1));
  const Eigen::BDCSVD<MatrixXd, Eigen::ComputeThinU | Eigen::ComputeThinV> triples(x);
  if (triples.info() != Eigen::Success) return store_nan(matrices.subspan(1));
  store(triples.matrixU(), matrices[1]);
  store(triples.singularValues().transpose(), matrices[2]);
  store(triples.matrixV(), matrices[3]);
}

}  // namespace kerata::backends::cpu::eigen
