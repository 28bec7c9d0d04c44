// ScaLAPACK's product on the local arrays of quoin's matrices. It has no header of its own.
#pragma once

#include <quoin/mpi.hpp>

// clang-format off
extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
#define SCALAPACK_GEMM(name, T)                                                                    \
  void name(const char* op_a, const char* op_b, const int* m, const int* n, const int* k,          \
            const T* alpha, const T* a, const int* a_row, const int* a_column, const int* a_layout, \
            const T* b, const int* b_row, const int* b_column, const int* b_layout,                 \
            const T* beta, T* c, const int* c_row, const int* c_column, const int* c_layout);
SCALAPACK_GEMM(psgemm_, float)
SCALAPACK_GEMM(pdgemm_, double)
#undef SCALAPACK_GEMM
}
// clang-format on

class Scalapack {
 public:
  Scalapack(MPI_Comm comm, const quoin::mpi::Grid& grid) : context_(Csys2blacs_handle(comm)) {
    Cblacs_gridinit(&context_, "Row", grid.rows(), grid.columns());
  }
  Scalapack(const Scalapack&) = delete;
  Scalapack& operator=(const Scalapack&) = delete;
  ~Scalapack() { Cblacs_gridexit(context_); }

  /// A copy whose local part is column-major, as ScaLAPACK needs.
  template <class T>
  static quoin::mpi::Matrix<T> by_columns(const quoin::mpi::Matrix<T>& x) {
    return {x.local().transpose(0, 1).clone().transpose(0, 1), x.shape(), x.grid(), x.block()};
  }

  /// c = alpha * a @ b + beta * c
  template <class T>
  void gemm(T alpha, const quoin::mpi::Matrix<T>& a, const quoin::mpi::Matrix<T>& b, T beta,
            const quoin::mpi::Matrix<T>& c) const {
    const int m = narrow(a.shape()[0]), n = narrow(b.shape()[1]), k = narrow(a.shape()[1]), one = 1;
    std::get<std::is_same_v<T, float> ? 0 : 1>(std::pair(&psgemm_, &pdgemm_))(
        "N", "N", &m, &n, &k, &alpha, a.local().data(), &one, &one, descriptor(a).data(),
        b.local().data(), &one, &one, descriptor(b).data(), &beta, c.local().data(), &one, &one,
        descriptor(c).data());
  }

 private:
  static int narrow(std::int64_t value) { return static_cast<int>(value); }

  template <class T>
  std::array<int, 9> descriptor(const quoin::mpi::Matrix<T>& x) const {
    const int block = narrow(x.block());
    return {1, context_, narrow(x.shape()[0]),          narrow(x.shape()[1]), block, block,
            0, 0,        narrow(x.local().strides()[1])};
  }

  int context_;
};
