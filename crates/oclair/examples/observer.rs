//! Finds the bin of a histogram that work-items contend for most, by watching the virtual device.

use std::collections::BTreeMap;

use oclair::observe::{Event, Kind, Observer};
use oclair::{VirtualDevice, args};

const SOURCE: &str = "
kernel void histogram(const global uchar *text, global int *bins) {
    atomic_inc(&bins[text[get_global_id(0)]]);
}";

/// How many atomic accesses each line makes to each element.
#[derive(Default)]
struct Contention(BTreeMap<(u32, String), u64>);

impl Observer for Contention {
    fn wants(&self, kind: Kind) -> bool {
        kind == Kind::Atomic
    }

    fn observe(&mut self, event: &Event) {
        let element = format!("{}[{}]", event.name, event.offset / event.size);
        *self.0.entry((event.line, element)).or_default() += 1;
    }
}

fn hottest_bin(text: &[u8]) -> oclair::Result<Option<String>> {
    let device = VirtualDevice::new()?;
    let contention = device.observe(Contention::default())?;
    let histogram = device.build(SOURCE)?.kernel("histogram")?;
    histogram
        .launch(text.len(), args![&device.buffer_from(text)?, &mut device.buffer_from(&[0i32; 256])?])?;
    device.queue().finish()?;

    let contention = contention.lock().expect("the observer does not panic");
    let hottest = contention.0.iter().max_by_key(|(_, count)| **count);
    Ok(hottest.map(|((line, element), count)| format!("line {line} updates {element} {count} times")))
}

fn main() -> oclair::Result<()> {
    println!("{}", hottest_bin(b"abracadabra")?.unwrap_or_default());
    Ok(())
}

#[test]
fn the_commonest_letter_is_the_hottest() {
    assert_eq!(hottest_bin(b"abracadabra").unwrap().unwrap(), "line 3 updates bins[97] 5 times");
}
