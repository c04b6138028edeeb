#include "host/file_system.hpp"

#include <cerrno>

namespace cuenv {

std::optional<std::string> walk_path(std::string start, std::string_view path,
                                     const LookAtEntry& look,
                                     const std::function<void(const std::string&)>& on_leaving)
{
  int links_left = k_most_links;
  std::string resolved = std::move(start);
  const Strings names = words(path, "/");
  Strings pending(names.rbegin(), names.rend()); // the next name is the last
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name == "..") {
      if (on_leaving) {
        on_leaving(resolved);
      }
      resolved = dir_name(resolved);
    } else if (name != ".") {
      std::string next = path_join(resolved, name);
      const std::optional<std::string> target = look(next, pending.empty());
      if (target == "") {
        resolved = std::move(next);
        continue;
      }
      if (!target || links_left-- == 0) {
        return std::nullopt;
      }
      const Strings inner = words(*target, "/");
      pending.insert(pending.end(), inner.rbegin(), inner.rend());
      resolved = target->starts_with('/') ? "/" : resolved;
    }
  }
  return resolved;
}

std::string FileSystem::outside(const std::string& real_path) const
{
  return !m_scratch.empty() && is_within(real_path, k_scratch_directory)
             ? m_scratch + real_path.substr(std::string_view(k_scratch_directory).size())
             : m_root + real_path;
}

FileSystem::Place FileSystem::find(const std::string& path, FinalLink final_link) const
{
  int error = ELOOP;
  const auto look = [&](const std::string& next, bool is_last) -> std::optional<std::string> {
    const Stamp stamp = stamp_now(outside(next), FinalLink::kept);
    if (stamp.is_link() && (!is_last || final_link == FinalLink::followed)) {
      return link_text(outside(next));
    }
    if (stamp.is_directory() || (is_last && stamp.exists())) {
      return "";
    }
    error = stamp.exists() ? ENOTDIR : stamp.error;
    return std::nullopt;
  };
  const std::optional<std::string> end =
      walk_path("/", path.ends_with('/') ? path + "." : path, look);
  return end ? Place{outside(*end), stamp_now(outside(*end), FinalLink::kept)}
             : Place{.stamp = {.error = error}};
}

std::string FileSystem::locate(const std::string& path, FinalLink final_link) const
{
  return is_this_machines() || path.empty() ? path : find(path, final_link).path;
}

Stamp FileSystem::stamp(const std::string& path, FinalLink final_link) const
{
  return is_this_machines() || path.empty() ? stamp_now(path, final_link)
                                            : find(path, final_link).stamp;
}

} // namespace cuenv
