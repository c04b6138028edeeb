#include "host/host.hpp"

#include "util/error.hpp"
#include "util/format.hpp"

#include <fnmatch.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>

namespace cuenv {

Host::Host(FileSystem files, Strings variables)
    : m_files(std::move(files)),
      m_variables(std::make_shared<Variables>(std::move(variables))),
      m_journal(m_files, m_variables),
      m_working_directory(m_files.is_this_machines() ? "" : "/")
{
}

Host Host::of_this_process()
{
  Strings variables;
  for (char** entry = environ; *entry; ++entry) {
    variables.emplace_back(*entry);
  }
  return {FileSystem(), std::move(variables)};
}

Host Host::with_variable(const std::string& name, const std::string& value) const
{
  Environment changed = environment();
  changed.set(name, value);
  return {m_files, changed.entries()};
}

bool Host::is_executable(const std::string& path)
{
  return m_journal.target(path).is_file() && access(m_files.locate(path).c_str(), X_OK) == 0;
}

bool Host::is_same_file(const std::string& a, const std::string& b)
{
  const Stamp& first = m_journal.identity(a);
  const Stamp& second = m_journal.identity(b);
  return first.exists() && first.device == second.device && first.inode == second.inode;
}

const std::string& Host::working_directory()
{
  if (m_working_directory.empty()) {
    char buffer[PATH_MAX];
    if (!getcwd(buffer, sizeof(buffer))) {
      throw failure("the working directory no longer exists", "cd to a directory that does");
    }
    m_working_directory = buffer;
  }
  return m_working_directory;
}

std::string Host::absolute_path(std::string_view path)
{
  return tidy_path(path.starts_with('/') ? path : path_join(working_directory(), path));
}

std::string Host::real_path(const std::string& path)
{
  const auto target_of = [this](const std::string& each, bool /*is_last*/) {
    return m_journal.identity(each, FinalLink::kept).is_link()
               ? link_text(m_files.locate(each, FinalLink::kept))
               : "";
  };
  const std::string absolute = path.starts_with('/') ? path : path_join(working_directory(), path);
  // Most paths share their directory with many others, so that part is resolved once.
  const auto [directory, is_new] = m_real_directories.try_emplace(dir_name(absolute));
  if (is_new) {
    directory->second = walk_path("/", directory->first, target_of).value_or(directory->first);
  }
  return walk_path(directory->second, base_name(absolute), target_of).value_or(absolute);
}

Strings Host::list_directory(const std::string& directory)
{
  return m_journal.contents(directory).is_directory()
             ? list_directory_now(m_files.locate(directory))
             : Strings();
}

Strings Host::glob(const std::string& directory, std::string_view pattern)
{
  Strings paths{directory};
  bool are_listed = true; // so they need no look of their own
  for (const std::string& component : words(pattern, "/")) {
    Strings deeper;
    are_listed = component.find_first_of("*?[") != std::string::npos;
    for (const std::string& path : paths) {
      if (!are_listed) {
        deeper.push_back(path_join(path, component));
        continue;
      }
      for (const std::string& name : list_directory(path)) {
        if (fnmatch(component.c_str(), name.c_str(), FNM_PERIOD) == 0) {
          deeper.push_back(path_join(path, name));
        }
      }
    }
    paths = std::move(deeper);
  }
  std::erase_if(paths, [&](const std::string& path) { return !are_listed && !exists(path); });
  return paths;
}

std::string Host::first_existing(const std::string& directory,
                                 std::initializer_list<std::string_view> names)
{
  for (const std::string_view name : names) {
    if (std::string path = path_join(directory, name); exists(path)) {
      return path;
    }
  }
  return {};
}

std::string Host::find_upward(const std::string& directory, std::string_view name)
{
  for (const std::string& ancestor : ancestors(directory)) {
    if (std::string path = path_join(ancestor, name);
        m_journal.identity(path, FinalLink::kept).exists()) {
      return path;
    }
  }
  return {};
}

// Nothing else is even tried, since opening a device can have effects.
Descriptor Host::open_file(const std::string& path)
{
  const Stamp& stamp = m_journal.target(path);
  if (stamp.is_file()) {
    return open_regular(m_files.locate(path));
  }
  const int wrong_type = stamp.is_directory() ? EISDIR : EINVAL;
  errno = stamp.exists() ? wrong_type : stamp.error;
  return {};
}

std::optional<std::string> Host::read_file(const std::string& path, size_t limit)
{
  return read_opened(open_file(path), limit);
}

std::string host_name()
{
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string read_toml_text(Host& host, const std::string& path, size_t most_mebibytes)
{
  const size_t limit = most_mebibytes << 20;
  std::optional<std::string> text = host.read_file(path, limit + 1);
  if (!text) {
    const char* reason = errno == EINVAL ? "it is not a regular file" : strerror(errno);
    throw bad_input(sformat("cannot read {}: {}", path, reason),
                    "make it a readable text file, or remove it");
  }
  if (text->size() > limit) {
    throw bad_input(sformat("{} is larger than {} MiB", path, most_mebibytes),
                    "check that it is the file you meant");
  }
  return std::move(*text);
}

} // namespace cuenv
