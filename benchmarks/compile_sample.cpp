// The file that compile_time.cpp compiles.
#if defined(WITH_EIGEN)
#include <Eigen/Dense>

Eigen::MatrixXf multiply(const Eigen::MatrixXf& a, const Eigen::MatrixXf& b) { return a * b; }
#else
#include <quoin/quoin.hpp>

quoin::Tensor<float> multiply(const quoin::Tensor<float>& a, const quoin::Tensor<float>& b) {
  return gemm(a, b);
}
#endif
