#include "cli/loader_report.hpp"

#include "cli/layout.hpp"
#include "util/format.hpp"

#include <set>

namespace cuenv {
namespace {

class Tree {
public:
  Tree(const Simulation& simulation, const Style& style) : m_simulation(simulation), m_style(style)
  {
    for (const Request* request : simulation.requests()) {
      // A file that is reused is shown once, below the one that brought it in.
      if (request->requester != k_no_index && !request->is_reused) {
        m_children[request->requester].push_back(request);
      }
    }
  }

  std::string draw(Index object, const std::string& indent)
  {
    std::string text;
    const std::vector<const Request*>& children = m_children[object];
    for (const Request* request : children) {
      const bool is_last = request == children.back();
      text += indent + (is_last ? "└─ " : "├─ ") + on_one_line(line_for(*request)) + "\n";
      if (request->object != k_no_index) {
        text += draw(request->object, indent + (is_last ? "   " : "│  "));
      }
    }
    return text;
  }

private:
  std::string line_for(const Request& request) const
  {
    const std::string name = base_name(request.name);
    if (request.object == k_no_index) {
      return name + " => "
             + m_style.of(Severity::error, request.bad_file.empty()
                                               ? "not found"
                                               : request.bad_file + ": " + request.problem);
    }
    return sformat(
        "{} => {} {}", name, m_simulation.object_at(request.object).real_path,
        m_style.dim(sformat("[{}{}]", request.is_dlopen ? "dlopen, " : "", name_of(request.via))));
  }

  const Simulation& m_simulation;
  const Style& m_style;
  std::map<Index, std::vector<const Request*>> m_children;
};

struct Search {
  const Simulation* simulation;
  const Request* request;

  std::string result() const
  {
    return request->object == k_no_index ? "" : simulation->object_at(request->object).real_path;
  }
};

std::vector<Search> searches_for(const Evidence& evidence, const std::string& name)
{
  std::vector<Search> searches;
  for (const Simulation& simulation : evidence.simulations) {
    std::set<std::pair<std::string, Index>> seen;
    for (const Request& request : simulation.closure.requests) {
      const std::string asked = base_name(request.name);
      const bool matches =
          asked == name || asked.starts_with(name + ".") || asked.starts_with("lib" + name + ".so");
      if (matches && seen.emplace(request.name, request.object).second) {
        searches.push_back({&simulation, &request});
      }
    }
  }
  return searches;
}

std::string outcome_of(const Attempt& attempt)
{
  return attempt.outcome.empty() ? "no such file" : attempt.outcome;
}

} // namespace

std::string render_tree(const Evidence& evidence, const Style& style)
{
  std::string text;
  for (const Simulation& simulation : evidence.simulations) {
    text += style.bold(on_one_line(simulation.object_at(0).real_path)) + "\n"
            + Tree(simulation, style).draw(0, "");
  }
  return text;
}

std::string render_why(const Evidence& evidence, const std::string& name, const Style& style)
{
  std::string text;
  for (const Search& search : searches_for(evidence, name)) {
    const auto& [simulation, request] = search;
    std::vector<Strings> rows;
    for (const Attempt& attempt : request->attempts) {
      const std::string owner = attempt.owner == k_no_index
                                    ? ""
                                    : " of " + base_name(simulation->object_at(attempt.owner).path);
      rows.push_back(
          {std::string(name_of(attempt.via)) + owner, attempt.place + ": " + outcome_of(attempt)});
    }
    const std::string question =
        sformat("{}, {} by {}", request->name, request->is_dlopen ? "opened" : "needed",
                simulation->requester_of(*request));
    text += sformat("{}\n{}  => {}{}\n", on_one_line(question), style.table(rows, "  "),
                    search.result().empty() ? "not found" : on_one_line(search.result()),
                    request->is_reused ? ", which is already loaded" : "");
  }
  return text.empty()
             ? sformat("nothing in this command asks for {}; `--tree` shows what it does load\n",
                       name)
             : text;
}

Value why_json(const Evidence& evidence, const std::string& name)
{
  Value list = Value::array();
  for (const Search& search : searches_for(evidence, name)) {
    const Value tried = Value::array_of(search.request->attempts, [](const Attempt& attempt) {
      return Value::table()
          .set("via", name_of(attempt.via))
          .set("path", attempt.place)
          .set("outcome", outcome_of(attempt));
    });
    list.add(Value::table()
                 .set("name", search.request->name)
                 .set("needed_by", search.simulation->requester_of(*search.request))
                 .set("path", Value::or_null(search.result()))
                 .set("tried", tried));
  }
  return list;
}

} // namespace cuenv
