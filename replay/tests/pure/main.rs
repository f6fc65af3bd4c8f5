//! Tests of `core`, `projections` and `replay`, in one binary so that a mutant costs one link.

mod appends;
mod archive;
mod checkpoints;
mod cuts;
mod format;
mod keys;
mod ledger;
mod limits;
mod manual;
mod player;
mod scenarios;
mod size;
mod surveys;
mod totals;
mod values;
