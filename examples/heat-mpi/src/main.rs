//! The heat equation of `docs/course/10-heat.md`, with one strip on each MPI rank.

use anyhow::{Context, Result, ensure};
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use oclair::Device;
use oclair_course::heat::{STEPS, Side, Strip, solve};

const SIDE: usize = 128;

fn main() -> Result<()> {
    let universe = mpi::initialize().context("MPI has been started already")?;
    let world = universe.world();
    if let Err(error) = run(&world) {
        // Returning would leave the other ranks waiting for this one.
        eprintln!("rank {}: {error:#}", world.rank());
        world.abort(1);
    }
    Ok(())
}

fn run(world: &SimpleCommunicator) -> Result<()> {
    let device = choose_device(world)?;
    let mut strip = Strip::new(&device, SIDE, world.rank() as usize, world.size() as usize)?;
    for _ in 0..STEPS {
        exchange_edges(world, &mut strip)?;
        strip.step()?;
    }

    let mut plate = strip.to_vec()?;
    if world.rank() != 0 {
        world.process_at_rank(0).send(&plate[..]);
        return Ok(());
    }
    for rank in 1..world.size() {
        plate.extend(world.process_at_rank(rank).receive_vec::<f32>().0);
    }
    ensure!(plate == solve(&[device], SIDE)?, "the ranks' result differs from one device's");
    println!("{} ranks give the same {SIDE} x {SIDE} temperatures as one device.", world.size());
    Ok(())
}

/// The ranks on one machine share out the devices of its best platform.
fn choose_device(world: &SimpleCommunicator) -> Result<Device> {
    let devices = oclair_course::heat::siblings(&Device::fastest()?);
    let rank_on_machine = world.split_shared(0).rank() as usize;
    Ok(Device::open(devices[rank_on_machine % devices.len()])?)
}

fn exchange_edges(world: &SimpleCommunicator, strip: &mut Strip) -> Result<()> {
    let rank = world.rank();
    let mut neighbours = [(Side::Top, rank - 1), (Side::Bottom, rank + 1)];
    // Even ranks look down first and odd ones up, so that all pairs trade at the same time.
    if rank % 2 == 0 {
        neighbours.reverse();
    }
    for (side, other) in neighbours.into_iter().filter(|(_, other)| (0..world.size()).contains(other)) {
        let (other, mut halo) = (world.process_at_rank(other), [0.0f32; SIDE]);
        send_receive_into(&strip.edge(side)?[..], &other, &mut halo[..], &other);
        strip.set_halo(side, &halo)?;
    }
    Ok(())
}
