#include "toolchain/toolchain.hpp"

#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"

namespace cuenv {

std::string Toolchain::library(Host& host, const std::string& name) const
{
  return part_for(name).library(host, name);
}

Strings Toolchain::lacks(Host& host, const Strings& needed) const
{
  return filtered(needed, [&](const std::string& name) { return library(host, name).empty(); });
}

std::optional<DamagedFile> Toolchain::find_damage(Host& host) const
{
  for (const Installation* part : parts()) {
    for (const auto& [name, path] : part->libraries) {
      // A 32-bit library beside the others is no damage: the loader passes it over.
      if (const auto file = ElfFile::open(host, path);
          !file->is_sound() && file->condition != ElfFile::Condition::other_class) {
        return DamagedFile{path, file->problem};
      }
    }
  }
  return std::nullopt;
}

const Installation& Toolchain::part_for(std::string_view name) const
{
  return is_cudnn(name) && cudnn ? *cudnn : cuda;
}

std::vector<const Installation*> Toolchain::parts() const
{
  return cudnn ? std::vector{&cuda, &*cudnn} : std::vector{&cuda};
}

bool Toolchain::has_part(const Installation& installation) const
{
  return std::ranges::any_of(
      parts(), [&](const Installation* part) { return part->libraries == installation.libraries; });
}

} // namespace cuenv
