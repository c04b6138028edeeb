#include "elf/elf_file.hpp"

#include "util/bytes.hpp"
#include "util/format.hpp"

#include <cerrno>
#include <map>
#include <tuple>

namespace cuenv {
namespace {

constexpr int k_most_dynamic_entries = 65536;
constexpr size_t k_longest_string = 1 << 20;
// libelf wants the padding of the last note, which a linker may leave out of the segment.
constexpr uint64_t k_note_padding = 7;

// By device, inode, time of change and errno.
using OpenedFiles =
    std::map<std::tuple<uint64_t, uint64_t, int64_t, int>, std::shared_ptr<const ElfFile>>;

std::string describe_non_elf(std::string_view bytes)
{
  if (bytes.empty()) {
    return "it is empty";
  }
  const std::string_view line = trim(bytes.substr(0, 256));
  if (bytes.size() < 256 && is_word(line, "._-+/") && has(line, ".so")) {
    return sformat("it is a link to {} that was flattened to text", line);
  }
  return bytes.starts_with("version https://git-lfs") ? "it is a Git LFS pointer"
                                                      : "it is not an ELF file";
}

// libelf makes a table of the sections, some kilobytes for a file, and refuses one whose table is
// bad. The loader reads none of that, so libelf is shown only the start that is needed.
ElfHandle handle_for(std::string_view start)
{
  elf_version(EV_CURRENT);
  return {elf_memory(const_cast<char*>(start.data()), start.size()), elf_end}; // it only reads
}

} // namespace

std::shared_ptr<const ElfFile> ElfFile::open(Host& host, const std::string& path)
{
  const Stamp& stamp = host.journal().target(path);
  auto& slot = host.memo<OpenedFiles>()[{stamp.device, stamp.inode, stamp.changed_ns, stamp.error}];
  if (!slot) {
    auto file = std::make_shared<ElfFile>();
    file->m_mapping = std::make_unique<MappedFile>(host.open_file(path));
    file->m_bytes = file->m_mapping->bytes();
    if (stamp.exists() && !stamp.is_file()) {
      file->reject(Condition::not_elf,
                   stamp.is_directory() ? "it is a directory" : "it is not a regular file");
    } else if (file->m_mapping->error() != 0) {
      file->reject(Condition::unreadable, lowercase(strerror(file->m_mapping->error())));
    } else {
      file->parse();
    }
    slot = std::move(file);
  }
  return slot;
}

void ElfFile::release_pages() const
{
  if (m_mapping) {
    m_mapping->release_pages();
  }
}

std::shared_ptr<const ElfFile> ElfFile::from_bytes(std::string_view bytes)
{
  auto file = std::make_shared<ElfFile>();
  file->m_bytes = bytes;
  file->parse();
  return file;
}

void ElfFile::reject(Condition why, std::string description)
{
  if (is_sound()) {
    condition = why;
    problem = std::move(description);
  }
}

void ElfFile::parse()
{
  parse_header();
  if (is_sound()) {
    read_program_headers();
    parse_segments();
  }
}

void ElfFile::parse_header()
{
  if (!m_bytes.starts_with(ELFMAG)) {
    reject(Condition::not_elf, describe_non_elf(m_bytes));
  } else if (m_bytes.size() < sizeof(header)) {
    reject(Condition::damaged, sformat("it is cut off after {} bytes", m_bytes.size()));
  } else if (m_bytes[EI_CLASS] != ELFCLASS64 || m_bytes[EI_DATA] != ELFDATA2LSB) {
    reject(Condition::other_class, "it is not a 64-bit little-endian file");
  } else {
    const ElfHandle start = handle_for(m_bytes.substr(0, sizeof(header)));
    const bool has_header = gelf_getehdr(start.get(), &header) != nullptr;
    machine = header.e_machine;
    is_program = header.e_type == ET_EXEC;
    const unsigned abi = header.e_ident[EI_OSABI];
    if (has_header && header.e_type != ET_EXEC && header.e_type != ET_DYN) {
      reject(Condition::damaged, "it is neither a program nor a shared library");
    } else if (abi != ELFOSABI_SYSV && abi != ELFOSABI_GNU) {
      reject(Condition::damaged, "it was built for another operating system");
    } else if (header.e_version != EV_CURRENT || header.e_phentsize != sizeof(GElf_Phdr)) {
      reject(Condition::damaged, "its ELF header is malformed");
    } else if (!holds(m_bytes, header.e_phoff, header.e_phnum * sizeof(GElf_Phdr))) {
      reject(Condition::damaged, sformat("it is cut off after {} bytes", m_bytes.size()));
    }
  }
}

void ElfFile::read_program_headers()
{
  uint64_t end = std::max(header.e_phoff + header.e_phnum * sizeof(GElf_Phdr), sizeof(header));
  const ElfHandle start = handle_for(m_bytes.substr(0, end));
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(start.get(), index, &segment); ++index) {
    segments.push_back(segment);
    end = std::max(end, segment.p_offset + segment.p_filesz + k_note_padding);
  }
  m_elf = handle_for(m_bytes.substr(0, end));
}

void ElfFile::parse_segments()
{
  std::optional<uint64_t> dynamic_address;
  wants_executable_stack = machine == EM_X86_64; // the default where PT_GNU_STACK is absent
  for (const GElf_Phdr& segment : segments) {
    const std::string_view content = slice(m_bytes, segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_LOAD) {
      if (content.size() != segment.p_filesz) {
        is_cut_off = true;
        reject(Condition::damaged, sformat("it is cut off: {} bytes of at least {}", m_bytes.size(),
                                           segment.p_offset + segment.p_filesz));
      }
    } else if (segment.p_type == PT_DYNAMIC && segment.p_filesz > 0) {
      dynamic_address = segment.p_vaddr;
    } else if (segment.p_type == PT_INTERP) {
      interpreter = c_string(content, 0);
    } else if (segment.p_type == PT_NOTE && build_id.empty()) {
      const auto padded = slice(m_bytes, segment.p_offset, segment.p_filesz + k_note_padding);
      parse_notes(entries(padded, segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    } else if (segment.p_type == PT_GNU_STACK) {
      wants_executable_stack = (segment.p_flags & PF_X) != 0;
    } else if (segment.p_type == PT_TLS) {
      tls_size = segment.p_memsz + segment.p_align;
    }
  }
  if (!find_by(segments, &GElf_Phdr::p_type, GElf_Word{PT_LOAD})) {
    reject(Condition::damaged, "it has nothing to load");
  }
  if (dynamic_address && is_sound()) {
    parse_dynamic(entries(at_address(*dynamic_address), ELF_T_DYN));
  }
}

void ElfFile::parse_notes(Elf_Data* notes)
{
  GElf_Nhdr note{};
  size_t name = 0;
  size_t content = 0;
  for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &content)) != 0;) {
    const std::string_view bytes(static_cast<const char*>(notes->d_buf), notes->d_size);
    if (note.n_type == NT_GNU_BUILD_ID && c_string(slice(bytes, name, 4), 0) == "GNU") {
      for (const char byte : slice(bytes, content, std::min(note.n_descsz, 64U))) {
        build_id += sformat("{:02x}", static_cast<unsigned>(static_cast<unsigned char>(byte)));
      }
      return;
    }
  }
}

void ElfFile::parse_dynamic(Elf_Data* dynamic)
{
  GElf_Dyn each{};
  for (int index = 0; index < k_most_dynamic_entries && gelf_getdyn(dynamic, index, &each)
                      && each.d_tag != DT_NULL;
       ++index) {
    m_tags.emplace_back(each.d_tag, each.d_un.d_val);
  }
  m_strings = table(DT_STRTAB);
  m_strings = m_strings.substr(0, m_strings.rfind('\0') + 1); // so that each one has an end
  if (m_strings.empty()) {
    reject(Condition::damaged, "its dynamic section is blank or malformed");
    return;
  }
  size_t total = 0;
  for (const auto& [kind, offset] : m_tags) {
    if (kind != DT_NEEDED && kind != DT_FILTER && kind != DT_SONAME && kind != DT_RPATH
        && kind != DT_RUNPATH) {
      continue;
    }
    const std::string_view text = string_at(offset);
    total += text.size();
    if (offset >= m_strings.size() || total > k_longest_string) {
      reject(Condition::damaged, "its dynamic section is malformed");
      return;
    }
    if (kind == DT_SONAME) {
      soname = text;
    } else if (kind == DT_RPATH) {
      rpath = text;
    } else if (kind == DT_RUNPATH) {
      runpath = text;
    } else {
      needed.emplace_back(text);
    }
  }
  if (runpath) {
    rpath.reset();
  }
  is_dynamic = true;
  is_program = is_program || (tag(DT_FLAGS_1) & DF_1_PIE) != 0;
  skips_default_directories = (tag(DT_FLAGS_1) & DF_1_NODEFLIB) != 0;
  binds_now = (tag(DT_FLAGS) & DF_BIND_NOW) != 0 || (tag(DT_FLAGS_1) & DF_1_NOW) != 0
              || find_where(m_tags, [](const auto& entry) { return entry.first == DT_BIND_NOW; });
}

std::string_view ElfFile::at_address(uint64_t address) const
{
  for (const GElf_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr
        && address - segment.p_vaddr < segment.p_filesz) {
      return slice(slice(m_bytes, segment.p_offset, segment.p_filesz), address - segment.p_vaddr);
    }
  }
  return {};
}

uint64_t ElfFile::tag(int64_t tag) const
{
  uint64_t last = 0;
  for (const auto& [kind, value] : m_tags) {
    last = kind == tag ? value : last;
  }
  return last;
}

std::string_view ElfFile::table(int64_t tag) const
{
  const uint64_t address = this->tag(tag);
  return address == 0 ? std::string_view() : at_address(address);
}

Elf_Data* ElfFile::entries(std::string_view bytes, Elf_Type type) const
{
  return bytes.empty()
             ? nullptr
             : elf_getdata_rawchunk(m_elf.get(), bytes.data() - m_bytes.data(), bytes.size(), type);
}

const char* ElfFile::string_at(uint64_t offset) const
{
  return offset < m_strings.size() ? &m_strings[offset] : "";
}

// elf_strptr would bring in zlib and zstd, for the sake of compressed tables.
std::string_view ElfFile::section(std::string_view name) const
{
  const ElfHandle whole = handle_for(segments.empty() ? "" : m_bytes);
  size_t names_index = 0;
  GElf_Shdr each{};
  if (elf_getshdrstrndx(whole.get(), &names_index) != 0
      || !gelf_getshdr(elf_getscn(whole.get(), names_index), &each)) {
    return {};
  }
  const std::string_view names = slice(m_bytes, each.sh_offset, each.sh_size);
  for (Elf_Scn* next = nullptr; gelf_getshdr(next = elf_nextscn(whole.get(), next), &each);) {
    if (each.sh_type != SHT_NOBITS
        && c_string(slice(names, each.sh_name, name.size() + 1), 0) == name) {
      return slice(m_bytes, each.sh_offset, each.sh_size);
    }
  }
  return {};
}

bool is_same_build(Host& host, const std::string& a, const std::string& b)
{
  if (host.is_same_file(a, b)) {
    return true;
  }
  const auto first = ElfFile::open(host, a);
  const auto second = ElfFile::open(host, b);
  return first->is_sound() && second->is_sound() && first->build_id == second->build_id
         && (!first->build_id.empty() || first->bytes() == second->bytes());
}

std::string name_in(Host& host, const std::string& path, std::string_view prefix)
{
  constexpr size_t k_most_scanned = size_t{32} << 20;
  const std::string_view constants =
      ElfFile::open(host, path)->section(".rodata").substr(0, k_most_scanned);
  if (!has(constants, prefix)) {
    return {};
  }
  const std::string_view rest = after(constants, prefix);
  const std::string_view version = rest.starts_with('.') ? leading_number(rest.substr(1, 16)) : "";
  return sformat("{}{}{}", prefix, version.empty() ? "" : ".", version);
}

uint16_t host_machine()
{
#if defined(__x86_64__)
  return EM_X86_64;
#elif defined(__aarch64__)
  return EM_AARCH64;
#else
#error "cuenv models the loader of x86-64 and aarch64"
#endif
}

} // namespace cuenv
