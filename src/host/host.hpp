#pragma once

#include "host/environment.hpp"
#include "host/journal.hpp"

#include <typeindex>

namespace cuenv {

// The world as cuenv sees it: a file system and some variables. Every look goes through the
// journal, and a repeated one gets the first answer. Code that is given no Host cannot look.
class Host {
public:
  // Each variable is NAME=value. Below another root than "/", the working directory is that root.
  Host(FileSystem files, Strings variables);
  static Host of_this_process();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  // The same world with nothing remembered, for one who has changed it or waited on others who may.
  Host anew() const { return {m_files, m_variables->entries()}; }

  // The same with one more variable, or another value for it.
  Host with_variable(const std::string& name, const std::string& value) const;

  const FileSystem& files() const { return m_files; }
  Environment environment() const { return Environment(m_variables); }
  Journal& journal() { return m_journal; }

  bool exists(const std::string& path) { return m_journal.identity(path).exists(); }
  bool is_file(const std::string& path) { return m_journal.identity(path).is_file(); }
  bool is_directory(const std::string& path) { return m_journal.identity(path).is_directory(); }
  bool is_executable(const std::string& path);
  bool is_same_file(const std::string& a, const std::string& b);

  const std::string& working_directory();
  std::string absolute_path(std::string_view path);
  // With every link resolved. The part of a path that does not exist is kept as it is.
  std::string real_path(const std::string& path);

  // The names in a directory, sorted; none if it cannot be read.
  Strings list_directory(const std::string& directory);
  // The existing paths below `directory` that match `pattern`, whose components may hold wildcards.
  Strings glob(const std::string& directory, std::string_view pattern);
  // The first of `names` below `directory` that exists; empty if none does.
  std::string first_existing(const std::string& directory,
                             std::initializer_list<std::string_view> names);
  // The nearest `name` in `directory` or above it; empty if there is none.
  std::string find_upward(const std::string& directory, std::string_view name);

  bool is_larger_than(const std::string& path, size_t bytes)
  {
    return is_file(path) && m_journal.target(path).size > bytes;
  }
  // A regular file, opened for reading; for anything else no descriptor, with errno set.
  Descriptor open_file(const std::string& path);
  // The first `limit` bytes of a regular file; nothing, with errno set, if it cannot be read.
  std::optional<std::string> read_file(const std::string& path, size_t limit = k_largest_text);

  // This host's one instance of `Memo`, in which a higher layer keeps what it has made of the
  // files, as elf/ does its parsed libraries.
  template <typename Memo>
  Memo& memo()
  {
    std::shared_ptr<void>& slot = m_memos[typeid(Memo)];
    if (!slot) {
      slot = std::make_shared<Memo>();
    }
    return *static_cast<Memo*>(slot.get());
  }

private:
  FileSystem m_files;
  std::shared_ptr<Variables> m_variables;
  Journal m_journal;
  std::string m_working_directory; // empty until it is asked for
  std::unordered_map<std::string, std::string> m_real_directories;
  std::map<std::type_index, std::shared_ptr<void>> m_memos;
};

// This machine's.
std::string host_name();

// The content of a TOML file. Throws bad input if it is unreadable or too large.
std::string read_toml_text(Host& host, const std::string& path, size_t most_mebibytes = 1);

} // namespace cuenv
