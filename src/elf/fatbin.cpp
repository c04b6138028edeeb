#include "elf/fatbin.hpp"

#include "util/bytes.hpp"
#include "util/format.hpp"

#include <set>

namespace cuenv {
namespace {

constexpr uint32_t k_fatbin_magic = 0xba55ed50;
constexpr uint64_t k_flag_exact = 0x100000;
constexpr uint64_t k_flag_family = 0x200000;
constexpr uint64_t k_largest_link_stub = 2048;

struct ContainerHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;
};

struct ImageHeader {
  uint16_t kind; // 1 PTX, 2 cubin
  uint16_t version;
  uint32_t header_size;
  uint64_t size;
  uint64_t unused_1;
  uint16_t minor;
  uint16_t major;
  uint32_t capability;
  uint64_t unused_2;
  uint64_t flags;
  uint64_t unused_3;
  uint64_t uncompressed_size;
};

std::optional<GpuContainer> read_container(std::string_view bytes)
{
  GpuContainer images;
  while (!bytes.empty()) {
    const auto header = load<ImageHeader>(bytes, 0);
    if (header.header_size < sizeof(header) || !holds(bytes, header.header_size, header.size)) {
      return std::nullopt;
    }
    if (header.kind == 1 || header.kind == 2) {
      GpuImage image{.is_ptx = header.kind == 1,
                     .capability = static_cast<int>(header.capability & 0xffff),
                     .ptx_version = header.major * 10 + header.minor,
                     .size = std::max(header.size, header.uncompressed_size)};
      if ((header.flags & k_flag_exact) != 0) {
        image.reach = GpuImage::Reach::exact;
      } else if ((header.flags & k_flag_family) != 0) {
        image.reach = GpuImage::Reach::family;
      }
      images.push_back(image);
    }
    bytes = slice(bytes, header.header_size + header.size);
  }
  return images;
}

// nvcc's link step adds a container of empty cubins with no PTX, which holds no kernel.
bool is_link_stub(const GpuContainer& container)
{
  return std::ranges::all_of(container, [](const GpuImage& image) {
    return !image.is_ptx && image.size < k_largest_link_stub;
  });
}

bool is_general(const GpuContainer& container)
{
  return !is_link_stub(container) && std::ranges::any_of(container, [](const GpuImage& image) {
    return image.reach == GpuImage::Reach::onward;
  });
}

} // namespace

bool GpuImage::runs_on(int device) const
{
  if (reach == Reach::exact) {
    return device == capability;
  }
  return device >= capability
         && ((is_ptx && reach == Reach::onward) || device / 10 == capability / 10);
}

std::string GpuImage::name() const
{
  constexpr const char* k_suffixes[] = {"", "f", "a"};
  return sformat("{}_{}{}", is_ptx ? "compute" : "sm", capability,
                 k_suffixes[static_cast<size_t>(reach)]);
}

std::optional<std::vector<GpuContainer>> read_fatbin(std::string_view section)
{
  std::vector<GpuContainer> containers;
  while (true) {
    section = slice(section, section.find_first_not_of('\0')); // linkers may pad
    if (section.empty()) {
      return containers;
    }
    const auto header = load<ContainerHeader>(section, 0);
    if (header.magic != k_fatbin_magic || header.header_size < sizeof(header)
        || !holds(section, header.header_size, header.size)) {
      return std::nullopt;
    }
    std::optional<GpuContainer> container =
        read_container(slice(section, header.header_size, header.size));
    if (!container) {
      return std::nullopt;
    }
    if (!container->empty()) {
      containers.push_back(std::move(*container));
    }
    section = slice(section, header.header_size + header.size);
  }
}

std::vector<GpuContainer> containers_for(std::vector<GpuContainer> linked,
                                         const std::vector<GpuContainer>& relocatable, int device)
{
  // Nothing in a container says that it was linked, but each that was took at least one part.
  size_t replaced = 0;
  std::erase_if(linked, [&](const GpuContainer& container) {
    const bool is_replaced =
        replaced < relocatable.size()
        && std::ranges::none_of(
            container,
            [&](const GpuImage& image) { return image.is_ptx || image.runs_on(device); });
    replaced += is_replaced ? 1 : 0;
    return is_replaced;
  });
  if (replaced > 0) {
    append(linked, relocatable);
  }
  return linked;
}

GpuFit judge_fit(const std::vector<GpuContainer>& containers, int device, int driver_ptx)
{
  const bool has_general = std::ranges::any_of(containers, is_general);
  const bool has_only_stubs = std::ranges::all_of(containers, is_link_stub);
  GpuFit fit;
  std::set<std::pair<int, std::string>> architectures;
  for (const GpuContainer& container : containers) {
    if (has_general ? !is_general(container) : !has_only_stubs && is_link_stub(container)) {
      continue;
    }
    bool runs = false;
    int oldest_ptx = 0;
    for (const GpuImage& image : container) {
      architectures.emplace(image.capability, image.name());
      if (image.is_ignored || !image.runs_on(device)) {
        continue;
      }
      if (!image.is_ptx || driver_ptx == 0 || image.ptx_version <= driver_ptx) {
        runs = true;
      } else if (oldest_ptx == 0 || image.ptx_version < oldest_ptx) {
        oldest_ptx = image.ptx_version;
      }
    }
    ++fit.containers;
    if (!runs) {
      ++(oldest_ptx == 0 ? fit.without_image : fit.ptx_too_new);
      fit.ptx_needed = std::max(fit.ptx_needed, oldest_ptx);
    }
  }
  fit.architectures = mapped(architectures, [](const auto& entry) { return entry.second; });
  return fit;
}

} // namespace cuenv
