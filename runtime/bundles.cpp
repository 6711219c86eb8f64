#include "runtime/bundles.hpp"

#include "runtime/devices/cpu.hpp"
#include "runtime/locks.hpp"
#include "runtime/os/thread.hpp"
#include "runtime/settings.hpp"
#include "runtime/store/bundle.hpp"
#include "runtime/store/device_fit.hpp"

#include <map>
#include <set>
#include <system_error>

namespace nkjit::bundles {
namespace {

using store::KernelId, store::runs_on;
using KeyBytes = std::array<unsigned char, sizeof(spec::Key)>;

/// By generic key, so that the shapes of one kernel lie together.
using Kernels = std::multimap<KeyBytes, Kernel>;

struct Registry {
    Kernels kernels;
    nk_capability_t out_of_reach = 0; // The targets of kernels that this processor cannot run.
    std::string listed;               // The setting, as it was last acted on.
    std::string trouble;              // Why a bundle of that list could not be loaded.
};

/// Needs `registry_mutex`. It is never destroyed, since other threads may still miss at exit.
Registry &registry() {
    static auto &only = *new Registry;
    return only;
}

KeyBytes family_of(spec::Key const &key) { return std::bit_cast<KeyBytes>(key.generic()); }

auto relatives_of(spec::Key const &key) { return registry().kernels.equal_range(family_of(key)); }

nk_capability_t mask_of(spec::Key const &key) { return nk_capability_t{1} << key.capability; }

auto demands_of(spec::GpuDevice const &device) {
    return std::tuple{device.matrix_count, std::popcount(device.features), device.workgroup_bytes, device.invocations};
}

/// Needs `registry_mutex`, as do the next two.
void add(std::string_view bytes, std::string const &origin, bool is_linked) {
    Kernels added;
    nk_capability_t out_of_reach = 0;
    for (store::BundledKernel &stored : store::read_bundle(bytes).kernels) {
        // The system vouches for a program's code, and checking would page all of it in.
        if (!is_linked) stored.require_intact();
        std::optional<KernelId> const id = stored.id();
        if (!id) continue;
        if (!id->is_gpu() && !(mask_of(id->key) & cpu::detected_capabilities())) {
            out_of_reach |= mask_of(id->key);
            continue;
        }
        auto const [begin, end] = relatives_of(id->key);
        if (std::any_of(begin, end, [&](auto const &held) { return held.second.id == *id; })) continue;
        added.emplace(family_of(id->key),
                      Kernel{*id, origin, std::move(stored.launches), std::string(is_linked ? "" : stored.code),
                             is_linked ? stored.code : ""});
    }
    registry().kernels.merge(added);
    registry().out_of_reach |= out_of_reach;
}

void add_file(std::string const &path) { add(store::read_bundle_file(path), path, false); }

void add_listed() {
    std::string_view const list = settings::text_of(nk_jit_bundles_k);
    if (list == registry().listed) return;
    registry().trouble.clear();
    auto const complain = [](std::string const &message) {
        warn({"a bundle of NUMKONG_JIT_BUNDLES is ignored: ", message.c_str()});
        registry().trouble += ". A bundle was ignored: " + message;
    };
    for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
        end = std::min(list.find(':', begin), list.size());
        std::string const path(list.substr(begin, end - begin));
        try {
            if (!path.empty()) add_file(path);
        } catch (store::BadBundle const &error) {
            complain("'" + path + "' " + error.what());
        } catch (std::system_error const &error) {
            complain(error.what());
        }
    }
    registry().listed = list;
}

/// Those of `mask`'s targets, with commas between.
std::string architectures_of(nk_capability_t mask) {
    std::set<spec::Architecture> found;
    for (; mask != 0; mask &= mask - 1) found.insert(spec::capability_with_bit(std::countr_zero(mask))->architecture);
    std::string text;
    for (spec::Architecture const architecture : found)
        text.append(text.empty() ? "" : ", ").append(spec::architecture_names[static_cast<std::size_t>(architecture)]);
    return text;
}

/// Holds the lock, and keeps the thread from being cancelled while it reads a file.
struct Locked {
    os::ShieldedScope shielded;
    std::scoped_lock<std::mutex> lock{registry_mutex};
};

/// The same, with the listed bundles loaded.
struct Complete : Locked {
    Complete() { add_listed(); }
};

} // namespace

void load_file(std::string const &path) {
    Locked const locked;
    add_file(path);
}

void load_copy(std::string_view bytes) {
    Locked const locked;
    add(bytes, "a bundle in memory", false);
}

void load_linked(std::string_view bytes) {
    Locked const locked;
    add(bytes, "a linked bundle", true);
}

void load_listed() { Complete const complete; }

Kernel const *find(KernelId const &wanted) {
    Complete const complete;
    Kernel const *best = nullptr;
    for (auto [held, end] = relatives_of(wanted.key); held != end; ++held) {
        KernelId const &id = held->second.id;
        if (id.key != wanted.key || !runs_on(id.device, wanted.device)) continue;
        if (!best || demands_of(id.device) > demands_of(best->id.device)) best = &held->second;
    }
    return best;
}

std::vector<spec::Key> shapes_of(KernelId const &generic) {
    Complete const complete;
    std::vector<spec::Key> keys;
    for (auto [held, end] = relatives_of(generic.key); held != end; ++held)
        if (runs_on(held->second.id.device, generic.device)) keys.push_back(held->second.id.key);
    return keys;
}

std::vector<spec::Key> keys_where(std::function<bool(spec::Key const &)> const &matches) {
    Complete const complete;
    std::vector<spec::Key> keys;
    for (auto const &[family, kernel] : registry().kernels)
        if (matches(kernel.id.key)) keys.push_back(kernel.id.key);
    return keys;
}

std::string explain_absence(KernelId const &wanted) {
    auto const is_elsewhere = [&](spec::Key const &key) {
        return key.capability != wanted.key.capability && KernelId{key}.is_gpu() == wanted.is_gpu() &&
               key.verb == wanted.key.verb && key.a_dtype == wanted.key.a_dtype && key.b_dtype == wanted.key.b_dtype &&
               key.sum_dtype == wanted.key.sum_dtype && key.result_dtype == wanted.key.result_dtype &&
               key.program == wanted.key.program;
    };
    nk_capability_t elsewhere = 0;
    for (spec::Key const &key : keys_where(is_elsewhere)) elsewhere |= mask_of(key);
    Complete const complete;
    std::string text;
    auto const [begin, end] = relatives_of(wanted.key);
    if (std::any_of(begin, end, [&](auto const &held) { return runs_on(held.second.id.device, wanted.device); }))
        text = ". The bundles have it for other shapes only";
    else if (begin != end)
        text = ". The bundles have it for other devices than " + spec::describe(wanted.device);
    else if (elsewhere)
        text = ". The bundles have it for " + std::string(describe_mask(elsewhere).characters.data()) +
               ", but the mask, the pack or a call made before they were loaded chose otherwise";
    else if (nk_capability_t const lacking = registry().out_of_reach & cpu::compiled_capabilities)
        text = ". The bundles have kernels for " + std::string(describe_mask(lacking).characters.data()) +
               ", which this machine lacks";
    else if (registry().out_of_reach)
        text = ". The bundles have kernels for " + architectures_of(registry().out_of_reach) +
               ", which is not this machine's architecture";
    return text + registry().trouble;
}

} // namespace nkjit::bundles
