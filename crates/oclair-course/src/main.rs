//! Runs one chapter's example.

use clap::Parser;

fn main() -> anyhow::Result<()> {
    oclair_course::Options::parse().run()
}
