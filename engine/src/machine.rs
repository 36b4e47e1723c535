//! The few operations that safe Rust cannot express, each with a portable twin.
#![allow(unsafe_code)]

/// The first 16 bytes of `bytes` as a little-endian number, with zeros past its end.
///
/// Words have unpredictable lengths, so a load that branches on the length mispredicts half the time.
#[inline(always)]
pub fn load_padded(bytes: &[u8]) -> u128 {
    #[cfg(target_arch = "x86_64")]
    if !bytes.is_empty() && bytes.as_ptr().addr() % 4096 <= 4096 - 16 {
        static MASKS: [u128; 17] = {
            let mut masks = [u128::MAX; 17];
            let mut length = 0;
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let (low, high): (u64, u64);
        // SAFETY: the slice's first byte is mapped and all 16 lie in its page, so the loads cannot
        // fault. Assembly may read beyond an object, and the mask drops whatever it finds there.
        unsafe {
            std::arch::asm!(
                "mov {low}, [{start}]",
                "mov {high}, [{start} + 8]",
                start = in(reg) bytes.as_ptr(),
                low = out(reg) low,
                high = lateout(reg) high,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        return (u128::from(high) << 64 | u128::from(low)) & MASKS[bytes.len().min(16)];
    }
    load_padded_portably(bytes)
}

#[cfg_attr(target_arch = "x86_64", cold)]
fn load_padded_portably(bytes: &[u8]) -> u128 {
    let mut padded = [0; 16];
    let length = bytes.len().min(16);
    padded[..length].copy_from_slice(&bytes[..length]);
    u128::from_le_bytes(padded)
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Up to this size, a buffer gains nothing from huge pages.
pub(crate) const SMALL_BUFFER: usize = 1 << 20;

/// An empty vector that asks for huge pages, to spare page faults and misses in address translation.
pub(crate) fn huge_vec<T>(capacity: usize) -> Vec<T> {
    let mut vec = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = vec.as_mut_ptr().cast::<u8>();
        let skip = start.align_offset(HUGE_PAGE);
        let length = (capacity * size_of::<T>()).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies inside the allocation, and this advice leaves its contents alone.
            // A kernel without huge pages refuses, which is harmless.
            let _ = unsafe {
                rustix::mm::madvise(start.add(skip).cast(), length, rustix::mm::Advice::LinuxHugepage)
            };
        }
    }
    vec
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_load_agrees_with_the_portable_one_at_every_offset_in_a_page() {
        let bytes: Vec<u8> = (0..8300).map(|at| (at % 251 + 1) as u8).collect();
        for start in 0..8200 {
            for length in 0..20 {
                let slice = &bytes[start..start + length];
                assert_eq!(load_padded(slice), load_padded_portably(slice));
            }
        }
    }

    #[test]
    fn a_huge_vector_holds_what_a_plain_one_does_while_any_address_is_prefetched() {
        for length in [0, 1, SMALL_BUFFER / 4, SMALL_BUFFER + 1] {
            let plain: Vec<u64> = (0..length as u64).collect();
            let mut huge = huge_vec::<u64>(length);
            let start = huge.as_ptr();
            huge.extend(&plain);
            for address in [start, start.wrapping_add(length), start.with_addr(usize::MAX), std::ptr::null()]
            {
                prefetch(address);
            }
            assert_eq!(huge.as_ptr(), start, "it had room for all");
            assert!(huge == plain);
        }
    }
}
