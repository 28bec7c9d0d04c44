// Who may read and write a file, on each system.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>

#if defined(_WIN32)
#include <io.h>
#include <share.h>

// Declared here, since Windows' headers would give their macros to every user of OpenCL.
extern "C" {
__declspec(dllimport) int __stdcall GetFileSecurityW(const wchar_t*, unsigned long, void*,
                                                     unsigned long, unsigned long*);
__declspec(dllimport) int __stdcall SetFileSecurityW(const wchar_t*, unsigned long, void*);
}
#if defined(_MSC_VER)
#pragma comment(lib, "advapi32")
#endif
#else
#include <unistd.h>
#endif
#if defined(__linux__)
#include <sys/xattr.h>
#endif

namespace quoin::detail {

#if defined(_WIN32)

/// Windows shows a read-only file in its permissions, which the caller has.
inline bool denies_writing(const std::filesystem::path& /*file*/) { return false; }

/// Nobody else can open it while it is open.
inline std::FILE* create_file(const std::filesystem::path& path, bool /*is_private*/) {
  int file = -1;
  _wsopen_s(&file, path.c_str(), _O_RDWR | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT,
            _SH_DENYRW, _S_IREAD | _S_IWRITE);
  return file < 0 ? nullptr : _fdopen(file, "w+b");
}

/// Gives a new file the owner, the group and the access list of an old one. False if it cannot.
inline bool copy_rights(const std::filesystem::path& from, const std::filesystem::path& to,
                        std::FILE* /*opened*/) {
  constexpr unsigned long owner_and_group = 1 | 2;
  constexpr unsigned long access_list = 4;
  const auto part_of = [](const std::filesystem::path& file, unsigned long part) {
    unsigned long bytes = 0;
    GetFileSecurityW(file.c_str(), part, nullptr, 0, &bytes);
    std::string rights(bytes, '\0');
    return GetFileSecurityW(file.c_str(), part, rights.data(), bytes, &bytes) ? rights : "";
  };
  const auto copy = [&](unsigned long part) {
    std::string wanted = part_of(from, part);
    return wanted == part_of(to, part) ||
           (!wanted.empty() && SetFileSecurityW(to.c_str(), part, wanted.data()));
  };
  return copy(access_list) && copy(owner_and_group);
}

#else

inline bool denies_writing(const std::filesystem::path& file) {
  return faccessat(AT_FDCWD, file.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES;
}

/// Null, with errno set, if the name is taken or the file cannot be made.
inline std::FILE* create_file(const std::filesystem::path& path, bool is_private) {
  const int file =
      ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
  return file < 0 ? nullptr : fdopen(file, "w+b");
}

/// Where a file has an access list, its mode shows the most that the list grants in the place of
/// the group's rights. So the mode alone would let in the group, or those on the folder's list.
inline bool copy_access_list([[maybe_unused]] const std::filesystem::path& from,
                             [[maybe_unused]] int to) {
#if defined(__linux__)
  constexpr const char* name = "system.posix_acl_access";
  const auto has_none = [] { return errno == ENODATA || errno == ENOTSUP; };
  std::string list(std::size_t{1} << 16, '\0');  // the most that Linux allows
  const ssize_t bytes = getxattr(from.c_str(), name, list.data(), list.size());
  if (bytes < 0) return has_none() && (fremovexattr(to, name) == 0 || has_none());
  return fsetxattr(to, name, list.data(), static_cast<std::size_t>(bytes), 0) == 0;
#else
  return true;
#endif
}

/// Gives a new file the owner, the group and the mode of an old one. False if it cannot. Each is
/// set only where it differs, since a file system that fixes them refuses the call.
inline bool copy_rights(const std::filesystem::path& from, const std::filesystem::path& /*to*/,
                        std::FILE* opened) {
  const int file = fileno(opened);
  struct stat wanted {};
  struct stat own {};
  if (::stat(from.c_str(), &wanted) != 0) return errno == ENOENT;  // it has gone, with its rights
  if (fstat(file, &own) != 0) return false;
  const bool has_owner = own.st_uid == wanted.st_uid && own.st_gid == wanted.st_gid;
  // The owner comes first, so that the mode never lets in the wrong group.
  return (has_owner || fchown(file, wanted.st_uid, wanted.st_gid) == 0) &&
         copy_access_list(from, file) &&
         (own.st_mode == wanted.st_mode || fchmod(file, wanted.st_mode & 07777) == 0);
}

#endif

}  // namespace quoin::detail
