//! Workers, kills, pauses, erasures, trims and readers, all at once on one folder. `support::chaos` has the method.

use crate::faults::form::{Case, seed, size};
use crate::support::chaos;
use crate::support::folders::stored;

#[test]
fn nothing_is_lost_and_no_reader_fails() {
    let (folder, _case) = (tempfile::tempdir().unwrap(), Case::new("a folder"));
    let place = folder.path().to_str().unwrap();
    println!("chaos: {:?}", chaos::run(place, &|| stored(folder.path()), seed(), size(1, 3), size(4, 20)));
}
