//! Sums a conversation's requests as Roo Code's `combineApiRequests` and `getApiMetrics` do.

use crate::item::Usage;
use crate::json::Object;

const FIGURES: [&str; 5] = ["cost", "tokensIn", "tokensOut", "cacheWrites", "cacheReads"];

/// A request's figures, in the order of [`FIGURES`].
type Figures = [Option<f64>; 5];

#[derive(Debug, Default)]
pub(super) struct Spending {
    /// Requests whose figures a later `api_req_finished` may still replace. Only old releases write one.
    open: Vec<Figures>,
    total: Figures,
}

impl Spending {
    pub(super) fn count(&mut self, say: &str, message: &Object) {
        match say {
            "api_req_started" => self.open.push(figures(message)),
            "api_req_finished" => {
                let Some(started) = self.open.pop() else { return };
                let finished = figures(message);
                self.add(std::array::from_fn(|at| finished[at].or(started[at])));
            }
            "condense_context" => {
                let cost = message.object("contextCondense").and_then(|condensed| condensed.get("cost"));
                self.add([cost, None, None, None, None]);
            }
            _ => {}
        }
    }

    /// Counts the requests that are still open, after the last message.
    pub(super) fn close(&mut self) {
        std::mem::take(&mut self.open).into_iter().for_each(|request| self.add(request));
    }

    fn add(&mut self, request: Figures) {
        for (total, figure) in self.total.iter_mut().zip(request) {
            *total = figure.map(|figure| total.unwrap_or_default() + figure).or(*total);
        }
    }

    pub(super) fn usage(&self) -> Usage {
        let [usd, tokens_in, tokens_out, ..] = self.total.map(Option::unwrap_or_default);
        let [.., writes, reads] = self.total;
        Usage {
            usd: usd.clamp(0.0, f64::MAX),
            tokens_in: tokens(tokens_in),
            tokens_out: tokens(tokens_out),
            cache_reads: reads.map(tokens),
            cache_writes: writes.map(tokens),
        }
    }
}

/// Reads a request's figures from the message's `text`, which is JSON inside a JSON string.
fn figures(message: &Object) -> Figures {
    let text = message.get::<String>("text").unwrap_or_default();
    Object::parse(&text).map(|request| FIGURES.map(|key| request.get(key))).unwrap_or_default()
}

fn tokens(sum: f64) -> u64 {
    sum.round() as u64
}
