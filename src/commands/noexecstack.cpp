#include "commands/noexecstack.hpp"

#include "elf/elf_file.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {

bool clear_executable_stack(Host& host, const std::string& library)
{
  const auto file = ElfFile::open(host, library);
  if (!file->is_sound()) {
    throw bad_input(sformat("{} is no library that can be changed: {}", library, file->problem),
                    "name the file that `cuenv check` names");
  }
  if (!file->wants_executable_stack) {
    return false;
  }
  // A file with no header for its stack gives up one that the loader has no use for.
  for (const GElf_Word type : std::initializer_list<GElf_Word>{PT_GNU_STACK, PT_NULL, PT_NOTE}) {
    const auto found = std::ranges::find(file->segments, type, &GElf_Phdr::p_type);
    if (found == file->segments.end()) {
      continue;
    }
    GElf_Phdr stack = type == PT_GNU_STACK ? *found : GElf_Phdr{.p_type = PT_GNU_STACK};
    stack.p_flags = PF_R | PF_W;
    std::string content(file->bytes());
    const auto index = static_cast<size_t>(found - file->segments.begin());
    content.replace(file->header.e_phoff + index * sizeof(stack), sizeof(stack),
                    reinterpret_cast<const char*>(&stack), sizeof(stack));
    write_file(host.real_path(library), content);
    return true;
  }
  throw failure(library + " has no room for a header that describes its stack",
                "link it again with `-z noexecstack`, or upgrade the package that holds it");
}

} // namespace cuenv
