//! Gathers the page's data, and joins it to the scripts.

use std::collections::HashSet;

use batonlog::{Position, Spent, TaskId, TaskRow};
use serde::Serialize;

use super::budget::{ByteBudget, json};
use super::ranking::{Tasks, rank};
use super::rows::Rows;
use super::timeline::Timeline;
use super::{handoffs, problems};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::text::{clock, cost};
use crate::ui::{counted, visible};
use crate::view::{LedgerView, handoff_to, walk};

const HTML: &str = include_str!("../../page/page.html");
const STYLE: &str = include_str!("../../page/page.css");
const SCRIPT: &str = concat!(
    include_str!("../../page/dom.js"),
    include_str!("../../page/model.js"),
    include_str!("../../page/address.js"),
    include_str!("../../page/lanes.js"),
    include_str!("../../page/slider.js"),
    include_str!("../../page/search.js"),
    include_str!("../../page/tree.js"),
    include_str!("../../page/panel.js"),
    include_str!("../../page/sections.js"),
    include_str!("../../page/main.js"),
);

/// `page/types.d.ts` describes this for the scripts.
#[derive(Serialize)]
pub struct Page {
    name: String,
    summary: String,
    /// A note on what did not fit in the page, if anything.
    pub left_out: Option<String>,
    damage: Option<String>,
    problems: Vec<problems::Group>,
    handoffs: Vec<handoffs::HandoffCard>,
    first: Position,
    last: Position,
    /// Whether the slider has an extra position at the end, for deaths and expiries that no host has recorded.
    unrecorded: bool,
    /// The time that the page is as of, in milliseconds.
    now: i64,
    #[serde(flatten)]
    rows: Rows,
}

impl Page {
    /// Builds the page for one subtree, or for every task. Also returns the view of the ledger that the page shows.
    pub fn read(reader: &Reader, root: Option<&TaskId>) -> Result<(Self, LedgerView), Failure> {
        let mut view = reader.view()?;
        loop {
            match Self::as_of(reader, &view, root)? {
                Ok(page) => return Ok((page, view)),
                Err(sound) => view = *sound,
            }
        }
    }

    pub fn html(&self) -> String {
        // The data goes in last, so that nothing in it is taken for a placeholder.
        HTML.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen(
            "/*data*/",
            &json(self),
            1,
        )
    }

    /// Builds the page as of `view`. If the view came from a checkpoint beyond damage in the log, returns the last
    /// sound view instead, for the caller to try again.
    fn as_of(
        reader: &Reader,
        view: &LedgerView,
        root: Option<&TaskId>,
    ) -> Result<Result<Self, Box<LedgerView>>, Failure> {
        let (snapshot, mut budget) = (&view.snapshot, ByteBudget::of_page());
        let all = match root {
            Some(root) => walk(snapshot, vec![view.task(root)?])?,
            None => snapshot.rows(None)?,
        };
        let tasks: Tasks = all.iter().map(|task| (task.id(), task)).collect();
        let problems =
            problems::find(snapshot, &tasks, root, reader.program_anywhere().as_deref(), &mut budget)?;
        let (handoffs, more_handoffs) = handoffs::cards(snapshot, &tasks, &mut budget)?;
        let wanted: Vec<_> =
            root.into_iter().chain(problems.iter().flat_map(problems::Group::tasks)).collect();
        let ranked = rank(&tasks, &wanted);

        // The log is read from just before the first thing that the page tells of.
        let handoff = root.map(|root| handoff_to(snapshot, root)).transpose()?.flatten();
        let creations = ranked.iter().map(TaskRow::created).chain(handoff.map(|handoff| handoff.prepared));
        let is_all = root.is_none() && ranked.len() == all.len();
        let start = creations.map(|made| made.position - 1).min().filter(|_| !is_all).unwrap_or(0);
        let mut scan = reader.scan_through(start, Some(snapshot.position()))?;
        let mut timeline = Timeline::new(scan.snapshot(), &ranked, root.is_some())?;
        while let Some((commit, changes)) = scan.step()? {
            timeline.step(scan.snapshot(), &commit, &changes)?;
        }
        if timeline.last < snapshot.position() {
            return Ok(Err(Box::new(scan.into_view()?)));
        }
        timeline.add_unrecorded(snapshot)?;

        let ids = Ids::around(snapshot, ranked.iter().map(TaskRow::id))?;
        let rows = Rows::fit(&ranked, &timeline, &ids, &mut budget);
        // Take the time from the scan, which reads only the log, because the snapshot's may be that of an unrecorded
        // death.
        let time = (timeline.last > 0).then(|| format!(", {}", clock(scan.snapshot().time())));
        Ok(Ok(Self {
            name: visible(&reader.name()),
            summary: format!("{} · as of #{}{}", totals(&all), timeline.last, time.unwrap_or_default()),
            left_out: left_out(all.len(), &rows, more_handoffs),
            damage: reader.damage().map(|damage| visible(&damage)),
            problems,
            handoffs,
            first: timeline.first,
            last: timeline.last,
            unrecorded: !snapshot.unrecorded().is_empty(),
            now: view.now.micros() / 1000,
            rows,
        }))
    }
}

fn totals(tasks: &[TaskRow]) -> String {
    let spent = tasks.iter().fold(Spent::default(), |sum, task| sum.plus(task.spent()));
    let trees: HashSet<_> = tasks.iter().map(|task| task.root()).collect();
    format!("{} in {} · {}", counted(tasks.len(), "task"), counted(trees.len(), "tree"), cost(spent))
}

fn left_out(tasks: usize, rows: &Rows, handoffs: usize) -> Option<String> {
    let parts = [
        (tasks > rows.count()).then(|| format!("{} of its {tasks} tasks", tasks - rows.count())),
        (rows.truncated_count() > 0)
            .then(|| format!("the earlier events of {}", counted(rows.truncated_count(), "task"))),
        rows.lacks_events_of_hosts().then(|| "the earlier events of hosts".into()),
        (handoffs > 0).then(|| counted(handoffs, "handoff")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| {
        format!(
            "To stay small, the page leaves out {}. It keeps problems, unfinished work and the latest work first. \
             `batonlog report TASK` gives any subtree a page of its own, and `batonlog log` has every event.",
            parts.join("; ")
        )
    })
}
