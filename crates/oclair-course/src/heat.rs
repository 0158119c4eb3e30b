//! Chapter 10: the heat equation on a square plate, cut into strips of rows. The MPI version uses these too.

use std::ops::Range;

use anyhow::{Result, ensure};
use oclair::{Buffer, Device, DeviceInfo};

use crate::lab::{Lab, Sides, check};

oclair::kernels!(mod heat = "kernels/heat.cl");

/// The time steps of a run.
pub const STEPS: usize = 20;

/// A side of a strip.
#[derive(Clone, Copy)]
pub enum Side {
    /// Towards the plate's first row.
    Top,
    /// Towards its last row.
    Bottom,
}

/// Some rows of the plate on one device, between two halos: copies of the neighbours' nearest rows.
pub struct Strip {
    device: Device,
    kernels: heat::Kernels,
    now: Buffer<f32>,
    next: Buffer<f32>,
    width: usize,
    height: usize,
}

impl Strip {
    /// Strip `index` of `count`, of an n x n plate at its initial temperatures. Its halos start at zero, which
    /// stays right at the plate's edges.
    pub fn new(device: &Device, n: usize, index: usize, count: usize) -> Result<Self> {
        ensure!(count <= n, "{n} rows are too few for {count} strips");
        let rows = n * index / count..n * (index + 1) / count;
        let halo = vec![0.0; n];
        let cells = [&*halo, &initial_temperatures(n, rows.clone()), &halo].concat();
        Ok(Self {
            device: device.clone(),
            // SAFETY: `step` launches the kernel on the rows between the halos of two such buffers.
            kernels: unsafe { heat::load(device) }?,
            now: device.buffer_from(&cells)?,
            next: device.buffer_from(&cells)?,
            width: n,
            height: rows.len(),
        })
    }

    /// The strip's own outermost row, which the neighbour on that side needs.
    pub fn edge(&self, side: Side) -> oclair::Result<Vec<f32>> {
        let row = match side {
            Side::Top => 1,
            Side::Bottom => self.height,
        };
        self.now.view(self.cells(row..row + 1))?.to_vec()
    }

    /// Takes the edge of the neighbour on that side.
    pub fn set_halo(&mut self, side: Side, edge: &[f32]) -> oclair::Result<()> {
        let row = match side {
            Side::Top => 0,
            Side::Bottom => self.height + 1,
        };
        self.now.view_mut(self.cells(row..row + 1))?.write(edge)
    }

    /// Starts a time step and returns at once, so that the other devices can start theirs.
    pub fn step(&mut self) -> oclair::Result<()> {
        self.kernels.diffuse([self.width, self.height], &self.now, &mut self.next)?;
        std::mem::swap(&mut self.now, &mut self.next);
        self.device.queue().flush()
    }

    /// The temperatures, without the halos.
    pub fn to_vec(&self) -> oclair::Result<Vec<f32>> {
        self.now.view(self.cells(1..self.height + 1))?.to_vec()
    }

    fn cells(&self, rows: Range<usize>) -> Range<usize> {
        rows.start * self.width..rows.end * self.width
    }
}

/// Warm, slanting bands. No two neighbouring rows are alike, so a wrong halo shows.
fn initial_temperatures(n: usize, rows: Range<usize>) -> Vec<f32> {
    rows.flat_map(|y| (0..n).map(move |x| (20 + (3 * x + 7 * y) % 80) as f32)).collect()
}

/// The plate after [`STEPS`] steps, with one strip on each of the devices.
pub fn solve(devices: &[Device], n: usize) -> Result<Vec<f32>> {
    let strips =
        devices.iter().enumerate().map(|(index, device)| Strip::new(device, n, index, devices.len()));
    let mut strips = strips.collect::<Result<Vec<_>>>()?;
    for _ in 0..STEPS {
        for lower in 1..strips.len() {
            let (down, up) = (strips[lower - 1].edge(Side::Bottom)?, strips[lower].edge(Side::Top)?);
            strips[lower].set_halo(Side::Top, &down)?;
            strips[lower - 1].set_halo(Side::Bottom, &up)?;
        }
        strips.iter_mut().try_for_each(Strip::step)?;
    }
    Ok(strips.iter().map(Strip::to_vec).collect::<oclair::Result<Vec<_>>>()?.concat())
}

/// All devices of this one's platform.
pub fn siblings(device: &Device) -> Vec<&'static DeviceInfo> {
    let platform = device.info().platform.as_raw();
    oclair::devices().iter().filter(|info| info.platform.as_raw() == platform).collect()
}

fn solve_on_host(n: usize) -> Vec<f32> {
    (0..STEPS).fold(initial_temperatures(n, 0..n), |now, _| {
        let at = |x: usize, y: usize| if x < n && y < n { now[y * n + x] } else { 0.0 };
        let around = |x: usize, y: usize| {
            at(x.wrapping_sub(1), y) + at(x + 1, y) + at(x, y.wrapping_sub(1)) + at(x, y + 1)
        };
        (0..n * n).map(|i| 0.5 * now[i] + 0.125 * around(i % n, i / n)).collect()
    })
}

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let n = lab.side(Sides { gpu: 1024, cpu: 512, unit: 64 });
    let siblings = siblings(&lab.device);
    // With fewer than three devices, some are opened twice, so that there is a strip with two neighbours.
    let devices = siblings.iter().copied().cycle().take(siblings.len().max(3)).map(Device::open);
    let devices = devices.collect::<oclair::Result<Vec<_>>>()?;
    println!("{n} x {n} cells in {} strips; devices: {}", devices.len(), siblings.len());

    let expected = solve_on_host(n);
    check("one device", &solve(&devices[..1], n)?, &expected)?;
    check("strips", &solve(&devices, n)?, &expected)
}
