#include "elf/ld_cache.hpp"

#include "util/bytes.hpp"

#include <elf.h>

namespace cuenv {
namespace {

constexpr std::string_view k_old_magic = "ld.so-1.7.0";
constexpr std::string_view k_cache_magic = "glibc-ld.so.cache1.1";
constexpr uint64_t k_header_size = 48;
constexpr uint64_t k_names_a_level = uint64_t{1} << 62;

struct RawEntry {
  uint32_t flags;
  uint32_t name;
  uint32_t path;
  uint32_t os_version;
  uint64_t hwcap;
};

// Before glibc 2.32, ldconfig wrote a table in an older format first.
std::string_view without_old_table(std::string_view bytes)
{
  if (!bytes.starts_with(k_old_magic)) {
    return bytes;
  }
  const uint64_t end = 16 + uint64_t{load<uint32_t>(bytes, 12)} * 12;
  return slice(bytes, (end + 7) & ~uint64_t{7});
}

// The string offsets of the glibc-hwcaps names, which an extension section lists.
std::string_view level_table(std::string_view file, std::string_view table)
{
  const std::string_view extensions = slice(file, load<uint32_t>(table, 32));
  if (load<uint32_t>(extensions, 0) != 0xeaa42174) {
    return {};
  }
  const uint32_t count = std::min(load<uint32_t>(extensions, 4), 64U);
  for (uint64_t at = 8; at < 8 + uint64_t{count} * 16; at += 16) {
    if (load<uint32_t>(extensions, at) == 1) {
      return slice(file, load<uint32_t>(extensions, at + 8), load<uint32_t>(extensions, at + 12));
    }
  }
  return {};
}

uint64_t legacy_bits(const Strings& names)
{
  constexpr std::pair<const char*, int> k_bits[] = {
      {"x86_64", 1}, {"avx512_1", 2}, {"atomics", 8}, {"haswell", 50}, {"tls", 63}};
  uint64_t bits = 0;
  for (const auto& [name, bit] : k_bits) {
    bits |= contains(names, name) ? uint64_t{1} << bit : 0;
  }
  return bits;
}

} // namespace

LdCache::LdCache(std::string_view bytes, uint16_t machine)
{
  const std::string_view table = without_old_table(bytes);
  const uint64_t count = load<uint32_t>(table, k_cache_magic.size());
  if (!table.starts_with(k_cache_magic) || !holds(table, k_header_size, count * sizeof(RawEntry))) {
    return;
  }
  const std::string_view levels = level_table(bytes, table);
  const uint32_t wanted_flags = machine == EM_X86_64 ? 0x0303 : 0x0a03;
  m_entries.reserve(count);
  for (uint64_t index = 0; index < count; ++index) {
    const auto raw = load<RawEntry>(table, k_header_size + index * sizeof(RawEntry));
    if (raw.flags != wanted_flags) {
      continue;
    }
    Entry entry{.path = c_string(table, raw.path)};
    if ((raw.hwcap & k_names_a_level) != 0) {
      entry.level = c_string(table, load<uint32_t>(levels, (raw.hwcap & UINT32_MAX) * 4));
    } else {
      entry.legacy_bits = raw.hwcap;
    }
    m_entries[c_string(table, raw.name)].push_back(entry);
  }
}

std::string LdCache::find(std::string_view name, const Capabilities& capabilities) const
{
  const auto found = m_entries.find(name);
  if (found == m_entries.end()) {
    return {};
  }
  for (const std::string& level : capabilities.levels) {
    if (const Entry* entry = find_by(found->second, &Entry::level, level)) {
      return std::string(entry->path);
    }
  }
  for (const Entry& entry : found->second) {
    if (entry.level.empty() && (entry.legacy_bits & ~legacy_bits(capabilities.legacy)) == 0) {
      return std::string(entry.path);
    }
  }
  return {};
}

Strings LdCache::paths_of(std::string_view prefix) const
{
  Strings paths;
  for (const auto& [name, entries] : m_entries) {
    for (size_t index = 0; name.starts_with(prefix) && index < entries.size(); ++index) {
      paths.emplace_back(entries[index].path);
    }
  }
  std::ranges::sort(paths);
  return paths;
}

} // namespace cuenv
