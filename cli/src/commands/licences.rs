use std::io::Write;

use crate::failure::Failure;

/// Print the licence notices of the software that batonlog includes
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<(), Failure> {
    std::io::stdout().write_all(include_bytes!("../../LICENSE-THIRD-PARTY")).map_err(Failure::output)
}
