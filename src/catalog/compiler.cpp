#include "catalog/compiler.hpp"

#include "catalog/files.hpp"

namespace cuenv {
namespace {

CompilerCatalog read_compiler_catalog()
{
  const Value root = catalog_file("compiler");
  CompilerCatalog catalog{.other_programs = root["other_programs"].texts(),
                          .static_libraries = root["static_libraries"].texts(),
                          .source_packages = root["source_packages"].texts(),
                          .first_on_conda_forge = Version::parse(root["conda"]["first"].text),
                          .conda_packages = root["conda"]["packages"].texts(),
                          .conda_libraries = root["conda"]["libraries"].texts(),
                          .first_on_pypi = Version::parse(root["pypi"]["first"].text)};
  for (const Value& header : root["headers"].items) {
    catalog.headers[header.key] = header.text;
  }
  for (const Value& package : root["conda"]["later_packages"].items) {
    catalog.later_conda_packages[package.key] = Version::parse(package.text);
  }
  for (const Value& gcc : root["libstdcxx"].items) {
    catalog.libstdcxx[Version::parse(gcc.key)[0]] = Version::parse(gcc.text)[0];
  }
  for (const Value& wheel : root["pypi"]["extras"].items) {
    catalog.wheels[wheel.key] = wheel.text;
  }
  for (const Value& mark : root["runtime_marks"].items) {
    catalog.runtime_marks[Version::parse(mark.key)[0]] = mark.text;
  }
  return catalog;
}

} // namespace

const CompilerCatalog& compiler_catalog()
{
  static const CompilerCatalog instance = read_compiler_catalog();
  return instance;
}

} // namespace cuenv
