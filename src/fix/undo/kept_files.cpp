#include "fix/undo/kept_files.hpp"

#include "fix/undo/files.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

void drop_duplicates_below(const std::string& kept, const std::string& live)
{
  if (entry_at(kept).is_directory()) {
    for (const std::string& name : list_directory_now(kept)) {
      drop_duplicates_below(path_join(kept, name), path_join(live, name));
    }
    rmdir(kept.c_str()); // which fails if anything is left in it
  } else if (are_same_file(kept, live)) {
    unlink(kept.c_str());
  }
}

} // namespace

std::string kept_directory(const std::string& prefix)
{
  return path_join(prefix, ".cuenv-kept");
}

// A free place with its folders made; empty if `file` is kept already.
std::string KeptFiles::place_for(const std::string& directory, const std::string& path,
                                 const std::string& file)
{
  // A file that was kept earlier may have the name of one of the folders.
  std::string wanted = directory;
  for (const std::string& name : words(path, "/")) {
    const bool is_in_the_way = entry_at(wanted).exists() && !entry_at(wanted).is_directory();
    wanted = path_join(is_in_the_way ? wanted + "-folder" : wanted, name);
  }
  std::string place = wanted;
  for (int number = 2; entry_at(place).exists(); ++number) {
    if (are_same_file(place, file)) {
      return {};
    }
    place = sformat("{}-{}", wanted, number);
  }
  if (!contains(m_announced, directory)) {
    m_announced.push_back(directory);
    m_announce(directory);
    make_private_directory(directory);
  }
  make_directories(dir_name(place));
  return place;
}

void KeptFiles::add_copy(const std::string& prefix, const std::string& path,
                         const std::string& file)
{
  if (const std::string place = place_for(kept_directory(prefix), path, file); !place.empty()) {
    link_or_copy(file, place);
    m_paths.push_back(place);
  }
}

void KeptFiles::take(const std::string& prefix, const std::string& path, const std::string& file)
{
  if (const std::string place = place_for(kept_directory(prefix), path, file); !place.empty()) {
    move_file(file, place);
    m_paths.push_back(place);
  } else {
    remove_tree(file);
  }
}

void KeptFiles::add_text(const std::string& directory, const std::string& name,
                         std::string_view content)
{
  const std::string place = place_for(directory, name, "");
  write_file(place, content, {.is_private = true});
  m_paths.push_back(place);
}

Strings KeptFiles::paths() const
{
  return filtered(m_paths, [](const std::string& path) { return entry_at(path).exists(); });
}

void drop_kept_duplicates(const std::string& prefix)
{
  drop_duplicates_below(kept_directory(prefix), prefix);
}

} // namespace cuenv
