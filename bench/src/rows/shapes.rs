//! The cost of a very wide or very deep tree. The commands share syncs, whose time would otherwise hide the CPU time.

use anyhow::{Result, ensure};
use batonlog::command::{Ack, Charge, Complete, Configure, Delegate, Interrupt, Resume, Start};
use batonlog::{Command, Join, Ledger};
use fastrand::Rng;

use crate::bench::Bench;
use crate::measure::{Sample, Series, alternate};
use crate::table::{Metric, Target, count};
use crate::workload::{self, RESULT_BYTES};

const LARGE: usize = 10_000;
const SMALL: usize = 1000;
const ROOT: &str = "root";
const GROWTH: Target = Target::AtMost(12.0);

#[derive(Clone, Copy)]
enum Shape {
    Wide,
    Deep,
}

pub fn wide(bench: &Bench) -> Result<Vec<Metric>> {
    let subject = format!("{} children of one parent", count(LARGE));
    let mut lines = severed(bench, Shape::Wide, &subject)?;
    let turn = |size| Tree::new(bench, Shape::Wide, size)?.finish();
    let [large, small] = alternate(bench.rounds(7), [&|| turn(LARGE), &|| turn(SMALL)])?;
    let line = Metric::new(format!("{subject}, completed and acknowledged"), Series::medians(&large));
    lines.push(line.beside(count(SMALL), Series::medians(&small)).target(GROWTH));
    Ok(lines)
}

pub fn deep(bench: &Bench) -> Result<Vec<Metric>> {
    let subject = format!("a chain {} deep", count(LARGE));
    let mut lines = severed(bench, Shape::Deep, &subject)?;
    let turn = |size| Tree::new(bench, Shape::Deep, size)?.charge();
    let [large, small] = alternate(bench.rounds(7), [&|| turn(LARGE), &|| turn(SMALL)])?;
    let line = Metric::new(format!("{subject}, with every task charged"), Series::medians(&large));
    lines.push(line.beside(count(SMALL), Series::medians(&small)).target(GROWTH));
    Ok(lines)
}

/// Times `task` on the top of a long chain beneath the root. The top has one child, but the whole chain counts towards
/// its spending.
pub fn descendants(bench: &Bench) -> Result<Vec<Metric>> {
    let turn = |size: usize| {
        let Tree { ledger, tasks, .. } = Tree::new(bench, Shape::Deep, size + 2)?;
        ledger.send(Charge::new(tasks[size + 1].as_str()).tokens_in(1))?;
        Sample::each(vec![tasks[0].as_str(); 2000], |top| {
            ensure!(ledger.task(top)?.spent_tree.tokens_in == 1, "the deepest task's spending is left out");
            Ok(())
        })
    };
    let [large, small] = alternate(bench.rounds(7), [&|| turn(LARGE), &|| turn(SMALL)])?;
    let measure = format!("`task` of a non-root with {} descendants below its child", count(LARGE));
    let line = Metric::new(measure, Series::medians(&large)).beside(count(SMALL), Series::medians(&small));
    Ok(vec![line.target(Target::AtMost(1.5))])
}

fn severed(bench: &Bench, shape: Shape, subject: &str) -> Result<Vec<Metric>> {
    let turn = |size| {
        let tree = Tree::new(bench, shape, size)?;
        let [built, explained, severed] = [tree.building.clone(), tree.explain()?, tree.sever()?];
        Ok([Sample::sum(&[built.clone(), explained.clone(), severed.clone()]), built, explained, severed])
    };
    let [large, small] = alternate(bench.rounds(7), [&|| turn(LARGE), &|| turn(SMALL)])?;
    let line = |at: usize, measure: &str| {
        let series = |turns: &[[Sample; 4]]| Series::medians(turns.iter().map(|turn| &turn[at]));
        Metric::new(measure, series(&large)).beside(count(SMALL), series(&small))
    };
    Ok(vec![
        line(0, &format!("{subject}, built, explained and severed")).target(GROWTH),
        line(1, "of that, building"),
        line(2, "of that, explaining"),
        line(3, "of that, severing"),
    ])
}

struct Tree {
    ledger: Ledger,
    tasks: Vec<String>,
    building: Sample,
    rng: Rng,
}

impl Tree {
    fn new(bench: &Bench, shape: Shape, size: usize) -> Result<Self> {
        let (ledger, mut rng) = (Ledger::open(bench.folder()?)?, Rng::with_seed(0));
        ledger.send(Configure::new().max_depth(size as u64).max_tree(size as u64 + 2))?;
        ledger.send(Start::new().task(ROOT))?;
        let tasks: Vec<_> = (0..size).map(|number| workload::id(number, &mut rng)).collect();
        let above = std::iter::once(ROOT).chain(tasks.iter().map(String::as_str));
        let delegate = |(task, above): (&String, &str)| {
            let delegate = match shape {
                Shape::Wide => Delegate::new(ROOT).join(Join::Parallel),
                Shape::Deep => Delegate::new(above),
            };
            delegate.child(task.as_str()).key(workload::key(&mut rng)).into()
        };
        let commands: Vec<Command> = tasks.iter().zip(above).map(delegate).collect();
        let building = Sample::whole(1, || workload::send_all(&ledger, commands))?;
        Ok(Self { ledger, tasks, building, rng })
    }

    fn explain(&self) -> Result<Sample> {
        Sample::whole(1, || {
            self.ledger.send(Interrupt::new(ROOT))?;
            ensure!(self.ledger.why(ROOT)?.dead.len() == self.tasks.len(), "`why` missed some tasks");
            Ok(())
        })
    }

    fn charge(&self) -> Result<Sample> {
        let charges = self.tasks.iter().map(|task| Charge::new(task.as_str()).tokens_in(1).into());
        let charges: Vec<Command> = charges.collect();
        Sample::whole(1, || {
            workload::send_all(&self.ledger, charges)?;
            let total = self.ledger.task(ROOT)?.spent_tree.tokens_in;
            ensure!(total == self.tasks.len() as u64, "the root's total is {total}");
            Ok(())
        })
    }

    fn sever(&self) -> Result<Sample> {
        Sample::whole(1, || {
            self.ledger.send(Resume::new(ROOT))?;
            let severed = self.ledger.send(Delegate::new(ROOT))?.severed.len();
            ensure!(severed == self.tasks.len(), "only {severed} tasks were severed");
            Ok(())
        })
    }

    /// Completes every child before acknowledging the first result, so that the inbox is as long as it can be.
    fn finish(self) -> Result<Sample> {
        let Self { ledger, tasks, mut rng, .. } = self;
        let complete = |task: &String| {
            Complete::new(task.as_str()).result(workload::text(RESULT_BYTES, &mut rng)).into()
        };
        let acks = (1..=tasks.len() as u64).map(|through| Ack::new(ROOT, through).into());
        let commands: Vec<Command> = tasks.iter().map(complete).chain(acks).collect();
        Sample::whole(1, || workload::send_all(&ledger, commands))
    }
}
