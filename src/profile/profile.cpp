#include "profile/profile.hpp"

#include "catalog/packages.hpp"
#include "finding/code.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/unicode.hpp"

namespace cuenv {
namespace {

using Type = Value::Type;

// What "11,8", "8+" or "cu121" was meant to be.
std::string likely_version(const std::string& written, std::string_view key)
{
  const bool is_cudnn = key == "cudnn";
  const std::string dotted = replace_all(written, ",", ".");
  std::string number(leading_number(std::string_view(dotted).substr(
      std::min(dotted.size(), dotted.find_first_of("0123456789")))));
  if (number.empty()) {
    return is_cudnn ? "9" : "11.8";
  }
  if (number.size() == 3 && !has(number, ".") && !is_cudnn) {
    number.insert(2, ".");
  }
  return (written.ends_with('+') ? ">=" : "") + number;
}

// "3.11" for "3.11", ">=3.11", "3.11.*" or "python3.11"; empty for what may be a path.
std::string version_in_place_of_path(std::string_view written)
{
  const std::string_view rest =
      trim(written.substr(written.starts_with("python3") ? 6 : 0), " <>=~^");
  const std::string_view number = leading_number(rest);
  return is_word(number.substr(0, 1), "")
                 && rest.find_first_not_of("0123456789.,<>=!*x ") == std::string_view::npos
             ? Version::parse(number).first(2).text()
             : "";
}

// Whether a member would be a sound key of a profile.
bool reads_as_key(Host& host, const std::string& file, const Value& member)
{
  if (member.key == "env" || !contains(profile_keys(), member.key)) {
    return false;
  }
  try {
    validate(host, {file, Value::table().add(member)});
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Reads the value of one key. Without an environment, paths are checked but not expanded.
class Field {
public:
  Field(Host& host, const std::string& file, const Value& value, const Environment* environment)
      : m_host(host), m_file(file), m_value(value), m_environment(environment)
  {
  }

  std::string text(std::string_view example) const
  {
    expect_type(m_file, m_value, Type::string, example);
    return checked_text(m_value);
  }

  VersionSpec spec() const
  {
    const std::string written = version_text();
    const std::optional<VersionSpec> spec = VersionSpec::parse(written);
    if (!spec && has(written, "/")) {
      fail(m_value, sformat("{} takes a version, and \"{}\" is a path", m_value.key, written),
           sformat("write {}_root = {}", m_value.key, toml_string(written)));
    }
    if (!spec) {
      refuse_full_width(m_value, written);
      fail(m_value, sformat("\"{}\" is not a version or a range", written),
           sformat("write {} = \"{}\", or a range such as \">=12.1,<13\"", m_value.key,
                   likely_version(written, m_value.key)));
    }
    return *spec;
  }

  Version version() const
  {
    Version version = Version::parse(version_text());
    if (!version) {
      refuse_full_width(m_value, m_value.text);
      fail(m_value, sformat("\"{}\" is not a version", m_value.text),
           sformat("write {} = \"11.8\"", m_value.key));
    }
    return version;
  }

  template <typename Enum>
  Enum choice(const Strings& names) const
  {
    const std::string example = toml_string(m_value.text == "false" ? names.back() : names[0]);
    return enum_named<Enum>(names, known(m_value, lowercase(text(example)), names)).value();
  }

  bool flag() const
  {
    expect_type(m_file, m_value, Type::boolean, "true");
    return m_value.text == "true";
  }

  // As with versions, an unquoted 8.0 is taken as it was typed.
  std::vector<Architecture> architectures() const
  {
    expect_type(m_file, m_value, Type::array, R"(["8.0", "9.0"])");
    return mapped(m_value.items, [this](const Value& item) {
      const std::optional<Architecture> architecture = Architecture::parse(item.text);
      if (!architecture) {
        refuse_full_width(item, item.text);
        fail(item,
             item.text.empty() ? "cuda_arch must hold compute capabilities"
                               : sformat("\"{}\" is not a compute capability", item.text),
             "write one in each item, as in [\"8.0\", \"9.0a\"]; `nvidia-smi "
             "--query-gpu=compute_cap --format=csv` shows those of a machine");
      }
      return *architecture;
    });
  }

  int seconds(int least) const
  {
    expect_type(m_file, m_value, Type::integer, "600");
    const int64_t number = parse_integer(m_value.text).value_or(-1);
    if (number < least || number > INT32_MAX) {
      fail(m_value, sformat("{} is out of range", m_value.key),
           sformat("give a number of seconds, {} or more", least));
    }
    return static_cast<int>(number);
  }

  // `read` turns each string of the list into an item.
  template <typename Read>
  auto list(std::string_view example, const Read& read) const
  {
    const bool is_lone = m_value.type == Type::string;
    const std::string good = sformat("[{}]", toml_string(is_lone ? m_value.text : example));
    expect_type(m_file, m_value, Type::array, good);
    return mapped(m_value.items, [&](const Value& item) {
      if (item.type != Type::string) {
        fail(item, sformat("{} must hold strings, not {}", m_value.key, describe(item.type)),
             sformat("write {} = {}", m_value.key, good));
      }
      return read(item, checked_text(item));
    });
  }

  Strings names(const Strings& choices) const
  {
    return list(choices[0], [&](const Value& item, const std::string& name) {
      const std::string lower = lowercase(name);
      return known(item, lower == "pytorch" ? "torch" : lower, choices);
    });
  }

  Strings packages() const { return names(catalog_package_names(m_host)); }

  std::vector<Requirement> requirements() const
  {
    return list("numpy<2", [this](const Value& item, const std::string& written) {
      const std::optional<Requirement> requirement = Requirement::parse(written);
      if (!requirement) {
        refuse_full_width(item, written);
        fail(item, sformat("\"{}\" is not a requirement", written),
             "write a name and PEP 440 specifiers, such as \"numpy>=1.22,<2\"");
      }
      return *requirement;
    });
  }

  // `forbidden` holds the characters that the variable this path goes into cannot carry.
  std::string path(const Value& item, const std::string& written, std::string_view forbidden) const
  {
    if (const std::string_view name = before(written, "/");
        name.starts_with('$') && is_variable_name(name.substr(1))) {
      fail(item, sformat("{} is not expanded without braces", name),
           sformat("write ${{{}}}", name.substr(1)));
    }
    if (!m_environment) {
      return written;
    }
    std::string path = tidy_path(path_join(dir_name(m_file), expand(item, written)));
    if (const size_t at = path.find_first_of(forbidden); at != std::string::npos) {
      fail(item, sformat("{} holds \"{}\", which a search path cannot carry", path, path[at]),
           "rename the directory, or name a link to it");
    }
    return path;
  }

  // For cuda_root and cudnn_root.
  std::string root() const
  {
    std::string directory = path(m_value, text("\"/path/to/directory\""), "");
    refuse_slip(directory,
                sformat("write {} = {}", before(m_value.key, "_"), toml_string(m_value.text)));
    return directory;
  }

  std::string python() const
  {
    std::string directory = path(m_value, text("\".venv\""), ":");
    const std::string version = version_in_place_of_path(m_value.text);
    refuse_slip(directory,
                sformat("make an environment with `python{} -m venv .venv` or `uv venv --python "
                        "{}`, and write python = \".venv\"",
                        version, version));
    return directory;
  }

  void variables(Profile& profile) const
  {
    expect_type(m_file, m_value, Type::table, "{ NAME = \"value\" }");
    for (const Value& member : m_value.items) {
      if (!is_variable_name(member.key) || member.key.starts_with("CUENV_")) {
        fail(member, sformat("a profile cannot set a variable named \"{}\"", member.key),
             "use letters, digits and _, and a name that does not start with a digit or CUENV_");
      }
      const bool is_key = reads_as_key(m_host, m_file, member);
      if (is_key && member.type == Type::array) {
        fail(member, sformat("{} is a key of the profile, but stands in its env table", member.key),
             "move the line above the heading that ends in `env]`");
      }
      if (member.type == Type::array || member.type == Type::table) {
        expect_type(m_file, member, Type::string, "\"value\"");
      }
      refuse_nul(member);
      if (is_one_of(member.key, {"PATH", "LD_LIBRARY_PATH"})
          && has(replace_all(member.text, "${", "$"), "$" + member.key)) {
        fail(member,
             sformat("values are literal, so this would replace {} and not extend it", member.key),
             member.key == "PATH" ? "write the whole path out, or set it before cuenv runs"
                                  : "list the directories in library_path");
      }
      profile.env[member.key] = member.text;
      if (is_key) {
        profile.keys_among_variables.push_back({m_file, member.line, member.key});
      }
    }
  }

private:
  [[noreturn]] void fail(const Value& at, const std::string& cause, const std::string& fix) const
  {
    throw_at(m_file, at, cause, fix);
  }

  void refuse_full_width(const Value& item, const std::string& written) const
  {
    if (const std::string ascii = fold_to_ascii(written); ascii != written) {
      fail(item, sformat("\"{}\" has full-width signs or curly quotes", written),
           sformat("type it with plain ones: {}", toml_string(ascii)));
    }
  }

  // For a path that is not there, and is a version or starts with a full-width sign. `advice` says
  // how to ask for that version.
  void refuse_slip(const std::string& path, const std::string& advice) const
  {
    const bool is_version = !version_in_place_of_path(m_value.text).empty();
    const std::string_view lead = first_character(m_value.text);
    if (!m_environment || (!is_version && fold_to_ascii(lead) == lead) || m_host.exists(path)) {
      return;
    }
    refuse_full_width(m_value, m_value.text);
    if (is_version) {
      fail(m_value,
           sformat("{} takes the path of a directory, and \"{}\" is a version", m_value.key,
                   m_value.text),
           advice);
    }
  }

  void refuse_nul(const Value& item) const
  {
    if (item.text.find('\0') != std::string::npos) {
      fail(item, sformat("{} holds a NUL character", m_value.key), "remove it");
    }
  }

  std::string checked_text(const Value& item) const
  {
    refuse_nul(item);
    if (trim(item.text).empty()) {
      fail(item, sformat("{} is empty", m_value.key), "give it a value, or remove it");
    }
    return std::string(trim(item.text));
  }

  // An unquoted 9.10 is taken as it was typed.
  std::string version_text() const
  {
    const bool is_number = m_value.type == Type::integer || m_value.type == Type::real;
    return is_number ? m_value.text : text("\"11.8\"");
  }

  std::string known(const Value& item, const std::string& name, const Strings& choices) const
  {
    if (!contains(choices, name)) {
      refuse_full_width(item, item.text);
      fail(item, sformat("{} cannot be \"{}\"", m_value.key, item.text),
           did_you_mean(name, choices) + "use one of: " + join(choices, ", "));
    }
    return name;
  }

  std::string expand(const Value& item, const std::string& written) const
  {
    const bool is_in_home = written == "~" || written.starts_with("~/");
    const std::string pattern = is_in_home ? "${HOME}" + written.substr(1) : written;
    std::string result;
    std::string_view rest = pattern;
    while (has(rest, "${")) {
      result += before(rest, "${");
      rest = after(rest, "${");
      const std::string name(before(rest, "}"));
      if (!has(rest, "}") || !is_variable_name(name)) {
        fail(item, sformat("\"{}\" has a malformed variable", written), "write it as ${NAME}");
      }
      const std::string value = m_environment->text(name);
      if (value.empty()) {
        fail(item, sformat("{} uses ${{{}}}, which is not set", m_value.key, name),
             sformat("export {}, or write the path out", name));
      }
      result += value;
      rest = after(rest, "}");
    }
    return result.append(rest);
  }

  Host& m_host;
  const std::string& m_file;
  const Value& m_value;
  const Environment* m_environment;
};

struct Key {
  std::string_view name;
  void (*read)(const Field&, Profile&);
};

constexpr Key k_keys[] = {
    {"extends", [](const Field& f, Profile&) { f.text("\"tf213\""); }},
    {"cuda", [](const Field& f, Profile& p) { p.cuda = f.spec(); }},
    {"cuda_prefer", [](const Field& f, Profile& p) { p.cuda_prefer = f.version(); }},
    {"cudnn", [](const Field& f, Profile& p) { p.cudnn = f.spec(); }},
    {"cuda_root", [](const Field& f, Profile& p) { p.cuda_root = f.root(); }},
    {"cudnn_root", [](const Field& f, Profile& p) { p.cudnn_root = f.root(); }},
    {"compiler", [](const Field& f, Profile& p) { p.compiler = f.flag(); }},
    {"cuda_arch", [](const Field& f, Profile& p) { p.cuda_arch = f.architectures(); }},
    {"python", [](const Field& f, Profile& p) { p.python = f.python(); }},
    {"frameworks", [](const Field& f, Profile& p) { p.frameworks = f.packages(); }},
    {"requires", [](const Field& f, Profile& p) { p.requirements = f.requirements(); }},
    {"recommends", [](const Field& f, Profile& p) { p.recommendations = f.requirements(); }},
    {"libraries",
     [](const Field& f, Profile& p) {
       p.libraries = f.list("libnccl.so.2", [&f](const Value& item, const std::string& name) {
         return has(name, "/") ? f.path(item, name, "") : name;
       });
     }},
    {"library_path",
     [](const Field& f, Profile& p) {
       p.library_path = f.list("/opt/lib", [&f](const Value& item, const std::string& written) {
         return f.path(item, written, ":;");
       });
     }},
    {"gpu", [](const Field& f, Profile& p) { p.gpu = f.choice<GpuMode>(gpu_mode_names()); }},
    {"isolation",
     [](const Field& f, Profile& p) { p.isolation = f.choice<Isolation>(isolation_names()); }},
    {"smoke_ttl", [](const Field& f, Profile& p) { p.smoke_ttl = f.seconds(0); }},
    {"import_timeout", [](const Field& f, Profile& p) { p.import_timeout = f.seconds(1); }},
    {"smoke_timeout", [](const Field& f, Profile& p) { p.smoke_timeout = f.seconds(1); }},
    {"ignore", [](const Field& f, Profile& p) { p.ignore = f.names(code_names()); }},
    {"env", [](const Field& f, Profile& p) { f.variables(p); }},
};

void read_keys(Host& host, const Layer& layer, const Environment* environment, Profile& profile)
{
  for (const Value& member : layer.keys.items) {
    const Key* key = find_by(k_keys, &Key::name, member.key);
    if (!key) {
      const std::string guess = did_you_mean(member.key, profile_keys());
      std::string fix = guess + "the keys are: " + join(profile_keys(), ", ");
      if (member.key == "default") {
        fix = "move it to the top of cuenv.toml, above the first [section]";
      } else if (member.type == Type::table && guess.empty()) {
        fix = "if this is part of a profile's name, quote the name: [profiles.\"tf1.8\"]";
      }
      throw_at(layer.file, member, sformat("unknown key \"{}\"", member.key), fix);
    }
    key->read(Field(host, layer.file, member, environment), profile);
  }
}

} // namespace

std::optional<Architecture> Architecture::parse(std::string_view text)
{
  constexpr int64_t k_oldest = 30;
  constexpr int64_t k_newest = 299;
  const std::string lower = lowercase(trim(text));
  std::string_view rest = lower.starts_with("sm_") ? after(lower, "_") : std::string_view(lower);
  Architecture architecture{.keeps_ptx = rest.ends_with("+ptx")};
  rest.remove_suffix(architecture.keeps_ptx ? 4 : 0);
  const std::string_view number = leading_number(rest);
  architecture.suffix = rest.substr(number.size());
  const int64_t capability = parse_integer(replace_all(number, ".", "")).value_or(0);
  if (capability < k_oldest || capability > k_newest
      || !is_one_of(architecture.suffix, {"", "a", "f"})
      || (has(number, ".") && after(number, ".").size() != 1)) {
    return std::nullopt;
  }
  architecture.capability = static_cast<int>(capability);
  return architecture;
}

const Strings& gpu_mode_names()
{
  static const Strings names{"required", "optional", "off"};
  return names;
}

const Strings& isolation_names()
{
  static const Strings names{"path", "strict"};
  return names;
}

const Strings& profile_keys()
{
  static const Strings names = mapped(k_keys, [](const Key& key) { return std::string(key.name); });
  return names;
}

void validate(Host& host, const Layer& layer)
{
  Profile scratch;
  read_keys(host, layer, nullptr, scratch);
}

void apply(Host& host, const Layer& layer, const Environment& environment, Profile& profile)
{
  read_keys(host, layer, &environment, profile);
}

} // namespace cuenv
