#include "toolchain/host_compiler.hpp"

#include "elf/elf_file.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/store.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using Family = HostCompiler::Family;
using Reader = NamedHostCompiler::Reader;

constexpr size_t k_largest_header = size_t{1} << 18;

int major_in(std::string_view text)
{
  return Version::parse(leading_number(text))[0];
}

// These stand in front of a compiler, and start the next one of their name on PATH.
bool is_compiler_cache(std::string_view name)
{
  return is_one_of(name, {"ccache", "sccache", "distcc", "icecc"});
}

// A distribution puts the major in the name. Otherwise it is that of the newest back end, or set of
// headers, that the prefix holds.
HostCompiler identify(Host& host, const std::string& path)
{
  const std::string real = behind_wrappers(host, path);
  const std::string name = base_name(real);
  HostCompiler compiler{.path = path, .family = has(name, "clang") ? Family::clang : Family::gcc};
  if (compiler.family == Family::gcc && !has(name, "gcc") && !has(name, "g++")
      && !name.ends_with("-cc") && !name.ends_with("-c++") && !is_one_of(name, {"cc", "c++"})) {
    return compiler; // another maker's, or a site's wrapper
  }
  compiler.major = has(name, "-") ? major_in(name.substr(name.rfind('-') + 1)) : 0;
  if (compiler.major == 0) {
    const char* pattern =
        compiler.family == Family::gcc ? "lib*/gcc/*/[0-9]*/cc1" : "lib*/clang/[0-9]*/include";
    for (const std::string& part : host.glob(dir_name(dir_name(real)), pattern)) {
      compiler.major = std::max(compiler.major, major_in(base_name(dir_name(part))));
    }
  }
  return compiler;
}

std::optional<HostCompiler> find_compiler(Host& host, const std::string& name,
                                          const Strings& directories)
{
  for (const std::string& directory : has(name, "/") ? Strings{"."} : directories) {
    if (const std::string path = host.absolute_path(path_join(directory, name));
        host.is_executable(path) && !is_compiler_cache(base_name(host.real_path(path)))) {
      return identify(host, path);
    }
  }
  // A link to a compiler cache, named by its path.
  return has(name, "/") && host.is_executable(name)
             ? find_compiler(host, base_name(name), directories)
             : std::nullopt;
}

// nvcc compiles with gcc and links with g++.
std::optional<HostCompiler> usual_in(Host& host, const Strings& directories)
{
  const std::optional<HostCompiler> gcc = find_compiler(host, "gcc", directories);
  const std::optional<HostCompiler> gxx = find_compiler(host, "g++", directories);
  return !gcc || !gxx ? std::nullopt : gcc->major > gxx->major ? gcc : gxx;
}

// `value` may be a directory, or have a compiler cache in front and options behind.
NamedHostCompiler named_as(Host& host, std::string setting, const std::string& value, Reader reader,
                           const Strings& directories)
{
  Strings parts = host.exists(value) ? Strings{value} : words(value);
  std::erase_if(parts, [](const std::string& word) { return is_compiler_cache(base_name(word)); });
  const std::string name = parts.empty() ? "" : parts[0];
  return {std::move(setting), reader,
          host.is_directory(name) ? usual_in(host, {name})
                                  : find_compiler(host, name, directories)};
}

// The last one counts. Empty if there is none.
std::string value_of_ccbin(const Strings& options)
{
  std::string value;
  for (size_t at = 0; at < options.size(); ++at) {
    if (is_one_of(before(options[at], "="), {"-ccbin", "--compiler-bindir"})) {
      const std::string next = at + 1 < options.size() ? options[at + 1] : "";
      value = has(options[at], "=") ? std::string(after(options[at], "=")) : next;
    }
  }
  return value;
}

// Only later releases of CUDA 12 read NVCC_CCBIN.
bool reads_ccbin_variable(Host& host, const std::string& nvcc)
{
  const std::string_view constants =
      ElfFile::open(host, behind_wrappers(host, nvcc))->section(".rodata");
  return constants.empty() || search(constants, "NVCC_CCBIN") != std::string_view::npos;
}

std::vector<NamedHostCompiler> named_in(Host& host, const std::string& nvcc, const Strings& options,
                                        const Environment& environment, const Strings& directories)
{
  std::vector<NamedHostCompiler> named;
  const std::string ccbin = value_of_ccbin(options);
  // NVIDIA's sample makefiles say -ccbin g++, which only repeats the default.
  if (!is_one_of(ccbin, {"", "gcc", "g++"})) {
    named.push_back(named_as(host, "-ccbin " + ccbin, ccbin, Reader::nvcc, directories));
  }
  for (const auto& [name, reader] : {std::pair("NVCC_CCBIN", Reader::nvcc),
                                     {"CUDAHOSTCXX", Reader::cmake},
                                     {"CXX", Reader::torch},
                                     {"CC", Reader::torch}}) {
    const std::string value = environment.text(name);
    if (!value.empty()
        && (reader != Reader::nvcc || (ccbin.empty() && reads_ccbin_variable(host, nvcc)))) {
      named.push_back(
          named_as(host, sformat("{}={}", name, shell_word(value)), value, reader, directories));
    }
  }
  return named;
}

// The user's CXX if that fits, else the newest installed one that does, else one of the store's.
std::optional<HostCompiler> find_substitute(Host& host, const HostCompilers& found,
                                            Strings directories)
{
  const auto fits = [&](const HostCompiler& each) {
    return each.family == Family::gcc && each.major != 0 && found.limits.admits(each)
           && has(base_name(each.path), "g++") && host.is_executable(c_compiler_beside(each.path));
  };
  for (const NamedHostCompiler& each : found.named) {
    if (each.compiler && fits(*each.compiler)) {
      return each.compiler;
    }
  }
  std::vector<HostCompiler> candidates;
  append(directories, host.glob("/opt/rh", "*/root/usr/bin"));
  for (const std::string& directory : directories) {
    for (const char* pattern : {"g++", "g++-[0-9]*", "*-conda-linux-gnu-g++"}) {
      for (const std::string& path : host.glob(directory, pattern)) {
        candidates.push_back(identify(host, host.absolute_path(path)));
      }
    }
  }
  for (const std::string& entry : entries_of_store(host)) {
    if (const std::optional<HostCompiler> stored = conda_compiler_in(host, entry)) {
      candidates.push_back(*stored);
    }
  }
  candidates = filtered(std::move(candidates), fits);
  const auto best = std::ranges::max_element(candidates, {}, [](const HostCompiler& each) {
    return std::pair(!each.is_stored, each.major);
  });
  return best == candidates.end() ? std::nullopt : std::optional(*best);
}

} // namespace

std::string HostCompiler::describe() const
{
  return sformat("{} {} at {}", family == Family::gcc ? "GCC" : "Clang", major, path);
}

HostLimits read_host_limits(std::string_view header)
{
  // The conditions have changed their form over the years, and these messages have not.
  const int first_refused_clang = major_in(after(header, "clang version must be less than "));
  return {major_in(after(header, "gcc versions later than ")),
          std::max(first_refused_clang - 1, 0)};
}

HostCompilers find_host_compilers(Host& host, const std::string& nvcc, const Strings& includes,
                                  const Strings& arguments, const Environment& environment)
{
  const std::string header = find_in(host, includes, "crt/host_config.h");
  HostCompilers found{.limits =
                          read_host_limits(host.read_file(header, k_largest_header).value_or(""))};
  Strings options = words(environment.text("NVCC_PREPEND_FLAGS"));
  append(options, arguments);
  append(options, words(environment.text("NVCC_APPEND_FLAGS")));
  if (contains(options, "-allow-unsupported-compiler")
      || contains(options, "--allow-unsupported-compiler")) {
    found.limits = {};
  }
  // nvcc puts its own directory in front, where Debian and many an administrator have put a gcc.
  Strings directories = words(environment.text("PATH"), ":");
  directories.insert(directories.begin(), dir_name(behind_wrappers(host, nvcc)));
  found.usual = usual_in(host, directories);
  found.named = named_in(host, nvcc, options, environment, directories);
  found.is_users_choice =
      std::ranges::count(found.named, Reader::nvcc, &NamedHostCompiler::reader) > 0;
  if (found.needs_another()) {
    found.substitute = find_substitute(host, found, directories);
  }
  return found;
}

std::string c_compiler_beside(const std::string& gxx)
{
  return path_join(dir_name(gxx), replace_all(base_name(gxx), "g++", "gcc"));
}

std::optional<HostCompiler> conda_compiler_in(Host& host, const std::string& prefix)
{
  const Strings paths = host.glob(prefix, "bin/*-conda*-linux-gnu-g++");
  if (paths.empty()) {
    return std::nullopt;
  }
  HostCompiler compiler = identify(host, paths[0]);
  compiler.is_stored = true;
  return compiler;
}

} // namespace cuenv
