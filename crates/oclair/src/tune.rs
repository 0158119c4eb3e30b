//! Finding the macro values and the local size at which a kernel is fastest.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use crate::program::cache::CacheEntry;
use crate::program::literal;
use crate::{Device, Dimensions, Error, Launch, Result, Source};

/// Tries every combination of macro values and local sizes, and keeps the fastest for each device.
///
/// ```
/// use oclair::{Device, QueueOptions, Source, Tuner, args};
///
/// let device = Device::fastest()?.new_queue(QueueOptions::new().profiling())?.device();
/// let source = Source::new("kernel void set(global int *x) {
///     for (int i = 0; i < STEP; i++) x[get_global_id(0) * STEP + i] = 1;
/// }");
/// let mut x = device.buffer::<i32>(4096)?;
///
/// let best = Tuner::new("set").define("STEP", [1, 4]).local([32, 64]).run(&device, |choice| {
///     let set = device.build_guarded(choice.apply(source.clone()))?.kernel("set")?;
///     let launch = choice.launch(4096 / choice.value::<usize>("STEP")?);
///     set.launch(launch, args![&mut x])?; // to warm up
///     oclair::time(|| set.launch(launch, args![&mut x]))
/// })?;
/// println!("{best:?}");
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuner {
    name: String,
    choices: Vec<Choice>,
    folder: Option<PathBuf>,
}

/// One value for each of a [`Tuner`]'s macros, and a local size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    defines: BTreeMap<String, Value>,
    /// The size, and how many dimensions it has.
    local: Option<([usize; 3], usize)>,
}

#[derive(Clone, PartialEq, Eq)]
struct Value {
    /// What it displays as in Rust.
    text: String,
    /// The same in OpenCL C.
    literal: String,
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.literal)
    }
}

impl Tuner {
    /// A tuner with nothing to vary yet. `name` tells its stored result from others, so change it when the
    /// kernel or the size of the problem changes.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            choices: vec![Choice::default()],
            folder: crate::program::cache::default_folder(),
        }
    }

    /// Tries each of these values for a macro, as [`Source::define`] takes them.
    pub fn define(self, name: &str, values: impl IntoIterator<Item: Display>) -> Self {
        self.vary(values, |choice, value| {
            choice.defines.insert(name.into(), Value { text: value.to_string(), literal: literal(value) });
        })
    }

    /// Tries each of these local sizes.
    pub fn local<D: Dimensions>(self, sizes: impl IntoIterator<Item = D>) -> Self {
        self.vary(sizes, |choice, size| choice.local = Some((size.padded(1), D::COUNT)))
    }

    /// Stores the result in this folder, so that later runs with the same device, driver and candidates measure
    /// nothing. The default is the variable `OCLAIR_CACHE_DIR`, or no folder.
    pub fn cache_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Calls `measure` for each choice, and gives the one that took the least time.
    ///
    /// A choice that fails, as one beyond the device's limits does, is passed over; if all fail, the first error
    /// is the result. A finding of the virtual device ends the search at once.
    pub fn run(
        &self,
        device: &Device,
        mut measure: impl FnMut(&Choice) -> Result<Duration>,
    ) -> Result<Choice> {
        let key = format!("{:?}", self.choices);
        let entry = self
            .folder
            .as_ref()
            .map(|folder| CacheEntry::new(folder, device.info(), &format!("tune {}", self.name), &key));
        let stored = entry.as_ref().and_then(CacheEntry::load).and_then(|bytes| bytes.try_into().ok());
        if let Some(choice) = stored.and_then(|index| self.choices.get(u32::from_le_bytes(index) as usize)) {
            return Ok(choice.clone());
        }
        let (mut times, mut first_error) = (Vec::new(), None);
        for (index, choice) in self.choices.iter().enumerate() {
            match measure(choice) {
                Ok(time) => times.push((time, index)),
                Err(error @ Error::Findings(_)) => return Err(error),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let no_choice =
            || first_error.unwrap_or_else(|| Error::invalid("tune", "a list of candidates is empty"));
        let (_, best) = times.into_iter().min().ok_or_else(no_choice)?;
        if let Some(entry) = entry {
            entry.store(&(best as u32).to_le_bytes());
        }
        Ok(self.choices[best].clone())
    }

    fn vary<V>(mut self, values: impl IntoIterator<Item = V>, set: impl Fn(&mut Choice, &V)) -> Self {
        let (values, before): (Vec<_>, _) = (values.into_iter().collect(), std::mem::take(&mut self.choices));
        for choice in before {
            for value in &values {
                set(self.choices.push_mut(choice.clone()), value);
            }
        }
        self
    }
}

impl Choice {
    /// Defines this choice's macros in a source.
    pub fn apply<P>(&self, source: Source<P>) -> Source<P> {
        self.defines.iter().fold(source, |source, (name, value)| source.define(name, &value.literal))
    }

    /// A launch of this global size with this choice's local size, if it has one.
    pub fn launch(&self, global: impl Dimensions) -> Launch<'static> {
        let launch = Launch::new(global);
        self.local.map_or(launch, |(local, dimensions)| launch.local_in(local, dimensions))
    }

    /// The value of one of its macros, for a launch that depends on it.
    pub fn value<T: std::str::FromStr>(&self, name: &str) -> Result<T> {
        self.defines.get(name).and_then(|value| value.text.parse().ok()).ok_or_else(|| {
            let action = format!("read the macro `{name}` as `{}`", std::any::type_name::<T>());
            Error::invalid(action, format!("the choice has {:?}", self.defines))
        })
    }
}
