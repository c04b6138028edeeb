#include "toolchain/selection.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "toolchain/compiler.hpp"
#include "util/format.hpp"

#include <tuple>

namespace cuenv {
namespace {

using Product = Installation::Product;
using Candidates = std::vector<const Installation*>;

using Reason = PassedOver::Reason;

// How many numbers of CUDA's version a cuDNN has to agree in.
size_t precision_for(const Installation& cudnn, const Installation& cuda)
{
  return std::min(cudnn.built_for.size(), series_of(cuda.version).size());
}

// Why `candidate` cannot serve; nothing if it can. `cuda` is what a cuDNN has to go with.
std::optional<Reason> fault_of(const Installation& candidate, const Pin& pin,
                               const Installation* cuda)
{
  const std::optional<VersionSpec>& spec =
      candidate.product == Product::cuda ? pin.cuda : pin.cudnn;
  if (spec && !candidate.satisfies(*spec)) {
    return spec->admits_some(candidate.version) ? Reason::imprecise_version : Reason::other_version;
  }
  if (cuda && candidate.built_for) {
    const size_t precision = precision_for(candidate, *cuda);
    if (candidate.built_for.first(precision) != cuda->version.first(precision)) {
      return Reason::for_other_cuda;
    }
  }
  if (cuda && candidate.version[0] <= 7 && cuda->version[0] >= 11) {
    return Reason::never_built_for_cuda;
  }
  return std::nullopt;
}

bool lacks_sub_libraries(Host& host, const Installation& cudnn)
{
  const int major = cudnn.version[0];
  const Strings names = required_sub_libraries(major);
  return std::ranges::any_of(
      names, [&](const std::string& name) { return cudnn.library(host, name).empty(); });
}

class Selector {
public:
  Selector(Host& host, const Pin& pin, Discovery& discovery)
      : m_host(host), m_pin(pin), m_discovery(discovery)
  {
  }

  // The best candidate; with `with_cudnn`, of the CUDAs that there is a cuDNN for. Sources are
  // searched only while a later one could win.
  const Installation* best(Product product, const Installation* cuda, bool with_cudnn = false)
  {
    const Installation* chosen = nullptr;
    const auto consider = [&](const Candidates& candidates) {
      for (const Installation* each : candidates) {
        if (each->product == product && !fault_of(*each, m_pin, cuda)
            && (!chosen || is_better(*each, *chosen, cuda))
            && (!with_cudnn || best(Product::cudnn, each))) {
          chosen = each;
        }
      }
    };
    if (const std::string& root = root_of(product); !root.empty()) {
      consider(m_discovery.at(root, Source::profile));
      return chosen;
    }
    if (cuda) {
      consider(m_discovery.at(cuda->root, cuda->source));
    }
    const Source last = cuda && !m_pin.wants_cudnn() ? Source::profile : Source::unused_python;
    for (auto source = static_cast<int>(Source::environment); source <= static_cast<int>(last);
         ++source) {
      const bool is_settled =
          chosen && source > static_cast<int>(Source::environment)
          && flaws_of(*chosen) == Flaws{false, !is_own(*chosen), false, false, false, false};
      if (!is_settled) {
        consider(m_discovery.in(static_cast<Source>(source)));
      }
    }
    return chosen;
  }

  Shortfall shortfall_of(Product product, const Installation* cuda)
  {
    const std::string& root = root_of(product);
    Shortfall shortfall{.product = product,
                        .wanted = product == Product::cuda ? m_pin.cuda : m_pin.cudnn,
                        .root = root,
                        .cuda = cuda ? std::optional(*cuda) : std::nullopt};
    const Candidates candidates =
        root.empty() ? m_discovery.all() : m_discovery.at(root, Source::profile);
    for (const Installation* each : candidates) {
      if (const std::optional<Reason> reason = fault_of(*each, m_pin, cuda);
          reason && each->product == product) {
        shortfall.passed_over.push_back({*reason, *each});
      }
    }
    if (!root.empty() && shortfall.passed_over.empty()) {
      shortfall.passed_over.push_back(
          {m_host.is_directory(root) ? Reason::no_library : Reason::no_directory, {.root = root}});
    }
    return shortfall;
  }

private:
  // Incomplete, not the command's own, not locked, unable to build, not the preferred version, too
  // new for the driver. One that is the command's own, or locked, borrows its compiler.
  using Flaws = std::tuple<bool, bool, bool, bool, bool, bool>;

  const std::string& root_of(Product product) const
  {
    return product == Product::cuda ? m_pin.cuda_root : m_pin.cudnn_root;
  }

  static bool is_own(const Installation& each) { return each.source <= Source::environment; }

  Flaws flaws_of(const Installation& each) const
  {
    const bool is_cuda = each.product == Product::cuda;
    const bool is_bound = is_own(each) && m_pin.is_bound_to_environment;
    const auto lacks = [&](const std::string& name) {
      return !is_cudnn(name) && each.library(m_host, name).empty();
    };
    const bool is_incomplete = is_cuda ? !is_bound && std::ranges::any_of(m_pin.needed, lacks)
                                       : lacks_sub_libraries(m_host, each);
    const bool is_too_old =
        !is_cuda && !is_bound && each.version.size() >= 2 && each.version < m_pin.least_cudnn;
    if (is_own(each)) {
      return {is_incomplete || is_too_old, false, false, false, false, false};
    }
    return {is_incomplete || is_too_old,
            true,
            m_pin.locked && !m_pin.locked->is_held_by(m_host, each),
            m_pin.needs_compiler
                && (is_cuda ? !lacks_for_building(m_host, each).empty() : lacks_header(each)),
            is_cuda && !each.version.starts_with(m_pin.preferred_cuda),
            is_cuda && m_pin.driver
                && !is_driver_at_least(m_pin.driver, driver_floor(each.version))};
  }

  bool is_better(const Installation& a, const Installation& b, const Installation* cuda) const
  {
    const auto rank = [&](const Installation& each) {
      const Release* release = cuda ? nullptr : release_of(each.version);
      const bool outruns_driver =
          release && m_pin.driver && !is_driver_at_least(m_pin.driver, release->own_driver);
      return std::tuple(flaws_of(each), cuda && each.root != cuda->root, each.source,
                        outruns_driver);
    };
    const auto first = rank(a);
    const auto second = rank(b);
    // Of the command's own, the one that it reaches first is the one that it will load.
    return first != second ? first < second
                           : (!is_own(a) || a.root == b.root) && b.version < a.version;
  }

  Host& m_host;
  const Pin& m_pin;
  Discovery& m_discovery;
};

} // namespace

std::string Shortfall::describe() const
{
  return sformat("{}{}{}{}", title_of(product), wanted ? " " + wanted->text() : "",
                 cuda ? " for " + cuda->describe() : "", root.empty() ? "" : " in " + root);
}

std::string Shortfall::explain(const PassedOver& passed) const
{
  const Installation& candidate = passed.candidate;
  switch (passed.reason) {
  case Reason::other_version:
    return sformat("{}: it is not {}", candidate.describe(), wanted->text());
  case Reason::imprecise_version:
    return sformat("{}: its files do not tell whether it is {}", candidate.describe(),
                   wanted->text());
  case Reason::for_other_cuda:
    return sformat("{}: it is not built for CUDA {}", candidate.describe(),
                   cuda->version.first(precision_for(candidate, *cuda)).text());
  case Reason::never_built_for_cuda:
    return sformat("{}: cuDNN {} was never built for CUDA {}", candidate.describe(),
                   candidate.version[0], cuda->version[0]);
  case Reason::no_library:
    return sformat("{}: it holds no {} library", candidate.root, title_of(product));
  case Reason::no_directory:
    return candidate.root + ": there is no such directory";
  }
  return {};
}

Selection select_toolchain(Host& host, Pin wanted, SearchPlaces places)
{
  Selection selection{std::move(wanted), std::move(places)};
  const Pin& pin = selection.pin;
  if (!pin.wants_cuda()) {
    return selection;
  }
  Discovery discovery(host, selection.places);
  Selector selector(host, pin, discovery);
  const Installation* cuda = selector.best(Product::cuda, nullptr, pin.wants_cudnn());
  if (!cuda) {
    cuda = selector.best(Product::cuda, nullptr);
    selection.shortfall = selector.shortfall_of(cuda ? Product::cudnn : Product::cuda, cuda);
    if (!cuda || pin.needs_cudnn) {
      return selection;
    }
  }
  Toolchain& toolchain = selection.toolchain.emplace(Toolchain{.cuda = *cuda});
  if (const Installation* cudnn = selector.best(Product::cudnn, cuda)) {
    toolchain.cudnn = *cudnn;
  }
  equip(host, pin, discovery, toolchain);
  return selection;
}

} // namespace cuenv
