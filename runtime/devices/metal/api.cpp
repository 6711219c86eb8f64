#include "runtime/devices/metal/api.hpp"

#include "runtime/os/library.hpp"

namespace nkjit::metal {

Owned open_devices(std::string &error) {
    // The search includes the libraries that Metal needs, and so the Objective-C runtime.
    auto const find = [&]<typename Function>(char const *name, Function &function) {
        os::Symbol const symbol = os::load_symbol(os::framework_file_name("Metal"), name);
        function = reinterpret_cast<Function>(symbol.address);
        if (!function) error = "Metal cannot be opened: " + symbol.error;
        return function != nullptr;
    };
    Id (*copy_all_devices)() = nullptr;
    objc::Runtime &runtime = objc::runtime;
    if (!(find("MTLCopyAllDevices", copy_all_devices) && find("objc_getClass", runtime.find_class) &&
          find("sel_registerName", runtime.find_selector) && find("objc_msgSend", runtime.send) &&
          find("objc_retain", runtime.retain) && find("objc_release", runtime.release) &&
          find("objc_autoreleasePoolPush", runtime.push_pool) && find("objc_autoreleasePoolPop", runtime.pop_pool)))
        return nullptr;

    Owned devices;
    error = "Metal has none";
    run_apart([&] { devices.reset(copy_all_devices()); });
    return devices;
}

Api const &api() {
    static Api const only;
    return only;
}

Owned make(char const *class_name) { return Owned(api().make(objc::runtime.find_class(class_name))); }

Id string_of(std::string const &text) { return api().string_from(objc::runtime.find_class("NSString"), text.c_str()); }

std::string text_of(Id string) {
    char const *const characters = api().characters(string);
    return characters ? characters : "";
}

std::string text_of_error(Id error) { return error ? text_of(api().description(error)) : "it gave no reason"; }

void run_apart(std::function<void()> const &work) {
    gpu::run_apart([&] {
        objc::Pool const pool;
        work();
    });
}

} // namespace nkjit::metal
