//! Prints the result of `recover` as text.

use batonlog::{HandoffInfo, HandoffState, Recovery};

use super::RecoverReport;
use crate::describe::evidence;
use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::text::{clock, listed};
use crate::ui::{self, Line, Output, counted, style};

/// A section shows this many entries.
const ENTRIES_MAX: usize = 20;

pub fn print(report: &RecoverReport, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    if report.dry_run {
        out.line("This is a dry run: nothing is written.")?;
    }
    if let Some(flaw) = &report.mended {
        out.line(flaw.describe(report.dry_run))?;
        if !report.dry_run && flaw.is_journal() {
            out.line("The old copy is kept in the ledger's `aside` folder.")?;
        }
    }
    let Some(recovery) = &report.recovery else { return Ok(()) };
    if *recovery == Recovery::default() {
        return out.line("Nothing is in doubt, and nothing is left to resume.");
    }
    let Recovery { dead_hosts, handoffs, steps, resumable, dead_chains, unacknowledged, .. } = recovery;
    section(out, "Hosts that died", dead_hosts, |host| format!("{} (process {})", host.name, host.pid))?;
    section(out, "Handoffs", handoffs, |handoff| describe(handoff, report.dry_run))?;
    section(out, "Steps in doubt", steps, |step| {
        format!("{} of {}, begun by run {} at {}", step.name, step.task, step.run, clock(step.begun))
    })?;
    section(out, "Dead chains", dead_chains, |dead| {
        format!("{} waits on {}", dead.task, listed(dead.chain.iter()))
    })?;
    section(out, "Tasks that a host can resume", resumable, ToString::to_string)?;
    section(out, "Results not yet acknowledged", unacknowledged, |task| {
        let children = listed(task.inbox.iter().map(|delivery| &delivery.child));
        format!("{} has {}, from {children}", task.task, counted(task.inbox.len(), "result"))
    })?;
    out.flush()?;

    let program = globals.program();
    if !report.dry_run && handoffs.iter().any(|handoff| handoff.state == HandoffState::Degraded) {
        ui::hint(format!(
            "A degraded handoff's child is kept, detached. `{program} handoffs CHILD` shows why."
        ));
    }
    if !dead_chains.is_empty() {
        ui::hint(format!("`{program} why TASK` says what frees a chain."));
    }
    Ok(())
}

fn section<T>(out: &mut Output, title: &str, all: &[T], show: impl Fn(&T) -> String) -> Result<(), Failure> {
    if !all.is_empty() {
        out.line(Line::new().styled(style::STRONG, title))?;
    }
    out.lines(all.iter().take(ENTRIES_MAX).map(|entry| format!("  {}", show(entry)).into()))?;
    match all.len().saturating_sub(ENTRIES_MAX) {
        0 => Ok(()),
        more => out.line(format!("  And {more} more. `--json` lists all.")),
    }
}

fn describe(handoff: &HandoffInfo, dry_run: bool) -> String {
    let HandoffInfo { parent, child, state, verdict, needs_discarding, .. } = handoff;
    let finding = verdict.map_or(state.to_string(), |verdict| evidence::finding(verdict, *state));
    let leftover = if *needs_discarding && !dry_run { "; the store may still hold its child" } else { "" };
    format!("{parent} → {child}  {finding}{leftover}")
}
