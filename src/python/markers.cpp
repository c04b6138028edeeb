#include "python/markers.hpp"

#include "version/requirement.hpp"

namespace cuenv {
namespace {

constexpr int k_deepest_nesting = 32;

bool is_quoted(std::string_view token)
{
  return token.substr(0, 1).find_first_of("'\"") == 0;
}

// Words, operators, brackets, and strings with their opening quote.
Strings tokens_of(std::string_view marker)
{
  Strings tokens;
  while (!(marker = trim(marker)).empty()) {
    size_t size = std::max<size_t>(marker.find_first_of(" \t()'\"<>=!~"), 1);
    if (is_quoted(marker)) {
      size = marker.find(marker[0], 1);
    } else if (marker.substr(0, 1).find_first_of("<>=!~") == 0) {
      size = marker.find_first_not_of("<>=!~");
    }
    size = std::min(size, marker.size());
    tokens.emplace_back(marker.substr(0, size));
    marker.remove_prefix(std::min(size + (is_quoted(marker) ? 1 : 0), marker.size()));
  }
  return tokens;
}

bool compare(const std::string& left, const std::string& relation, const std::string& right)
{
  if (relation == "in" || relation == "not in") {
    return has(right, left) == (relation == "in");
  }
  if (const std::optional<Requirement> bound = Requirement::parse("version" + relation + right)) {
    if (const std::optional<bool> is_admitted = bound->admits(left)) {
      return *is_admitted;
    }
  }
  return relation == "==" ? left == right : relation == "!=" && left != right;
}

class Evaluator {
public:
  Evaluator(std::string_view marker, const MarkerContext& context)
      : m_tokens(tokens_of(marker)), m_context(context)
  {
  }

  bool evaluate()
  {
    const bool holds = m_tokens.empty() || any_of_terms(0);
    return holds && m_next == m_tokens.size();
  }

private:
  // Past the end it gives empty tokens, and leaves `m_next` there as the sign of a fault.
  std::string take() { return m_next++ < m_tokens.size() ? m_tokens[m_next - 1] : ""; }

  bool skip(std::string_view token)
  {
    const bool is_next = m_next < m_tokens.size() && m_tokens[m_next] == token;
    m_next += is_next ? 1 : 0;
    return is_next;
  }

  bool any_of_terms(int depth)
  {
    bool holds = all_of_factors(depth);
    while (skip("or")) {
      holds = all_of_factors(depth) || holds;
    }
    return holds;
  }

  bool all_of_factors(int depth)
  {
    bool holds = factor(depth);
    while (skip("and")) {
      holds = factor(depth) && holds;
    }
    return holds;
  }

  bool factor(int depth)
  {
    if (depth < k_deepest_nesting && skip("(")) {
      const bool holds = any_of_terms(depth + 1);
      return take() == ")" && holds;
    }
    const std::string first = take();
    const std::string relation = skip("not") ? "not " + take() : take();
    const std::string second = take();
    const std::optional<std::string> left = value_of(first);
    const std::optional<std::string> right = value_of(second);
    if (!left || !right) {
      return false;
    }
    return first == "extra" || second == "extra"
               ? compare(normalize_package_name(*left), relation, normalize_package_name(*right))
               : compare(*left, relation, *right);
  }

  std::optional<std::string> value_of(const std::string& token) const
  {
    if (is_quoted(token)) {
      return token.substr(1);
    }
    if (is_one_of(token, {"python_version", "python_full_version", "implementation_version"})
        && !m_context.python_version.empty()) {
      return m_context.python_version;
    }
    using Variable = std::pair<std::string_view, std::string_view>;
    const Variable values[] = {
        {"extra", m_context.extra},
        {"platform_machine", m_context.machine},
        {"sys_platform", "linux"},
        {"platform_system", "Linux"},
        {"implementation_name", "cpython"},
        {"platform_python_implementation", "CPython"},
        {"os_name", "posix"},
    };
    const Variable* variable = find_by(values, &Variable::first, token);
    return variable ? std::optional<std::string>(variable->second) : std::nullopt;
  }

  Strings m_tokens;
  const MarkerContext& m_context;
  size_t m_next = 0;
};

} // namespace

bool marker_holds(std::string_view marker, const MarkerContext& context)
{
  return Evaluator(marker, context).evaluate();
}

Strings extras_in(std::string_view marker)
{
  const Strings tokens = has(marker, "extra") ? tokens_of(marker) : Strings();
  Strings extras;
  for (size_t index = 0; index + 2 < tokens.size(); ++index) {
    if (tokens[index] == "extra" && is_quoted(tokens[index + 2])) {
      append_unique(extras, normalize_package_name(tokens[index + 2].substr(1)));
    }
  }
  return extras;
}

} // namespace cuenv
