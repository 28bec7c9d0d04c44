// Reading GGUF files, whole, split and damaged.
#include <quoin/core/files.hpp>
#include <quoin/gguf.hpp>

#include "support/catch.hpp"
#include "support/scratch_folder.hpp"

using namespace quoin;

namespace gguf_files {

template <class Number>
std::string stored(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}
std::string text(const std::string& letters) {
  return stored(std::uint64_t{letters.size()}) + letters;
}
std::string setting(const std::string& key, int value) {
  return text(key) + stored(4) + stored(value);
}

/// With one vector of `length`, and the two floats 1 and 2 for its bytes.
struct File {
  int version = 3;
  std::vector<std::string> metadata = {};
  std::string name = "w";
  std::int64_t length = 2;
  int type = 0;
  std::int64_t offset = 0;
  std::size_t alignment = 32;

  std::string bytes() const {
    std::string all =
        "GGUF" + stored(version) + stored(std::int64_t{1}) + stored(std::uint64_t{metadata.size()});
    for (const std::string& each : metadata) all += each;
    all += text(name) + stored(1) + stored(length) + stored(type) + stored(offset);
    all.resize((all.size() + alignment - 1) / alignment * alignment);
    return all + stored(1.0F) + stored(2.0F);
  }
};

TEST_CASE("a file of the gguf package opens", "[host]") {
  const GgufFile file(QUOIN_TESTS "/gguf/formats.gguf");
  CHECK(file.names().size() == 28);
  CHECK(file.shape("halves") == Shape{1, 2, 3});
  CHECK(file.load<double>("halves").to_vector() == std::vector<double>{0, 1, 2, 3, 4, 5});
  CHECK(file.load<std::int32_t>("integers").to_vector() == std::vector{5, -6});
  CHECK((file.format("q6_k") == Quantization::q6_k && !file.format("halves")));
  CHECK(file.load_quantized("q6_k").shape() == Shape{3, 512});
  CHECK(file.load_slice<float>("halves", 2, 1, 3).to_vector() == std::vector<float>{1, 2, 4, 5});
  const auto whole = file.load<float>("q6_k");
  CHECK(file.load_slice<float>("q6_k", 0, 1, 3).to_vector() == whole.slice(0, 1, 3).to_vector());
  CHECK(dequantize<float>(file.load_quantized_slice("q6_k", -1, 256, 512)).to_vector() ==
        whole.slice(1, 256, 512).to_vector());
  CHECK_REFUSED(file.load_quantized_slice("q6_k", 1, 128, 384), "multiples of 256");
  const auto& metadata = file.metadata();
  CHECK(std::get<std::int64_t>(metadata.at("small")) == 7);
  CHECK(std::get<double>(metadata.at("real")) == 0.5);
  CHECK(std::get<bool>(metadata.at("truth")));
  CHECK(std::get<std::vector<std::string>>(metadata.at("words")) ==
        std::vector<std::string>{"a", "", "\xE2\x98\x83"});
  CHECK(std::get<std::vector<std::int64_t>>(metadata.at("numbers")) ==
        std::vector<std::int64_t>{-1, 2});
  CHECK_FAILS(FileError, file.load<float>("integers"), "integers is int32");
  CHECK_FAILS(FileError, file.load_quantized("halves"), "not quantised");
  CHECK_FAILS(FileError, file.shape("absent"), "no tensor absent");
}

TEST_CASE("version 2, any alignment and split files open", "[host]") {
  const test::ScratchFolder folder;
  const std::vector<float> both{1, 2};
  for (const int alignment : {1, 24, 4096}) {
    const File file{.version = 2,
                    .metadata = {setting("general.alignment", alignment)},
                    .alignment = static_cast<std::size_t>(alignment)};
    CHECK(GgufFile(folder.write("a.gguf", file.bytes())).load<float>("w").to_vector() == both);
  }
  const auto part = [&](int number, const char* name) {
    return folder.write(
        "m-0000" + std::to_string(number + 1) + "-of-00002.gguf",
        File{.metadata = {setting("split.no", number), setting("split.count", 2)}, .name = name}
            .bytes());
  };
  const auto first = part(0, "w");
  CHECK_FAILS(FileError, GgufFile(first), "m-00002-of-00002.gguf: there is no such file");
  CHECK_FAILS(FileError, GgufFile(part(1, "w")), "open the one that ends in -00001-of-00002.gguf");
  CHECK_FAILS(FileError, GgufFile(first), "w is in another part too");
  part(1, "v");
  CHECK(GgufFile(first).load<float>("v").to_vector() == both);
}

TEST_CASE("GgufFile keeps reading the files that it opened", "[host]") {
  const test::ScratchFolder folder;
  const std::string formats = test::contents_of(QUOIN_TESTS "/gguf/formats.gguf");
  const auto path = folder.write("a.gguf", formats);
  const GgufFile file(path);
  const auto want = file.load<float>("q6_k");
  detail::replace_file("test", path,
                       [&](std::ostream& other) { other << std::string(formats.size(), '\0'); });
  CHECK((file.load<float>("q6_k").to_vector() == want.to_vector()));
  CHECK((file.load_slice<float>("q6_k", 0, 1, 2).to_vector() == want.select(0, 1).to_vector()));

  const GgufFile overwritten(folder.write("b.gguf", formats));
  folder.write("b.gguf", "short");
  CHECK_FAILS(FileError, overwritten.load_quantized("q6_k"), "b.gguf: it was overwritten");

  for (const int number : {0, 1}) {
    folder.write("m-0000" + std::to_string(number + 1) + "-of-00002.gguf",
                 File{.metadata = {setting("split.no", number), setting("split.count", 2)},
                      .name = std::to_string(number)}
                     .bytes());
  }
  const auto start = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const GgufFile split("m-00001-of-00002.gguf");
  std::filesystem::current_path(start);
  std::filesystem::remove(folder / "m-00002-of-00002.gguf");
  for (const char* name : {"0", "1"})
    CHECK(split.load<float>(name).to_vector() == std::vector<float>{1, 2});
}

TEST_CASE("a damaged GGUF file is refused with its cause", "[host]") {
  const test::ScratchFolder folder;
  const auto open = [&](const std::string& bytes) {
    return GgufFile(folder.write("a.gguf", bytes));
  };
  const std::string whole = File{.metadata = {setting("a", 1)}}.bytes();
  for (std::size_t length = 0; length < whole.size(); ++length)
    CHECK_FAILS(FileError, open(whole.substr(0, length)),
                length < 4 ? "not a GGUF file" : "cut off");
  CHECK_FAILS(FileError, open(whole.substr(0, whole.size() - 1)), "w ends at byte");
  CHECK_FAILS(FileError, open(File{.version = 1}.bytes()), "version is 1");
  CHECK_FAILS(FileError, open(File{.version = 3 << 24}.bytes()), "big-endian");
  CHECK_FAILS(FileError, open(File{.type = 16}.bytes()), "w has the format iq2_xxs");
  CHECK_FAILS(FileError, open(File{.type = 777}.bytes()), "w has the format numbered 777");
  CHECK_FAILS(FileError, open(File{.type = 2}.bytes()), "not whole blocks of q4_0");
  CHECK_FAILS(FileError, open(File{.length = INT64_MAX}.bytes()), "w: ", "too large");
  CHECK_FAILS(FileError, open(File{.offset = -8}.bytes()), "the offset of w");
  CHECK_FAILS(FileError, open(File{.metadata = {setting("general.alignment", 0)}}.bytes()),
              "alignment is 0");
  CHECK_FAILS(
      FileError,
      open(File{.metadata = {text("list") + stored(9) + stored(8) + stored(INT64_MAX)}}.bytes()),
      "in list", "more than the file holds");
  const GgufFile file = open(whole);
  std::filesystem::resize_file(folder / "a.gguf", whole.size() - 4);
  CHECK_FAILS(FileError, file.load<float>("w"), "cut off after it was opened", "to read w");
}

}  // namespace gguf_files
