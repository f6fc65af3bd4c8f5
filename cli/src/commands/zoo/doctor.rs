use std::collections::BTreeMap;
use std::path::PathBuf;

use batonlog_zoo::{Diagnosis, Finding, Kind, Outline, Severity, Store, Wait};
use serde::Serialize;
use serde_json::json;

use super::formatting::{Names, paragraph};
use super::store::{self, ExtensionArg};
use crate::failure::Failure;
use crate::globals::Globals;
use crate::shell::quoted;
use crate::ui::{self, Line, Output, counted, progress, style};

/// Without `--all`, this many errors of each kind are shown.
const ERRORS_MAX: usize = 10;
/// Without `--all`, this many warnings of each kind are shown, and this many healthy waits.
const OTHERS_MAX: usize = 3;

/// Say why a task is stuck or missing. Only reads
///
/// Errors block a task or hide one. They come first, and make the exit status 1.
#[derive(clap::Args)]
pub struct Args {
    /// The `tasks` folder, or the folder above it [default: every store in the usual places]
    store: Option<PathBuf>,
    #[command(flatten)]
    extension_arg: ExtensionArg,
    /// List every finding, the harmless ones too
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("zoo doctor")?;
    let stores =
        args.store.as_ref().map_or_else(|| store::usual("doctor"), |path| Ok(vec![Store::open(path)?]))?;
    let (mut examined, mut failures) = (Vec::new(), Vec::new());
    for store in stores.into_iter().map(|store| args.extension_arg.apply(store)) {
        match progress::during("Reading the store", || store.outline()).map_err(Failure::from) {
            Ok(outline) => examined.push((outline.diagnose(), outline)),
            Err(failure) => failures.push(failure),
        }
    }
    examined.sort_by_key(|(diagnosis, _)| !diagnosis.has_errors());
    let ok = failures.is_empty() && !examined.iter().any(|(diagnosis, _)| diagnosis.has_errors());

    let printed = if globals.json { print_json(&examined, ok, out) } else { print(&examined, &args, out) };
    let printed = printed.and_then(|()| out.flush());
    // The program is about to end, and freeing the records takes longer than diagnosing them.
    std::mem::forget(examined);
    for failure in failures {
        ui::report(failure);
    }
    if ok { printed } else { Err(Failure::already_shown()) }
}

fn print_json(examined: &[(Diagnosis, Outline)], ok: bool, out: &mut Output) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct InStore<'a, T> {
        #[serde(flatten)]
        item: &'a T,
        store: &'a str,
    }
    #[derive(Serialize)]
    struct DoctorJson<'a> {
        ok: bool,
        stores: Vec<serde_json::Value>,
        findings: Vec<InStore<'a, Finding>>,
        waits: Vec<InStore<'a, Wait>>,
    }
    let paths: Vec<_> = examined.iter().map(|(diagnosis, _)| diagnosis.store.to_string_lossy()).collect();
    let mut report = DoctorJson { ok, stores: Vec::new(), findings: Vec::new(), waits: Vec::new() };
    for ((diagnosis, _), store) in examined.iter().zip(&paths) {
        let Diagnosis { tasks, extension, guessed, .. } = diagnosis;
        let mut described =
            json!({ "path": store, "tasks": tasks, "extension": extension, "guessed": guessed });
        if let Some(ledger) = &diagnosis.ledger {
            (described["ledger"], described["running"]) =
                (json!(ledger.to_string_lossy()), json!(diagnosis.running));
        }
        if diagnosis.lacks_conversations {
            described["lacks_conversations"] = true.into();
        }
        report.stores.push(described);
        report.findings.extend(diagnosis.findings.iter().map(|item| InStore { item, store }));
        report.waits.extend(diagnosis.waits.iter().map(|item| InStore { item, store }));
    }
    report.findings.sort_by_key(|finding| finding.item.severity);
    out.json(&report)
}

fn print(examined: &[(Diagnosis, Outline)], args: &Args, out: &mut Output) -> Result<(), Failure> {
    for (index, (diagnosis, outline)) in examined.iter().enumerate() {
        if index > 0 {
            out.line("")?;
        }
        out.line(summary(diagnosis))?;
        out.line(Line::new().styled(style::FAINT, extension_note(diagnosis)))?;
        if diagnosis.lacks_conversations {
            out.line(
                "It has no conversation files. Unless it is a copy without them, no task can be resumed.",
            )?;
        }
        let arguments = args.extension_arg.arguments(&diagnosis.store);
        let report = StoreReport { diagnosis, names: Names::in_outline(outline), arguments, all: args.all };
        for section in [report.findings(), report.waits(), report.harmless()] {
            if !section.is_empty() {
                out.line("")?;
                out.lines(section)?;
            }
        }
    }
    let rests_on_status = |diagnosis: &Diagnosis| {
        let is_link = |finding: &Finding| matches!(finding.kind, Kind::DeadChain | Kind::Orphan);
        diagnosis.running.is_none() && (!diagnosis.waits.is_empty() || diagnosis.findings.iter().any(is_link))
    };
    if examined.iter().any(|(diagnosis, _)| rests_on_status(diagnosis)) {
        out.line("")?;
        out.line("A status never proves that a task is dead: it may be running in some window.")?;
    }
    Ok(())
}

fn summary(diagnosis: &Diagnosis) -> Line {
    let count = |severity| diagnosis.findings.iter().filter(|finding| finding.severity == severity).count();
    let line = Line::new().styled(style::STRONG, diagnosis.store.display());
    let line = line.plain(format!(": {}, ", counted(diagnosis.tasks, "task")));
    let line = match count(Severity::Error) {
        0 => line.styled(style::GOOD, "none blocked or hidden"),
        errors => line.styled(style::BAD, counted(errors, "error")),
    };
    match count(Severity::Warning) {
        0 => line,
        warnings => line.plain(format!(", {}", counted(warnings, "warning"))),
    }
}

fn extension_note(diagnosis: &Diagnosis) -> String {
    if let Some(running) = &diagnosis.running {
        return format!(
            "It is Zoo Code's, on a ledger, which has {} running.",
            counted(running.len(), "task")
        );
    }
    match diagnosis.extension {
        Some(extension) if diagnosis.guessed => {
            format!("Its records look like {extension}'s. If they are not, add `--extension`.")
        }
        Some(extension) => format!("It is {extension}'s."),
        None => "Nothing tells which extension uses it. `--extension` does.".into(),
    }
}

/// What is printed about one store.
struct StoreReport<'a> {
    diagnosis: &'a Diagnosis,
    names: Names<'a>,
    /// What `STORE` stands for in a hint.
    arguments: String,
    all: bool,
}

impl StoreReport<'_> {
    fn findings(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for alike in self.diagnosis.findings.chunk_by(|a, b| (a.severity, a.kind) == (b.severity, b.kind)) {
            let Finding { severity, kind, .. } = alike[0];
            let (word, colour, most) = match severity {
                Severity::Error => ("error", style::BAD, ERRORS_MAX),
                Severity::Warning => ("warning", style::WARNING, OTHERS_MAX),
                _ if self.all => ("info", style::FAINT, 0),
                _ => continue,
            };
            let lead = Line::new().styled(colour, format!("{word} {}", kind.name()));
            self.list(alike, most, &mut lines, |finding| {
                let mut text = self.names.shorten(&finding.message);
                if let Some(hint) = finding.hint {
                    let task = quoted(finding.task.as_deref().unwrap_or_default());
                    let (word, meaning) = match &self.diagnosis.ledger {
                        Some(ledger) if hint.contains("LEDGER") => ("LEDGER", store::argument(ledger)),
                        _ => ("STORE", self.arguments.clone()),
                    };
                    let parts: Vec<_> = hint.split(word).map(|part| part.replace("TASK", &task)).collect();
                    text += &format!(" {}", parts.join(&meaning));
                }
                self.entry(&lead, finding.task.as_deref(), &text)
            });
        }
        lines
    }

    fn waits(&self) -> Vec<Line> {
        let (lead, mut lines) = (Line::new().styled(style::WAITING, "waiting"), Vec::new());
        self.list(&self.diagnosis.waits, OTHERS_MAX, &mut lines, |wait| {
            let child = self.names.shorten(&wait.child);
            let text = match wait.interrupted {
                _ if self.diagnosis.running.as_ref().is_some_and(|running| running.contains(&wait.child)) => {
                    format!("It waits on {child}, which a window is running.")
                }
                true => format!(
                    "It waits on {child}, which is marked interrupted. Resume that, or delegate again."
                ),
                false => format!("It waits on {child}, which is marked active."),
            };
            self.entry(&lead, Some(&wait.task), &text)
        });
        lines
    }

    fn list<T>(&self, items: &[T], most: usize, lines: &mut Vec<Line>, show: impl Fn(&T) -> Vec<Line>) {
        let (shown, rest) = items.split_at(if self.all { items.len() } else { most.min(items.len()) });
        lines.extend(shown.iter().flat_map(show));
        if !rest.is_empty() {
            lines.push(format!("  And {} more of this kind. `--all` lists them.", rest.len()).into());
        }
    }

    fn entry(&self, lead: &Line, task: Option<&str>, text: &str) -> Vec<Line> {
        let heading = task.map_or(lead.clone(), |task| self.names.heading(lead.clone().plain("  "), task));
        [heading].into_iter().chain(paragraph(2, text)).collect()
    }

    fn harmless(&self) -> Vec<Line> {
        let mut counts = BTreeMap::new();
        for finding in self.diagnosis.findings.iter().filter(|finding| finding.severity == Severity::Info) {
            *counts.entry(finding.kind).or_default() += match finding.kind {
                Kind::DeletedChildren | Kind::DeletedEntries | Kind::TempFiles => finding.related.len(),
                _ => 1,
            };
        }
        let parts: Vec<_> = counts.into_iter().map(|(kind, count)| amount(kind, count)).collect();
        match self.all || parts.is_empty() {
            true => Vec::new(),
            false => paragraph(0, &format!("Harmless: {}. `--all` lists them.", parts.join(", "))),
        }
    }
}

fn amount(kind: Kind, count: usize) -> String {
    let (noun, after) = match kind {
        Kind::DeletedChildren => ("id", " of deleted children"),
        Kind::DeletedEntries => ("deleted task", " still listed"),
        Kind::PlaceholderTitle => ("placeholder title", ""),
        Kind::ZeroUsage => ("task", " with no usage"),
        Kind::StalePointer => ("stale pointer", ""),
        Kind::EmptyFolder => ("folder", " with no record"),
        Kind::TempFiles => ("temporary file", ""),
        Kind::BeingWritten => ("write", " in progress"),
        other => (other.name(), ""),
    };
    counted(count, noun) + after
}
