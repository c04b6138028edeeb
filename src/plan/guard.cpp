#include "plan/guard.hpp"

#include "gpu/probe_run.hpp"
#include "protocol/guard.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_tunable = "glibc.rtld.optional_static_tls=";

bool is_guard(const std::string& path)
{
  return base_name(path) == guard::k_file_name;
}

std::string find_guard(Host& host)
{
  std::string path = helper_path(host, guard::k_file_name);
  const auto file = ElfFile::open(host, path);
  if (!file->is_sound() || Symbols(*file).data_of("la_objsearch").empty()) {
    throw failure(sformat("the guard {} is damaged", path), "install cuenv again");
  }
  if (path.find_first_of(":$") != std::string::npos) {
    throw failure(sformat("LD_AUDIT cannot carry the path {}", path),
                  "install cuenv in a directory with no : or $ in its name");
  }
  return path;
}

} // namespace

void add_guard(Host& host, Environment& environment)
{
  // In an image nothing is run, and the model needs only the guard's name.
  const std::string path = host.files().is_this_machines()
                               ? find_guard(host)
                               : path_join(k_scratch_directory, guard::k_file_name);
  // Each module sees the previous one's answer, so the last has the last word.
  Strings modules = words(environment.text("LD_AUDIT"), ":");
  std::erase_if(modules, is_guard);
  modules.push_back(path);
  environment.set("LD_AUDIT", join(modules, ":"));
}

uint64_t reserve_static_tls(Environment& environment, const std::vector<Simulation>& simulations)
{
  // glibc's own reserve for libraries that are opened later has to survive, too.
  constexpr uint64_t k_margin = 4096;
  uint64_t needed = k_usual_static_tls;
  for (const Simulation& simulation : simulations) {
    uint64_t total = k_margin;
    for (const Object* object : simulation.startup_libraries()) {
      total += std::min<uint64_t>(object->tls_size, UINT32_MAX);
    }
    needed = std::max(needed, total);
  }

  Strings tunables = words(environment.text("GLIBC_TUNABLES"), ":");
  uint64_t theirs = 0;
  for (const std::string& tunable : tunables) {
    theirs =
        tunable.starts_with(k_tunable) ? strtoull(&tunable[k_tunable.size()], nullptr, 0) : theirs;
  }
  if (theirs < needed) {
    std::erase_if(tunables,
                  [](const std::string& tunable) { return tunable.starts_with(k_tunable); });
    tunables.push_back(sformat("{}{}", k_tunable, needed));
    environment.set("GLIBC_TUNABLES", join(tunables, ":"));
  }
  return needed;
}

LoaderOptions loader_options_in(Host& host, const Environment& environment)
{
  const std::string view = environment.text(guard::k_view_variable);
  const Strings modules = words(environment.text("LD_AUDIT"), ":");
  if (view.empty() || std::ranges::none_of(modules, is_guard)) {
    return {};
  }
  return {.redirect = [view, &host](const std::string& name) -> std::optional<std::string> {
    guard::Path path;
    const auto is_there = [&](const char* candidate) { return host.exists(candidate); };
    return guard::redirect(name, view, is_there, path) ? std::optional<std::string>(path.c_str())
                                                       : std::nullopt;
  }};
}

} // namespace cuenv
