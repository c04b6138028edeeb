#pragma once

#include "host/environment.hpp"
#include "host/host.hpp"
#include "util/schema.hpp"
#include "util/value.hpp"
#include "version/requirement.hpp"

namespace cuenv {

enum class GpuMode { required, optional, off };
enum class Isolation { path, strict };

// In the order of the values.
const Strings& gpu_mode_names();
const Strings& isolation_names();

// A compute capability that builds target.
struct Architecture {
  // From "8.6", "86", "sm_86", "9.0a" or "8.6+PTX".
  static std::optional<Architecture> parse(std::string_view text);

  int capability = 0;
  std::string suffix; // "a", "f" or none
  bool keeps_ptx = false;
};

// Where a key is written.
struct KeyPlace {
  std::string file;
  int line = 0;
  std::string key;
};

// A profile with all that it extends worked in. Paths are absolute.
struct Profile {
  std::string name;
  std::string file; // where it is defined; empty if it is built in
  Strings files;    // all that it is made from
  std::optional<VersionSpec> cuda;
  std::optional<VersionSpec> cudnn;
  Version cuda_prefer;
  std::string cuda_root;
  std::string cudnn_root;
  bool compiler = false;
  std::vector<Architecture> cuda_arch;
  std::vector<int> capabilities_of_machines; // the default for cuda_arch, in ascending order
  std::string python;
  Strings frameworks;
  std::vector<Requirement> requirements;
  std::vector<Requirement> recommendations;
  Strings libraries;
  Strings library_path;
  GpuMode gpu = GpuMode::required;
  Isolation isolation = Isolation::path;
  int smoke_ttl = 600;
  int smoke_timeout = 120;
  int import_timeout = 120;
  Strings ignore;
  Environment::Changes env;
  std::vector<KeyPlace> keys_among_variables; // those of `env` that look like keys of its own

  // Otherwise the pin follows what the command was built for.
  bool pins_cuda() const { return cuda || !cuda_root.empty(); }
};

// One file's keys for one profile.
struct Layer {
  std::string file;
  Value keys;
};

// Throws for the first bad key or value, naming its file and line.
void validate(Host& host, const Layer& layer);
// Sets the layer's keys in `profile`; ~ and ${VAR} take their values from `environment`.
void apply(Host& host, const Layer& layer, const Environment& environment, Profile& profile);

const Strings& profile_keys();

} // namespace cuenv
