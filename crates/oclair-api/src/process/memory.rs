//! The client's address space.

use std::ops::Range;

/// Whether all of a range still belongs to the process. Freeing a large block gives its pages back to the system.
#[cfg(unix)]
pub fn is_mapped(range: Range<usize>) -> bool {
    // SAFETY: it only reads a setting.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let start = range.start - range.start % page;
    let pages = std::ptr::without_provenance_mut(start);
    // SAFETY: this advice changes nothing, whatever the range.
    range.is_empty()
        || unsafe { libc::posix_madvise(pages, range.end - start, libc::POSIX_MADV_WILLNEED) } != libc::ENOMEM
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
