#include "trial/driver_stand_in.hpp"

#include "catalog/libraries.hpp"
#include "elf/stub_library.hpp"
#include "elf/symbols.hpp"
#include "host/cache_file.hpp"

namespace cuenv {

DriverStandIn::DriverStandIn(Host& host, const Evidence& evidence)
    : m_directory(make_scratch_directory(host))
{
  constexpr uint16_t k_error_no_device = 100;
  std::set<std::string> functions{"cuInit"};
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    const auto file = ElfFile::open(host, object.path);
    if (!find_by(file->needed, library_stem, "libcuda")) {
      continue;
    }
    const Symbols symbols(*file);
    for (const Import& import : symbols.imports()) {
      if (is_driver_symbol(import.name)) {
        functions.insert(import.name);
      }
    }
  }
  write_file(m_directory.path() + "/libcuda.so.1",
             stub_library("libcuda.so.1", {functions.begin(), functions.end()}, k_error_no_device),
             {.durable = false});
}

void DriverStandIn::offer_in(Environment& environment) const
{
  const std::string path = environment.text("LD_LIBRARY_PATH");
  environment.set("LD_LIBRARY_PATH", path + (path.empty() ? "" : ":") + m_directory.path());
}

} // namespace cuenv
