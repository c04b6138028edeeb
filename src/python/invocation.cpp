#include "python/invocation.hpp"

namespace cuenv {

Invocation Invocation::parse(const Strings& arguments)
{
  Invocation call;
  auto next = arguments.begin();
  while (next != arguments.end() && call.module.empty() && call.code.empty()) {
    const std::string& word = *next++;
    if (word == "-") {
      break;
    }
    if (!word.starts_with('-')) {
      call.script = word;
      break;
    }
    if (word == "--version" || word.starts_with("--help")) {
      return {.only_informs = true};
    }
    if (word.starts_with("--")) {
      next += word == "--check-hash-based-pycs" && next != arguments.end() ? 1 : 0;
      continue;
    }
    // Letters may be run together, and the last one may take a value.
    const size_t valued = word.find_first_of("cmWX");
    const std::string flags = word.substr(0, valued);
    if (flags.find_first_of("Vh?") != std::string::npos) {
      return {.only_informs = true};
    }
    const bool is_isolated = has(flags, "I");
    call.ignores_environment |= is_isolated || has(flags, "E");
    call.skips_user_site |= is_isolated || has(flags, "s");
    call.skips_first_entry |= is_isolated || has(flags, "P");
    call.skips_site |= has(flags, "S");
    if (valued != std::string::npos) {
      const bool is_apart = valued + 1 == word.size() && next != arguments.end();
      const std::string value = is_apart ? *next++ : word.substr(valued + 1);
      call.code = word[valued] == 'c' ? value + "\n" : "";
      call.module = word[valued] == 'm' ? value : "";
    }
  }
  call.rest.assign(next, arguments.end());
  return call;
}

} // namespace cuenv
