#include "commands/install_machines.hpp"

#include "catalog/gpus.hpp"
#include "fix/build_choice.hpp"
#include "util/format.hpp"

namespace cuenv {

std::string misfit_on(const Machine& machine, const Pin& pin, const Recipe& recipe)
{
  const std::vector<Device> devices = machine.first_devices();
  if (devices.empty()) {
    return {};
  }
  const Version last = last_cudnn_for(machine);
  const auto is_later = [&](const Version& cudnn) { return last < cudnn.first(2); };
  const bool needs_later_cudnn =
      last && pin.cudnn
      && (is_later(pin.least_cudnn)
          || (!pin.cudnn->admits_some(last) && std::ranges::any_of(pin.cudnn->bounds(), is_later)));
  const std::string part = pin.capability < oldest_capability(recipe.cuda)
                               ? "CUDA " + recipe.cuda.text()
                           : needs_later_cudnn ? "a cuDNN after " + last.text()
                                               : "";
  return part.empty()
             ? ""
             : sformat("the profile needs {}, which does not run on {}", part,
                       std::ranges::min_element(devices, {}, &Device::capability)->describe());
}

void suit_pin_to(const Machine& machine, Pin& pin)
{
  for (const Machine& peer : machine.peers) {
    const Version driver = peer.driver_version();
    pin.driver = driver && (!pin.driver || driver < pin.driver) ? driver : pin.driver;
  }
  for (const Device& device : machine.first_devices()) {
    pin.capability =
        pin.capability == 0 ? device.capability : std::min(pin.capability, device.capability);
    if (!machine.peers.empty()) {
      pin.architectures.push_back(device.capability);
    }
  }
  if (!machine.name.empty() && pin.preferred_cuda
      && !runs_on({.cudas = {pin.preferred_cuda}}, machine)) {
    pin.preferred_cuda = {};
  }
}

bool is_unfit_for_named_machines(const Choice& choice)
{
  const std::optional<OtherMachine>& other = choice.intent.machine;
  const Toolchain& toolchain = *choice.evidence.toolchain();
  const bool wants_cudnn = toolchain.cudnn && choice.selection.pin.wants_cudnn();
  return other && !choice.evidence.lock.entry && toolchain.cuda.source >= Source::store
         && !runs_on({.cudas = {toolchain.cuda.version.first(2)},
                      .cudnn = wants_cudnn ? toolchain.cudnn->version.first(2) : Version()},
                     other->machine);
}

} // namespace cuenv
