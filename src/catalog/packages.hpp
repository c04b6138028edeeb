#pragma once

#include "host/host.hpp"
#include "version/requirement.hpp"

// What the general rules cannot see of a Python package. docs/catalog.md describes the files.

namespace cuenv {

// What the lack of a library or a tool means.
enum class Need {
  optional, // nothing: it is only tried
  wanted,   // some operations fail
  required,
};

struct CatalogEntry {
  // What all rows share: each may hold for some of the package's releases only.
  struct Row {
    std::optional<VersionSpec> releases;
  };

  // What makes a package one that decides which toolchain is chosen.
  struct Framework {
    enum class Strategy { data, torch, tensorflow, jax, cupy, onnxruntime, ctranslate2 };

    Strategy strategy = Strategy::data;
    int64_t rank = 0;    // of several that are equally in use, the lowest leads
    std::string install; // what to ask pip for
    std::string module;  // the compiled module that its import loads, below its directory
    bool falls_back_to_cpu = false;
    bool is_common_on_cpu = false;
    Strings libraries; // patterns; a module that links to one is built on the framework
    Strings abi_namespaces;
    Strings abi_prefixes;
    std::string smoke_test;
  };

  // Where the package says what it was built for.
  struct Source {
    std::string file;         // Python source, below the site directory
    std::string name;         // of a variable in it
    std::string distribution; // or another distribution, whose major is CUDA's
  };

  struct Build : Row {
    Version cuda;
    Version cudnn;
  };

  // Libraries that it opens itself.
  struct Opens : Row {
    enum class Search { soname, plain_name, wheel, pathfinder };

    Strings libraries; // their stems
    Search search = Search::soname;
    Strings then_in; // directories that are tried last
    Need need = Need::required;
    std::string for_module; // they are opened only if the script itself imports this
  };

  // Plug-ins that a native library of the package opens, in any program.
  struct Plugins {
    std::string opener; // that library's stem
    std::string files;  // a pattern, sought beside it and beside the program
  };

  // How it chooses among its builds of one module.
  struct Choice : Row {
    enum class Strategy { same_cuda, nearest_cuda, none };

    std::string files; // a pattern, whose * stands for CUDA's major and minor
    Strategy strategy = Strategy::same_cuda;
    std::string variable; // overrides the choice
    std::optional<VersionSpec> framework_releases;
  };

  // What it imports, where that is installed.
  struct Imports : Row {
    Strings modules;
    Strings except_for;    // patterns of its own names that can be had without those
    std::string when_used; // a member of it, without whose use it does not
  };

  struct Tool : Row {
    enum class Kind { c_compiler, python_headers, driver_link, cuda_headers, libdevice, nvcc, xla };

    Kind kind = Kind::c_compiler;
    Need need = Need::required;
    std::string variable;         // names the tool, or its directory
    std::string unless_installed; // a distribution that makes it needless
  };

  // What it cannot work without, although its metadata does not say so.
  struct Limit : Row {
    std::optional<Requirement> requirement;
    size_t same_cuda = 0; // how many numbers of CUDA's version it must share with its framework
    std::string other;    // the distribution that is meant in place of the framework, or of itself
    std::string no_older_than; // a distribution whose CUDA `other` has to keep up with
    std::string otherwise;     // what happens, in words
    std::string for_module;    // it holds only if the script itself imports this
    std::string advice;        // what to do, where no installer finds what is required
  };

  // Without the rows that are for other releases. An unknown release counts as the newest.
  CatalogEntry for_release(const Version& release) const;

  std::string name; // as it is imported
  std::string title;
  Strings distributions; // patterns, the likeliest first
  Strings aliases;       // further names by which it is imported
  std::string built_on;  // a framework that is loaded first
  bool is_lazy = false;  // its source does not show what it imports
  Strings optional_files;
  std::optional<Framework> framework;
  Source cuda;
  Source cudnn;
  std::vector<Build> builds;
  std::vector<Opens> opens;
  std::vector<Plugins> plugins;
  std::vector<Choice> choices;
  std::vector<Imports> imports;
  std::vector<Tool> tools;
  std::vector<Limit> limits;
};

// Throws bad input that names `file` and the line.
CatalogEntry parse_catalog_entry(const std::string& name, std::string_view text,
                                 const std::string& file);

// The user's, the site's and the built-in entries, of which the first with a name wins. Frameworks
// come first, by rank. Throws for a bad file.
const std::vector<CatalogEntry>& package_catalog(Host& host);
// Their names, for which no file is read.
Strings catalog_package_names(Host& host);
// The names of those that are frameworks, by rank.
Strings framework_names(Host& host);
// Each is null if there is no such entry.
const CatalogEntry* catalog_entry_named(Host& host, std::string_view name);
const CatalogEntry* catalog_entry_for(Host& host, const std::string& distribution);

// Whether a distribution is known to have nothing to do with a GPU, by catalog/cpu_packages.toml.
bool is_cpu_package(Host& host, const std::string& distribution);

} // namespace cuenv
