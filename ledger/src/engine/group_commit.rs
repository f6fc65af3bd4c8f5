//! Lets callers that wait together share one sync.
//!
//! A lone caller does its own work, and so pays for no switch of threads. Those that come meanwhile are served by
//! one thread for as long as more keep coming, since the state is then in one core's cache.

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use crate::threads::{self, lock};

/// How long the serving thread waits to be needed again.
const LINGER: Duration = Duration::from_millis(100);

/// The function that does a group of jobs. It returns a result for each, and does not panic.
type Work<Job, Output> = Box<dyn Fn(&[Job]) -> Vec<Output> + Send + Sync>;

pub(super) struct GroupCommit<Job, Output> {
    queue: Mutex<Queue<Job, Output>>,
    needed: Condvar,
    work: Work<Job, Output>,
}

struct Queue<Job, Output> {
    jobs: Vec<Job>,
    results: Arc<Results<Output>>,
    turn: Turn,
    has_thread: bool,
}

/// The results of one group. The serving thread wakes the first job's caller, which wakes the others, so that the
/// next group need not wait for that.
struct Results<Output> {
    each: OnceLock<Vec<Mutex<Option<Output>>>>,
    announced: OnceLock<()>,
}

impl<Output> Default for Results<Output> {
    fn default() -> Self {
        Self { each: OnceLock::new(), announced: OnceLock::new() }
    }
}

impl<Output> Results<Output> {
    fn take(&self, jobs: Range<usize>) -> Vec<Output> {
        if jobs.start > 0 {
            self.announced.wait();
        }
        let each = self.each.wait();
        self.announced.get_or_init(|| ());
        each[jobs].iter().filter_map(|answer| lock(answer).take()).collect()
    }
}

/// Who is running jobs now.
#[derive(PartialEq)]
enum Turn {
    Nobody,
    Caller,
    Thread,
}

impl<Job: Send + 'static, Output: Send + 'static> GroupCommit<Job, Output> {
    pub fn new(work: impl Fn(&[Job]) -> Vec<Output> + Send + Sync + 'static) -> Arc<Self> {
        let queue =
            Queue { jobs: Vec::new(), results: Arc::default(), turn: Turn::Nobody, has_thread: false };
        Arc::new(Self { queue: Mutex::new(queue), needed: Condvar::new(), work: Box::new(work) })
    }

    /// Runs the jobs, together with any others that are waiting, and returns their results.
    pub fn join(self: &Arc<Self>, jobs: Vec<Job>) -> Vec<Output> {
        let mut queue = lock(&self.queue);
        if queue.turn == Turn::Nobody {
            queue.turn = Turn::Caller;
            drop(queue);
            let done = (self.work)(&jobs);
            self.pass_the_turn();
            return done;
        }
        let (results, own) = (queue.results.clone(), queue.jobs.len()..queue.jobs.len() + jobs.len());
        queue.jobs.extend(jobs);
        drop(queue);
        if own.is_empty() { Vec::new() } else { results.take(own) }
    }

    fn pass_the_turn(self: &Arc<Self>) {
        let mut queue = lock(&self.queue);
        if queue.jobs.is_empty() {
            queue.turn = Turn::Nobody;
            return;
        }
        if !queue.has_thread {
            let group = self.clone();
            queue.has_thread = threads::spawn("group", move || group.run()).is_ok();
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
            let (jobs, results) = (std::mem::take(&mut queue.jobs), std::mem::take(&mut queue.results));
            drop(queue);
            let done = (self.work)(&jobs);
            drop(jobs);
            results.each.get_or_init(|| done.into_iter().map(Some).map(Mutex::new).collect());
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
        let group = GroupCommit::new(move |jobs: &[u32]| {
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
