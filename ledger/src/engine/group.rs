//! Lets callers that wait together share one sync.
//!
//! A lone caller does its own work, and so pays for no switch of threads. Those that come meanwhile are served by
//! one thread for as long as more keep coming, since the state is then in one core's cache.

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use crate::threads::lock;

/// How long that thread waits to be needed again.
const LINGER: Duration = Duration::from_millis(100);

/// Answers each job, and does not panic.
type Work<Job, Done> = Box<dyn Fn(&[Job]) -> Vec<Done> + Send + Sync>;

pub(super) struct Group<Job, Done> {
    queue: Mutex<Queue<Job, Done>>,
    needed: Condvar,
    work: Work<Job, Done>,
}

struct Queue<Job, Done> {
    jobs: Vec<Job>,
    answers: Arc<Answers<Done>>,
    turn: Turn,
    has_thread: bool,
}

/// What some jobs come to. The first job's caller is woken, and wakes the rest, while the work goes on.
struct Answers<Done> {
    each: OnceLock<Vec<Mutex<Option<Done>>>>,
    announced: OnceLock<()>,
}

impl<Done> Default for Answers<Done> {
    fn default() -> Self {
        Self { each: OnceLock::new(), announced: OnceLock::new() }
    }
}

impl<Done> Answers<Done> {
    fn take(&self, jobs: Range<usize>) -> Vec<Done> {
        if jobs.start > 0 {
            self.announced.wait();
        }
        let each = self.each.wait();
        self.announced.get_or_init(|| ());
        each[jobs].iter().filter_map(|answer| lock(answer).take()).collect()
    }
}

/// Who is working.
#[derive(PartialEq)]
enum Turn {
    Nobody,
    Caller,
    Thread,
}

impl<Job: Send + 'static, Done: Send + 'static> Group<Job, Done> {
    pub fn new(work: impl Fn(&[Job]) -> Vec<Done> + Send + Sync + 'static) -> Arc<Self> {
        let queue =
            Queue { jobs: Vec::new(), answers: Arc::default(), turn: Turn::Nobody, has_thread: false };
        Arc::new(Self { queue: Mutex::new(queue), needed: Condvar::new(), work: Box::new(work) })
    }

    /// Gets the jobs done, with any others that are waiting.
    pub fn join(self: &Arc<Self>, jobs: Vec<Job>) -> Vec<Done> {
        let mut queue = lock(&self.queue);
        if queue.turn == Turn::Nobody {
            queue.turn = Turn::Caller;
            drop(queue);
            let done = (self.work)(&jobs);
            self.pass_the_turn();
            return done;
        }
        let (answers, own) = (queue.answers.clone(), queue.jobs.len()..queue.jobs.len() + jobs.len());
        queue.jobs.extend(jobs);
        drop(queue);
        if own.is_empty() { Vec::new() } else { answers.take(own) }
    }

    fn pass_the_turn(self: &Arc<Self>) {
        let mut queue = lock(&self.queue);
        if queue.jobs.is_empty() {
            queue.turn = Turn::Nobody;
            return;
        }
        if !queue.has_thread {
            let (group, thread) = (self.clone(), std::thread::Builder::new().name("batonlog-group".into()));
            queue.has_thread = thread.spawn(move || group.run()).is_ok();
        }
        if queue.has_thread {
            queue.turn = Turn::Thread;
            return self.needed.notify_one();
        }
        drop(queue);
        self.serve_all();
    }

    fn run(&self) {
        loop {
            let waited =
                self.needed.wait_timeout_while(lock(&self.queue), LINGER, |it| it.turn != Turn::Thread);
            let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if queue.turn != Turn::Thread {
                queue.has_thread = false;
                return;
            }
            drop(queue);
            self.serve_all();
        }
    }

    fn serve_all(&self) {
        loop {
            let mut queue = lock(&self.queue);
            if queue.jobs.is_empty() {
                queue.turn = Turn::Nobody;
                return;
            }
            let (jobs, answers) = (std::mem::take(&mut queue.jobs), std::mem::take(&mut queue.answers));
            drop(queue);
            let done = (self.work)(&jobs);
            drop(jobs);
            answers.each.get_or_init(|| done.into_iter().map(Some).map(Mutex::new).collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;
    use std::thread;

    use super::*;

    #[test]
    fn those_that_come_during_a_turn_share_the_next_and_each_gets_its_own_answers() {
        let ((began, turns), (go, gate)) = (channel(), channel());
        let gate = Mutex::new(gate);
        let group = Group::new(move |jobs: &[u32]| {
            began.send(jobs.len()).unwrap();
            let () = lock(&gate).recv().unwrap();
            jobs.iter().map(|job| job * 10).collect()
        });
        let until = |is_so: fn(&Queue<u32, u32>) -> bool| {
            while !is_so(&lock(&group.queue)) {
                thread::yield_now();
            }
        };
        // The second time, the thread has ended and must be started again.
        for _ in 0..2 {
            thread::scope(|scope| {
                let join = |jobs: &'static [u32]| scope.spawn(|| group.join(jobs.to_vec()));
                let first = join(&[1]);
                assert_eq!(turns.recv(), Ok(1));
                let (second, third) = (join(&[2, 3]), join(&[4]));
                until(|queue| queue.jobs.len() == 3);
                go.send(()).unwrap();
                assert_eq!((first.join().unwrap(), turns.recv()), (vec![10], Ok(3)));
                go.send(()).unwrap();
                assert_eq!((second.join().unwrap(), third.join().unwrap()), (vec![20, 30], vec![40]));
            });
            until(|queue| !queue.has_thread);
        }
    }
}
