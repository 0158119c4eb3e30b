//! Finds the device that `--like` names.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;

use opencl_sys::*;

use crate::description::Description;
use crate::json::{self, Listed};
use crate::merge;
use crate::record::{Answers, Probed, Record, Value};

/// All but the first are what `oclair info --all --format json` gave, less what identifies one machine.
const PRESETS: [(&str, &str); 4] = [
    ("minimum", include_str!("../presets/minimum.json")),
    ("h100", include_str!("../presets/h100.json")),
    ("intel-cpu", include_str!("../presets/intel-cpu.json")),
    ("pocl", include_str!("../presets/pocl.json")),
];

/// The names of the devices that oclair knows.
pub fn presets() -> impl Iterator<Item = &'static str> {
    PRESETS.into_iter().map(|(name, _)| name)
}

impl Description {
    /// Reads a preset, a file, or `FILE#DEVICE`, where the device is a number or a part of a name. An error says
    /// what is wrong.
    pub fn load(name: &OsStr) -> Result<Self, String> {
        if let Some((_, text)) = PRESETS.into_iter().find(|(preset, _)| name.eq_ignore_ascii_case(preset)) {
            return Self::parse(text, None);
        }
        let split =
            name.to_str().filter(|name| !Path::new(name).exists()).and_then(|name| name.rsplit_once('#'));
        let (path, choice) =
            split.map_or((Path::new(name), None), |(path, choice)| (path.as_ref(), Some(choice)));
        let text = oclair_clc::files::read_source(path).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => {
                format!(
                    "there is no file {}, and the presets are {}",
                    path.display(),
                    Vec::from_iter(presets()).join(", ")
                )
            }
            _ => format!("cannot read {}: {cause}", path.display()),
        })?;
        Self::parse(&text, choice).map_err(|cause| format!("{}: {cause}", path.display()))
    }

    /// Describes a real device, from its platform's answers and its own, and from the macros that its compiler has
    /// or lacks.
    pub fn ask(
        platform: impl Fn(cl_platform_info) -> Option<Vec<u8>>,
        device: impl Fn(cl_device_info) -> Option<Vec<u8>>,
        macros: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Self {
        let of_platform = oclair_queries::PLATFORM.iter().map(|query| (query, platform(query.code)));
        let of_device = oclair_queries::DEVICE.iter().map(|query| (query, device(query.code)));
        let decoded = of_platform
            .chain(of_device)
            .filter_map(|(query, bytes)| Some((query.code, Value::decode(&bytes?, query.encoding))));
        let probed = Probed { macros: Some(macros.into_iter().collect()), ..Probed::default() };
        Self::like(Record { answers: Answers(decoded.collect()), probed })
    }

    /// Reads the text of a file.
    pub fn parse(text: &str, choice: Option<&str>) -> Result<Self, String> {
        let mut devices = json::read(text)?;
        let listing = devices.iter().enumerate().map(|(index, device)| format!("#{index} {}", device.name));
        let listing = Vec::from_iter(listing).join(", ");
        let index = match choice {
            Some(choice) => find(&devices, choice)
                .ok_or_else(|| format!("it has no device `{choice}`, only {listing}"))?,
            None => likeliest(&devices),
        };
        let is_guess = choice.is_none() && devices.iter().filter(|device| !is_virtual(device)).count() > 1;
        let mut record = devices.swap_remove(index).record?;
        merge::validate(&record.answers)?;
        borrow_from_preset(&mut record);
        let mut description = Self::like(record);
        if is_guess {
            description
                .notes
                .insert(0, format!("--like takes #{index} of {listing}; FILE#N chooses another"));
        }
        Ok(description)
    }
}

fn find(devices: &[Listed], choice: &str) -> Option<usize> {
    let by_number = choice.parse().ok().filter(|&index| index < devices.len());
    // A longer number is a model, as in `#4090`.
    let is_name = choice.len() > 1 || choice.parse::<u8>().is_err();
    let has_name = |device: &Listed| is_name && device.name.to_lowercase().contains(&choice.to_lowercase());
    by_number.or_else(|| devices.iter().position(has_name))
}

fn is_virtual(device: &Listed) -> bool {
    device.record.as_ref().is_ok_and(|it| it.answers.has_extension(oclair_observe::extension::NAME))
}

/// The real device that programs used by default, or else the first GPU, or else the first device.
fn likeliest(devices: &[Listed]) -> usize {
    let is_gpu = |record: &Record| record.answers.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0;
    let rank =
        |device: &Listed| (is_virtual(device), !device.is_default, !device.record.as_ref().is_ok_and(is_gpu));
    (0..devices.len()).min_by_key(|&index| rank(&devices[index])).unwrap_or(0)
}

/// `clinfo` records neither macros nor image formats. Those depend more on the driver than on the model, so a preset
/// of the same driver gives them.
fn borrow_from_preset(Record { answers, probed }: &mut Record) {
    let is_same_driver = |Record { answers: preset, .. }: &Record| {
        preset.text(CL_PLATFORM_NAME) == answers.text(CL_PLATFORM_NAME)
            && preset.number(CL_DEVICE_TYPE) == answers.number(CL_DEVICE_TYPE)
            && preset.version(CL_DEVICE_VERSION) == answers.version(CL_DEVICE_VERSION)
    };
    let mut presets = PRESETS.into_iter().filter_map(|(_, text)| json::read(text).ok()?.pop()?.record.ok());
    if probed.macros.is_none()
        && probed.image_formats.is_none()
        && let Some(preset) = presets.find(is_same_driver)
    {
        let Probed { macros, image_formats, kernel_work_group_size, .. } = preset.probed;
        *probed = Probed { macros, image_formats, kernel_work_group_size, ..probed.clone() };
    }
}
