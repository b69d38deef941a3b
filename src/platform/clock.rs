use std::sync::LazyLock;

use crate::evidence::Moment;

/// The clock that stops while the machine sleeps.
#[cfg(target_os = "linux")]
const AWAKE: libc::clockid_t = libc::CLOCK_MONOTONIC;
#[cfg(target_os = "macos")]
const AWAKE: libc::clockid_t = libc::CLOCK_UPTIME_RAW;

/// Never 0, which marks recorded times.
static BOOT: LazyLock<u32> = LazyLock::new(|| {
    let [a, b, c, d, ..] = *blake3::hash(&boot_id()).as_bytes();
    u32::from_le_bytes([a, b, c, d]) | 1
});

pub fn now() -> Moment {
    let mut awake = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live timespec.
    unsafe { libc::clock_gettime(AWAKE, &mut awake) };
    Moment {
        wall_ms: jiff::Timestamp::now().as_millisecond(),
        awake_ms: (awake.tv_sec * 1000 + awake.tv_nsec / 1_000_000).unsigned_abs(),
        boot: *BOOT,
    }
}

#[cfg(target_os = "linux")]
fn boot_id() -> Vec<u8> {
    std::fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

#[cfg(target_os = "macos")]
fn boot_id() -> Vec<u8> {
    let mut id = vec![0; 64];
    let mut len = id.len();
    // SAFETY: the buffer holds `len` bytes, and no new value is set.
    unsafe {
        libc::sysctlbyname(c"kern.bootsessionuuid".as_ptr(), id.as_mut_ptr().cast(), &mut len, std::ptr::null_mut(), 0)
    };
    id
}
