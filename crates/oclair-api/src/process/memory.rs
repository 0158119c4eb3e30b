//! The client's address space.

use std::ops::Range;

/// Whether all of a range still belongs to the process. Freeing a large block gives its pages back to the system.
#[cfg(unix)]
pub fn is_mapped(range: Range<usize>) -> bool {
    // SAFETY: it only reads a setting.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    range.is_empty() || !has_gap(range.start - range.start % page..range.end, page)
}

/// QEMU ignores `madvise`, and Valgrind reports an `msync` of bytes outside an allocation. Both answer `mincore`.
#[cfg(target_os = "linux")]
fn has_gap(pages: Range<usize>, page: usize) -> bool {
    let mut residency = [0u8; 4096];
    let step = residency.len() * page;
    pages.clone().step_by(step).any(|start| {
        let (at, length) = (std::ptr::without_provenance_mut(start), step.min(pages.end - start));
        // SAFETY: any address may be asked about, and `residency` has a byte for each page.
        let status = unsafe { libc::mincore(at, length, residency.as_mut_ptr()) };
        status != 0 && nix::Error::last() == nix::Error::ENOMEM
    })
}

#[cfg(all(unix, not(target_os = "linux")))]
fn has_gap(pages: Range<usize>, _page: usize) -> bool {
    let at = std::ptr::without_provenance_mut(pages.start);
    // SAFETY: this advice changes nothing, whatever the range.
    unsafe { libc::posix_madvise(at, pages.len(), libc::POSIX_MADV_WILLNEED) == libc::ENOMEM }
}

/// Whether all of a range still belongs to the process.
#[cfg(windows)]
pub fn is_mapped(mut range: Range<usize>) -> bool {
    use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEMORY_BASIC_INFORMATION, VirtualQuery};
    while !range.is_empty() {
        let (mut pages, at) =
            (MEMORY_BASIC_INFORMATION::default(), std::ptr::without_provenance(range.start));
        // SAFETY: any address may be asked about, and the answer has the size that is passed.
        if unsafe { VirtualQuery(at, &raw mut pages, size_of_val(&pages)) } == 0 || pages.State != MEM_COMMIT
        {
            return false;
        }
        range.start = pages.BaseAddress.addr() + pages.RegionSize;
    }
    true
}
