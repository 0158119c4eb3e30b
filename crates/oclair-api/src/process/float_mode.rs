//! Builds and launches run on the client's thread, whose floating-point mode may be anything: linking with
//! `-ffast-math` flushes denormals, and Fortran programs often trap on overflow.

/// Runs `work` in the default mode, which the threads that it starts inherit, and then restores the client's.
pub fn with_default<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(register::Value);
    impl Drop for Restore {
        fn drop(&mut self) {
            register::write(self.0);
        }
    }
    let _restore = Restore(register::read());
    register::write(register::DEFAULT);
    work()
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Value = u32;
    pub const DEFAULT: Value = 0x1f80;

    pub fn read() -> Value {
        let mut value = 0;
        // SAFETY: it stores four bytes.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack)) };
        value
    }

    pub fn write(value: Value) {
        // SAFETY: the mode is the one that Rust assumes, or else the one that the client had set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Value = u64;
    pub const DEFAULT: Value = 0;

    pub fn read() -> Value {
        let value;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) value, options(nostack)) };
        value
    }

    pub fn write(value: Value) {
        // SAFETY: the mode is the one that Rust assumes, or else the one that the client had set.
        unsafe { asm!("msr fpcr, {}", in(reg) value, options(nostack)) };
    }
}

/// Elsewhere the client's mode stays in force.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Value = ();
    pub const DEFAULT: Value = ();

    pub fn read() -> Value {}

    pub fn write(_: Value) {}
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn denormals_survive_a_client_that_flushes_them() {
        const FLUSH_TO_ZERO: register::Value = 1 << 15;
        register::write(register::DEFAULT | FLUSH_TO_ZERO);
        let half = with_default(|| black_box(black_box(f32::MIN_POSITIVE) / black_box(2.0)));
        let after = register::read();
        register::write(register::DEFAULT);
        assert_eq!(half.to_bits(), 1 << 22);
        assert_eq!(after, register::DEFAULT | FLUSH_TO_ZERO);
    }
}
