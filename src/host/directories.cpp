#include "host/directories.hpp"

#include "util/error.hpp"
#include "util/write.hpp"

#include <sys/stat.h>

#include <cerrno>

namespace cuenv {
namespace {

std::string absolute_variable(Host& host, const char* name)
{
  const std::string value = host.environment().text(name);
  return value.starts_with('/') ? tidy_path(value) : "";
}

std::string base_directory(Host& host, const char* variable, const char* below_home)
{
  if (std::string directory = absolute_variable(host, variable); !directory.empty()) {
    return directory;
  }
  const std::string home = home_directory(host);
  return home.empty() ? "" : path_join(home, below_home);
}

Strings listed_directories(Host& host, const char* variable, const char* usual)
{
  const std::string listed = host.environment().text(variable);
  Strings directories;
  for (const std::string& path : words(listed.empty() ? usual : listed, ":")) {
    if (path.starts_with('/')) {
      append_unique(directories, tidy_path(path));
    }
  }
  return directories;
}

} // namespace

std::string home_directory(Host& host)
{
  return absolute_variable(host, "HOME");
}

std::string config_home(Host& host)
{
  return base_directory(host, "XDG_CONFIG_HOME", ".config");
}

Strings config_directories(Host& host)
{
  Strings directories = listed_directories(host, "XDG_CONFIG_DIRS", "/etc/xdg");
  if (const std::string own = config_home(host); !own.empty()) {
    directories.insert(directories.begin(), own);
  }
  return directories;
}

Strings site_data_directories(Host& host)
{
  return listed_directories(host, "XDG_DATA_DIRS", "/usr/local/share:/usr/share");
}

std::string data_home(Host& host)
{
  return base_directory(host, "XDG_DATA_HOME", ".local/share");
}

std::string state_home(Host& host)
{
  return base_directory(host, "XDG_STATE_HOME", ".local/state");
}

std::string cache_home(Host& host)
{
  return base_directory(host, "XDG_CACHE_HOME", ".cache");
}

std::string private_directory(Host& host, const std::string& name)
{
  const std::string chosen = absolute_variable(host, "TMPDIR");
  const bool is_usable = !chosen.empty() && chosen.find_first_of(":;$") == std::string::npos
                         && access(chosen.c_str(), W_OK) == 0;
  return path_join(is_usable ? chosen : "/tmp", name + "-" + std::to_string(geteuid()));
}

void claim_private_directory(const std::string& path)
{
  Stamp stamp = stamp_now(path, FinalLink::kept);
  if (!stamp.exists()) {
    if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
      throw_cannot("create", path);
    }
    stamp = stamp_now(path, FinalLink::kept);
  }
  if (!stamp.is_directory() || stamp.owner != geteuid() || (stamp.mode & 0022) != 0) {
    throw failure(path + " is not a directory that only you can write to",
                  "remove it, or set TMPDIR to a directory of your own");
  }
}

std::string own_executable()
{
  std::string path = link_text("/proc/self/exe");
  if (path.empty()) {
    throw failure("cannot read /proc/self/exe", "mount /proc");
  }
  return path;
}

} // namespace cuenv
