// The templates that clblast.h declares, on quoin::blas.
#pragma once

#include "arguments.hpp"

namespace clblast {

using namespace quoin::clblast_api;
using quoin::OpenCL;
namespace blas = quoin::blas;
namespace detail = quoin::detail;

template <class T>
StatusCode Rot(size_t n, cl_mem x_buffer, size_t x_offset, size_t x_inc, cl_mem y_buffer,
               size_t y_offset, size_t y_inc, T cos, T sin, cl_command_queue* queue,
               cl_event* event) {
  return call(type_of<T>,
              {{of_x, x_buffer, x_offset, x_inc, n}, {of_y, y_buffer, y_offset, y_inc, n}}, queue,
              event, [&](const OpenCL& gpu) {
                blas::rot(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                          at<T>(y_buffer, y_offset), ours(y_inc), cos, sin);
              });
}

template <class T>
StatusCode Swap(size_t n, cl_mem x_buffer, size_t x_offset, size_t x_inc, cl_mem y_buffer,
                size_t y_offset, size_t y_inc, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {{of_x, x_buffer, x_offset, x_inc, n}, {of_y, y_buffer, y_offset, y_inc, n}}, queue,
              event, [&](const OpenCL& gpu) {
                blas::swap(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                           at<T>(y_buffer, y_offset), ours(y_inc));
              });
}

template <class T>
StatusCode Copy(size_t n, cl_mem x_buffer, size_t x_offset, size_t x_inc, cl_mem y_buffer,
                size_t y_offset, size_t y_inc, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {{of_x, x_buffer, x_offset, x_inc, n}, {of_y, y_buffer, y_offset, y_inc, n}}, queue,
              event, [&](const OpenCL& gpu) {
                blas::copy(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                           at<T>(y_buffer, y_offset), ours(y_inc));
              });
}

template <class T>
StatusCode Scal(size_t n, T alpha, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>, {{of_x, x_buffer, x_offset, x_inc, n}}, queue, event,
              [&](const OpenCL& gpu) {
                blas::scal(gpu, ours(n), number(alpha), at<T>(x_buffer, x_offset), ours(x_inc));
              });
}

template <class T>
StatusCode Axpy(size_t n, T alpha, cl_mem x_buffer, size_t x_offset, size_t x_inc, cl_mem y_buffer,
                size_t y_offset, size_t y_inc, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {{of_x, x_buffer, x_offset, x_inc, n}, {of_y, y_buffer, y_offset, y_inc, n}}, queue,
              event, [&](const OpenCL& gpu) {
                blas::axpy(gpu, ours(n), number(alpha), at<T>(x_buffer, x_offset), ours(x_inc),
                           at<T>(y_buffer, y_offset), ours(y_inc));
              });
}

template <class T>
StatusCode Dot(size_t n, cl_mem dot_buffer, size_t dot_offset, cl_mem x_buffer, size_t x_offset,
               size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
               cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {{of_x, x_buffer, x_offset, x_inc, n},
               {of_y, y_buffer, y_offset, y_inc, n},
               result(dot_buffer, dot_offset)},
              queue, event, [&](const OpenCL& gpu) {
                blas::dot(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                          at<T>(y_buffer, y_offset), ours(y_inc), at<T>(dot_buffer, dot_offset));
              });
}

template <class T>
StatusCode Dotu(size_t n, cl_mem dot_buffer, size_t dot_offset, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {{of_x, x_buffer, x_offset, x_inc, n},
               {of_y, y_buffer, y_offset, y_inc, n},
               result(dot_buffer, dot_offset)},
              queue, event, [&](const OpenCL& gpu) {
                blas::dotu(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                           at<T>(y_buffer, y_offset), ours(y_inc), at<T>(dot_buffer, dot_offset));
              });
}

template <class T>
StatusCode Dotc(size_t n, cl_mem dot_buffer, size_t dot_offset, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {{of_x, x_buffer, x_offset, x_inc, n},
               {of_y, y_buffer, y_offset, y_inc, n},
               result(dot_buffer, dot_offset)},
              queue, event, [&](const OpenCL& gpu) {
                blas::dotc(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                           at<T>(y_buffer, y_offset), ours(y_inc), at<T>(dot_buffer, dot_offset));
              });
}

template <class T>
StatusCode Nrm2(size_t n, cl_mem nrm2_buffer, size_t nrm2_offset, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>, {{of_x, x_buffer, x_offset, x_inc, n}, result(nrm2_buffer, nrm2_offset)},
              queue, event, [&](const OpenCL& gpu) {
                blas::nrm2(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                           real_part_at<T>(nrm2_buffer, nrm2_offset));
              });
}

template <class T>
StatusCode Asum(size_t n, cl_mem asum_buffer, size_t asum_offset, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>, {{of_x, x_buffer, x_offset, x_inc, n}, result(asum_buffer, asum_offset)},
              queue, event, [&](const OpenCL& gpu) {
                blas::asum(gpu, ours(n), at<T>(x_buffer, x_offset), ours(x_inc),
                           real_part_at<T>(asum_buffer, asum_offset));
              });
}

template <class T>
StatusCode Sum(size_t n, cl_mem sum_buffer, size_t sum_offset, cl_mem x_buffer, size_t x_offset,
               size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>, {{of_x, x_buffer, x_offset, x_inc, n}, result(sum_buffer, sum_offset)},
              queue, event, [&](const OpenCL& gpu) {
                using Memory = blas::Buffer<Element<T>>;
                detail::run_asum(
                    detail::reducing_routine<Memory, Memory, detail::FormulaProblem>("Sum", gpu),
                    false, ours(n), detail::vector_x(at<T>(x_buffer, x_offset), ours(x_inc)),
                    at<T>(sum_buffer, sum_offset));
              });
}

template <class T>
static StatusCode find_extreme(bool wants_smallest, bool takes_magnitude, size_t n,
                               cl_mem index_buffer, size_t index_offset, cl_mem x_buffer,
                               size_t x_offset, size_t x_inc, cl_command_queue* queue,
                               cl_event* event) {
  using Place = blas::Buffer<std::uint32_t>;
  return call(
      type_of<T>,
      {{of_x, x_buffer, x_offset, x_inc, n},
       result(index_buffer, index_offset, sizeof(std::uint32_t))},
      queue, event, [&](const OpenCL& gpu) {
        detail::run_iamax(
            detail::reducing_routine<blas::Buffer<Element<T>>, Place, detail::ExtremeProblem>(
                "Amax", gpu),
            wants_smallest, takes_magnitude || detail::Complex<T>, ours(n),
            detail::vector_x(at<T>(x_buffer, x_offset), ours(x_inc)),
            Place{index_buffer, ours(index_offset)});
      });
}

template <class T>
StatusCode Amax(size_t n, cl_mem imax_buffer, size_t imax_offset, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return find_extreme<T>(false, true, n, imax_buffer, imax_offset, x_buffer, x_offset, x_inc, queue,
                         event);
}

template <class T>
StatusCode Amin(size_t n, cl_mem imin_buffer, size_t imin_offset, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return find_extreme<T>(true, true, n, imin_buffer, imin_offset, x_buffer, x_offset, x_inc, queue,
                         event);
}

template <class T>
StatusCode Max(size_t n, cl_mem imax_buffer, size_t imax_offset, cl_mem x_buffer, size_t x_offset,
               size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return find_extreme<T>(false, false, n, imax_buffer, imax_offset, x_buffer, x_offset, x_inc,
                         queue, event);
}

template <class T>
StatusCode Min(size_t n, cl_mem imin_buffer, size_t imin_offset, cl_mem x_buffer, size_t x_offset,
               size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return find_extreme<T>(true, false, n, imin_buffer, imin_offset, x_buffer, x_offset, x_inc, queue,
                         event);
}

template <class T>
StatusCode Gemv(Layout layout, Transpose a_transpose, size_t m, size_t n, T alpha, cl_mem a_buffer,
                size_t a_offset, size_t a_ld, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                T beta, cl_mem y_buffer, size_t y_offset, size_t y_inc, cl_command_queue* queue,
                cl_event* event) {
  const bool is_plain = a_transpose == Transpose::kNo;
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, m, n),
               {of_x, x_buffer, x_offset, x_inc, is_plain ? n : m},
               {of_y, y_buffer, y_offset, y_inc, is_plain ? m : n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::gemv(gpu, ours(layout), ours(a_transpose), ours(m), ours(n), number(alpha),
                           at<T>(a_buffer, a_offset), ours(a_ld), at<T>(x_buffer, x_offset),
                           ours(x_inc), number(beta), at<T>(y_buffer, y_offset), ours(y_inc));
              });
}

template <class T>
StatusCode Hemv(Layout layout, Triangle triangle, size_t n, T alpha, cl_mem a_buffer,
                size_t a_offset, size_t a_ld, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                T beta, cl_mem y_buffer, size_t y_offset, size_t y_inc, cl_command_queue* queue,
                cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n),
               {of_x, x_buffer, x_offset, x_inc, n},
               {of_y, y_buffer, y_offset, y_inc, n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::hemv(gpu, ours(layout), ours(triangle), ours(n), number(alpha),
                           at<T>(a_buffer, a_offset), ours(a_ld), at<T>(x_buffer, x_offset),
                           ours(x_inc), number(beta), at<T>(y_buffer, y_offset), ours(y_inc));
              });
}

template <class T>
StatusCode Symv(Layout layout, Triangle triangle, size_t n, T alpha, cl_mem a_buffer,
                size_t a_offset, size_t a_ld, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                T beta, cl_mem y_buffer, size_t y_offset, size_t y_inc, cl_command_queue* queue,
                cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n),
               {of_x, x_buffer, x_offset, x_inc, n},
               {of_y, y_buffer, y_offset, y_inc, n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::symv(gpu, ours(layout), ours(triangle), ours(n), number(alpha),
                           at<T>(a_buffer, a_offset), ours(a_ld), at<T>(x_buffer, x_offset),
                           ours(x_inc), number(beta), at<T>(y_buffer, y_offset), ours(y_inc));
              });
}

template <class T>
StatusCode Trmv(Layout layout, Triangle triangle, Transpose a_transpose, Diagonal diagonal,
                size_t n, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem x_buffer,
                size_t x_offset, size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return call(
      type_of<T>,
      {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n), {of_x, x_buffer, x_offset, x_inc, n}},
      queue, event, [&](const OpenCL& gpu) {
        blas::trmv(gpu, ours(layout), ours(triangle), ours(a_transpose), ours(diagonal), ours(n),
                   at<T>(a_buffer, a_offset), ours(a_ld), at<T>(x_buffer, x_offset), ours(x_inc));
      });
}

template <class T>
StatusCode Trsv(Layout layout, Triangle triangle, Transpose a_transpose, Diagonal diagonal,
                size_t n, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem x_buffer,
                size_t x_offset, size_t x_inc, cl_command_queue* queue, cl_event* event) {
  return call(
      type_of<T>,
      {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n), {of_x, x_buffer, x_offset, x_inc, n}},
      queue, event, [&](const OpenCL& gpu) {
        blas::trsv(gpu, ours(layout), ours(triangle), ours(a_transpose), ours(diagonal), ours(n),
                   at<T>(a_buffer, a_offset), ours(a_ld), at<T>(x_buffer, x_offset), ours(x_inc));
      });
}

template <class T>
StatusCode Ger(Layout layout, size_t m, size_t n, T alpha, cl_mem x_buffer, size_t x_offset,
               size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc, cl_mem a_buffer,
               size_t a_offset, size_t a_ld, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, m, n),
               {of_x, x_buffer, x_offset, x_inc, m},
               {of_y, y_buffer, y_offset, y_inc, n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::ger(gpu, ours(layout), ours(m), ours(n), number(alpha),
                          at<T>(x_buffer, x_offset), ours(x_inc), at<T>(y_buffer, y_offset),
                          ours(y_inc), at<T>(a_buffer, a_offset), ours(a_ld));
              });
}

template <class T>
StatusCode Geru(Layout layout, size_t m, size_t n, T alpha, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc, cl_mem a_buffer,
                size_t a_offset, size_t a_ld, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, m, n),
               {of_x, x_buffer, x_offset, x_inc, m},
               {of_y, y_buffer, y_offset, y_inc, n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::geru(gpu, ours(layout), ours(m), ours(n), number(alpha),
                           at<T>(x_buffer, x_offset), ours(x_inc), at<T>(y_buffer, y_offset),
                           ours(y_inc), at<T>(a_buffer, a_offset), ours(a_ld));
              });
}

template <class T>
StatusCode Gerc(Layout layout, size_t m, size_t n, T alpha, cl_mem x_buffer, size_t x_offset,
                size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc, cl_mem a_buffer,
                size_t a_offset, size_t a_ld, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, m, n),
               {of_x, x_buffer, x_offset, x_inc, m},
               {of_y, y_buffer, y_offset, y_inc, n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::gerc(gpu, ours(layout), ours(m), ours(n), number(alpha),
                           at<T>(x_buffer, x_offset), ours(x_inc), at<T>(y_buffer, y_offset),
                           ours(y_inc), at<T>(a_buffer, a_offset), ours(a_ld));
              });
}

template <class T>
StatusCode Her(Layout layout, Triangle triangle, size_t n, T alpha, cl_mem x_buffer,
               size_t x_offset, size_t x_inc, cl_mem a_buffer, size_t a_offset, size_t a_ld,
               cl_command_queue* queue, cl_event* event) {
  return call(
      type_of<std::complex<T>>,
      {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n), {of_x, x_buffer, x_offset, x_inc, n}},
      queue, event, [&](const OpenCL& gpu) {
        blas::her(gpu, ours(layout), ours(triangle), ours(n), alpha,
                  at<std::complex<T>>(x_buffer, x_offset), ours(x_inc),
                  at<std::complex<T>>(a_buffer, a_offset), ours(a_ld));
      });
}

template <class T>
StatusCode Syr(Layout layout, Triangle triangle, size_t n, T alpha, cl_mem x_buffer,
               size_t x_offset, size_t x_inc, cl_mem a_buffer, size_t a_offset, size_t a_ld,
               cl_command_queue* queue, cl_event* event) {
  return call(
      type_of<T>,
      {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n), {of_x, x_buffer, x_offset, x_inc, n}},
      queue, event, [&](const OpenCL& gpu) {
        blas::syr(gpu, ours(layout), ours(triangle), ours(n), number(alpha),
                  at<T>(x_buffer, x_offset), ours(x_inc), at<T>(a_buffer, a_offset), ours(a_ld));
      });
}

template <class T>
StatusCode Her2(Layout layout, Triangle triangle, size_t n, T alpha, cl_mem x_buffer,
                size_t x_offset, size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_command_queue* queue,
                cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n),
               {of_x, x_buffer, x_offset, x_inc, n},
               {of_y, y_buffer, y_offset, y_inc, n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::her2(gpu, ours(layout), ours(triangle), ours(n), number(alpha),
                           at<T>(x_buffer, x_offset), ours(x_inc), at<T>(y_buffer, y_offset),
                           ours(y_inc), at<T>(a_buffer, a_offset), ours(a_ld));
              });
}

template <class T>
StatusCode Syr2(Layout layout, Triangle triangle, size_t n, T alpha, cl_mem x_buffer,
                size_t x_offset, size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_command_queue* queue,
                cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, n),
               {of_x, x_buffer, x_offset, x_inc, n},
               {of_y, y_buffer, y_offset, y_inc, n}},
              queue, event, [&](const OpenCL& gpu) {
                blas::syr2(gpu, ours(layout), ours(triangle), ours(n), number(alpha),
                           at<T>(x_buffer, x_offset), ours(x_inc), at<T>(y_buffer, y_offset),
                           ours(y_inc), at<T>(a_buffer, a_offset), ours(a_ld));
              });
}

template <class T>
StatusCode Gemm(Layout layout, Transpose a_transpose, Transpose b_transpose, size_t m, size_t n,
                size_t k, T alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer,
                size_t b_offset, size_t b_ld, T beta, cl_mem c_buffer, size_t c_offset, size_t c_ld,
                cl_command_queue* queue, cl_event* event, cl_mem /*temp_buffer*/) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, m, k, a_transpose),
               matrix(of_b, b_buffer, b_offset, b_ld, layout, k, n, b_transpose),
               matrix(of_c, c_buffer, c_offset, c_ld, layout, m, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::gemm(gpu, ours(layout), ours(a_transpose), ours(b_transpose), ours(m),
                           ours(n), ours(k), number(alpha), at<T>(a_buffer, a_offset), ours(a_ld),
                           at<T>(b_buffer, b_offset), ours(b_ld), number(beta),
                           at<T>(c_buffer, c_offset), ours(c_ld));
              });
}

template <class T>
StatusCode Symm(Layout layout, Side side, Triangle triangle, size_t m, size_t n, T alpha,
                cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer, size_t b_offset,
                size_t b_ld, T beta, cl_mem c_buffer, size_t c_offset, size_t c_ld,
                cl_command_queue* queue, cl_event* event) {
  const size_t k = side == Side::kLeft ? m : n;
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, k, k),
               matrix(of_b, b_buffer, b_offset, b_ld, layout, m, n),
               matrix(of_c, c_buffer, c_offset, c_ld, layout, m, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::symm(gpu, ours(layout), ours(side), ours(triangle), ours(m), ours(n),
                           number(alpha), at<T>(a_buffer, a_offset), ours(a_ld),
                           at<T>(b_buffer, b_offset), ours(b_ld), number(beta),
                           at<T>(c_buffer, c_offset), ours(c_ld));
              });
}

template <class T>
StatusCode Hemm(Layout layout, Side side, Triangle triangle, size_t m, size_t n, T alpha,
                cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer, size_t b_offset,
                size_t b_ld, T beta, cl_mem c_buffer, size_t c_offset, size_t c_ld,
                cl_command_queue* queue, cl_event* event) {
  const size_t k = side == Side::kLeft ? m : n;
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, k, k),
               matrix(of_b, b_buffer, b_offset, b_ld, layout, m, n),
               matrix(of_c, c_buffer, c_offset, c_ld, layout, m, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::hemm(gpu, ours(layout), ours(side), ours(triangle), ours(m), ours(n),
                           number(alpha), at<T>(a_buffer, a_offset), ours(a_ld),
                           at<T>(b_buffer, b_offset), ours(b_ld), number(beta),
                           at<T>(c_buffer, c_offset), ours(c_ld));
              });
}

template <class T>
StatusCode Syrk(Layout layout, Triangle triangle, Transpose a_transpose, size_t n, size_t k,
                T alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, T beta, cl_mem c_buffer,
                size_t c_offset, size_t c_ld, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, k, a_transpose),
               matrix(of_c, c_buffer, c_offset, c_ld, layout, n, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::syrk(gpu, ours(layout), ours(triangle),
                           plain_or(blas::Op::transpose, a_transpose), ours(n), ours(k),
                           number(alpha), at<T>(a_buffer, a_offset), ours(a_ld), number(beta),
                           at<T>(c_buffer, c_offset), ours(c_ld));
              });
}

template <class T>
StatusCode Herk(Layout layout, Triangle triangle, Transpose a_transpose, size_t n, size_t k,
                T alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, T beta, cl_mem c_buffer,
                size_t c_offset, size_t c_ld, cl_command_queue* queue, cl_event* event) {
  return call(type_of<std::complex<T>>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, k, a_transpose),
               matrix(of_c, c_buffer, c_offset, c_ld, layout, n, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::herk(gpu, ours(layout), ours(triangle),
                           plain_or(blas::Op::conjugate_transpose, a_transpose), ours(n), ours(k),
                           alpha, at<std::complex<T>>(a_buffer, a_offset), ours(a_ld), beta,
                           at<std::complex<T>>(c_buffer, c_offset), ours(c_ld));
              });
}

template <class T>
StatusCode Syr2k(Layout layout, Triangle triangle, Transpose ab_transpose, size_t n, size_t k,
                 T alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer,
                 size_t b_offset, size_t b_ld, T beta, cl_mem c_buffer, size_t c_offset,
                 size_t c_ld, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, k, ab_transpose),
               matrix(of_b, b_buffer, b_offset, b_ld, layout, n, k, ab_transpose),
               matrix(of_c, c_buffer, c_offset, c_ld, layout, n, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::syr2k(gpu, ours(layout), ours(triangle),
                            plain_or(blas::Op::transpose, ab_transpose), ours(n), ours(k),
                            number(alpha), at<T>(a_buffer, a_offset), ours(a_ld),
                            at<T>(b_buffer, b_offset), ours(b_ld), number(beta),
                            at<T>(c_buffer, c_offset), ours(c_ld));
              });
}

template <class T, class U>
StatusCode Her2k(Layout layout, Triangle triangle, Transpose ab_transpose, size_t n, size_t k,
                 T alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer,
                 size_t b_offset, size_t b_ld, U beta, cl_mem c_buffer, size_t c_offset,
                 size_t c_ld, cl_command_queue* queue, cl_event* event) {
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, n, k, ab_transpose),
               matrix(of_b, b_buffer, b_offset, b_ld, layout, n, k, ab_transpose),
               matrix(of_c, c_buffer, c_offset, c_ld, layout, n, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::her2k(gpu, ours(layout), ours(triangle),
                            plain_or(blas::Op::conjugate_transpose, ab_transpose), ours(n), ours(k),
                            number(alpha), at<T>(a_buffer, a_offset), ours(a_ld),
                            at<T>(b_buffer, b_offset), ours(b_ld), beta, at<T>(c_buffer, c_offset),
                            ours(c_ld));
              });
}

template <class T>
StatusCode Trmm(Layout layout, Side side, Triangle triangle, Transpose a_transpose,
                Diagonal diagonal, size_t m, size_t n, T alpha, cl_mem a_buffer, size_t a_offset,
                size_t a_ld, cl_mem b_buffer, size_t b_offset, size_t b_ld, cl_command_queue* queue,
                cl_event* event) {
  const size_t k = side == Side::kLeft ? m : n;
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, k, k),
               matrix(of_b, b_buffer, b_offset, b_ld, layout, m, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::trmm(gpu, ours(layout), ours(side), ours(triangle), ours(a_transpose),
                           ours(diagonal), ours(m), ours(n), number(alpha),
                           at<T>(a_buffer, a_offset), ours(a_ld), at<T>(b_buffer, b_offset),
                           ours(b_ld));
              });
}

template <class T>
StatusCode Trsm(Layout layout, Side side, Triangle triangle, Transpose a_transpose,
                Diagonal diagonal, size_t m, size_t n, T alpha, cl_mem a_buffer, size_t a_offset,
                size_t a_ld, cl_mem b_buffer, size_t b_offset, size_t b_ld, cl_command_queue* queue,
                cl_event* event) {
  const size_t k = side == Side::kLeft ? m : n;
  return call(type_of<T>,
              {matrix(of_a, a_buffer, a_offset, a_ld, layout, k, k),
               matrix(of_b, b_buffer, b_offset, b_ld, layout, m, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::trsm(gpu, ours(layout), ours(side), ours(triangle), ours(a_transpose),
                           ours(diagonal), ours(m), ours(n), number(alpha),
                           at<T>(a_buffer, a_offset), ours(a_ld), at<T>(b_buffer, b_offset),
                           ours(b_ld));
              });
}

template <class T>
StatusCode GemmBatched(Layout layout, Transpose a_transpose, Transpose b_transpose, size_t m,
                       size_t n, size_t k, const T* alphas, cl_mem a_buffer,
                       const size_t* a_offsets, size_t a_ld, cl_mem b_buffer,
                       const size_t* b_offsets, size_t b_ld, const T* betas, cl_mem c_buffer,
                       const size_t* c_offsets, size_t c_ld, size_t batch_count,
                       cl_command_queue* queue, cl_event* event) {
  if (batch_count == 0) return StatusCode::kInvalidBatchCount;
  if (alphas == nullptr || betas == nullptr || a_offsets == nullptr || b_offsets == nullptr ||
      c_offsets == nullptr)
    return StatusCode::kInvalidValue;
  const auto last = [&](const size_t* offsets) {
    return *std::max_element(offsets, offsets + batch_count);
  };
  return call(type_of<T>,
              {matrix(of_a, a_buffer, last(a_offsets), a_ld, layout, m, k, a_transpose),
               matrix(of_b, b_buffer, last(b_offsets), b_ld, layout, k, n, b_transpose),
               matrix(of_c, c_buffer, last(c_offsets), c_ld, layout, m, n)},
              queue, event, [&](const OpenCL& gpu) {
                blas::gemm_batched(gpu, ours(layout), ours(a_transpose), ours(b_transpose), ours(m),
                                   ours(n), ours(k), numbers(alphas, batch_count).data(),
                                   at<T>(a_buffer, 0), a_offsets, ours(a_ld), at<T>(b_buffer, 0),
                                   b_offsets, ours(b_ld), numbers(betas, batch_count).data(),
                                   at<T>(c_buffer, 0), c_offsets, ours(c_ld), ours(batch_count));
              });
}

template <class T>
StatusCode GemmStridedBatched(Layout layout, Transpose a_transpose, Transpose b_transpose, size_t m,
                              size_t n, size_t k, T alpha, cl_mem a_buffer, size_t a_offset,
                              size_t a_ld, size_t a_stride, cl_mem b_buffer, size_t b_offset,
                              size_t b_ld, size_t b_stride, T beta, cl_mem c_buffer,
                              size_t c_offset, size_t c_ld, size_t c_stride, size_t batch_count,
                              cl_command_queue* queue, cl_event* event) {
  if (batch_count == 0) return StatusCode::kInvalidBatchCount;
  if (c_stride == 0) return StatusCode::kInvalidDimension;
  return call(
      type_of<T>,
      {batch_of(matrix(of_a, a_buffer, a_offset, a_ld, layout, m, k, a_transpose), batch_count,
                a_stride),
       batch_of(matrix(of_b, b_buffer, b_offset, b_ld, layout, k, n, b_transpose), batch_count,
                b_stride),
       batch_of(matrix(of_c, c_buffer, c_offset, c_ld, layout, m, n), batch_count, c_stride)},
      queue, event, [&](const OpenCL& gpu) {
        blas::gemm_strided_batched(
            gpu, ours(layout), ours(a_transpose), ours(b_transpose), ours(m), ours(n), ours(k),
            number(alpha), at<T>(a_buffer, a_offset), ours(a_ld), ours(a_stride),
            at<T>(b_buffer, b_offset), ours(b_ld), ours(b_stride), number(beta),
            at<T>(c_buffer, c_offset), ours(c_ld), ours(c_stride), ours(batch_count));
      });
}

/// Quoin keeps its own working memory.
template <class T>
StatusCode GemmTempBufferSize(Layout /*layout*/, Transpose /*a_transpose*/,
                              Transpose /*b_transpose*/, size_t /*m*/, size_t /*n*/, size_t /*k*/,
                              size_t /*a_offset*/, size_t /*a_ld*/, size_t /*b_offset*/,
                              size_t /*b_ld*/, size_t /*c_offset*/, size_t /*c_ld*/,
                              cl_command_queue* /*queue*/, size_t& temp_buffer_size) {
  temp_buffer_size = 0;
  return StatusCode::kSuccess;
}

}  // namespace clblast
