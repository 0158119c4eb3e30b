//! The steps from the IR to a [`Body`] that can be analysed and printed.

mod barriers;
mod dead_code;
mod expand;
mod inline;
mod places;
mod points_to;
mod promote;
mod simplify;
mod split_pointers;
mod stack;

use oclair_ir::{Kernel, Module};
pub use stack::private_bytes;

use crate::body::{Body, Cfg};
use crate::{Options, Refusal};

/// Each round can promote the variables that only pointers in the last round's variables pointed to.
const MAX_PROMOTION_ROUNDS: usize = 12;

pub fn lower(module: &Module, kernel: &Kernel, options: &Options) -> Result<(Body, Cfg), Refusal> {
    let mut body = inline::run(module, kernel, options)?;
    let cfg = Cfg::of(&body);
    simplify::run(&mut body, &cfg);
    for _ in 0..MAX_PROMOTION_ROUNDS {
        if !promote::run(module, &mut body, &cfg) {
            break;
        }
        simplify::run(&mut body, &cfg);
        dead_code::run(&mut body, &cfg, Some(module));
    }
    split_pointers::run(module, &mut body, &cfg);
    simplify::run(&mut body, &cfg);
    dead_code::run(&mut body, &cfg, None);
    if options.is_strict {
        barriers::make_convergent(module, &mut body, &cfg)?;
    }
    Ok((body, cfg))
}
