#include "python/own_builds.hpp"

#include "catalog/builds.hpp"
#include "python/distributions.hpp"
#include "util/format.hpp"
#include "util/value.hpp"
#include "version/requirement.hpp"

namespace cuenv {
namespace {

constexpr size_t k_largest_note = 1 << 16;

// PyTorch's own index names no variant but these in a version.
bool is_own_variant_of_pytorch(const Package& package)
{
  const std::string variant(after(package.version, "+"));
  return is_on_torch_index(package.name) && !variant.empty()
         && !matches_any(variant, {"cpu*", "cu[0-9]*", "rocm*", "xpu"});
}

} // namespace

std::string own_source_of(Host& host, const Package& package)
{
  const std::string& record = package.record;
  if (package.source == Package::Source::conda) {
    const MappedFile text(open_record(host, record));
    const std::string address = conda_text(text.bytes(), "url");
    return address.starts_with("file:") && has(address, "/conda-bld/") ? address : "";
  }
  if (record.ends_with(".egg-link")) {
    return std::string(before(host.read_file(record, k_largest_note).value_or(""), "\n"));
  }
  if (!record.ends_with(".dist-info")) {
    return sformat("{}, built by its setup.py", package.version);
  }
  // conda's builds keep the address of the folder that they were made in.
  if (installer_of(host, package) == "conda") {
    return {};
  }
  if (const auto note = host.read_file(record + "/direct_url.json", k_largest_note)) {
    const std::string address = parse_json(*note)["url"].text;
    return address.empty() ? "from an unknown address" : address;
  }
  const bool was_compiled =
      is_own_variant_of_pytorch(package)
      || (host.exists(record + "/uv_build.json") && may_be_compiled_here(host, package));
  return was_compiled ? as_compiled_here(package) : "";
}

bool may_be_compiled_here(Host& host, const Package& package)
{
  const std::string tags = host.read_file(package.record + "/WHEEL", k_largest_note).value_or("");
  return has(tags, "-linux_") && !has(tags, "manylinux") && !is_on_torch_index(package.name)
         && installer_of(host, package) != "conda";
}

std::string as_compiled_here(const Package& package)
{
  return sformat("{}, compiled from source", package.version);
}

std::vector<Package> eggs_in(Host& host, const std::string& site)
{
  std::vector<Package> packages;
  for (const std::string& entry : host.list_directory(site)) {
    const std::string record = path_join(site, entry);
    if (entry.ends_with(".egg-link")) {
      packages.push_back(
          {.name = normalize_package_name(before(entry, ".egg-link")), .record = record});
    } else if (entry.ends_with(".egg")) {
      packages.push_back({.name = normalize_package_name(before(entry, "-")),
                          .version = std::string(before(after(entry, "-"), "-")),
                          .record = record});
    }
  }
  return packages;
}

std::string installer_of(Host& host, const Package& distribution)
{
  const std::string text = host.read_file(distribution.record + "/INSTALLER", 64).value_or("");
  return lowercase(before(trim(text), " "));
}

} // namespace cuenv
