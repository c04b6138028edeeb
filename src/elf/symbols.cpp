#include "elf/symbols.hpp"

#include "util/bytes.hpp"

#include <elf.h>

#include <algorithm>

namespace cuenv {
namespace {

constexpr uint16_t k_hidden = 0x8000;
constexpr uint16_t k_index_mask = 0x7fff;
constexpr size_t k_most_versions = 0x8000;

struct GnuHashHeader {
  uint32_t buckets;
  uint32_t first_symbol;
  uint32_t bloom_words;
  uint32_t bloom_shift;
};

uint32_t gnu_hash(std::string_view name)
{
  uint32_t hash = 5381;
  for (const char c : name) {
    hash = hash * 33 + static_cast<unsigned char>(c);
  }
  return hash;
}

uint32_t sysv_hash(std::string_view name)
{
  uint32_t hash = 0;
  for (const char c : name) {
    hash = (hash << 4) + static_cast<unsigned char>(c);
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

// Calls `visit` for each record of a chain linked by byte offsets, while `budget` lasts.
template <typename Record>
void walk(std::string_view bytes, uint32_t Record::* next, size_t& budget, const auto& visit)
{
  while (bytes.size() >= sizeof(Record) && budget > 0) {
    --budget;
    const auto record = load<Record>(bytes, 0);
    visit(record, bytes);
    bytes = record.*next == 0 ? std::string_view() : slice(bytes, record.*next);
  }
}

} // namespace

Symbols::Symbols(const ElfFile& file)
    : m_file(file),
      m_symbols(file.table(DT_SYMTAB)),
      m_gnu_hash(file.table(DT_GNU_HASH)),
      m_sysv_hash(file.table(DT_HASH)),
      m_symbol_versions(file.table(DT_VERSYM))
{
  read_versions();
}

Symbols::VersionSlot& Symbols::slot(uint16_t index)
{
  index &= k_index_mask;
  m_slots.resize(std::max<size_t>(m_slots.size(), index + 1));
  return m_slots[index];
}

void Symbols::read_versions()
{
  const std::string_view strings = m_file.strings();
  size_t budget = k_most_versions;
  walk(m_file.table(DT_VERNEED), &Elf64_Verneed::vn_next, budget,
       [&](const Elf64_Verneed& file, std::string_view at) {
         walk(slice(at, file.vn_aux), &Elf64_Vernaux::vna_next, budget,
              [&](const Elf64_Vernaux& need, std::string_view) {
                const std::string_view name = c_string(strings, need.vna_name);
                slot(need.vna_other) = {name, static_cast<int>(m_needs.size())};
                m_needs.push_back(
                    {c_string(strings, file.vn_file), name, (need.vna_flags & VER_FLG_WEAK) != 0});
              });
       });
  walk(m_file.table(DT_VERDEF), &Elf64_Verdef::vd_next, budget,
       [&](const Elf64_Verdef& definition, std::string_view at) {
         m_defined.push_back(
             c_string(strings, load<Elf64_Verdaux>(at, definition.vd_aux).vda_name));
         if ((definition.vd_flags & VER_FLG_BASE) == 0) {
           slot(definition.vd_ndx) = {m_defined.back()};
         }
       });
}

bool Symbols::offers_version(std::string_view name) const
{
  return m_defined.empty() || std::ranges::find(m_defined, name) != m_defined.end();
}

uint16_t Symbols::version_index(uint32_t symbol) const
{
  return load<uint16_t>(m_symbol_versions, uint64_t{symbol} * 2);
}

std::vector<Import> Symbols::imports() const
{
  const bool is_x86 = m_file.machine == EM_X86_64;
  const uint32_t jump_slot = is_x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT;
  const uint32_t copy = is_x86 ? R_X86_64_COPY : R_AARCH64_COPY;
  const uint64_t relative = m_file.tag(DT_RELACOUNT) * sizeof(Elf64_Rela); // these name no symbol
  std::vector<Import> imports;
  std::vector<bool> seen;
  // The eager relocations come first, so a symbol used both ways counts as eager.
  for (const std::string_view table :
       {slice(slice(m_file.table(DT_RELA), 0, m_file.tag(DT_RELASZ)), relative),
        slice(m_file.table(DT_JMPREL), 0, m_file.tag(DT_PLTRELSZ))}) {
    for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Rela)) {
      const uint64_t info = load<Elf64_Rela>(table, offset).r_info;
      const auto index = static_cast<uint32_t>(ELF64_R_SYM(info));
      if (index == 0 || !holds(m_symbols, index * sizeof(Elf64_Sym), sizeof(Elf64_Sym))) {
        continue;
      }
      if (index >= seen.size()) {
        seen.resize(size_t{index} * 2);
      } else if (seen[index]) {
        continue;
      }
      seen[index] = true;
      const auto symbol = load<Elf64_Sym>(m_symbols, index * sizeof(Elf64_Sym));
      if ((symbol.st_shndx != SHN_UNDEF && ELF64_R_TYPE(info) != copy)
          || ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL) {
        continue;
      }
      const std::string_view name = c_string(m_file.strings(), symbol.st_name);
      const size_t version = version_index(index) & k_index_mask;
      const int need = version < m_slots.size() ? m_slots[version].need : -1;
      imports.push_back({name, need < 0 ? nullptr : &m_needs[static_cast<size_t>(need)],
                         gnu_hash(name), ELF64_R_TYPE(info) == jump_slot && !m_file.binds_now});
    }
  }
  return imports;
}

bool Symbols::matches(uint32_t index, const Import& import) const
{
  const auto symbol = load<Elf64_Sym>(m_symbols, index * sizeof(Elf64_Sym));
  if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL
      || c_string(m_file.strings(), symbol.st_name) != import.name) {
    return false;
  }
  const bool is_hidden = (version_index(index) & k_hidden) != 0;
  const size_t version = version_index(index) & k_index_mask;
  if (!import.version) {
    return version <= 2 || !is_hidden; // the oldest version, or the default one
  }
  const std::string_view name = version < m_slots.size() ? m_slots[version].name : "";
  return name == import.version->name || (name.empty() && !is_hidden);
}

uint32_t Symbols::find_by_gnu_hash(const Import& import) const
{
  const auto header = load<GnuHashHeader>(m_gnu_hash, 0);
  const uint64_t word = (import.hash / 64) & (header.bloom_words - 1);
  const auto bloom = load<uint64_t>(m_gnu_hash, sizeof(header) + word * 8);
  const uint32_t second = import.hash >> (header.bloom_shift % 32);
  if (((bloom >> (import.hash % 64)) & (bloom >> (second % 64)) & 1) == 0 || header.buckets == 0) {
    return 0;
  }
  const uint64_t buckets = sizeof(header) + uint64_t{header.bloom_words} * 8;
  const uint64_t chains = buckets + uint64_t{header.buckets} * 4;
  auto index = load<uint32_t>(m_gnu_hash, buckets + uint64_t{import.hash % header.buckets} * 4);
  for (; index != 0 && index >= header.first_symbol; ++index) {
    const auto link =
        load<uint32_t>(m_gnu_hash, chains + uint64_t{index - header.first_symbol} * 4);
    if ((link ^ import.hash) >> 1 == 0 && matches(index, import)) {
      return index;
    }
    if ((link & 1) != 0 || link == 0) {
      break;
    }
  }
  return 0;
}

uint32_t Symbols::find_by_sysv_hash(const Import& import) const
{
  const auto word = [this](uint64_t index) { return load<uint32_t>(m_sysv_hash, index * 4); };
  const uint64_t buckets = word(0);
  if (buckets == 0) {
    return 0;
  }
  size_t steps_left = std::min<size_t>(word(1), m_sysv_hash.size() / 4);
  for (uint32_t index = word(2 + sysv_hash(import.name) % buckets); index != 0 && steps_left-- > 0;
       index = word(2 + buckets + index)) {
    if (matches(index, import)) {
      return index;
    }
  }
  return 0;
}

uint32_t Symbols::find(const Import& import) const
{
  return m_gnu_hash.empty() ? find_by_sysv_hash(import) : find_by_gnu_hash(import);
}

bool Symbols::satisfies(const Import& import) const
{
  return find(import) != 0;
}

std::string_view Symbols::data_of(std::string_view name) const
{
  const uint32_t index = find({.name = name, .hash = gnu_hash(name)});
  const auto symbol = load<Elf64_Sym>(m_symbols, index * sizeof(Elf64_Sym));
  return index == 0 ? "" : slice(m_file.at_address(symbol.st_value), 0, symbol.st_size);
}

} // namespace cuenv
