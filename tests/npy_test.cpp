#include <quoin/io.hpp>

#include "support/backends.hpp"
#include "support/scratch_folder.hpp"

#if defined(__unix__)
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#endif
#if defined(__linux__)
#include <sys/xattr.h>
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

TEST_CASE("a save leaves a read-only file alone", "[host]") {
  const ScratchFolder folder;
  const auto path = folder.write("x.npy", "before");
  permissions(path, std::filesystem::perms{0444});
  CHECK_FAILS(FileError, save_npy(path, zeros<float>({1})), "x.npy", "read-only");
  CHECK(test::contents_of(path) == "before");
  CHECK(folder.files().size() == 1);
  permissions(path, std::filesystem::perms{0644});  // so that Windows can remove it
}

#if defined(__unix__)
namespace {

std::array<unsigned, 3> owner_group_and_mode(const std::filesystem::path& path) {
  struct stat facts {};
  REQUIRE(stat(path.c_str(), &facts) == 0);
  return {facts.st_uid, facts.st_gid, facts.st_mode & 07777};
}

}  // namespace

TEST_CASE("a save keeps a file's mode, and its draft is private", "[host]") {
  const ScratchFolder folder;
  const auto path = folder / "x";
  const mode_t usual = umask(022);
  save_npy(path, zeros<float>({1}));
  CHECK(owner_group_and_mode(path)[2] == 0644);
  for (const unsigned mode : {0600U, 0640U, 0775U}) {
    permissions(path, std::filesystem::perms{mode});
    detail::replace_file("test", path, [&](std::ostream& file) {
      file << mode << std::flush;
      const auto files = folder.files();
      CHECK(owner_group_and_mode(files.at(files[0] == path ? 1 : 0))[2] == 0600);
    });
    CHECK(owner_group_and_mode(path)[2] == mode);
    CHECK(test::contents_of(path) == std::to_string(mode));
  }
  umask(usual);
}

TEST_CASE("a save keeps a file's owner and group, whoever saves it", "[host]") {
  const ScratchFolder folder;
  const auto path = folder.write("x.npy", std::string(1000, '?'));
  permissions(folder.path(), std::filesystem::perms::all);
  // Only root can set this up, and not in every container or temporary folder.
  bool is_shared = geteuid() == 0 && chown(path.c_str(), 1001, 1002) == 0 && seteuid(1003) == 0;
  if (is_shared) {
    std::error_code error;
    is_shared = exists(path, error);
    REQUIRE(seteuid(0) == 0);
  }
  if (!is_shared) {
    SUCCEED("no file can be given to another user");
    return;
  }
  const auto save_as = [&](uid_t user, unsigned mode, const Tensor<float>& x) {
    permissions(path, std::filesystem::perms{mode});
    std::string failure;
    REQUIRE(seteuid(user) == 0);
    try {
      save_npy(path, x);
    } catch (const FileError& error) {
      failure = error.what();
    }
    REQUIRE(seteuid(0) == 0);
    CHECK(owner_group_and_mode(path) == std::array{1001U, 1002U, mode});
    CHECK(folder.files().size() == 1);
    return failure;
  };
  const auto large = uniform<float>({1 << 19}, 0, 1, 1);
  CHECK(save_as(0, 0640, large).empty());
  CHECK(save_as(1003, 0666, full<float>({}, 2)).empty());
  CHECK(file_size(path) == 128 + 4);
  CHECK(save_as(1003, 0644, large).ends_with("read-only"));
  CHECK(load_npy<float>(path).item() == 2);
  CHECK(save_as(1001, 0640, large).empty());  // who is not in the file's group
  CHECK((load_npy<float>(path).to_vector() == large.to_vector()));
}

#if defined(__linux__)
TEST_CASE("a save keeps a file's access list, and takes none from the folder", "[host]") {
  const ScratchFolder folder;
  constexpr const char* name = "system.posix_acl_access";
  // Version 2. The owner reads and writes, user 5 reads, and the group and the others do neither.
  const std::string list =
      "\2\0\0\0"
      "\1\0\6\0\xFF\xFF\xFF\xFF"
      "\2\0\4\0\5\0\0\0"
      "\4\0\0\0\xFF\xFF\xFF\xFF"
      "\x10\0\4\0\xFF\xFF\xFF\xFF"
      "\x20\0\0\0\xFF\xFF\xFF\xFF"s;
  const auto list_after_save = [&](const std::filesystem::path& path) {
    save_npy(path, zeros<float>({1}));
    char bytes[100];
    const ssize_t count = getxattr(path.c_str(), name, bytes, sizeof bytes);
    return std::string(bytes, bytes + std::max<ssize_t>(count, 0));
  };
  const auto listed = folder.write("listed", "");
  const auto plain = folder.write("plain", "");
  if (setxattr(listed.c_str(), name, list.data(), list.size(), 0) != 0) {
    SUCCEED("this file system has no access lists");
    return;
  }
  CHECK(list_after_save(listed) == list);
  REQUIRE(setxattr(folder.path().c_str(), "system.posix_acl_default", list.data(), list.size(),
                   0) == 0);
  CHECK(list_after_save(plain).empty());
}
#endif

TEST_CASE("a save respects the file behind a symbolic link, and spares a hard link", "[host]") {
  const ScratchFolder folder;
  const auto path = folder.write("x.npy", "before");
  create_symlink(path, folder / "soft");
  create_hard_link(path, folder / "hard");
  permissions(path, std::filesystem::perms{0400});
  CHECK_FAILS(FileError, save_npy(folder / "soft", full<float>({}, 7)), "read-only");
  permissions(path, std::filesystem::perms{0640});
  save_npy(folder / "soft", full<float>({}, 7));
  CHECK(load_npy<float>(path).item() == 7);
  CHECK(owner_group_and_mode(path)[2] == 0640);
  CHECK(test::contents_of(folder / "hard") == "before");
}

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
