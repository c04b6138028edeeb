#include "catalog/modules.hpp"

#include "catalog/files.hpp"
#include "catalog/libraries.hpp"

namespace cuenv {
namespace {

const Value& module_facts()
{
  static const Value facts = catalog_file("modules");
  return facts;
}

} // namespace

bool may_be_built_in(const std::string& module)
{
  static const Strings patterns = module_facts()["built_in"].texts();
  return matches_any(module, patterns);
}

std::string requirement_for_module(const std::string& module)
{
  return module_facts()["distributions"][module].text;
}

std::string software_with(const std::string& library)
{
  return module_facts()["software"][library_stem(library)].text;
}

std::string headless_twin_of(const std::string& distribution, const std::string& library)
{
  const Value& headless = module_facts()["headless"];
  return contains(headless["libraries"].texts(), library_stem(library))
             ? headless["twins"][distribution].text
             : "";
}

} // namespace cuenv
