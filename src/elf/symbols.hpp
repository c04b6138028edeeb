#pragma once

#include "elf/elf_file.hpp"

#include <span>

namespace cuenv {

// A version that one file requires of another.
struct VersionNeed {
  std::string_view file;
  std::string_view name;
  bool is_weak = false;
};

// A symbol that the loader has to find in another file.
struct Import {
  const char* name = "";
  const VersionNeed* version = nullptr;
  uint32_t hash = 0;    // the GNU hash of the name
  bool is_lazy = false; // bound at its first call, unless the load asks for binding now
};

// The dynamic symbols and versions of a sound file, which must outlive this. The search through a
// hash table is written by hand, since libelf has none.
class Symbols {
public:
  explicit Symbols(const ElfFile& file);

  // What relocations refer to and the file does not supply. Weak references are left out.
  std::vector<Import> imports() const;
  // Whether the loader would bind `import` to this file.
  bool satisfies(const Import& import) const;
  // The bytes of an exported variable or function.
  std::string_view data_of(const std::string& name) const;

  const std::vector<VersionNeed>& version_needs() const { return m_needs; }
  // As for the loader, a file that defines no versions at all passes for any.
  bool offers_version(std::string_view name) const;
  bool has_version_table() const { return !m_symbol_versions.empty(); }
  const std::vector<std::string_view>& versions() const { return m_defined; }

private:
  struct VersionSlot {
    std::string_view name;
    int need = -1; // an index into m_needs
  };

  void read_needed_versions();
  void read_defined_versions();
  VersionSlot& slot(uint16_t index);
  // Blank for an index that lies outside the table.
  GElf_Sym symbol_at(uint32_t index) const;
  uint16_t version_index(uint32_t symbol) const;
  bool matches(uint32_t index, const Import& import) const;
  uint32_t find(const Import& import) const;
  uint32_t find_by_gnu_hash(const Import& import) const;
  uint32_t find_by_sysv_hash(const Import& import) const;

  const ElfFile& m_file;
  std::span<const GElf_Sym> m_symbols;
  std::string_view m_gnu_hash;
  std::string_view m_sysv_hash;
  std::span<const GElf_Versym> m_symbol_versions;
  std::vector<VersionNeed> m_needs;
  std::vector<std::string_view> m_defined;
  std::vector<VersionSlot> m_slots;
};

} // namespace cuenv
