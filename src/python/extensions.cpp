#include "python/extensions.hpp"

#include "catalog/libraries.hpp"
#include "util/format.hpp"

#include <algorithm>
#include <map>

namespace cuenv {
namespace {

// bitsandbytes ships a library for each CUDA release, and picks one by PyTorch's.
bool is_variant_in_use(const std::string& file, const Framework& framework,
                       const Environment& environment)
{
  for (const char* marker : {"_cuda", "_cu"}) {
    const std::string_view tag = leading_number(after(file, marker));
    if (tag.size() >= 2 && tag.size() <= 3) {
      const std::string chosen =
          file.starts_with("libbitsandbytes") ? environment.text("BNB_CUDA_VERSION") : "";
      return !has(file, "_nocublaslt")
             && (chosen.empty() ? sformat("{}{}", framework.cuda[0], framework.cuda[1]) : chosen)
                    .starts_with(tag);
    }
  }
  return true;
}

// A package that loads none of its builds from some release of the framework on, because the
// framework then does the same job itself. Nothing in its files' names or metadata says so.
bool is_superseded(const Package& package, const Framework& framework)
{
  return package.name == "torch-c-dlpack-ext" && framework.release() >= Version{2, 10};
}

// Whether a number that follows `text` is the version of something that a module is built against.
bool ends_in_version_tag(std::string_view text)
{
  const std::string_view name = trim(text, "._-");
  const std::string_view last_word =
      name.substr(name.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
  return is_one_of(last_word, {"v", "pt", "pyt", "tf", "cu", "py", "cp", "abi", "cxx", "cpython"})
         || last_word.ends_with("torch") || last_word.ends_with("tensorflow")
         || last_word.ends_with("cuda");
}

// The path without the versions in it, which is the same for all builds of one module: "torch26"
// and "torch2_10" both become "torch". Other numbers stay: _fa2 and _fa3, or _sm80 and _sm90, are
// two modules each.
std::string without_versions(std::string_view path)
{
  std::string rest;
  while (!path.empty()) {
    const size_t start = std::min(path.find_first_of("0123456789"), path.size());
    const std::string_view lead = path.substr(0, start);
    rest += lead;
    path.remove_prefix(start);
    const std::string_view number =
        trim(path.substr(0, path.find_first_not_of("0123456789._")), "._");
    const bool is_version = has(number, ".") || (number.size() > 1 && ends_in_version_tag(lead));
    rest += is_version ? "" : number;
    path.remove_prefix(number.size());
  }
  return rest;
}

// Whether the path names the framework's release, as "torch26", "torch2.6" and "torch_2_6" do.
bool is_named_for(const std::string& path, const Framework& framework)
{
  const Version release = framework.release();
  const std::string plain = join(words(path, "._-"), "");
  const std::string tag = sformat("{}{}{}", framework.name, release[0], release[1]);
  return has(plain, tag) && leading_number(after(plain, tag)).empty();
}

// Where some builds are named for the framework's release, the package takes no other.
void keep_named_builds(Extension& extension, const Framework& framework)
{
  const size_t site_length = dir_name(extension.package->record).size();
  const auto is_for_another = [&](const std::string& path) {
    return !is_named_for(path.substr(site_length), framework);
  };
  if (!std::ranges::all_of(extension.builds, is_for_another)) {
    std::erase_if(extension.builds, is_for_another);
  }
}

bool links_to_gpu_stack(Host& host, const std::string& path, const Framework& framework)
{
  const Strings& needed = ElfFile::open(host, path)->needed;
  return std::ranges::any_of(needed, [&](const std::string& name) {
    return is_pinned(name) || name.starts_with("lib" + framework.name)
           || name.starts_with("libc10");
  });
}

} // namespace

std::vector<NativeDistribution> native_distributions(Host& host, const Python& python)
{
  std::vector<NativeDistribution> found;
  for (const Package& package : python.distributions) {
    const MappedFile record(host.open_file(package.record + "/RECORD"));
    if (std::vector<RecordedFile> libraries = libraries_in_record(record.bytes());
        !libraries.empty()) {
      found.push_back({package, std::move(libraries)});
    }
  }
  return found;
}

std::string module_of(const Package& package, const RecordedFile& library)
{
  return has(library.path, "/") ? std::string(before(library.path, "/"))
                                : replace_all(package.name, "-", "_");
}

std::vector<Extension> extensions_of(Host& host, const Framework& framework,
                                     const std::vector<NativeDistribution>& distributions,
                                     const Environment& environment)
{
  std::vector<Extension> extensions;
  for (const auto& [package, libraries] : distributions) {
    if (package.name.starts_with("nvidia-") || is_superseded(package, framework)
        || !Metadata::of(host, package).depends_on(framework.name)) {
      continue;
    }
    std::map<std::string, size_t> by_module; // indices into `extensions`
    for (const RecordedFile& library : libraries) {
      const std::string path = path_join(dir_name(package.record), library.path);
      const std::string module = module_of(package, library);
      const bool is_vendored = module.ends_with(".libs") || is_cuda_library(path);
      if (!is_vendored && module != framework.name
          && is_variant_in_use(base_name(path), framework, environment)
          && links_to_gpu_stack(host, path, framework)) {
        const auto [known, is_new] =
            by_module.try_emplace(without_versions(library.path), extensions.size());
        if (is_new) {
          extensions.push_back({&package, module, {}});
        }
        extensions[known->second].builds.push_back(path);
      }
    }
  }
  for (Extension& extension : extensions) {
    keep_named_builds(extension, framework);
  }
  return extensions;
}

} // namespace cuenv
