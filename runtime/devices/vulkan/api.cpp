#include "runtime/devices/vulkan/api.hpp"

#include "runtime/os/library.hpp"

namespace nkjit::vulkan {
namespace {

struct Failure {
    VkResult result;
    nk_status_t status;
    char const *words;
};

constexpr std::array failures{
    Failure{VK_ERROR_OUT_OF_HOST_MEMORY, nk_bad_alloc_k, "the host is out of memory"},
    Failure{VK_ERROR_OUT_OF_DEVICE_MEMORY, nk_bad_alloc_k, "the device is out of memory"},
    Failure{VK_ERROR_TOO_MANY_OBJECTS, nk_bad_alloc_k, "the device has too many objects"},
    Failure{VK_ERROR_MEMORY_MAP_FAILED, nk_bad_alloc_k, "the host cannot map more memory"},
    Failure{VK_ERROR_DEVICE_LOST, nk_missing_gpu_k, "the device was lost"},
    Failure{VK_ERROR_INCOMPATIBLE_DRIVER, nk_missing_gpu_k, "no suitable driver is installed"},
};

Failure const *find_failure(VkResult result) {
    auto const *const found = std::ranges::find(failures, result, &Failure::result);
    return found == failures.end() ? nullptr : found;
}

std::string explain(VkResult result, char const *action) {
    Failure const *const failure = find_failure(result);
    return std::string("Vulkan could not ") + action + ": " +
           (failure ? failure->words : "its result was " + std::to_string(result));
}

template <typename Function>
bool find_function(VkInstance instance, char const *name, Function &function) {
    function = reinterpret_cast<Function>(vkGetInstanceProcAddr(instance, name));
    return function != nullptr;
}

os::Symbol open_loader() {
    constexpr char const *name = "vkGetInstanceProcAddr";
    os::Symbol entry = os::load_symbol(os::library_file_name("vulkan", 1), name);
#ifdef __APPLE__
    // The system searches neither Homebrew's folder nor the SDK's. With no loader, MoltenVK takes the calls itself.
    for (std::string const &file : {os::library_file_name("vulkan", 1), os::library_file_name("MoltenVK")})
        for (char const *const folder : {"", "/opt/homebrew/lib/", "/usr/local/lib/"})
            if (!entry.address) entry.address = os::load_symbol(folder + file, name).address;
#endif
    return entry;
}

/// A loader hides drivers that are layered on another interface, such as MoltenVK, unless it is asked for them.
VkResult create_with_every_driver(PFN_vkCreateInstance create, VkInstanceCreateInfo const &plain, VkInstance &made) {
    constexpr char const *extension = "VK_KHR_portability_enumeration";
    VkInstanceCreateInfo asking = plain;
    asking.flags = 1; // Its one flag, which older headers lack.
    asking.enabledExtensionCount = 1;
    asking.ppEnabledExtensionNames = &extension;
    VkResult const result = create(&asking, nullptr, &made);
    return result == VK_ERROR_EXTENSION_NOT_PRESENT ? create(&plain, nullptr, &made) : result;
}

} // namespace

VkInstance create_instance(std::string &error) {
    os::Symbol const entry = open_loader();
    vkGetInstanceProcAddr = reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry.address);
    PFN_vkCreateInstance create = nullptr;
    if (!entry.address || !find_function(nullptr, "vkCreateInstance", create)) {
        error = "the Vulkan loader cannot be opened: " + entry.error;
        return nullptr;
    }

    VkApplicationInfo const application{
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "numkong-jit", .apiVersion = api_version};
    VkInstanceCreateInfo const info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance = nullptr;
    if (VkResult const result = create_with_every_driver(create, info, instance); result != VK_SUCCESS) {
        error = explain(result, "start");
        return nullptr;
    }

    bool has_all = true;
#define NKJIT_FIND(name) has_all &= find_function(instance, #name, name);
    NKJIT_VULKAN_FUNCTIONS(NKJIT_FIND)
#undef NKJIT_FIND
    if (!has_all) error = "the Vulkan loader is older than 1.2";
    return has_all ? instance : nullptr;
}

bool has_extension(VkPhysicalDevice device, std::string_view name) {
    return std::ranges::any_of(list_of(VkExtensionProperties{}, vkEnumerateDeviceExtensionProperties, device, nullptr),
                               [&](auto const &extension) { return name == extension.extensionName; });
}

void check(VkResult result, char const *action) {
    if (result >= VK_SUCCESS) return;
    Failure const *const failure = find_failure(result);
    std::string const sentence = explain(result, action);
    gpu::refuse(failure ? failure->status : nk_missing_gpu_k, sentence.c_str());
}

} // namespace nkjit::vulkan
