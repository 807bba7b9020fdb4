//! Data that is refreshed on demand. A read of it is a probe, and a choice follows between a refresh and nothing.

use utran_graph::keywords::DataAttribute;
use utran_graph::{AccessKind, Action, Branch, Condition, Duration, Operation, Step};
use utran_source::{Code, Span};

use super::Lowering;
use crate::ast::{File, Name, Recovery, RoutineKind};

/// Lists the items that are refreshed on demand, each with the name of the transaction that does it.
pub fn refreshers(file: &File) -> impl Iterator<Item = (&str, &Name)> {
    file.data.iter().filter_map(|data| {
        let setting = data.settings.iter().find(|setting| setting.key.value == DataAttribute::OnDemand)?;
        Some((data.name.value.as_str(), setting.value.value.names().first()?))
    })
}

impl<'a> Lowering<'a> {
    /// Adds the step of an operation, and after it the refresh that a stale version leads to.
    pub(super) fn add_operation(&mut self, operation: Operation, span: Span, steps: &mut Vec<Step>) -> Option<()> {
        let (&item, _) = self.data.get_index(operation.access.data.index())?;
        let is_read = matches!(operation.kind, AccessKind::Read | AccessKind::ReadForUpdate);
        let is_probed = is_read && operation.valid_for.is_some() && !self.being_refreshed.contains(&item);
        let Some(&refresher) = self.refreshers.get(item).filter(|_| is_probed) else {
            steps.push(Step { value: Action::Access(operation), span });
            return Some(());
        };
        self.being_refreshed.push(item);
        let refresh = self.refresh(refresher, &operation);
        self.being_refreshed.pop();
        let again = Operation { takes: Duration::default(), waits: None, ..operation.clone() };
        let refresh = [refresh?, vec![Step { value: Action::Access(again), span }]].concat();
        let branch = |is_stale, steps| Branch { weight: 1, condition: Some(Condition::FoundStale(is_stale)), steps };
        steps.push(Step { value: Action::Access(Operation { is_a_probe: true, ..operation }), span });
        steps.push(Step { value: Action::Choose(vec![branch(true, refresh), branch(false, Vec::new())]), span });
        self.count_steps(4, span)
    }

    /// Lowers the steps of the transaction with this name that lie between its `begin` and its `commit`.
    fn refresh(&mut self, name: &'a Name, probe: &Operation) -> Option<Vec<Step>> {
        const HINT: &str = "its steps become the reader's: give it a plain `begin`, a `write`, and one plain `commit`";
        let routine = self.routine(name)?;
        self.used.insert(&name.value);
        // A UML model spells the default out.
        let only_rolls_back = routine.handlers.iter().all(|it| matches!(it.recovery, Recovery::Rollback));
        let is_bare = routine.parameters.is_empty() && routine.settings.is_empty() && only_rolls_back;
        if routine.kind != RoutineKind::Transaction || !is_bare || !routine.consistent.is_empty() {
            let message = format!("`{}` is no transaction without parameters and attributes", name.value);
            return self.fail(Code::WrongKind, name.span, message, HINT);
        }
        match &self.with_arguments(routine, Vec::new(), |this, _| this.steps(&routine.steps))?[..] {
            [Step { value: Action::Begin(None), .. }, body @ .., Step { value: end, .. }]
                if matches!(end, Action::Commit { takes: None, waits: None })
                    && !body.iter().any(ends)
                    && body.iter().any(|step| step.value.write() == Some(&probe.access)) =>
            {
                Some(body.to_vec())
            }
            _ => self.fail(Code::Flow, routine.name.span, format!("`{}` cannot refresh on demand", name.value), HINT),
        }
    }
}

/// Returns whether the step can end its transaction.
fn ends(Step { value: action, .. }: &Step) -> bool {
    let in_a_branch = matches!(action, Action::Choose(branches) if branches.iter().flat_map(|it| &it.steps).any(ends));
    action.commits() || action.aborts() || in_a_branch
}
