// A device's one queue. Each submission gets a ticket, which a timeline semaphore reaches when the work is done.
#pragma once

#include "runtime/devices/vulkan/api.hpp"

#include <atomic>
#include <mutex>

namespace nkjit::vulkan {

/// Counts submissions from 1, so ticket 0 is always done.
using Ticket = std::uint64_t;

/// Thread-safe. Once the device is lost, submit() and wait() refuse for good.
class Queue {
  public:
    Queue(VkDevice device, std::uint32_t family);

    Ticket submit(VkCommandBuffer commands);
    Ticket last_submitted() const { return last_submitted_.load(); }
    Ticket last_done();

    void wait(Ticket ticket) { check(try_wait(ticket), "finish the queued work"); }
    VkResult try_wait(Ticket ticket) noexcept;

  private:
    VkResult note(VkResult result) noexcept;

    VkDevice device_;
    VkQueue queue_ = nullptr;
    Owned<VkSemaphore, vkDestroySemaphore> timeline_;
    std::mutex submitting_;
    std::atomic<Ticket> last_submitted_{0};
    std::atomic<bool> is_lost_{false};
};

} // namespace nkjit::vulkan
