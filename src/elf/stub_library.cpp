#include "elf/stub_library.hpp"

#include "elf/elf_file.hpp"

#include <elf.h>

namespace cuenv {
namespace {

// The largest page of any supported machine.
constexpr uint64_t k_page = 0x10000;

enum SectionIndex : uint16_t { none, hash, symbols, strings, code, dynamic, section_count };

template <typename T>
std::string bytes_of(const T& value)
{
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// A function that returns `status`.
std::string code_returning(uint16_t status)
{
  constexpr uint32_t k_arm_move_to_w0 = 0x52800000;
  constexpr uint32_t k_arm_return = 0xd65f03c0;
  return host_machine() == EM_X86_64
             ? "\xb8" + bytes_of(uint32_t{status}) + "\xc3"
             : bytes_of(k_arm_move_to_w0 | uint32_t{status} << 5) + bytes_of(k_arm_return);
}

// One bucket, whose chain holds every symbol, saves hashing the names.
std::string hash_table(uint32_t functions)
{
  std::string table = bytes_of(uint32_t{1}) + bytes_of(functions + 1) + bytes_of(functions);
  for (uint32_t symbol = 0; symbol <= functions; ++symbol) {
    table += bytes_of(symbol == 0 ? 0 : symbol - 1);
  }
  return table;
}

// The file, with room at its start for the headers. An address is the same as its offset, except
// that the writable section lies a page further on.
class Image {
public:
  uint32_t add_string(std::string_view text)
  {
    const auto offset = static_cast<uint32_t>(m_strings.size());
    m_strings.append(text).push_back('\0');
    return offset;
  }

  const std::string& string_table() const { return m_strings; }
  uint64_t address_of(SectionIndex index) const { return m_sections[index].sh_addr; }

  void add_section(SectionIndex index, Elf64_Shdr header, const std::string& content)
  {
    align();
    header.sh_offset = m_bytes.size();
    header.sh_addr = header.sh_offset + (index == dynamic ? k_page : 0);
    header.sh_size = content.size();
    header.sh_addralign = 8;
    m_sections[index] = header;
    m_bytes += content;
  }

  std::string finish()
  {
    align();
    const Elf64_Shdr& tags = m_sections[dynamic];
    const auto segment_of_tags = [&](uint32_t type, uint64_t alignment) {
      return Elf64_Phdr{type,         PF_R | PF_W,  tags.sh_offset, tags.sh_addr,
                        tags.sh_addr, tags.sh_size, tags.sh_size,   alignment};
    };
    const Elf64_Phdr segments[k_segments] = {
        {PT_LOAD, PF_R | PF_X, 0, 0, 0, tags.sh_offset, tags.sh_offset, k_page},
        segment_of_tags(PT_LOAD, k_page),
        segment_of_tags(PT_DYNAMIC, 8),
        {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}};
    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = host_machine(),
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_shoff = m_bytes.size(),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = k_segments,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = section_count,
        .e_shstrndx = strings};
    return bytes_of(header) + bytes_of(segments) + m_bytes.substr(k_headers) + bytes_of(m_sections);
  }

private:
  static constexpr size_t k_segments = 4;
  static constexpr size_t k_headers = sizeof(Elf64_Ehdr) + k_segments * sizeof(Elf64_Phdr);

  void align() { m_bytes.resize((m_bytes.size() + 7) / 8 * 8); }

  std::string m_bytes = std::string(k_headers, '\0');
  std::string m_strings = std::string(1, '\0');
  Elf64_Shdr m_sections[section_count] = {};
};

} // namespace

// A linker reads the sections and the loader the segments, so it has both.
std::string stub_library(const std::string& soname, const Strings& functions, uint16_t status)
{
  Image image;
  const std::string body = code_returning(status);
  image.add_section(code, {image.add_string(".text"), SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR},
                    body);

  std::string table = bytes_of(Elf64_Sym{});
  for (const std::string& name : functions) {
    table += bytes_of(Elf64_Sym{.st_name = image.add_string(name),
                                .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = code,
                                .st_value = image.address_of(code),
                                .st_size = body.size()});
  }
  image.add_section(symbols,
                    {.sh_name = image.add_string(".dynsym"),
                     .sh_type = SHT_DYNSYM,
                     .sh_flags = SHF_ALLOC,
                     .sh_link = strings,
                     .sh_info = 1, // the first symbol that is not local
                     .sh_entsize = sizeof(Elf64_Sym)},
                    table);
  image.add_section(hash,
                    {.sh_name = image.add_string(".hash"),
                     .sh_type = SHT_HASH,
                     .sh_flags = SHF_ALLOC,
                     .sh_link = symbols,
                     .sh_entsize = sizeof(uint32_t)},
                    hash_table(static_cast<uint32_t>(functions.size())));

  const uint32_t own_name = image.add_string(soname);
  const uint32_t name_of_dynamic = image.add_string(".dynamic");
  const uint32_t name_of_strings = image.add_string(".dynstr");
  image.add_section(strings, {name_of_strings, SHT_STRTAB, SHF_ALLOC}, image.string_table());

  const Elf64_Dyn tags[] = {{DT_SONAME, {own_name}},
                            {DT_HASH, {image.address_of(hash)}},
                            {DT_SYMTAB, {image.address_of(symbols)}},
                            {DT_SYMENT, {sizeof(Elf64_Sym)}},
                            {DT_STRTAB, {image.address_of(strings)}},
                            {DT_STRSZ, {image.string_table().size()}},
                            {DT_NULL, {0}}};
  image.add_section(dynamic,
                    {.sh_name = name_of_dynamic,
                     .sh_type = SHT_DYNAMIC,
                     .sh_flags = SHF_ALLOC | SHF_WRITE,
                     .sh_link = strings,
                     .sh_entsize = sizeof(Elf64_Dyn)},
                    bytes_of(tags));
  return image.finish();
}

} // namespace cuenv
