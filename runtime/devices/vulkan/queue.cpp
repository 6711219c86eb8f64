#include "runtime/devices/vulkan/queue.hpp"

namespace nkjit::vulkan {

Queue::Queue(VkDevice device, std::uint32_t family) : device_(device) {
    vkGetDeviceQueue(device, family, 0, &queue_);
    VkSemaphoreTypeCreateInfo const type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo const info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    timeline_ = {device, vkCreateSemaphore, info, "create a semaphore"};
}

/// A lost device may answer later calls with success, which would pass off unfinished work as done.
VkResult Queue::note(VkResult result) noexcept {
    if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
    return result;
}

Ticket Queue::submit(VkCommandBuffer commands) {
    std::scoped_lock const lock(submitting_);
    Ticket const ticket = last_submitted_ + 1;
    VkSemaphore timeline = timeline_.get();
    VkTimelineSemaphoreSubmitInfo const values{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               .signalSemaphoreValueCount = 1,
                                               .pSignalSemaphoreValues = &ticket};
    VkSubmitInfo const info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &values,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &timeline};
    check(is_lost_ ? VK_ERROR_DEVICE_LOST : note(vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE)), "queue the work");
    return last_submitted_ = ticket;
}

Ticket Queue::last_done() {
    // Nothing runs on a lost device, so its memory can still be freed.
    Ticket done = 0;
    if (!is_lost_ && note(vkGetSemaphoreCounterValue(device_, timeline_.get(), &done)) != VK_SUCCESS) done = 0;
    return is_lost_ ? last_submitted() : done;
}

VkResult Queue::try_wait(Ticket ticket) noexcept {
    VkSemaphore timeline = timeline_.get();
    VkSemaphoreWaitInfo const info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &timeline,
                                   .pValues = &ticket};
    return is_lost_ ? VK_ERROR_DEVICE_LOST : note(vkWaitSemaphores(device_, &info, UINT64_MAX));
}

} // namespace nkjit::vulkan
