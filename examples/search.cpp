// Nearest neighbours by cosine, over embeddings in .npy files.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>
#include <map>

#include <quoin/io.hpp>
#include <quoin/opencl.hpp>
#include <string>
#include <vector>

using namespace quoin;

namespace {

constexpr const char* usage =
    "usage: search [--backend cpu|opencl|auto] [--top COUNT] QUERIES.npy SHARD.npy...\n"
    "Each file is one vector or a matrix with a vector in each row, of float, half or double.\n"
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
  if (const std::string& type = request.options["--type"];
      type != "float" && type != "half" && type != "double")
    throw std::invalid_argument("--type cannot be " +
                                type);  // it is still taken, though each file says its own
  if (request.files.size() < 2)
    throw std::invalid_argument("queries and at least one shard are needed");
  return request;
}

Tensor<float> load_vectors(const std::string& path) {
  const std::string type = npy_type(path);
  const Tensor<float> x = type == "half"     ? load_npy<half>(path).as<float>()
                          : type == "double" ? load_npy<double>(path).as<float>()
                                             : load_npy<float>(path);
  if (x.rank() != 1 && x.rank() != 2)
    throw FileError(path + " holds neither a vector nor a matrix");
  return x.rank() == 1 ? x.reshape({1, x.size()}) : x;
}

struct Match {
  float cosine;
  std::int64_t row;

  /// Better. A NaN is the worst, and of equals the earlier row wins.
  bool operator<(const Match& other) const {
    const auto key = [](const Match& match) {
      return std::pair(std::isnan(match.cosine) ? 2 : -match.cosine, match.row);
    };
    return key(*this) < key(other);
  }
};

/// `best` is a heap of at most `top`, with its worst match in front.
void offer(std::vector<Match>& best, const Match& match, std::int64_t top) {
  if (std::ssize(best) == top && best.front() < match) return;
  best.push_back(match);
  std::push_heap(best.begin(), best.end());
  if (std::ssize(best) <= top) return;
  std::pop_heap(best.begin(), best.end());
  best.pop_back();
}

/// Holds one shard at a time, and the scores of one block of it.
void search(const Request& request) {
  constexpr std::int64_t query_block = 256;
  constexpr std::int64_t row_block = 8192;
  const AnyBackend backend(request.options.at("--backend"));
  const auto queries = l2_normalize(load_vectors(request.files[0]).to(backend));
  const std::int64_t count = queries.shape()[0];
  std::vector<std::vector<Match>> best(static_cast<std::size_t>(count));
  std::int64_t rows = 0;
  for (auto file = request.files.begin() + 1; file != request.files.end(); ++file) {
    const Tensor<float> shard = load_vectors(*file);
    if (shard.shape()[1] != queries.shape()[1]) {
      throw FileError(*file + " has vectors of length " + std::to_string(shard.shape()[1]) +
                      ", but the queries' is " + std::to_string(queries.shape()[1]));
    }
    for (std::int64_t top = 0; top < shard.shape()[0]; top += row_block) {
      const auto vectors = l2_normalize(
          shard.slice(0, top, std::min(top + row_block, shard.shape()[0])).to(backend));
      const std::int64_t width = vectors.shape()[0];
      for (std::int64_t first = 0; first < count; first += query_block) {
        const auto scores = gemm(queries.slice(0, first, std::min(first + query_block, count)),
                                 vectors.transpose(0, 1))
                                .to(Cpu());
        const float* score = scores.data();
        for (auto own = best.begin() + first; own != best.begin() + first + scores.shape()[0];
             ++own) {
          for (std::int64_t row = rows; row < rows + width; ++row)
            offer(*own, {*score++, row}, request.top);
        }
      }
      rows += width;
    }
  }
  std::cerr << "Searched " << rows << " vectors on " << backend.name() << '\n';
  for (std::size_t query = 0; query < best.size(); ++query) {
    std::sort_heap(best[query].begin(), best[query].end());
    int rank = 0;
    for (const auto& [cosine, row] : best[query])
      std::cout << query << '\t' << ++rank << '\t' << row << '\t' << cosine << '\n';
  }
  if (!std::cout.flush()) throw FileError("the output cannot be written");
}

}  // namespace

int main(int count, char** arguments) try {
  if (count == 2 && std::string(arguments[1]) == "--help") {
    std::cout << usage;
    return 0;
  }
  search(parse({arguments + 1, arguments + count}));
} catch (const std::invalid_argument& error) {
  std::cerr << "search: " << error.what() << '\n' << usage;
  return 2;
} catch (const std::exception& error) {
  std::cerr << "search: " << error.what() << '\n';
  return 1;
}
