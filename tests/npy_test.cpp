#include <quoin/io.hpp>

#include "support/backends.hpp"
#include "support/scratch_folder.hpp"

#if defined(__unix__)
#include <sys/resource.h>

#include <csignal>
#endif

using namespace quoin;
using namespace std::string_literals;
using test::ScratchFolder;

namespace {

std::string npy_file(const std::string& header, const std::string& elements, char version = 1) {
  const std::string length = {static_cast<char>(header.size() + 1), '\0', '\0', '\0'};
  return "\x93NUMPY"s + version + '\0' + length.substr(0, version == 1 ? 2 : 4) + header + '\n' +
         elements;
}

std::string header_of(const std::string& type, const std::string& shape,
                      const std::string& fortran = "False") {
  return "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
}

}  // namespace

TEST_ON_BACKENDS(npy_files_round_trip, "[tensor]") {
  const ScratchFolder folder;
  const auto check = [&]<class T>(T /*type*/) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{5}, Shape{2, 3, 4}}) {
      const auto x = uniform<T>(shape, 0, 2, 1, backend);
      save_npy(folder / "x.npy", x);
      const auto loaded = load_npy<T>(folder / "x.npy", backend);
      CHECK((loaded.shape() == shape && loaded.to_vector() == x.to_vector()));
    }
  };
  check(0.0F);
  check(half());
  check(bfloat16());
  check(false);
  check(std::complex<double>());
  CHECK(folder.files().size() == 1);
}

TEST_CASE("save_npy writes the bytes that NumPy writes", "[host]") {
  const ScratchFolder folder;
  save_npy(folder / "x.npy", tensor<std::int16_t>({2, 2}, {1, 2, 3, 4}).transpose(0, 1));
  std::string header = header_of("<i2", "(2, 2)");
  header.resize(117, ' ');
  CHECK(test::contents_of(folder / "x.npy") == npy_file(header, "\1\0\3\0\2\0\4\0"s));
}

TEST_CASE("load_npy reads every version, byte order and axis order", "[host]") {
  const ScratchFolder folder;
  const auto load = [&](const std::string& bytes) {
    return load_npy<std::int16_t>(folder.write("x.npy", bytes)).to_vector();
  };
  const std::vector<std::int16_t> want{1, 2, 3, 4, 5, 6};
  const std::string little = "\1\0\2\0\3\0\4\0\5\0\6\0"s;
  for (const char version : {'\1', '\2', '\3'})
    CHECK(load(npy_file(header_of("<i2", "(6,)"), little, version)) == want);
  CHECK(load(npy_file(header_of(">i2", "(2, 3)", "True"), "\0\1\0\4\0\2\0\5\0\3\0\6"s)) == want);
  CHECK(load(npy_file(R"({"shape":(2L,3L),"fortran_order":False,"descr":"<i2"})", little)) == want);
  CHECK(load(npy_file(header_of("<i2", "(6,)"), little + npy_file(header_of("<i2", "(0,)"), ""))) ==
        want);
  const auto complex =
      folder.write("z.npy", npy_file(header_of(">c8", "()"), "\x3F\x80\0\0\x40\0\0\0"s));
  CHECK(load_npy<std::complex<float>>(complex).item() == std::complex(1.0F, 2.0F));
}

TEST_CASE("load_npy takes NumPy's other spellings of a type, and bytes after the data", "[host]") {
  const ScratchFolder folder;
  const auto file = [&](const std::string& descr, const std::string& bytes) {
    return folder.write(
        "x.npy", npy_file("{'descr': " + descr + ", u'fortran_order': False, 'shape': ()}", bytes));
  };
  for (const char* descr : {"'<f'", "'f'", "'float32'", "'single'", "u'<f4'"})
    CHECK(load_npy<float>(file(descr, "\0\0\x80\x3F and more"s)).item() == 1);
  CHECK(load_npy<std::int16_t>(file("'>h'", "\0\7"s)).item() == 7);
  CHECK(load_npy<bool>(file("'?'", "\1")).item());
  CHECK_FAILS(FileError, load_npy<bool>(file("'b'", "\1")), "holds int8");
}

TEST_CASE("load_npy names the file and the cause", "[host]") {
  const ScratchFolder folder;
  const auto load = [&](const std::string& bytes) {
    return load_npy<float>(folder.write("bad.npy", bytes));
  };
  const std::string four(4, '\0');
  CHECK_FAILS(FileError, load_npy<float>(folder / "absent.npy"), "absent.npy", "No such file");
  CHECK_FAILS(FileError, load_npy<float>(folder.path()), "directory");
  CHECK_FAILS(FileError, load("1,2,3\n"), "bad.npy", "does not start");
  CHECK_FAILS(FileError, load("PK\3\4...."), ".npz");
  CHECK_FAILS(FileError, load(npy_file(header_of("<f8", "()"), four + four)),
              "holds double, not float");
  CHECK_FAILS(FileError, load(npy_file(header_of("|O", "()"), four)), "'O'");
  CHECK_FAILS(FileError, load(npy_file("{'descr': [('x', '<f4')]}", four)), "structured");
  CHECK_FAILS(FileError, load(npy_file(header_of("<f4", "(1000000000000,)"), four)), "cut off",
              "4000000000000 bytes");
  CHECK_FAILS(FileError, load(npy_file(header_of("<f4", "(4294967296, 4294967296)"), four)),
              "too large");
  CHECK_FAILS(FileError, load(npy_file(header_of("<f4", "(-1,)"), four)), "negative");
  CHECK_FAILS(FileError, load(npy_file(header_of("<f4", "(1,1,1,1,1,1,1,1,1)"), four)),
              "limited to 8");

  CHECK_FAILS(FileError, load(npy_file(header_of("<f4", "()"), four, 4)), "version is 4");
  CHECK_FAILS(FileError, load("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s), "4294967295 bytes");
  const std::string whole = npy_file(header_of("<f4", "(1,)"), four);
  for (std::size_t size = 0; size < whole.size(); ++size)
    CHECK_FAILS(FileError, load(whole.substr(0, size)), "bad.npy");
}

#if defined(__unix__)
TEST_CASE("save_npy follows links to a file that does not exist yet", "[host]") {
  const ScratchFolder folder;
  std::filesystem::create_symlink("second", folder / "first");
  std::filesystem::create_symlink("x.npy", folder / "second");
  save_npy(folder / "first", full<float>({}, 7));
  CHECK(load_npy<float>(folder / "x.npy").item() == 7);
  CHECK((is_symlink(folder / "first") && is_symlink(folder / "second")));

  std::filesystem::create_symlink("circle", folder / "circle");
  CHECK_FAILS(FileError, save_npy(folder / "circle", full<float>({}, 7)), "symbolic links");
  CHECK_NOTHROW(save_npy("/dev/null", full<float>({}, 7)));
}

TEST_CASE("a failed save leaves the old file whole", "[host]") {
  const ScratchFolder folder;
  save_npy(folder / "x.npy", full<float>({1}, 7));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1 << 16, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string failure;
  setrlimit(RLIMIT_FSIZE, &tight);
  try {
    save_npy(folder / "x.npy", zeros<float>({1 << 16}));
  } catch (const FileError& error) {
    failure = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(failure.find("x.npy\": File too large") != std::string::npos);
  CHECK(load_npy<float>(folder / "x.npy").item() == 7);
  CHECK(folder.files().size() == 1);
  CHECK_FAILS(FileError, save_npy(folder / "absent/x.npy", zeros<float>({1})), "No such file");
  CHECK_FAILS(FileError, save_npy(folder.path(), zeros<float>({1})), "not a regular file");
}
#endif

TEST_CASE("a file that the first release wrote still opens, and is written alike", "[host]") {
  const test::ScratchFolder folder;
  const auto x = load_npy<bfloat16>(QUOIN_TESTS "/released/bfloat16.npy");
  CHECK(x.shape() == Shape{2, 3});
  CHECK(x.as<float>().to_vector() == std::vector<float>{1, -2, 0.5, 256, 0, 3});
  save_npy(folder / "again.npy", x);
  CHECK(test::contents_of(folder / "again.npy") ==
        test::contents_of(QUOIN_TESTS "/released/bfloat16.npy"));
}
