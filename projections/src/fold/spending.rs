//! Folds spending into a task's own total, its ancestors' totals, and the list of charges.

use batonlog_core::{Lookup, Name, Spent, TaskId, Time, View, stored};

use crate::charges::Charge;
use crate::state::State;

impl State {
    pub(super) fn charge(
        &mut self,
        id: &TaskId,
        spent: Spent,
        tokens_cached: u64,
        model: Option<&Name>,
    ) -> Lookup<()> {
        self.update_spent(id, |before| before.plus(spent))?;
        self.record_charge(id, self.now().time, spent, tokens_cached, model)
    }

    /// An import gives a task's total. An increase is recorded as a charge. If any amount went down, the task's earlier
    /// charges are voided, and the whole total becomes one charge. The same goes for an increase with cached tokens,
    /// because a task keeps no total of those from which to work out their increase.
    pub(super) fn record_imported_spending(
        &mut self,
        id: &TaskId,
        before: Spent,
        tokens_cached: u64,
    ) -> Lookup<()> {
        let task = self.linked(id)?;
        let mut added = task.spent.minus(before);
        let has_grown = before != Spent::default() && added != Spent::default();
        if before.plus(added) != task.spent || (has_grown && tokens_cached > 0) {
            self.globals.charges_made += 1;
            self.charges.void(self.globals.now.position, self.globals.charges_made, id);
            added = task.spent;
        }
        if added == Spent::default() {
            Ok(())
        } else {
            self.record_charge(id, task.changed.time, added, tokens_cached, None)
        }
    }

    pub(super) fn relabel_charges(&mut self, id: &TaskId) -> Lookup<()> {
        let task = self.linked(id)?;
        self.globals.charges_made += 1;
        self.charges.relabel(self.globals.now.position, self.globals.charges_made, id, &task.labels);
        Ok(())
    }

    fn record_charge(
        &mut self,
        id: &TaskId,
        time: Time,
        spent: Spent,
        tokens_cached: u64,
        model: Option<&Name>,
    ) -> Lookup<()> {
        let task = self.linked(id)?;
        let charge = Charge {
            task: id,
            time,
            model: model.map(Name::as_str),
            mode: task.context.mode.as_deref(),
            profile: task.context.profile.as_deref(),
            spent,
            tokens_cached,
            root: task.parent.as_ref().map(|_| task.root().as_str()),
            labels: &stored::encoded(&task.labels),
        };
        self.globals.charges_made += 1;
        self.charges.push(self.globals.now.position, self.globals.charges_made, &charge);
        Ok(())
    }
}
