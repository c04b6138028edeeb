#include "host/cache_file.hpp"

#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/text.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <span>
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

// Whether the directory can be written to, or can be made.
bool is_writable(const std::string& directory)
{
  for (const std::string& ancestor : ancestors(directory)) {
    if (const bool is_granted = access(ancestor.c_str(), W_OK) == 0;
        is_granted || errno != ENOENT) {
      return is_granted;
    }
  }
  return false;
}

std::string find_cache_directory(Host& host)
{
  if (const std::string cache = cache_home(host); !cache.empty() && is_writable(cache + "/cuenv")) {
    return cache + "/cuenv";
  }
  try {
    std::string spare = private_directory(host, "cuenv");
    claim_private_directory(spare);
    return spare;
  } catch (const Error&) {
    return {};
  }
}

struct CacheDirectory {
  std::optional<std::string> path;
};

} // namespace

const std::string& cache_directory(Host& host)
{
  std::optional<std::string>& path = host.memo<CacheDirectory>().path;
  if (!path) {
    path = find_cache_directory(host);
  }
  return *path;
}

std::string cache_file_path(Host& host, std::string_view kind, std::string_view key)
{
  std::string path = cache_directory(host);
  return path.empty() ? "" : path.append("/").append(kind).append("/").append(digest(key));
}

std::string make_scratch_directory(Host& host)
{
  if (cache_directory(host).empty()) {
    throw failure("there is no directory for cuenv's cache",
                  "set XDG_CACHE_HOME to one of your own");
  }
  make_private_directory(cache_directory(host) + "/scratch");
  return make_unique_directory(cache_directory(host) + "/scratch/");
}

std::optional<std::string> read_cache_file(const std::string& path)
{
  const Descriptor file(
      path.empty() ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat info{};
  if (!file || fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_uid != geteuid()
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
    make_private_directory(dir_name(path));
    write_file(path, std::string(content) + checksum(content),
               {.durable = false, .is_private = true});
  } catch (const Error&) {
    return; // the next launch does the work again
  }
}

void keep_newest_cache_files(const std::string& directory, size_t most)
{
  const Strings names = list_directory_now(directory);
  if (names.size() <= most) {
    return;
  }
  std::vector<std::pair<int64_t, std::string>> by_age;
  for (const std::string& name : names) {
    const std::string path = path_join(directory, name);
    by_age.emplace_back(stamp_now(path).modified_ns, path);
  }
  std::ranges::sort(by_age);
  for (const auto& [modified, path] : std::span(by_age).first(names.size() - most / 2)) {
    unlink(path.c_str());
  }
}

} // namespace cuenv
