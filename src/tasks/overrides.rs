//! The flags that win over the settings, for as long as a task lives.

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::{Dollars, Settings};
use crate::evidence::{LifecycleEvent, Money};
use crate::store::{Change, Text};

/// The checkout whose settings the task was started with.
pub(super) const CHECKOUT_NOTE: Text = Text::Note("checkout");
const FLAGS_NOTE: Text = Text::Note("flags");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
pub struct Overrides {
    /// A command that must pass on the result before the task is Done
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// Hold the task once it has cost more than this
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<Dollars>,
    /// Hold the task once it has used more tokens than this
    #[arg(long, value_name = "N", value_parser = tokens)]
    pub max_tokens: Option<NonZeroU64>,
}

impl Overrides {
    pub(super) fn apply(&self, settings: &mut Settings) {
        settings.verify = self.verify.clone().or(settings.verify.take()).filter(|verify| !verify.trim().is_empty());
        settings.max_cost = self.max_cost.or(settings.max_cost);
        settings.max_tokens = self.max_tokens.or(settings.max_tokens);
    }

    pub(super) fn keep(&self, change: &mut Change) -> Result<()> {
        change.put_text(FLAGS_NOTE, &serde_json::to_string(self)?)
    }

    /// Reads the settings again, since mending them is a usual reason to go on. These flags replace earlier ones.
    pub(super) fn refresh_settings(&self, change: &mut Change) -> Result<Settings> {
        let (store, task) = (change.store, change.task());
        let earlier: Self = serde_json::from_str(store.text(task.id, FLAGS_NOTE)?.as_deref().unwrap_or("{}"))?;
        let flags = Self {
            verify: self.verify.clone().or(earlier.verify),
            max_cost: self.max_cost.or(earlier.max_cost),
            max_tokens: self.max_tokens.or(earlier.max_tokens),
        };
        let checkout = store.text(task.id, CHECKOUT_NOTE)?.map(PathBuf::from).filter(|checkout| checkout.is_dir());
        let mut settings = Settings::load(&store.home, Some(checkout.as_ref().unwrap_or(&task.spec.repo)))?;
        flags.apply(&mut settings);
        settings.pin_agent(&settings.installed_agent(Some(task.spec.agent.as_str()))?);
        let (max_cost, max_tokens) = limits(&settings);
        if (max_cost, max_tokens) != (task.spec.max_cost, task.spec.max_tokens) {
            change.record(LifecycleEvent::LimitsSet { max_cost, max_tokens })?;
        }
        flags.keep(change)?;
        change.put_settings(&settings).map(|()| settings)
    }
}

pub(super) fn limits(settings: &Settings) -> (Option<Money>, Option<u64>) {
    (settings.max_cost.map(|usd| Money::from_usd(usd.0)), settings.max_tokens.map(NonZeroU64::get))
}

fn dollars(text: &str) -> Result<Dollars, &'static str> {
    Dollars::try_from(text.trim_start_matches('$').parse().unwrap_or(f64::NAN))
}

fn tokens(text: &str) -> Result<NonZeroU64, &'static str> {
    text.parse().or(Err("expected a whole number from 1"))
}
