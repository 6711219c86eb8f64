// Allocations, what is known of a pointer, and copies.
#include "driver/streams.hpp"
#include "machine/fault.hpp"

#include <cstring>

namespace cuda {
namespace {

using ptx::Allocation;

u64 number(void const *pointer) { return reinterpret_cast<u64>(pointer); }

u64 allocate(char const *call, std::size_t size, Allocation::Kind kind) {
    int const ordinal = current().ordinal;
    check_no_capture_forbids(call);
    check(size > 0, "the size is 0");
    Allocation const *made = size <= memory_bytes - driver().global.used_by(ordinal)
                                 ? driver().global.allocate(size, kind, ordinal)
                                 : nullptr;
    if (!made) fail(Status::out_of_memory, "there is no room");
    return made->address;
}

/// The documentation says only that this may wait for queued work, so here it does not.
void release(char const *call, u64 address, bool is_pinned) {
    current();
    check_no_capture_forbids(call);
    if (!address) return;
    Allocation const *found = driver().global.find(address);
    check(found && found->address == address && found->kind != Allocation::variable &&
              (found->kind == Allocation::pinned) == is_pinned,
          "the pointer is not the start of an allocation of that kind");
    driver().global.free(address);
}

Allocation const &allocation_at(u64 address, Status otherwise = Status::invalid_value) {
    Allocation const *found = driver().global.find(address);
    if (!found) fail(otherwise, ptx::hex(address) + " is in no allocation");
    return *found;
}

template <class T>
void put(void *to, T value) {
    given(static_cast<T *>(to)) = value;
}

/// Zero for a pointer that is in no allocation.
void describe(void *to, int attribute, u64 address) {
    Allocation const *found = driver().global.find(address);
    Allocation const is = found ? *found : Allocation{};
    switch (attribute) {
    case 1: return put<void *>(to, found ? &device_of(is.ordinal) : nullptr);
    case 2: return put<unsigned>(to, !found ? 0 : is.kind == Allocation::pinned ? 1 : 2);
    case 3: return put<u64>(to, found ? address : 0);
    case 4: return put<u64>(to, is.is_on_host() ? address : 0);
    case 8: return put<unsigned>(to, is.kind == Allocation::managed);
    case 9: return put<int>(to, found ? is.ordinal : -2);
    case 11: return put(to, is.address);
    case 12: return put(to, is.size);
    default: fail(Status::invalid_value, "pointer attribute " + std::to_string(attribute) + " is not modelled");
    }
}

/// One end of a copy. It is looked up again when the copy runs, as it may have been freed by then.
struct End {
    enum Side : ptx::u8 { host, device, either };
    End(u64 at, std::size_t bytes, Side side) : address(at), size(bytes) {
        Allocation const *found = side == device ? &allocation_at(at) : driver().global.find(at);
        check(at != 0, "a pointer is null");
        check(!found || found->holds(at, size), "the bytes run past the end of their allocation");
        is_pageable = !found;
        is_on_host = !found || found->is_on_host();
        check(is_on_host || side != host, "a host pointer points to the device");
    }

    std::byte *bytes() const {
        if (is_pageable) return reinterpret_cast<std::byte *>(address);
        Allocation const *found = driver().global.find(address);
        if (!found || !found->holds(address, size))
            throw ptx::Fault(ptx::FaultKind::out_of_bounds, 0,
                             "a queued copy uses " + ptx::hex(address) + ", which was freed");
        return found->bytes + (address - found->address);
    }

    u64 address;
    std::size_t size;
    bool is_pageable, is_on_host;
};

enum class Wait : bool { no, yes };

Status copy(u64 to_address, End::Side to_side, u64 from_address, End::Side from_side, std::size_t size, Stream *handle,
            Wait wait) {
    return api([&] {
        Stream &stream = stream_of(handle);
        if (!size) return;
        End const to(to_address, size, to_side), from(from_address, size, from_side);
        if (from.is_pageable && !to.is_on_host && !stream.capture) {
            // The call returns once the bytes are staged, which is before they arrive.
            if (wait == Wait::yes) synchronize(stream);
            return submit(stream, [to, staged = std::vector(from.bytes(), from.bytes() + size)] {
                std::memcpy(to.bytes(), staged.data(), staged.size());
            });
        }
        submit(stream, [to, from] { std::memmove(to.bytes(), from.bytes(), to.size); });
        bool const waits = wait == Wait::yes ? to.is_on_host || from.is_on_host : to.is_pageable || from.is_pageable;
        if (waits && !stream.capture) synchronize(stream);
    });
}

template <class T>
Status fill(u64 address, T value, std::size_t count, Stream *handle, Wait wait) {
    return api([&] {
        Stream &stream = stream_of(handle);
        if (!count) return;
        check(address % sizeof(T) == 0 && count <= memory_bytes, "the pointer is misaligned, or the count too large");
        End const to(address, count * sizeof(T), End::device);
        submit(stream, [=] { std::fill_n(reinterpret_cast<T *>(to.bytes()), count, value); });
        if (wait == Wait::yes && allocation_at(address).kind == Allocation::pinned) synchronize(stream);
    });
}

} // namespace

NKJIT_CUDA_API cuMemAlloc_v2(u64 *address, std::size_t size) {
    return api([&] { given(address) = allocate("cuMemAlloc", size, Allocation::device); });
}

NKJIT_CUDA_API cuMemAllocManaged(u64 *address, std::size_t size, unsigned flags) {
    return api([&] {
        check(flags == 1 || flags == 2, "the flags must attach it globally or to the host");
        given(address) = allocate("cuMemAllocManaged", size, Allocation::managed);
    });
}

NKJIT_CUDA_API cuMemHostAlloc(u64 *address, std::size_t size, unsigned flags) {
    return api([&] {
        check(flags < 8, "the flags are unknown");
        given(address) = allocate("cuMemHostAlloc", size, Allocation::pinned);
    });
}

NKJIT_CUDA_API cuMemAllocHost_v2(u64 *address, std::size_t size) { return cuMemHostAlloc(address, size, 0); }

NKJIT_CUDA_API cuMemFree_v2(u64 address) {
    return api([&] { release("cuMemFree", address, false); });
}

NKJIT_CUDA_API cuMemFreeHost(void *pointer) {
    return api([&] { release("cuMemFreeHost", number(pointer), true); });
}

NKJIT_CUDA_API cuMemGetInfo_v2(std::size_t *free, std::size_t *total) {
    return api([&] {
        given(free) = memory_bytes - driver().global.used_by(current().ordinal);
        given(total) = memory_bytes;
    });
}

NKJIT_CUDA_API cuMemGetAddressRange_v2(u64 *base, std::size_t *size, u64 address) {
    return api([&] {
        current();
        Allocation const &found = allocation_at(address, Status::not_found);
        if (base) *base = found.address;
        if (size) *size = found.size;
    });
}

NKJIT_CUDA_API cuMemHostGetDevicePointer_v2(u64 *address, void *pointer, unsigned flags) {
    return api([&] {
        current();
        check(!flags && allocation_at(number(pointer)).kind == Allocation::pinned,
              "it is not pinned, or there are flags");
        given(address) = number(pointer);
    });
}

NKJIT_CUDA_API cuPointerGetAttribute(void *value, int attribute, u64 address) {
    return api([&] {
        check(allocation_at(address).is_on_host() || attribute != 4, "the host cannot reach that memory");
        describe(value, attribute, address);
    });
}

NKJIT_CUDA_API cuPointerGetAttributes(unsigned count, int const *attributes, void **values, u64 address) {
    return api([&] {
        check(attributes && values, "a pointer argument is null");
        for (unsigned i = 0; i < count; ++i) describe(values[i], attributes[i], address);
    });
}

NKJIT_CUDA_API cuMemcpy(u64 to, u64 from, std::size_t size) {
    return copy(to, End::either, from, End::either, size, nullptr, Wait::yes);
}

NKJIT_CUDA_API cuMemcpyAsync(u64 to, u64 from, std::size_t size, Stream *stream) {
    return copy(to, End::either, from, End::either, size, stream, Wait::no);
}

NKJIT_CUDA_API cuMemcpyHtoD_v2(u64 to, void const *from, std::size_t size) {
    return copy(to, End::device, number(from), End::host, size, nullptr, Wait::yes);
}

NKJIT_CUDA_API cuMemcpyHtoDAsync_v2(u64 to, void const *from, std::size_t size, Stream *stream) {
    return copy(to, End::device, number(from), End::host, size, stream, Wait::no);
}

NKJIT_CUDA_API cuMemcpyDtoH_v2(void *to, u64 from, std::size_t size) {
    return copy(number(to), End::host, from, End::device, size, nullptr, Wait::yes);
}

NKJIT_CUDA_API cuMemcpyDtoHAsync_v2(void *to, u64 from, std::size_t size, Stream *stream) {
    return copy(number(to), End::host, from, End::device, size, stream, Wait::no);
}

NKJIT_CUDA_API cuMemcpyDtoD_v2(u64 to, u64 from, std::size_t size) {
    return copy(to, End::device, from, End::device, size, nullptr, Wait::no);
}

NKJIT_CUDA_API cuMemcpyDtoDAsync_v2(u64 to, u64 from, std::size_t size, Stream *stream) {
    return copy(to, End::device, from, End::device, size, stream, Wait::no);
}

NKJIT_CUDA_API cuMemsetD8_v2(u64 to, ptx::u8 value, std::size_t count) {
    return fill(to, value, count, nullptr, Wait::yes);
}

NKJIT_CUDA_API cuMemsetD8Async(u64 to, ptx::u8 value, std::size_t count, Stream *stream) {
    return fill(to, value, count, stream, Wait::no);
}

NKJIT_CUDA_API cuMemsetD32_v2(u64 to, u32 value, std::size_t count) {
    return fill(to, value, count, nullptr, Wait::yes);
}

NKJIT_CUDA_API cuMemsetD32Async(u64 to, u32 value, std::size_t count, Stream *stream) {
    return fill(to, value, count, stream, Wait::no);
}

} // namespace cuda
