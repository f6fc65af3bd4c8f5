use crate::form::{seed, size};
use crate::support::kills;

#[test]
fn one_order_explains_all_replies_under_kills_and_pauses() {
    let folder = tempfile::tempdir().unwrap();
    let counts = kills::run(folder.path(), seed(), size(40, 1000), true);
    println!("kills: {counts:?}");
    assert!(counts.keepers_killed > 0 && counts.accepted > 0 && counts.queries > 0, "{counts:?}");
}
