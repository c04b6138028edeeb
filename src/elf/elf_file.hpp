#pragma once

#include "host/host.hpp"

#include <gelf.h>
#include <memory>

namespace cuenv {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

// An ELF file as the loader sees it. libelf reads each header and each entry of a table. What is
// written by hand is what the loader does and libelf does not: to refuse a file, and to find the
// tables through the program headers, so that a file needs no sections.
//
// Reading never fails; `condition` says how far the file can be trusted.
class ElfFile {
public:
  enum class Condition {
    sound,
    unreadable,
    other_class, // 32-bit or big-endian
    not_elf,     // empty, text, a directory
    damaged,
  };

  // One instance for each of the host's files, however it is named. It lives as long as the host.
  static std::shared_ptr<const ElfFile> open(Host& host, const std::string& path);
  // `bytes` must outlive the result.
  static std::shared_ptr<const ElfFile> from_bytes(std::string_view bytes);

  bool is_sound() const { return condition == Condition::sound; }
  std::string_view bytes() const { return m_bytes; }
  // The file's bytes from a virtual address to the end of its segment.
  std::string_view at_address(uint64_t address) const;
  // The value of a dynamic tag; 0 if it is absent.
  uint64_t tag(int64_t tag) const;
  // What an address-valued tag points to, up to the end of its segment; nothing if it is absent.
  std::string_view table(int64_t tag) const;
  // Some of the file's bytes, as entries for libelf's gelf_get functions. Those take a null too.
  Elf_Data* entries(std::string_view bytes, Elf_Type type) const;
  // The dynamic string table.
  std::string_view strings() const { return m_strings.substr(0, tag(DT_STRSZ)); }
  // Empty if the offset lies outside it.
  const char* string_at(uint64_t offset) const;
  // Nothing if the file has no such section, or no section headers.
  std::string_view section(std::string_view name) const;
  // For one who looks at hundreds of files, and will not look at most of them again.
  void release_pages() const;

  Condition condition = Condition::sound;
  std::string problem;     // why it is not sound, as in "it is empty"
  bool is_cut_off = false; // a segment is incomplete, so mapping it kills the process
  uint16_t machine = 0;
  bool is_program = false; // cannot be loaded as a library
  bool is_dynamic = false;
  bool binds_now = false;
  bool skips_default_directories = false;
  bool wants_executable_stack = false;
  uint64_t tls_size = 0; // with room for its alignment
  std::string interpreter;
  std::string soname;
  std::string build_id; // hexadecimal
  Strings needed;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  GElf_Ehdr header{};
  std::vector<GElf_Phdr> segments;

private:
  void parse();
  void parse_header();
  void read_program_headers();
  void parse_segments();
  void parse_dynamic(Elf_Data* dynamic);
  void parse_notes(Elf_Data* notes);
  void reject(Condition why, std::string description);

  std::unique_ptr<MappedFile> m_mapping;
  std::string_view m_bytes;
  ElfHandle m_elf{nullptr, elf_end}; // for the segments' bytes
  std::vector<std::pair<int64_t, uint64_t>> m_tags;
  std::string_view m_strings; // to the end of the segment, since the loader ignores DT_STRSZ
};

// Whether two paths hold the same build: one file, one GNU build-id or, without ids, equal bytes.
bool is_same_build(Host& host, const std::string& a, const std::string& b);

// The library name that starts with `prefix` among a file's strings; empty if there is none.
std::string name_in(Host& host, const std::string& path, std::string_view prefix);

// The ELF machine of this program.
uint16_t host_machine();

} // namespace cuenv
