//! Trees at the default limit on size. A walk that recursed would overflow this stack.

use std::sync::Arc;

use batonlog_core::command::{
    Abandon, Ack, Annotate, Cancel, Charge, Complete, Configure, Delegate, Kill, Limit, Progress,
    SendMessage, Start,
};
use batonlog_core::{Command, Join, Reply, View};
use batonlog_projections::State;
use batonlog_replay::{commit_of, decide, plan_recovery};

use crate::ledger::{host, next};

const TASKS: usize = 10_000;

fn accept(state: &mut State, command: Command) -> Reply {
    let caller = host(1, "a");
    let mut decision = decide(state, &caller, &command, &|| unreachable!()).unwrap();
    let commit = commit_of(&mut decision, next(state), caller.id, 0).unwrap();
    state.apply(&commit).unwrap();
    decision.outcome.unwrap()
}

fn tree(parent_of: fn(usize) -> usize) -> State {
    let mut state = State::default();
    accept(&mut state, Configure::new().max_depth(u64::MAX).into());
    accept(&mut state, Start::new().task("0").into());
    for child in 1..TASKS {
        let delegate = Delegate::new(parent_of(child).to_string()).child(child.to_string());
        accept(&mut state, delegate.join(Join::Parallel).into());
    }
    state
}

#[test]
fn a_deep_chain_is_built_explained_and_severed() {
    let deep = || {
        let mut state = tree(|child| child - 1);
        accept(&mut state, Kill::new((TASKS - 1).to_string()).into());
        let why = state.why(&"0".into(), state.now().time).unwrap();
        assert_eq!((why.dead.len(), why.text.lines().count()), (TASKS - 1, 24));
        assert!(why.text.contains("\n  and 9980 more\n  among them, "));
        assert_eq!(plan_recovery(&state, &host(1, "a"), &[]).unwrap().dead_chains.len(), 1);
        let Reply::Severed(reply) = accept(&mut state, Abandon::new("1").into()) else { panic!() };
        assert_eq!(reply.severed, why.dead);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(deep).unwrap().join().unwrap();
}

#[test]
fn a_wide_parent_keeps_its_results_and_cancels_the_rest() {
    let mut state = tree(|_| 0);
    for child in 1..100 {
        accept(&mut state, Complete::new(child.to_string()).into());
    }
    let Reply::Cancelled(reply) = accept(&mut state, Cancel::new("0").into()) else { panic!() };
    let root = state.task_info(&"0".into()).unwrap();
    assert_eq!((reply.cancelled.len(), root.inbox.len(), root.children.len()), (TASKS - 99, 99, TASKS - 1));
}

#[test]
fn a_state_for_queries_keeps_no_receipt_and_says_so() {
    let (caller, keyed) = (host(1, "a"), Start::new().task("P").key("k").into());
    let mut decision = decide(&State::default(), &caller, &keyed, &|| unreachable!()).unwrap();
    let mut state = State::default().for_queries();
    state.apply(&commit_of(&mut decision, next(&state), caller.id, 1).unwrap()).unwrap();
    assert!(
        state.task_info(&"P".into()).is_ok()
            && state.checkpoint_data().checkpoint().rows.iter().all(|(key, _)| key == b"E")
    );
    assert!(decide(&state, &caller, &keyed, &|| unreachable!()).is_err());
}

/// A row lists the children that it awaits, so a copy for each command would make a wide parent quadratic.
#[test]
fn no_command_copies_the_row_of_its_task() {
    let mut state = State::default();
    accept(&mut state, Configure::new().max_depth(u64::MAX).into());
    accept(&mut state, Start::new().task("0").into());
    for depth in 1..=20 {
        accept(&mut state, Delegate::new((depth - 1).to_string()).child(depth.to_string()).into());
    }
    for task in ["1", "20"] {
        let child = &*format!("{task}-child");
        let address = |state: &State| Arc::as_ptr(&state.linked(&task.into()).unwrap());
        let first = address(&state);
        let commands: [Command; _] = [
            Delegate::new(task).child(child).join(Join::Parallel).into(),
            Charge::new(task).usd(1.0).into(),
            Charge::new(child).usd(1.0).into(),
            Complete::new(child).into(),
            Ack::new(task, 1).into(),
            Annotate::new(task).label("team", "a").into(),
            Limit::new(task).idle_ms(60_000).into(),
            Progress::new(task).into(),
            SendMessage::new(task, "hello").into(),
        ];
        for command in commands {
            accept(&mut state, command.clone());
            assert_eq!(address(&state), first, "{command:?}");
        }
    }
}
