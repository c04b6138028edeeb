#include "elf/symbols.hpp"

#include "util/bytes.hpp"

#include <cstring>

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

// Calls `visit` with each record of a chain and its offset, while `budget` lasts. `get` is libelf's
// reader for such a record, and `next` the distance to the one that follows.
template <typename Record>
void walk(Elf_Data* table, uint64_t offset, Record* (*get)(Elf_Data*, int, Record*),
          GElf_Word Record::* next, size_t& budget, const auto& visit)
{
  Record record{};
  while (budget > 0 && offset < INT32_MAX && get(table, static_cast<int>(offset), &record)) {
    --budget;
    visit(record, offset);
    offset = record.*next == 0 ? INT32_MAX : offset + record.*next;
  }
}

// libelf has made an array of the table. To ask it for each entry would take twice as long.
template <typename Entry>
std::span<const Entry> array_in(const Elf_Data* table)
{
  return table ? std::span(static_cast<const Entry*>(table->d_buf), table->d_size / sizeof(Entry))
               : std::span<const Entry>();
}

uint32_t gnu_hash(const char* name)
{
  return static_cast<uint32_t>(elf_gnu_hash(name));
}

} // namespace

Symbols::Symbols(const ElfFile& file)
    : m_file(file),
      m_symbols(array_in<GElf_Sym>(file.entries(file.table(DT_SYMTAB), ELF_T_SYM))),
      m_gnu_hash(file.table(DT_GNU_HASH)),
      m_sysv_hash(file.table(DT_HASH)),
      m_symbol_versions(array_in<GElf_Versym>(file.entries(file.table(DT_VERSYM), ELF_T_HALF)))
{
  read_needed_versions();
  read_defined_versions();
}

Symbols::VersionSlot& Symbols::slot(uint16_t index)
{
  index &= k_index_mask;
  m_slots.resize(std::max<size_t>(m_slots.size(), index + 1));
  return m_slots[index];
}

void Symbols::read_needed_versions()
{
  Elf_Data* table = m_file.entries(m_file.table(DT_VERNEED), ELF_T_VNEED);
  size_t budget = k_most_versions;
  walk(table, 0, gelf_getverneed, &GElf_Verneed::vn_next, budget,
       [&](const GElf_Verneed& file, uint64_t at) {
         walk(table, at + file.vn_aux, gelf_getvernaux, &GElf_Vernaux::vna_next, budget,
              [&](const GElf_Vernaux& need, uint64_t /*at*/) {
                const std::string_view name = m_file.string_at(need.vna_name);
                slot(need.vna_other) = {name, static_cast<int>(m_needs.size())};
                m_needs.push_back(
                    {m_file.string_at(file.vn_file), name, (need.vna_flags & VER_FLG_WEAK) != 0});
              });
       });
}

void Symbols::read_defined_versions()
{
  Elf_Data* table = m_file.entries(m_file.table(DT_VERDEF), ELF_T_VDEF);
  size_t budget = k_most_versions;
  walk(table, 0, gelf_getverdef, &GElf_Verdef::vd_next, budget,
       [&](const GElf_Verdef& definition, uint64_t at) {
         GElf_Verdaux name{};
         gelf_getverdaux(table, static_cast<int>(at + definition.vd_aux), &name);
         m_defined.emplace_back(m_file.string_at(name.vda_name));
         if ((definition.vd_flags & VER_FLG_BASE) == 0) {
           slot(definition.vd_ndx) = {m_defined.back()};
         }
       });
}

bool Symbols::offers_version(std::string_view name) const
{
  return m_defined.empty() || std::ranges::find(m_defined, name) != m_defined.end();
}

GElf_Sym Symbols::symbol_at(uint32_t index) const
{
  return index < m_symbols.size() ? m_symbols[index] : GElf_Sym{};
}

uint16_t Symbols::version_index(uint32_t symbol) const
{
  return symbol < m_symbol_versions.size() ? m_symbol_versions[symbol] : 0;
}

std::vector<Import> Symbols::imports() const
{
  const bool is_x86 = m_file.machine == EM_X86_64;
  const uint32_t jump_slot = is_x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT;
  const uint32_t copy = is_x86 ? R_X86_64_COPY : R_AARCH64_COPY;
  const uint64_t relative = m_file.tag(DT_RELACOUNT) * sizeof(GElf_Rela); // these name no symbol
  std::vector<Import> imports;
  std::vector<bool> seen;
  // The eager relocations come first, so a symbol used both ways counts as eager.
  for (const std::string_view table :
       {slice(slice(m_file.table(DT_RELA), 0, m_file.tag(DT_RELASZ)), relative),
        slice(m_file.table(DT_JMPREL), 0, m_file.tag(DT_PLTRELSZ))}) {
    for (const GElf_Rela& relocation : array_in<GElf_Rela>(m_file.entries(table, ELF_T_RELA))) {
      const uint64_t info = relocation.r_info;
      const auto index = static_cast<uint32_t>(GELF_R_SYM(info));
      if (index == 0 || index >= m_symbols.size()) {
        continue;
      }
      if (index >= seen.size()) {
        seen.resize(size_t{index} * 2);
      } else if (seen[index]) {
        continue;
      }
      seen[index] = true;
      const GElf_Sym symbol = symbol_at(index);
      if ((symbol.st_shndx != SHN_UNDEF && GELF_R_TYPE(info) != copy)
          || GELF_ST_BIND(symbol.st_info) != STB_GLOBAL) {
        continue;
      }
      const char* name = m_file.string_at(symbol.st_name);
      const size_t version = version_index(index) & k_index_mask;
      const int need = version < m_slots.size() ? m_slots[version].need : -1;
      imports.push_back({name, need < 0 ? nullptr : &m_needs[static_cast<size_t>(need)],
                         gnu_hash(name), GELF_R_TYPE(info) == jump_slot && !m_file.binds_now});
    }
  }
  return imports;
}

bool Symbols::matches(uint32_t index, const Import& import) const
{
  const GElf_Sym symbol = symbol_at(index);
  if (symbol.st_shndx == SHN_UNDEF || GELF_ST_BIND(symbol.st_info) == STB_LOCAL
      || strcmp(m_file.string_at(symbol.st_name), import.name) != 0) {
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
  for (uint32_t index = word(2 + elf_hash(import.name) % buckets); index != 0 && steps_left-- > 0;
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

std::string_view Symbols::data_of(const std::string& name) const
{
  const uint32_t index = find({.name = name.c_str(), .hash = gnu_hash(name.c_str())});
  const GElf_Sym symbol = symbol_at(index);
  return index == 0 ? "" : slice(m_file.at_address(symbol.st_value), 0, symbol.st_size);
}

} // namespace cuenv
