#include "host/cache_file.hpp"

#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/text.hpp"
#include "util/write.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

namespace cuenv {
namespace {

constexpr size_t k_largest_file = size_t{16} << 20;

// Only this build reads the sum back, so the standard library's fast hash will do.
std::string checksum(std::string_view content)
{
  const size_t sum = std::hash<std::string_view>()(content);
  return {reinterpret_cast<const char*>(&sum), sizeof(sum)};
}

} // namespace

std::string cache_directory(Host& host)
{
  const std::string cache = cache_home(host);
  return cache.empty() ? "" : cache + "/cuenv";
}

std::string cache_file_path(Host& host, std::string_view kind, std::string_view key)
{
  std::string path = cache_directory(host);
  return path.empty() ? "" : path.append("/").append(kind).append("/").append(digest(key));
}

std::optional<std::string> read_cache_file(const std::string& path)
{
  const Descriptor file = path.empty() ? Descriptor() : open_regular(path);
  struct stat info{};
  if (!file || fstat(file.get(), &info) != 0 || info.st_uid != geteuid()
      || static_cast<size_t>(info.st_size) > k_largest_file
      || static_cast<size_t>(info.st_size) < sizeof(size_t)) {
    return std::nullopt;
  }
  std::string content(static_cast<size_t>(info.st_size), '\0');
  if (read(file.get(), content.data(), content.size()) != info.st_size) {
    return std::nullopt;
  }
  const std::string sum = content.substr(content.size() - sizeof(size_t));
  content.resize(content.size() - sum.size());
  return sum == checksum(content) ? std::optional(std::move(content)) : std::nullopt;
}

void write_cache_file(const std::string& path, std::string_view content)
{
  // A write past `ulimit -f` would raise a signal.
  rlimit largest{};
  if (path.empty() || getrlimit(RLIMIT_FSIZE, &largest) != 0
      || largest.rlim_cur < content.size() + sizeof(size_t)) {
    return;
  }
  try {
    // An answer holds the variables that it rests on, and an index's address may have a password.
    make_directories(dir_name(path));
    chmod(dir_name(path).c_str(), S_IRWXU);
    write_file(path, std::string(content) + checksum(content), {.durable = false});
  } catch (const Error&) {
    return; // the next launch does the work again
  }
}

} // namespace cuenv
