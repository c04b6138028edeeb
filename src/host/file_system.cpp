#include "host/file_system.hpp"

#include <cerrno>

namespace cuenv {

std::optional<std::string>
resolve_links(std::string start, const std::string& path,
              const std::function<std::string(const std::string&)>& target_of)
{
  int links_left = k_most_links;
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

std::string FileSystem::outside(const std::string& real_path) const
{
  return !m_scratch.empty() && is_within(real_path, k_scratch_directory)
             ? m_scratch + real_path.substr(std::string_view(k_scratch_directory).size())
             : m_root + real_path;
}

FileSystem::Place FileSystem::find(const std::string& path, FinalLink final_link) const
{
  const Strings names = words(path.ends_with('/') ? path + "." : path, "/");
  Strings pending(names.rbegin(), names.rend()); // the next name is the last
  std::string at = "/";
  for (int links_left = k_most_links; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name == "." || name == "..") {
      at = name == "." ? at : dir_name(at);
      continue;
    }
    std::string next = path_join(at, name);
    const Stamp stamp = stamp_now(outside(next), FinalLink::kept);
    if (stamp.is_link() && (!pending.empty() || final_link == FinalLink::followed)) {
      if (links_left-- == 0) {
        return {.stamp = {.error = ELOOP}};
      }
      const std::string target = link_text(outside(next));
      const Strings inner = words(target, "/");
      pending.insert(pending.end(), inner.rbegin(), inner.rend());
      at = target.starts_with('/') ? "/" : at;
    } else if (pending.empty() && stamp.exists()) {
      return {outside(next), stamp};
    } else if (!stamp.is_directory()) {
      return {.stamp = {.error = stamp.exists() ? ENOTDIR : stamp.error}};
    } else {
      at = std::move(next);
    }
  }
  return {outside(at), stamp_now(outside(at))};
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
