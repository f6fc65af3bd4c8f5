//! The table of queries. A row gives a query's JSON name, its fields, its answer's type and how to compute the answer.
//!
//! To add a query, add a row here and a method in `host/queries.rs`.

use batonlog_core::command::Reconcile;
use batonlog_core::rules::RuleResult;
use batonlog_core::{
    Catalog, Choice, Fields, HandoffState, Host, Intent, Lookup, Name, Refusal, Settings, Status, TaskId,
    Time, View,
};
use batonlog_projections::{
    Find, Found, HandoffInfo, HostInfo, Problem, Spend, SpendRow, State, StepPage, Steps, Stuck, TaskInfo,
    WaitFor, Waiting, Why,
};
use batonlog_replay::{Recovery, plan_recovery};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Builds [`Query`], [`Answer`] and their JSON forms from rows of this shape:
///
/// `"op" => Variant { fields } -> AnswerType [as "key"] = expression;`
///
/// - A `#[serde]` attribute in a row applies only to the JSON request, and not to what crosses the keeper's socket.
/// - `as "key"` names the field of the JSON reply that holds an answer which is not an object.
/// - A row with only an op is a query that the protocol serves without the projections.
///
/// `Wait` has no row, because the protocol's `wait` is a loop around that query and not the query itself.
macro_rules! queries {
    (|$state:ident, $caller:ident, $now:ident| $($op:literal $(
        => $(#[$json:meta])? $variant:ident { $($(#[$field_json:meta])? $field:ident: $type:ty),* }
        -> $answer:ty $(as $key:literal)? = $compute:expr
    )?;)*) => {
        /// Every `op` that names a query.
        pub const QUERIES: &[&str] = &[$($op),*];

        /// A read of the projections, in a form that can cross the keeper's socket.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase", deny_unknown_fields)]
        pub(crate) enum Query {
            $($($variant { $($field: $type),* },)?)*
            Wait(WaitFor),
        }

        /// The result of the [`Query`] variant with the same name.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub(crate) enum Answer {
            $($($variant(Box<$answer>),)?)*
            Wait(#[serde(with = "as_json_text")] Waiting),
        }

        impl Query {
            /// Parses a JSON request.
            pub fn from_json(op: &str, fields: Fields<'_>) -> Result<Self, Refusal> {
                $($(if op == $op {
                    #[derive(Deserialize)]
                    #[serde(deny_unknown_fields)]
                    $(#[$json])?
                    struct Parsed { $($(#[$field_json])? $field: $type),* }
                    return fields.read(op).map(|Parsed { $($field),* }| Self::$variant { $($field),* });
                })?)*
                Err(Refusal::bad_request(format!("`{op}` is not a query"), "Use one of the protocol's ops."))
            }

            pub fn answer(&self, $state: &State, $caller: &Host, $now: Time) -> RuleResult<Answer> {
                Ok(match self {
                    $($(Self::$variant { $($field),* } => Answer::$variant(Box::new($compute)),)?)*
                    Self::Wait(wait) => Answer::Wait($state.waiting(wait)?),
                })
            }
        }

        impl Answer {
            /// The fields of the JSON reply.
            pub fn to_json(&self) -> Value {
                match self {
                    $($(Self::$variant(answer) => nest(json!(answer), &[$($key)?]),)?)*
                    Self::Wait(waiting) => json!(waiting),
                }
            }
        }
    };
}

queries! { |ledger, caller, now|
    "hello";
    "task" => Task { task: TaskId } -> TaskInfo = ledger.task_info(task)?;
    "tasks" => Tasks { status: Option<Status> } -> Vec<TaskId> as "tasks" = ledger.task_ids(*status)?;
    "why" => Why { task: TaskId } -> Why = ledger.why(task, now)?;
    "handoff" => Handoff { child: TaskId } -> HandoffInfo = ledger.handoff_info(child)?;
    "handoffs" => Handoffs { state: Option<HandoffState> } -> Vec<TaskId> as "handoffs" = ledger.handoff_ids(*state)?;
    "resolve" => Resolve { parent: TaskId, mode: Option<Name>, profile: Option<Intent>, catalog: Option<Catalog> }
        -> Choice = ledger.resolve(parent, mode.as_ref(), profile.as_ref(), catalog.as_ref())?;
    "profiles" => Profiles {} -> Settings = ledger.settings().clone();
    "events";
    "recovery" => Recovery { #[serde(skip)] assuming: Vec<Reconcile> } -> Recovery = plan_recovery(ledger, caller, assuming)?;
    "find" => #[serde(transparent)] Find { find: Box<Find> } -> Found = ledger.found(find)?;
    "spend" => #[serde(transparent)] Spend { spend: Spend } -> Vec<SpendRow> as "rows" = ledger.spending(spend)?;
    "hosts" => Hosts {} -> Vec<HostInfo> as "hosts" = ledger.host_infos();
    "stuck" => #[serde(transparent)] Stuck { stuck: Stuck } -> Vec<Problem> as "problems" = ledger.problems(stuck, now)?;
    "steps" => #[serde(transparent)] Steps { steps: Steps } -> StepPage = ledger.step_page(steps)?;
}

impl Query {
    /// Whether this query may read so much that the engine would hold up every command for it.
    pub fn is_heavy(&self, state: &State) -> Lookup<bool> {
        /// A ledger that costs no more than this to replay is listed in well under a millisecond.
        const SMALL_LEDGER: u64 = 5000;
        /// Each of these can have a megabyte of text.
        const UNREAD_MAX: u64 = 4;
        let is_large = state.replay_cost() > SMALL_LEDGER;
        Ok(match self {
            Self::Spend { .. } => true,
            Self::Find { find } => find.reads_history(),
            Self::Tasks { status } => is_large && matches!(status, None | Some(Status::Completed)),
            Self::Handoffs { state } => is_large && !state.is_some_and(HandoffState::is_open),
            Self::Task { task } if is_large => {
                state.task(task)?.is_some_and(|task| task.inbox.len() + task.messages.len() > UNREAD_MAX)
            }
            _ => false,
        })
    }
}

/// Puts a value under a key, if there is one.
fn nest(value: Value, key: &[&str]) -> Value {
    key.iter().fold(value, |value, key| Value::from_iter([(*key, value)]))
}

/// Carries a value over the keeper's socket as JSON text.
///
/// Serde reads an enum with an inner tag, such as `Wake`, as if its format were JSON. Data in the socket's own encoding
/// would then arrive as a string: `"false"` for `false`.
mod as_json_text {
    use serde::de::{DeserializeOwned, Error as _};
    use serde::ser::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            return value.serialize(to);
        }
        to.serialize_str(&serde_json::to_string(value).map_err(S::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
        if from.is_human_readable() {
            return T::deserialize(from);
        }
        serde_json::from_str(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}
