//! Hands the model to stateright, and reads back what it found.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use stateright::{Checker as _, Model, Property};

use crate::actions::{self, Action};
use crate::bounds::Bounds;
use crate::faults::Fault;
use crate::landmarks::Landmarks;
use crate::world::World;
use crate::{recovery, safety, view};

/// The name of the only property. With a single property, stateright stops at the first counterexample, which is
/// the shortest.
const SOUND: &str = "safe, and never stuck";

#[derive(Clone)]
pub struct Checker {
    bounds: Bounds,
    fault: Option<Fault>,
    landmarks: Arc<Landmarks>,
}

/// A world, and the invariants that the step into it broke.
#[derive(Clone)]
pub struct Node {
    world: World,
    fingerprint: u64,
    broken: Vec<&'static str>,
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, to: &mut H) {
        (self.fingerprint, &self.broken).hash(to);
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        (self.fingerprint, &self.broken) == (other.fingerprint, &other.broken)
    }
}

impl Model for Checker {
    type State = Node;
    type Action = Action;

    fn init_states(&self) -> Vec<Node> {
        vec![self.node(World::new(), Vec::new())]
    }

    fn actions(&self, node: &Node, actions: &mut Vec<Action>) {
        actions::offer(&self.bounds, &node.world, actions);
    }

    fn next_state(&self, node: &Node, action: Action) -> Option<Node> {
        let step = node.world.step(&action, self.fault);
        self.landmarks.pass(&step);
        let broken = safety::broken(&step);
        let world = step.changed.or_else(|| (!broken.is_empty()).then(|| node.world.clone()))?;
        Some(self.node(world, broken))
    }

    fn within_boundary(&self, node: &Node) -> bool {
        node.world.ids_used() <= self.bounds.tasks || !node.broken.is_empty()
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(SOUND, |checker: &Self, node| checker.faults_of(node).is_empty())]
    }
}

impl Checker {
    pub fn new(bounds: Bounds, fault: Option<Fault>, landmarks: Arc<Landmarks>) -> Self {
        Self { bounds, fault, landmarks }
    }

    /// Visits and counts every state, or gives the shortest counterexample: its steps, and then what they break.
    pub fn explore(self) -> Result<usize, String> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let search = self.clone().checker().threads(threads).spawn_bfs().join();
        if search.discovery(SOUND).is_none() {
            return Ok(search.unique_state_count());
        }
        // Only a single thread keeps to breadth-first order.
        let path = self.clone().checker().spawn_bfs().join().discovery(SOUND).expect("it was just found");
        let faults = self.faults_of(path.last_state());
        let steps = path.into_actions().into_iter().map(|action| format!("{action}\n"));
        Err(steps.chain(faults.iter().map(|fault| format!("=> {fault}\n"))).collect())
    }

    fn node(&self, world: World, broken: Vec<&'static str>) -> Node {
        Node { fingerprint: view::fingerprint(&self.bounds, &world), world, broken }
    }

    fn faults_of(&self, node: &Node) -> Vec<String> {
        let broken = node.broken.iter().map(|invariant| format!("broken: {invariant}"));
        let played = [recovery::stuck, recovery::unamended].map(|play| play(&node.world, self.fault));
        broken.chain(played.into_iter().flatten()).collect()
    }
}
