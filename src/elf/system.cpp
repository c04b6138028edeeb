#include "elf/system.hpp"

#include "elf/symbols.hpp"
#include "util/bytes.hpp"

#include <elf.h>
#include <sys/auxv.h>
#ifdef __x86_64__
#include <cpuid.h>
// Before glibc 2.37 this header is C only.
#define _Bool bool // NOLINT(bugprone-reserved-identifier)
#include <sys/platform/x86.h>
#undef _Bool
#endif

#include <map>

namespace cuenv {
namespace {

constexpr int k_first_with_banner = 33;
constexpr int k_last_with_legacy = 36;

#ifdef __x86_64__
bool all_active(std::initializer_list<unsigned> features)
{
  return std::ranges::all_of(features, x86_cpu_active);
}

bool is_intel()
{
  unsigned vendor = 0;
  __get_cpuid_max(0, &vendor);
  return vendor == signature_INTEL_ebx;
}
#endif

// `constants` are the strings of the loader, which show the names that it knows.
Capabilities processor_capabilities(uint16_t machine, [[maybe_unused]] std::string_view constants)
{
  const bool is_x86 = machine == EM_X86_64;
  Capabilities found{.platform = is_x86 ? "x86_64" : "aarch64"};
  Strings features;
#ifdef __x86_64__
  const bool v2 = is_x86
                  && all_active({x86_cpu_CMPXCHG16B, x86_cpu_LAHF64_SAHF64, x86_cpu_POPCNT,
                                 x86_cpu_SSE3, x86_cpu_SSE4_1, x86_cpu_SSE4_2, x86_cpu_SSSE3});
  const bool v3 = v2
                  && all_active({x86_cpu_AVX, x86_cpu_AVX2, x86_cpu_BMI1, x86_cpu_BMI2,
                                 x86_cpu_F16C, x86_cpu_FMA, x86_cpu_LZCNT, x86_cpu_MOVBE});
  const bool v4 = v3
                  && all_active({x86_cpu_AVX512F, x86_cpu_AVX512BW, x86_cpu_AVX512CD,
                                 x86_cpu_AVX512DQ, x86_cpu_AVX512VL});
  for (const auto& [is_active, level] :
       {std::pair{v4, "x86-64-v4"}, {v3, "x86-64-v3"}, {v2, "x86-64-v2"}}) {
    if (is_active) {
      found.levels.emplace_back(level);
    }
  }
  if (v3 && has(constants, "haswell") && is_intel()) {
    found.platform = "haswell";
    if (v4) {
      features.emplace_back("avx512_1");
    }
  }
#else
  if (!is_x86 && (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0) {
    features.emplace_back("atomics");
  }
#endif
  if (is_x86) {
    features.emplace_back("x86_64");
  }
  found.legacy = {"tls", found.platform};
  append(found.legacy, features);
  return found;
}

// Each level, then every combination of the legacy names, longest first.
Strings subdirectories_for(const Capabilities& capabilities)
{
  Strings subdirectories =
      mapped(capabilities.levels, [](const std::string& level) { return "glibc-hwcaps/" + level; });
  const size_t count = capabilities.legacy.size();
  for (size_t chosen = (size_t{1} << count) - 1; chosen > 0; --chosen) {
    Strings parts;
    for (size_t index = 0; index < count; ++index) {
      if ((chosen >> (count - 1 - index) & 1) != 0) {
        parts.push_back(capabilities.legacy[index]);
      }
    }
    append_unique(subdirectories, join(parts, "/"));
  }
  return subdirectories;
}

// The loader's string that ends in `name` and is a path alone.
std::string built_in_path(std::string_view bytes, const std::string& name)
{
  const std::string ending = "/" + name + '\0';
  for (size_t at = 0; (at = search(bytes, ending)) != std::string_view::npos;) {
    const std::string_view text = c_string(bytes, bytes.rfind('\0', at) + 1);
    if (is_word(text, "/._-+")) {
      return std::string(text);
    }
    bytes.remove_prefix(at + 1);
  }
  return "/etc/" + name;
}

// The default directories are one run of strings, each between slashes, such as "/lib64/".
Strings built_in_directories(std::string_view bytes)
{
  const auto is_directory_name = [](std::string_view text) {
    return text.starts_with('/') && text.ends_with('/') && has(text, "/lib")
           && is_word(text, "/._-+");
  };
  Strings longest;
  for (size_t at = 0; (at = search(bytes, std::string_view("/\0", 2))) != std::string_view::npos;) {
    size_t start = at;
    while (start > 0 && is_word(bytes.substr(start - 1, 1), "/._-+")) {
      --start;
    }
    bytes.remove_prefix(bytes.find('/', start));
    Strings run;
    for (std::string_view text; is_directory_name(text = c_string(bytes, 0));) {
      run.push_back(tidy_path(text));
      bytes = slice(bytes, text.size() + 1);
    }
    if (run.empty()) {
      bytes = slice(bytes, c_string(bytes, 0).size() + 1);
    } else if (run.size() > longest.size()) {
      longest = run;
    }
  }
  return longest;
}

int glibc_minor_of(const ElfFile& loader, std::string_view constants)
{
  if (const auto minor = parse_integer(leading_number(after(constants, "release version 2.")))) {
    return static_cast<int>(*minor);
  }
  // Before 2.33 only the libc beside it says; its newest symbol version is near enough.
  int64_t newest = 0;
  const Symbols symbols(loader);
  for (const std::string_view version : symbols.versions()) {
    newest = std::max(newest, parse_integer(after(version, "GLIBC_2.")).value_or(0));
  }
  return static_cast<int>(newest);
}

} // namespace

void LoaderSystem::read(Host& host)
{
  const auto loader = ElfFile::open(host, interpreter);
  is_glibc = loader->is_sound() && has(loader->strings().substr(0, 16384), "GLIBC_PRIVATE");
  if (!is_glibc) {
    return;
  }
  const std::string_view rodata = loader->section(".rodata");
  const std::string_view constants = rodata.empty() ? loader->bytes() : rodata;
  glibc_minor = glibc_minor_of(*loader, constants);
  if (glibc_minor < k_first_with_banner) {
    const auto libc =
        ElfFile::open(host, path_join(dir_name(host.real_path(interpreter)), "libc.so.6"));
    glibc_minor = std::max(glibc_minor, glibc_minor_of(*libc, ""));
  }

  default_directories = built_in_directories(constants);
  if (default_directories.empty()) {
    default_directories = {"/lib64", "/usr/lib64"};
  }
  lib = default_directories[0].substr(default_directories[0].rfind("/lib") + 1);

  // Distributions add features to old releases and build without assertions, so the strings decide.
  asserts_on_unversioned = has(constants, "version->filename == NULL");
  capabilities = processor_capabilities(loader->machine, constants);
  if (!has(constants, "glibc-hwcaps")) {
    capabilities.levels.clear();
  }
  if (glibc_minor > k_last_with_legacy) {
    capabilities.legacy.clear();
  }
  subdirectories = subdirectories_for(capabilities);

  preload_path = built_in_path(constants, "ld.so.preload");
  cache_path = built_in_path(constants, "ld.so.cache");
  m_cache_bytes = host.read_file(cache_path).value_or("");
  cache = LdCache(m_cache_bytes, loader->machine);
}

const LoaderSystem& LoaderSystem::of(Host& host, const std::string& interpreter)
{
  const auto [at, is_new] =
      host.memo<std::map<std::string, LoaderSystem>>().try_emplace(interpreter);
  if (is_new) {
    at->second.interpreter = interpreter;
    at->second.read(host);
  }
  return at->second;
}

const LoaderSystem& LoaderSystem::native(Host& host)
{
  const std::string standard =
      host_machine() == EM_X86_64 ? "/lib64/ld-linux-x86-64.so.2" : "/lib/ld-linux-aarch64.so.1";
  return of(host, host.exists(standard) ? standard : ElfFile::open(host, "/bin/sh")->interpreter);
}

} // namespace cuenv
