//! The flags that set a task's limits, which `limit` and `retry` share.

#[derive(clap::Args)]
#[group(skip)]
pub struct LimitFlags {
    /// End the task as timed-out this long from now
    #[arg(long, value_name = "MS", group = "change")]
    pub timeout_ms: Option<u64>,
    /// Take the task from its owner after this long with no sign of life
    #[arg(long, value_name = "MS", group = "change")]
    pub idle_ms: Option<u64>,
    /// Start nothing new beneath the task once it and its descendants have spent this
    #[arg(long, value_name = "USD", group = "change")]
    pub max_usd: Option<f64>,
    /// Start nothing new beneath the task once it and its descendants have used this many tokens, in and out
    #[arg(long, value_name = "TOKENS", group = "change")]
    pub max_tokens: Option<u64>,
}
