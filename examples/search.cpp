// Nearest neighbours by cosine, over embeddings in .npy files.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>
#include <map>
#include <numeric>
#include <quoin/io.hpp>
#include <quoin/opencl.hpp>
#include <string>
#include <vector>

using namespace quoin;

namespace {

constexpr const char* usage =
    "usage: search [--backend cpu|opencl] [--type float|half|double] [--top COUNT] QUERIES.npy "
    "SHARD.npy...\n"
    "Each file is one vector or a matrix with a vector in each row, of the given type (default "
    "float).\n"
    "Prints: query, rank, row (counted through all the shards), cosine.\n";

struct Request {
  std::map<std::string, std::string> options{
      {"--backend", "cpu"}, {"--type", "float"}, {"--top", "5"}};
  std::vector<std::string> files;
  std::int64_t top = 0;
};

Request parse(const std::vector<std::string>& words) {
  Request request;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with("--")) {
      request.files.push_back(*word);
    } else if (const auto option = request.options.find(*word);
               option != request.options.end() && word + 1 != words.end()) {
      option->second = *++word;
    } else {
      throw std::invalid_argument(*word + " is not an option, or lacks its value");
    }
  }
  const std::string& top = request.options["--top"];
  if (*std::from_chars(top.data(), top.data() + top.size(), request.top).ptr != '\0' ||
      request.top < 1) {
    throw std::invalid_argument("--top must be a positive number, not " + top);
  }
  if (request.files.size() < 2)
    throw std::invalid_argument("queries and at least one shard are needed");
  return request;
}

Tensor<float> load_vectors(const std::string& path, const std::string& type) {
  if (type != "float" && type != "half" && type != "double")
    throw std::invalid_argument("--type cannot be " + type);
  const Tensor<float> x = type == "half"     ? load_npy<half>(path).as<float>()
                          : type == "double" ? load_npy<double>(path).as<float>()
                                             : load_npy<float>(path);
  if (x.rank() != 1 && x.rank() != 2)
    throw FileError(path + " holds neither a vector nor a matrix");
  return x.rank() == 1 ? x.reshape({1, x.size()}) : x;
}

void print_best(std::int64_t query, const float* scores, std::int64_t count, std::int64_t top) {
  std::vector<std::int64_t> rows(static_cast<std::size_t>(count));
  std::iota(rows.begin(), rows.end(), 0);
  const auto key = [&](std::int64_t row) {
    return std::pair(std::isnan(scores[row]) ? 2 : -scores[row], row);
  };
  const auto end = rows.begin() + std::min(top, count);
  std::partial_sort(rows.begin(), end, rows.end(),
                    [&](std::int64_t a, std::int64_t b) { return key(a) < key(b); });
  for (auto row = rows.begin(); row != end; ++row) {
    std::cout << query << '\t' << row - rows.begin() + 1 << '\t' << *row << '\t' << scores[*row]
              << '\n';
  }
}

template <class Backend>
void search(const Request& request, const Backend& backend) {
  const std::string& type = request.options.at("--type");
  const auto queries = l2_normalize(load_vectors(request.files[0], type).to(backend));
  std::vector<Tensor<float, Backend>> shards;
  for (auto file = request.files.begin() + 1; file != request.files.end(); ++file) {
    shards.push_back(load_vectors(*file, type).to(backend));
    if (shards.back().shape()[1] != queries.shape()[1]) {
      throw FileError(*file + " has vectors of length " + std::to_string(shards.back().shape()[1]) +
                      ", but the queries' is " + std::to_string(queries.shape()[1]));
    }
  }
  const auto vectors = concat(shards, 0);
  shards.clear();
  l2_normalize_into(vectors, vectors);

  std::cerr << "Searching " << vectors.shape()[0] << " vectors on " << backend.name() << '\n';
  constexpr std::int64_t block = 256;  // bounds the scores held at once
  for (std::int64_t first = 0; first < queries.shape()[0]; first += block) {
    const std::int64_t end = std::min(first + block, queries.shape()[0]);
    const auto scores = gemm(queries.slice(0, first, end), vectors.transpose(0, 1)).to(Cpu());
    for (std::int64_t i = 0; i < end - first; ++i) {
      print_best(first + i, scores.slice(0, i, i + 1).data(), scores.shape()[1], request.top);
    }
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count == 2 && std::string(arguments[1]) == "--help") {
    std::cout << usage;
    return 0;
  }
  const Request request = parse({arguments + 1, arguments + count});
  const std::string& backend = request.options.at("--backend");
  if (backend != "cpu" && backend != "opencl")
    throw std::invalid_argument("--backend cannot be " + backend);
  backend == "cpu" ? search(request, Cpu()) : search(request, OpenCL());
} catch (const std::invalid_argument& error) {
  std::cerr << "search: " << error.what() << '\n' << usage;
  return 2;
} catch (const std::exception& error) {
  std::cerr << "search: " << error.what() << '\n';
  return 1;
}
