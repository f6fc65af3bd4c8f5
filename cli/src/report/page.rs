//! Gathers the page's data, and joins it to the scripts.

use std::io::{self, Write};
use std::path::Path;

use batonlog::{Position, Stuck, TaskId, TaskRow};
use serde::Serialize;

use super::budget::{ByteBudget, write_json};
use super::ranking::Census;
use super::rows::Rows;
use super::timeline::Timeline;
use super::{handoffs, problems};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::shell::quoted;
use crate::ui::text::{clock, cost};
use crate::ui::{counted, visible};
use crate::view::{LedgerView, handoff_to};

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
    pub left_out: Vec<Omission>,
    /// The start of a command that reads this ledger, from any folder.
    program: String,
    /// The last position that a trim has dropped, or 0.
    base: Position,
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

/// Something that did not fit in the page, and the command that has it.
#[derive(Serialize)]
pub struct Omission {
    pub note: String,
    pub command: String,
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

    pub fn write_html(&self, mut to: impl Write) -> io::Result<()> {
        let html = HTML.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1);
        let (before, after) = html.split_once("/*data*/").expect("the page has a place for its data");
        to.write_all(before.as_bytes())?;
        write_json(&mut to, self)?;
        to.write_all(after.as_bytes())?;
        to.flush()
    }

    /// Builds the page as of `view`. If the view came from a checkpoint beyond damage in the log, returns the last
    /// sound view instead, for the caller to try again.
    fn as_of(
        reader: &Reader,
        view: &LedgerView,
        root: Option<&TaskId>,
    ) -> Result<Result<Self, Box<LedgerView>>, Failure> {
        let (snapshot, mut budget) = (&view.snapshot, ByteBudget::of_page());
        let top = root.map(|root| view.task(root)).transpose()?;
        let stuck = snapshot.stuck(Stuck::new())?;
        let census = Census::take(snapshot, root, &stuck.iter().map(|problem| &problem.task).collect())?;
        let totals = format!(
            "{} in {} · {}",
            counted(census.tasks, "task"),
            counted(census.trees, "tree"),
            cost(census.spent)
        );
        let stuck = problems::of_page(snapshot, stuck, &census.troubled, top.as_ref())?;
        let problems = problems::groups(snapshot, &stuck, reader.program_anywhere().as_deref(), &mut budget)?;
        let (handoffs, more_handoffs) = handoffs::cards(snapshot, root, &mut budget)?;
        let troubled =
            problems.iter().flat_map(problems::Group::tasks).filter(|id| census.troubled.contains(*id));
        let wanted: Vec<_> = root.into_iter().chain(troubled).collect();
        let ranked = census.candidates.rank(snapshot, root, &wanted)?;

        // The log is read from just before the first thing that the page tells of.
        let handoff = root.map(|root| handoff_to(snapshot, root)).transpose()?.flatten();
        let creations = ranked.iter().map(TaskRow::created).chain(handoff.map(|handoff| handoff.prepared));
        let is_all = root.is_none() && ranked.len() == census.tasks;
        let start = creations.map(|made| made.position - 1).min().filter(|_| !is_all).unwrap_or(0);
        let ids = Ids::around(snapshot, ranked.iter().map(TaskRow::id))?;
        let rows = Rows::new(&ranked, census.tasks, &stuck, &ids, budget);
        drop((ranked, stuck, ids));
        let mut scan = reader.scan_through(start, Some(snapshot.position()))?;
        let mut timeline = Timeline::new(scan.snapshot(), rows, root.is_some())?;
        while let Some((commit, changes)) = scan.step()? {
            timeline.step(scan.snapshot(), &commit, &changes)?;
            scan.shed()?;
        }
        if timeline.last < snapshot.position() {
            return Ok(Err(Box::new(scan.into_view()?)));
        }
        timeline.add_unrecorded(snapshot)?;

        // Take the time from the scan, which reads only the log, because the snapshot's may be that of an unrecorded
        // death.
        let time = (timeline.last > 0).then(|| format!(", {}", clock(scan.snapshot().time())));
        drop(scan);
        let (first, last, unrecorded) = (timeline.first, timeline.last, !snapshot.unrecorded().is_empty());
        let (rows, program) = (timeline.into_rows(), visible(&program_for_reading(reader)));
        let since = if unrecorded { ", and what nobody has recorded since" } else { "" };
        Ok(Ok(Self {
            name: visible(&reader.name()),
            summary: format!("{totals} · as of #{last}{}{since}", time.unwrap_or_default()),
            left_out: left_out(census.tasks, &rows, more_handoffs, &program),
            program,
            base: reader.base()?,
            damage: reader.damage().map(|damage| visible(&damage)),
            problems,
            handoffs,
            first,
            last,
            unrecorded,
            now: view.now.micros() / 1000,
            rows,
        }))
    }
}

/// Unlike a remedy, a command that only reads also works on an export, or on a damaged ledger.
fn program_for_reading(reader: &Reader) -> String {
    let name = reader.name();
    let path = Path::new(&name).exists().then(|| std::path::absolute(&name).ok()).flatten();
    format!("batonlog --ledger {}", quoted(&path.map_or(name, |path| path.display().to_string())))
}

/// A note for each kind of thing that did not fit, with the command that has it.
fn left_out(tasks: usize, rows: &Rows, handoffs: usize, program: &str) -> Vec<Omission> {
    let (missing, truncated) = (rows.missing_count(), rows.truncated_count());
    let parts = [
        (missing > 0).then(|| (format!("{missing} of its {tasks} tasks"), "tasks --text WORDS")),
        (truncated > 0).then(|| {
            (format!("some texts or events of {}", counted(truncated, "task")), "report TASK -o task.html")
        }),
        rows.ledger.is_truncated().then(|| ("the earlier events of hosts".into(), "log")),
        (handoffs > 0).then(|| (counted(handoffs, "handoff"), "handoffs")),
    ];
    let omission = |(what, verb)| Omission {
        note: format!("For want of room, the page leaves out {what}. For those, run"),
        command: format!("{program} {verb}"),
    };
    parts.into_iter().flatten().map(omission).collect()
}
