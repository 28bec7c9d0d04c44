#include <quoin/array.hpp>
#include <quoin/safetensors.hpp>

#include "support/catch.hpp"
#include "support/scratch_folder.hpp"

using namespace quoin;

namespace {

std::string safetensors_of(const std::string& header, std::size_t data_bytes) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header +
         std::string(data_bytes, '\2');
}

}  // namespace

TEST_CASE("safetensors keep names, shapes, values and metadata", "[host]") {
  const test::ScratchFolder folder;
  const auto w = tensor<half>({2, 3}, {1, 2, 3, 4, 5, 6.5});
  save_safetensors(folder / "model.safetensors",
                   {{"w", w.transpose(0, 1)},
                    {"größe", full<std::int64_t>({}, -7)},
                    {"none", zeros<bool>({0, 2})}},
                   {{"format", "pt"}});
  const SafeTensors file(folder.path());
  CHECK(file.names() == std::vector<std::string>{"größe", "none", "w"});
  CHECK(file.metadata().at("format") == "pt");
  CHECK(file.shape("w") == Shape{3, 2});
  CHECK(file.load<double>("w").to_vector() == std::vector<double>{1, 4, 2, 5, 3, 6.5});
  CHECK(file.load_slice<double>("w", 0, 1, 3).to_vector() == std::vector<double>{2, 5, 3, 6.5});
  CHECK(file.load_slice<double>("w", -1, 1, 2).to_vector() == std::vector<double>{4, 5, 6.5});
  CHECK(file.load_slice<double>("w", 1, 2, 2).shape() == Shape{3, 0});
  CHECK_REFUSED(file.load_slice<double>("w", 1, 0, 3), "slice");
  CHECK(file.load<std::int64_t>("größe").item() == -7);
  CHECK(file.load<bool>("none").shape() == Shape{0, 2});
  CHECK_FAILS(FileError, file.load<int>("w"), "w is F16", "int32");
  CHECK_FAILS(FileError, file.shape("v"), "model.safetensors", "no tensor v");
}

TEST_CASE("an Array is saved as its Tensor would be", "[host]") {
  const test::ScratchFolder folder;
  const auto w = tensor<half>({2, 3}, {1, 2, 3, 4, 5, 6.5}).transpose(0, 1).slice(0, 1, 3);
  const auto ids = arange<std::int64_t>(0, 5).slice(0, 2, 5);
  save_safetensors(folder / "typed", {{"w", w}, {"ids", ids}});
  save_safetensors(folder / "arrays", {{"w", Array(w)}, {"ids", Array(ids)}});
  CHECK(test::contents_of(folder / "arrays") == test::contents_of(folder / "typed"));
  CHECK(SafeTensors(folder / "arrays").load<std::int64_t>("ids").to_vector() ==
        std::vector<std::int64_t>{2, 3, 4});
  CHECK_REFUSED(save_safetensors(folder / "z", {{"z", Array(w).as(DType::complex128)}}),
                "z is complex128");
}

TEST_CASE("a save that fails leaves the old safetensors file", "[host]") {
  const test::ScratchFolder folder;
  const auto path = folder.write("old", "before");
  const auto x = zeros<float>({2});
  CHECK_REFUSED(save_safetensors(path, {{"x", x}, {"x", x}}), "x is taken");
  CHECK_REFUSED(save_safetensors(path, {{"\xFF", x}}), "UTF-8");
  // This one fails only once the first tensor is written.
  CHECK_FAILS(
      OutOfMemory,
      save_safetensors(path, {{"x", x}, {"vast", x.broadcast_to({std::int64_t{1} << 54, 2})}}),
      "cannot allocate");
  CHECK(test::contents_of(path) == "before");
  CHECK(folder.files().size() == 1);
}

TEST_CASE("an index joins shards of safetensors", "[host]") {
  const test::ScratchFolder folder;
  save_safetensors(folder / "one", {{"a", full<float>({1}, 1)}});
  save_safetensors(folder / "two", {{"b", full<bfloat16>({1}, 2)}});
  folder.write("model.safetensors.index.json",
               "\xEF\xBB\xBF"
               R"({"weight_map": {"a": "one", "b": "two"}})");
  CHECK(SafeTensors(folder.path()).load<float>("b").item() == 2);
  CHECK_FAILS(FileError, SafeTensors(folder.write("i.json", R"({"weight_map": {"b": "one"}})")),
              "lists b", "one lacks");
  CHECK_FAILS(FileError, SafeTensors(folder.write("i.json", R"({"weight_map": {"b": "three"}})")),
              "three", "no such file");
  CHECK_FAILS(FileError, SafeTensors(folder.write("i.json", "[]")), "i.json", "damaged");
}

TEST_CASE("SafeTensors keeps reading the files that it opened", "[host]") {
  const test::ScratchFolder folder;
  save_safetensors(folder / "one", {{"a", tensor<float>({2}, {1, 2})}});
  save_safetensors(folder / "two", {{"b", tensor<float>({2}, {3, 4})}});
  folder.write("i.json", R"({"weight_map": {"a": "one", "b": "two"}})");
  const auto start = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const SafeTensors single("one");
  const SafeTensors sharded("i.json");
  std::filesystem::current_path(start);
  CHECK(single.load<float>("a").to_vector() == std::vector<float>{1, 2});

  const SafeTensors absolute(folder / "one");
  save_safetensors(folder / "one", {{"a", tensor<float>({2}, {5, 6})}});
  std::filesystem::remove(folder / "two");
  CHECK(absolute.load<float>("a").to_vector() == std::vector<float>{1, 2});
  CHECK(sharded.load_slice<float>("b", 0, 1, 2).item() == 4);

  // Another program writes into the file itself, and keeps its size.
  const SafeTensors saved(folder / "one");
  CHECK(saved.load<float>("a").to_vector() == std::vector<float>{5, 6});
  const auto later = last_write_time(folder / "one") + std::chrono::seconds(2);
  last_write_time(folder.write("one", std::string(file_size(folder / "one"), '?')), later);
  CHECK_FAILS(FileError, saved.load<float>("a"), "one: it was overwritten", "to read a");
}

TEST_CASE("a damaged safetensors header is refused by its cause", "[host]") {
  const test::ScratchFolder folder;
  const auto entry = [](const std::string& name, const char* shape, const char* offsets,
                        const char* type = "F32") {
    return '"' + name + R"(":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":)" +
           offsets + "}";
  };
  const auto refused = [&](const std::string& entries, std::size_t bytes, const char* cause) {
    CHECK_FAILS(FileError,
                SafeTensors(folder.write("bad", safetensors_of("{" + entries + "}", bytes))),
                "bad: ", cause);
  };
  const std::string good = entry("x", "[2]", "[0,8]");
  refused(good, 7, "cut off");
  refused(good, 9, "1 bytes after");
  refused(good + "," + good, 8, "two tensors named x");
  refused(good + "," + entry("y", "[1]", "[4,8]"), 8, "y overlaps");
  refused(entry("x", "[1]", "[4,8]"), 8, "gap");
  refused(entry("x", "[3]", "[0,8]"), 8, "but has 8 bytes");
  refused(entry("x", "[-2]", "[0,8]"), 8, "[-2]");
  refused(entry("x", "[2.5]", "[0,8]"), 8, "[2.5]");
  refused(entry("x", "[4294967296,4294967296]", "[0,0]"), 0, "too large");
  refused(entry("x", "[2]", "[8,0]"), 8, "offsets");
  refused(R"("x":{"dtype":"F32"})", 0, "data_offsets");
  refused(R"("x":3)", 0, "damaged at x");
  refused(R"("x":{"shape":)" + std::string(1000, '['), 0, "damaged at x");
  refused(R"("__metadata__":{"a":1})", 0, "damaged");
  CHECK_FAILS(FileError, SafeTensors(folder.write("lfs", "version https://git-lfs")), "100 MB",
              "git lfs pull");
  CHECK_FAILS(FileError, SafeTensors(folder.write("short", safetensors_of("{}", 0).substr(0, 9))),
              "cut off in its header");

  const SafeTensors odd(
      folder.write("odd", safetensors_of("{" + entry("b", "[]", "[0,1]", "BOOL") + "," +
                                             entry("e", "[1]", "[1,2]", "F8_E4M3") + "}  ",
                                         2)));
  CHECK(odd.load<bool>("b").as<int>().item() == 1);
  CHECK_FAILS(FileError, odd.load<float>("e"), "F8_E4M3");
}
