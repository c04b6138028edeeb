// Where the loader finds one name. loader.hpp gives the order.

#include "elf/loader.hpp"

#include <cerrno>
#include <unordered_set>

namespace cuenv {
namespace {

// The length of $NAME or ${NAME} at the start of `text`, or 0.
size_t token_length(std::string_view text, std::string_view name)
{
  text.remove_prefix(1);
  if (text.starts_with('{')) {
    return before(text.substr(1), "}") == name && has(text, "}") ? name.size() + 3 : 0;
  }
  return text.starts_with(name) && !is_word(text.substr(name.size(), 1), "_") ? name.size() + 1 : 0;
}

} // namespace

std::string Process::expand(std::string_view text, Index owner) const
{
  const std::pair<std::string_view, const std::string*> tokens[] = {
      {"ORIGIN", &m_mappings[owner].origin},
      {"LIB", &m_system->lib},
      {"PLATFORM", &m_system->capabilities.platform}};
  std::string result;
  for (size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at);
    size_t length = 0;
    for (const auto& [name, value] : tokens) {
      if (length == 0 && (length = token_length(text, name)) > 0) {
        result += *value;
      }
    }
    result += length == 0 ? "$" : "";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result.append(text);
}

Process::Directories Process::directories_in(std::string_view list, std::string_view separators,
                                             Index owner)
{
  Directories directories;
  std::unordered_set<const Directory*> listed;
  for (const std::string& element : split(list, separators)) {
    const std::string path = tidy_path(expand(element, owner));
    const auto [at, is_new] = m_directories.try_emplace(path, Directory{path, {}});
    if (is_new && m_host.is_directory(path)) {
      for (const std::string& below : m_system->subdirectories) {
        if (m_host.is_directory(path_join(path, before(below, "/")))
            && m_host.is_directory(path_join(path, below))) {
          at->second.variants.push_back(path_join(path, below));
        }
      }
      at->second.variants.push_back(path);
    }
    if (listed.insert(&at->second).second) {
      directories.push_back(&at->second);
    }
  }
  return directories;
}

const Process::Directories& Process::run_path_of(Index object)
{
  const auto [at, is_new] = m_run_paths.try_emplace(object);
  if (is_new) {
    const ElfFile& file = *m_mappings[object].file;
    at->second = directories_in(file.runpath.value_or(file.rpath.value_or("")), ":", object);
  }
  return at->second;
}

bool Process::stays_here(const std::string& name, const std::string& path, Via via) const
{
  const std::optional<Elsewhere>& elsewhere = m_options.elsewhere;
  return elsewhere && elsewhere->is_machines_own(name)
         && (via == Via::cache || via == Via::default_directory
             || !elsewhere->goes_along(m_host.real_path(path)));
}

Process::Search Process::try_file(const std::string& path, Via via, Index owner, Request& request)
{
  const auto note = [&](std::string outcome) {
    request.attempts.push_back({via, path, std::move(outcome), owner});
  };
  if (const int error = m_host.journal().target(path).error; error != 0) {
    note(error == ELOOP ? "a loop of links" : "");
    return error == ENOENT || error == EACCES ? Search::goes_on : Search::list_ends;
  }
  if (stays_here(request.name, path, via)) {
    note("passed over: the machine that runs the job has its own");
    return Search::goes_on;
  }
  const auto file = ElfFile::open(m_host, path);
  const bool is_foreign = file->machine != 0 && file->machine != m_mappings[0].file->machine;
  if (is_foreign || file->condition == ElfFile::Condition::other_class
      || file->condition == ElfFile::Condition::unreadable) {
    note("passed over: " + (is_foreign ? "it is for another processor" : file->problem));
    return Search::goes_on;
  }
  request.via = via;
  if (!file->is_sound()) {
    request.problem = file->problem;
    request.is_cut_off = file->is_cut_off;
  } else if (file->is_program || !file->is_dynamic) {
    request.problem = "it is not a shared library";
  }
  if (request.problem.empty()) {
    request.object = map(path, request);
    note("found");
  } else {
    request.bad_file = path;
    request.real_bad_file = m_host.real_path(path);
    note("ends the search: " + request.problem);
  }
  return Search::ends;
}

bool Process::search_list(const Directories& directories, Via via, Index owner, Request& request)
{
  for (const Directory* directory : directories) {
    if (directory->variants.empty()) {
      request.attempts.push_back({via, directory->path, "no such directory", owner});
    }
    Search last = Search::goes_on;
    for (const std::string& variant : directory->variants) {
      last = try_file(path_join(variant, request.name), via, owner, request);
      if (last == Search::ends) {
        return true;
      }
    }
    if (last == Search::list_ends) {
      break;
    }
  }
  return false;
}

bool Process::search_cache(Request& request)
{
  const std::string path = m_system->cache.find(request.name, m_system->capabilities);
  const Strings& defaults = m_system->default_directories;
  if (path.empty()) {
    request.attempts.push_back({Via::cache, m_system->cache_path, "not listed"});
    return false;
  }
  if (m_mappings[request.requester].file->skips_default_directories
      && std::ranges::any_of(
          defaults, [&](const std::string& directory) { return is_within(path, directory); })) {
    request.attempts.push_back({Via::cache, path, "barred by NODEFLIB"});
    return false;
  }
  return try_file(path, Via::cache, k_no_index, request) == Search::ends;
}

void Process::search(Request& request)
{
  const Index requester = request.requester;
  if (const auto path = m_options.redirect ? m_options.redirect(request.name) : std::nullopt) {
    try_file(*path, Via::audit, k_no_index, request);
    return;
  }
  if (has(request.name, "/")) {
    try_file(expand(request.name, requester), Via::path, k_no_index, request);
    return;
  }
  const auto file = m_mappings[requester].file;
  if (!file->runpath) {
    std::vector<Index> chain;
    for (Index object = requester; object != k_no_index; object = m_mappings[object].parent) {
      chain.push_back(object);
    }
    if (chain.back() != 0) {
      chain.push_back(0);
    }
    for (const Index owner : chain) {
      if (m_mappings[owner].file->rpath
          && search_list(run_path_of(owner), Via::rpath, owner, request)) {
        return;
      }
    }
  }
  if (search_list(m_library_path, Via::library_path, k_no_index, request)
      || (file->runpath && search_list(run_path_of(requester), Via::runpath, requester, request))
      || search_cache(request)) {
    return;
  }
  if (!file->skips_default_directories) {
    search_list(m_default_directories, Via::default_directory, k_no_index, request);
  }
}

} // namespace cuenv
