#include "host/file_system.hpp"

#include <cerrno>

namespace cuenv {

std::optional<std::string>
resolve_links(std::string start, const std::string& path,
              const std::function<std::string(const std::string&)>& target_of)
{
  int links_left = 40; // the kernel's own limit
  std::string resolved = std::move(start);
  const Strings names = words(path, "/");
  Strings pending(names.rbegin(), names.rend()); // the next name is the last
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name == "..") {
      resolved = dir_name(resolved);
    } else if (name != ".") {
      std::string next = path_join(resolved, name);
      const std::string target = target_of(next);
      if (target.empty()) {
        resolved = std::move(next);
        continue;
      }
      if (links_left-- == 0) {
        return std::nullopt;
      }
      const Strings inner = words(target, "/");
      pending.insert(pending.end(), inner.rbegin(), inner.rend());
      resolved = target.starts_with('/') ? "/" : resolved;
    }
  }
  return resolved;
}

std::string FileSystem::locate(const std::string& path, FinalLink final_link) const
{
  if (is_this_machines() || path.empty()) {
    return path;
  }
  const std::string name = base_name(path);
  const bool keeps_name = final_link == FinalLink::kept && !is_one_of(name, {"", ".", ".."});
  const std::optional<std::string> inside =
      resolve_links("/", keeps_name ? dir_name(path) : path,
                    [this](const std::string& each) { return link_text(m_root + each); });
  if (!inside) {
    return {};
  }
  return m_root + (keeps_name ? path_join(*inside, name) : *inside);
}

Stamp FileSystem::stamp(const std::string& path, FinalLink final_link) const
{
  if (is_this_machines() || path.empty()) {
    return stamp_now(path, final_link);
  }
  const std::string located = locate(path, final_link);
  return located.empty() ? Stamp{.error = ELOOP} : stamp_now(located, final_link);
}

} // namespace cuenv
