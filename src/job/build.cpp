#include "job/build.hpp"

#include "catalog/compiler.hpp"
#include "job/build_files.hpp"
#include "job/shell_script.hpp"
#include "job/wrappers.hpp"
#include "python/invocation.hpp"
#include "version/requirement.hpp"

namespace cuenv {
namespace {

using Tool = Build::Tool;

constexpr const char* k_command_line = "the command line";

void name_nvcc(const std::string& nvcc, const std::string& named_by, Build& build)
{
  if (!nvcc.empty()) {
    build.nvcc = nvcc;
    build.nvcc_named_by = named_by;
  }
}

// The value of the last of these options, as in "-C dir", "-Cdir" or "--directory=dir".
std::string option_in(const Strings& arguments, std::initializer_list<std::string_view> names)
{
  std::string value;
  for (size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    // The last of several letters counts too, as in make's -sC.
    const bool is_cluster =
        word.size() > 2 && word[0] == '-' && word.find_first_not_of("skB", 1) == word.size() - 1;
    if (is_one_of(is_cluster ? std::string{'-', word.back()} : word, names)
        && at + 1 < arguments.size()) {
      value = arguments[++at];
    } else if (is_one_of(word.substr(0, 2), names)) {
      value = word.substr(2);
    } else if (is_one_of(before(word, "="), names)) {
      value = after(word, "=");
    }
  }
  return value;
}

// CMake's -DNAME=value and -DNAME:TYPE=value, by name.
std::map<std::string, std::string> definitions_in(const Strings& arguments)
{
  std::map<std::string, std::string> definitions;
  for (size_t at = 0; at < arguments.size(); ++at) {
    if (arguments[at].starts_with("-D")) {
      const bool is_apart = arguments[at] == "-D" && at + 1 < arguments.size();
      const std::string text = is_apart ? arguments[++at] : arguments[at].substr(2);
      definitions[std::string(before(before(text, "="), ":"))] = after(text, "=");
    }
  }
  return definitions;
}

// The program's name and its arguments, past the interpreter of one that is a script.
Strings words_of(const Command& command)
{
  Strings line{command.executable.empty() ? command.program : command.executable};
  append(line, command.arguments);
  const std::string name = base_name(line[0]);
  if (is_python_name(name)) {
    const Invocation call = Invocation::parse(command.arguments);
    line = {call.module.empty() ? call.script : call.module};
    append(line, call.rest);
  } else if (is_shell(name) && line.size() > 1 && base_name(line[1]) == "nvcc") {
    line.erase(line.begin());
  } else if (const auto nvcc = std::ranges::find(line, "nvcc");
             command.executable.empty() && nvcc != line.end()) {
    line.erase(line.begin(), nvcc); // behind a wrapper such as env
  }
  return line;
}

class Reader {
public:
  Reader(Host& host, const Command& command, Strings arguments)
      : m_host(host), m_command(command), m_arguments(std::move(arguments))
  {
  }

  std::optional<Build> make(std::string_view name)
  {
    if (only_informs() || (contains(m_arguments, "clean") && !contains(m_arguments, "all"))) {
      return std::nullopt;
    }
    const std::string directory = at(option_in(m_arguments, {"-C", "--directory"}));
    Build build{.tool = Tool::make};
    if (m_host.is_file(directory + "/CMakeCache.txt")) {
      return read_cache(directory, build) ? std::optional(build) : std::nullopt;
    }
    const std::string named = option_in(m_arguments, {"-f", "--file", "--makefile"});
    const std::string file =
        !named.empty() ? path_join(directory, named)
        : name == "ninja"
            ? directory + "/build.ninja"
            : m_host.first_existing(directory, {"GNUmakefile", "makefile", "Makefile"});
    const std::string text = read(file);
    for (const std::string& word : m_arguments) {
      name_nvcc(nvcc_in_setting(before(word, "="), after(word, "=")), k_command_line, build);
    }
    // A variable on the command line may undo any of the file's.
    const auto sets_toolkit = [](const std::string& word) {
      return has(word, "=") && (word.starts_with("NVCC") || word.starts_with("CUDA"));
    };
    if (std::ranges::none_of(m_arguments, sets_toolkit) && !contains(m_arguments, "-e")) {
      name_nvcc(nvcc_in_makefile(text), file, build);
    }
    return makefile_compiles_cuda(text) ? std::optional(build) : std::nullopt;
  }

  std::optional<Build> cmake()
  {
    if (only_informs() || m_arguments.empty()
        || is_one_of(m_arguments[0], {"-E", "-P", "--install"})) {
      return std::nullopt;
    }
    Build build{.tool = Tool::cmake};
    if (const std::string built = option_in(m_arguments, {"--build"}); !built.empty()) {
      return read_cache(at(built), build) ? std::optional(build) : std::nullopt;
    }
    std::string source = at(option_in(m_arguments, {"-S"}));
    std::string binary = at(option_in(m_arguments, {"-B"}));
    for (const std::string& word : m_arguments) {
      if (!word.starts_with('-')) {
        source = m_host.is_file(at(word) + "/CMakeLists.txt") ? at(word) : source;
        binary = m_host.is_file(at(word) + "/CMakeCache.txt") ? at(word) : binary;
      }
    }
    const bool is_asked = read_definitions(m_arguments, k_command_line, build);
    const bool is_cached =
        build.nvcc.empty() && !contains(m_arguments, "--fresh") && read_cache(binary, build);
    return is_asked || is_cached || requires_cuda(source) ? std::optional(build) : std::nullopt;
  }

  // pip, uv, build and setup.py. `words` name what is to be built.
  std::optional<Build> python(const Strings& words)
  {
    Build build{.tool = Tool::python};
    Strings options = cuenv::words(m_command.environment.text("CMAKE_ARGS"));
    append(options, cuenv::words(m_command.environment.text("SKBUILD_CMAKE_ARGS"), ";"));
    const auto is_cudas = [&](const std::string& word) {
      const std::string name = normalize_package_name(word.substr(0, word.find_first_of("=<>~![")));
      if (!word.starts_with('.') && !has(word, "/")) {
        return contains(compiler_catalog().source_packages, name);
      }
      const std::string directory = at(std::string(before(word, "[")));
      return requires_cuda(directory) || setup_has_cuda_extension(read(directory + "/setup.py"));
    };
    return !only_informs()
                   && (read_definitions(options, "CMAKE_ARGS", build)
                       || std::ranges::any_of(words, is_cudas))
               ? std::optional(build)
               : std::nullopt;
  }

  std::optional<Build> shell()
  {
    const ShellScript script = ShellScript::given_to(m_host, m_arguments, m_command.directory);
    Build build{.tool = Tool::shell};
    name_nvcc(nvcc_in_script(script.text),
              script.path.empty() ? k_command_line : tidy_path(script.path), build);
    return script_compiles_cuda(script.text) ? std::optional(build) : std::nullopt;
  }

private:
  std::string at(const std::string& path) const
  {
    return tidy_path(path_join(m_command.directory, path));
  }

  std::string read(const std::string& path)
  {
    return path.empty() ? "" : m_host.read_file(path, k_largest_build_file).value_or("");
  }

  bool only_informs() const
  {
    return std::ranges::any_of(m_arguments, [](const std::string& word) {
      return is_one_of(word, {"--version", "--help", "-h"});
    });
  }

  bool requires_cuda(const std::string& source)
  {
    return cmake_lists_require_cuda(read(source + "/CMakeLists.txt"));
  }

  // Whether they turn CUDA on, as -DGGML_CUDA=ON does, or name an nvcc.
  bool read_definitions(const Strings& arguments, const std::string& named_by, Build& build) const
  {
    build.nvcc_arguments = words(m_command.environment.text("CUDAFLAGS"));
    bool turns_cuda_on = false;
    for (const auto& [name, value] : definitions_in(arguments)) {
      name_nvcc(nvcc_in_setting(name, value), named_by, build);
      if (name == "CMAKE_CUDA_COMPILER") {
        turns_cuda_on = true;
      } else if (name == "CMAKE_CUDA_HOST_COMPILER") {
        append(build.nvcc_arguments, {"-ccbin", value});
      } else if (name == "CMAKE_CUDA_FLAGS") {
        append(build.nvcc_arguments, words(value));
      }
      const Strings parts = split(name, "_");
      const bool is_negative = std::ranges::any_of(parts, [](const std::string& part) {
        return is_one_of(part, {"NO", "DISABLE", "WITHOUT"});
      });
      turns_cuda_on |= contains(parts, "CUDA") && !is_negative
                       && is_one_of(lowercase(value), {"on", "1", "true", "yes"});
    }
    return turns_cuda_on;
  }

  // Whether the directory has a CMake cache that names an nvcc.
  bool read_cache(const std::string& directory, Build& build)
  {
    const std::string path = directory + "/CMakeCache.txt";
    build.cached_nvcc = nvcc_in_cmake_cache(read(path));
    build.cmake_cache = build.cached_nvcc.empty() ? "" : path;
    return !build.cached_nvcc.empty();
  }

  Host& m_host;
  const Command& m_command;
  Strings m_arguments;
};

} // namespace

std::optional<Build> build_of(Host& host, const Command& command)
{
  const Strings line = words_of(command);
  const std::string name = base_name(line[0]);
  const Strings arguments(line.begin() + 1, line.end());
  Reader reader(host, command, arguments);
  if (name == "nvcc") {
    return Build{.nvcc = has(line[0], "/") ? host.absolute_path(line[0]) : "",
                 .nvcc_named_by = has(line[0], "/") ? k_command_line : "",
                 .nvcc_arguments = arguments};
  }
  if (is_one_of(name, {"make", "gmake", "ninja"})) {
    return reader.make(name);
  }
  if (name == "cmake") {
    return reader.cmake();
  }
  if (name == "setup.py") {
    return reader.python({"./" + dir_name(line[0])});
  }
  const bool is_installer = is_one_of(trim(name, "0123456789."), {"pip", "uv"});
  if (line[0] == "build" || (is_installer && contains(arguments, "build"))) {
    Strings places = arguments;
    places.emplace_back(".");
    return reader.python(places);
  }
  if (is_installer && std::ranges::any_of(arguments, [](const std::string& word) {
        return is_one_of(word, {"install", "wheel", "add"});
      })) {
    return reader.python(arguments);
  }
  return is_shell(name) ? reader.shell() : std::nullopt;
}

bool is_build_tool(std::string_view name)
{
  return is_one_of(name, {"nvcc", "make", "gmake", "ninja", "cmake", "setup.py", "build"});
}

} // namespace cuenv
