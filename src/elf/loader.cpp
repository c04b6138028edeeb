#include "elf/loader.hpp"

#include "util/error.hpp"
#include "util/format.hpp"

#include <unordered_set>

namespace cuenv {
namespace {

constexpr size_t k_most_requests = 200'000;
constexpr int k_first_refusing_executable_stacks = 41;

} // namespace

Process::Process(Host& host, const std::string& program, const Environment& environment,
                 LoaderOptions options)
    : m_host(host),
      m_options(std::move(options)),
      m_binding(environment.text("LD_BIND_NOW").empty() ? Binding::lazy : Binding::now)
{
  const auto file = ElfFile::open(m_host, program);
  m_system = file->interpreter.empty() ? &LoaderSystem::native(m_host)
                                       : &LoaderSystem::of(m_host, file->interpreter);
  // A program with a loader of its own takes that along.
  const bool has_other_glibc = m_options.elsewhere && m_options.elsewhere->glibc_minor != 0
                               && m_system == &LoaderSystem::native(m_host);
  m_glibc_minor = has_other_glibc ? m_options.elsewhere->glibc_minor : m_system->glibc_minor;

  m_loads.push_back({.root = 0});

  Request start{.name = program, .load = 0, .via = Via::path};
  start.object = map(program, start);
  if (!file->interpreter.empty()) {
    m_mappings[0].origin = dir_name(m_objects[0].real_path);
  }
  m_requests.push_back(std::move(start));

  Request interpreter{.name = m_system->interpreter, .requester = 0, .load = 0};
  try_file(interpreter.name, Via::interpreter, k_no_index, interpreter);
  m_loads[0].ok = interpreter.object != k_no_index;
  m_requests.push_back(std::move(interpreter));
  if (!m_loads[0].ok) {
    return;
  }

  m_library_path = directories_in(environment.text("LD_LIBRARY_PATH"), ":;", 0);
  m_default_directories = directories_in(join(m_system->default_directories, ":"), ":", 0);
  m_global = map_closure(map_preloads(environment));
  link(m_global, m_binding);

  // Any file that is mapped at the start may still make the stack executable, for good.
  const auto wants_it = [](const Mapping& mapping) { return mapping.file->wants_executable_stack; };
  m_refuses_executable_stacks =
      m_glibc_minor >= k_first_refusing_executable_stacks
      && std::none_of(m_mappings.begin() + (file->is_program ? 0 : 1), m_mappings.end(), wants_it)
      && !has(environment.text("GLIBC_TUNABLES"), "rtld.execstack=2");
}

// Returns the program and its preloads. The loader complains of one that fails, and goes on.
std::vector<Index> Process::map_preloads(const Environment& environment)
{
  std::vector<Index> roots{0};
  Strings names = words(environment.text("LD_PRELOAD"), " :");
  const std::string listed = m_host.read_file(m_system->preload_path).value_or("");
  for (std::string_view rest = listed; !rest.empty();) {
    append(names, words(before(take_line(rest), "#"), " \t:"));
  }
  for (const std::string& name : names) {
    const Index object = ask(name, 0, Asking::needed);
    m_requests.back().via = Via::preload;
    if (object != k_no_index) {
      roots.push_back(object);
    }
  }
  m_loads[0].ok = true;
  return roots;
}

Index Process::dlopen(const std::string& name, Index caller, OpenMode mode)
{
  m_first_new = m_objects.size();
  m_global_before = m_global.size();
  m_loads.push_back({.root = m_requests.size()});
  if (const Index root = ask(name, caller, Asking::dlopen); root != k_no_index) {
    const std::vector<Index> scope = map_closure({root});
    Load& load = m_loads.back();
    for (Index object = m_first_new; object < m_objects.size(); ++object) {
      if (m_refuses_executable_stacks && m_mappings[object].file->wants_executable_stack) {
        m_objects[object].has_refused_stack = true;
        load.ok = false;
      }
    }
    link(scope, mode.now ? Binding::now : m_binding);
    for (const Index object : scope) {
      if (mode.global && std::ranges::find(m_global, object) == m_global.end()) {
        m_global.push_back(object);
      }
    }
  }
  return m_loads.size() - 1;
}

void Process::undo_last_load()
{
  const auto is_new = [this](const auto& entry) { return entry.second >= m_first_new; };
  if (m_first_new < m_objects.size()) {
    std::erase_if(m_names, is_new);
    std::erase_if(m_files, is_new);
  }
  m_global.resize(m_global_before);
  m_loads.back().is_undone = true;
}

Closure Process::finish() &&
{
  mark_imports_supplied_later();
  return {std::move(m_objects), std::move(m_requests), std::move(m_loads), m_glibc_minor};
}

Index Process::find(const std::string& name) const
{
  const auto found = m_names.find(name);
  return found == m_names.end() ? k_no_index : found->second;
}

void Process::add_name(const std::string& name, Index object)
{
  if (!name.empty()) {
    Index& first = m_names.try_emplace(name, object).first->second;
    first = std::min(first, object);
  }
}

Index Process::ask(const std::string& name, Index requester, Asking asking)
{
  if (m_requests.size() >= k_most_requests) {
    throw bad_input(
        sformat("{} asks for more than {} libraries", m_objects[0].path, k_most_requests),
        "check that the file is not corrupt");
  }
  Request request{.name = name,
                  .requester = requester,
                  .load = m_loads.size() - 1,
                  .object = find(has(name, "$") ? expand(name, requester) : name),
                  .is_dlopen = asking == Asking::dlopen};
  if (request.object != k_no_index) {
    request.is_reused = true;
    request.via = m_requests[m_objects[request.object].request].via;
  } else {
    search(request);
  }
  if (request.object == k_no_index) {
    const std::optional<Elsewhere>& elsewhere = m_options.elsewhere;
    request.is_left_to_machine = elsewhere && elsewhere->has_its_own && request.bad_file.empty()
                                 && elsewhere->is_machines_own(name);
    m_loads.back().ok = m_loads.back().ok && request.is_left_to_machine;
  } else if (!has(name, "$")) {
    add_name(name, request.object);
  }
  m_requests.push_back(std::move(request));
  return m_requests.back().object;
}

Index Process::map(const std::string& path, Request& request)
{
  auto file = ElfFile::open(m_host, path);
  const auto [known, is_new] = m_files.try_emplace(file.get(), m_objects.size());
  const Index index = known->second;
  request.is_reused = !is_new;
  if (is_new) {
    add_name(path, index);
    add_name(file->soname, index);
    m_objects.push_back({.path = path,
                         .real_path = m_host.real_path(path),
                         .soname = file->soname,
                         .tls_size = file->tls_size,
                         .request = m_requests.size()});
    m_mappings.push_back(
        {.file = file,
         .symbols = m_options.checks_symbols ? std::make_shared<Symbols>(*file) : nullptr,
         .origin = dir_name(m_host.absolute_path(path)),
         .parent = request.is_dlopen ? k_no_index : request.requester});
  }
  return index;
}

// Returns the closure in breadth-first order.
std::vector<Index> Process::map_closure(std::vector<Index> scope)
{
  std::unordered_set<Index> in_scope(scope.begin(), scope.end());
  std::unordered_set<Index> expanded;
  for (size_t next = 0; next < scope.size(); ++next) {
    const Index object = scope[next];
    if (object >= m_first_new && expanded.insert(object).second) {
      const auto file = m_mappings[object].file;
      for (const std::string& name : file->needed) {
        const Index dependency = ask(name, object, Asking::needed);
        m_objects[object].dependencies.push_back(dependency);
      }
    }
    for (const Index dependency : m_objects[object].dependencies) {
      if (dependency != k_no_index && in_scope.insert(dependency).second) {
        scope.push_back(dependency);
      }
    }
  }
  return scope;
}

} // namespace cuenv
