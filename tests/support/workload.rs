//! Seeded requests of every kind, over few enough tasks that they collide.

use fastrand::Rng;
use serde_json::{Value, json};

pub struct Workload {
    pub rng: Rng,
    made: usize,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), made: 0 }
    }

    /// A random id among the last few that were given out.
    fn recent(&mut self) -> String {
        format!("t{}", self.made.saturating_sub(self.rng.usize(..4)))
    }

    fn fresh(&mut self) -> String {
        self.made += 1;
        format!("t{}", self.made)
    }

    fn pick<const N: usize>(&mut self, values: [Value; N]) -> Value {
        values[self.rng.usize(..N)].clone()
    }

    pub fn request(&mut self) -> Value {
        let (task, flag) = (self.recent(), self.rng.bool());
        let mode = self.pick([json!(null), json!("code"), json!("ask")]);
        let profile =
            self.pick([json!(null), json!(null), json!("clear"), json!("preserve"), json!({"set": "big"})]);
        let join = self.pick([json!(null), json!("parallel"), json!("background")]);
        let active = json!({"status": "active"});
        let observed =
            self.pick([active.clone(), json!({"status": "delegated", "awaiting": task}), json!("missing")]);
        let mut request = match self.rng.u8(..30) {
            0..3 => {
                json!({"op": "start", "task": self.fresh(), "title": "A \"root\"", "mode": mode, "profile": profile})
            }
            3..8 => {
                json!({"op": "delegate", "parent": task, "child": self.fresh(), "join": join, "mode": mode, "data": {"call": [1.5]}})
            }
            8..11 => json!({"op": "complete", "task": task, "result": format!("{task} is done")}),
            11..14 => json!({"op": "resume", "task": task, "take": flag, "reopen": self.rng.bool()}),
            14..16 => {
                json!({"op": "prepare", "parent": task, "child": self.fresh(), "mode": mode, "before": active})
            }
            16 => json!({"op": "commit", "child": task}),
            17 => json!({"op": "commit_failed", "child": task, "error": "EIO"}),
            18 => json!({"op": if flag { "abort" } else { "discarded" }, "child": task}),
            19..21 => json!({"op": "reconcile", "child": task, "observed": observed}),
            21 => json!({"op": "ack", "task": task, "through": self.rng.u64(..3)}),
            22 => {
                json!({"op": "switch", "task": task, "mode": mode, "profile": profile, "catalog": {"big": {"key": 1}}})
            }
            23 => json!({"op": "interrupt", "task": task, "all": flag}),
            24 => json!({"op": if flag { "kill" } else { "abandon" }, "task": task}),
            25 => json!({"op": "cancel", "task": task, "all": flag}),
            26 => json!({"op": "annotate", "task": task, "title": "Renamed é"}),
            27 => json!({"op": "charge", "task": task, "usd": 0.1, "tokens_in": 7}),
            28 => json!({"op": "configure", "current": profile, "locked": flag, "modes": {"ask": "small"}}),
            _ => {
                json!({"op": "mirrored", "task": task, "state": if flag { "synchronized" } else { "stale" }})
            }
        };
        if self.rng.u8(..4) == 0 {
            request["key"] = format!("k{}", self.made + self.rng.usize(..3)).into();
        }
        request
    }
}
