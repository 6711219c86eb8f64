// The way into every driver. It shuts while the process exits and in a forked child, where a driver would crash or
// hang.
#include "runtime/devices/gpu.hpp"

#include "runtime/devices/groups.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/thread.hpp"

#include <atomic>
#include <chrono>
#include <thread>

namespace nkjit::gpu {
namespace {

constinit std::atomic<std::uint64_t> owner{0}; // The process that first called a driver.
constinit std::atomic<bool> has_driver{false}, is_exiting{false};
constinit std::atomic<unsigned> calls_under_way{0};

/// Exit waits for the calls that were admitted before it began.
struct Admission {
    bool is_counted = !is_exiting.load(); // Or threads that keep trying could hold the count above zero.

    Admission() { calls_under_way += is_counted; }
    ~Admission() { calls_under_way -= is_counted; }
    Admission(Admission const &) = delete;
};

/// A parent that only looked for a driver, and found none, leaves its child free to look for another.
bool claim_for_this_process() {
    std::uint64_t const self = os::process_id();
    if (!has_driver && calls_under_way == 0) owner = self;
    return owner == self;
}

void shut(void (*wait_for_work)()) {
    if (owner.load() != os::process_id()) return;
    is_exiting = true;

    // The wait has an end because the thread that exits may be inside a call itself, if a signal interrupted it.
    auto const deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    static constinit bool has_given_up = false;
    while (!has_given_up && calls_under_way.load() != 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        has_given_up = std::chrono::steady_clock::now() > deadline;
    }
    if (!has_given_up) wait_for_work();
}

} // namespace

nk_status_t call_with_driver(nk_capability_t mask, std::function<void(Driver &)> const &use) noexcept {
    GpuGroup const &group = gpu_group_of(mask);
    if (!claim_for_this_process())
        return fail(nk_missing_gpu_k, "there is no ", group.name,
                    " device, since this process was forked from one that had used a GPU");

    os::ShieldedScope const shielded; // A driver opens files and waits.
    Admission const admission;
    if (is_exiting) return fail(nk_missing_gpu_k, "there is no ", group.name, " device, since the process is exiting");
    try {
        Driver &driver = group.driver();
        has_driver = true;
        use(driver);
        return nk_success_k;
    } catch (Refusal const &refusal) {
        return refusal.status;
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused what a ", group.name, " call needs: ", error.what());
    }
}

bool process_is_exiting() { return is_exiting; }

void finish_before_exit(void (*wait_for_work)()) {
    os::at_exit([](void *wait) { shut(reinterpret_cast<void (*)()>(wait)); }, reinterpret_cast<void *>(wait_for_work));
}

void run_apart(std::function<void()> const &work) { os::run_on_deep_stack(spec::compiler_stack_bytes, work); }

} // namespace nkjit::gpu
