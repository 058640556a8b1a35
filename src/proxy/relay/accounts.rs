//! Reservations and spend, shared by the requests in flight.

use std::num::NonZeroUsize;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use lru::LruCache;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use utoipa::ToSchema;

use crate::brands::Rates;
use crate::digest::Digest;
use crate::governor::budget::{Account, Admission, Amount, Budget, BudgetSettings, Need, Scope, Shortfall};
use crate::proxy::record::Record;
use crate::store::Store;

const MAX_ACCOUNTS: NonZeroUsize = NonZeroUsize::new(65_536).expect("not zero");
const MAX_MODELS: NonZeroUsize = NonZeroUsize::new(256).expect("not zero");
/// After this, an account that the store has not produced is counted from now on.
const LOAD_PATIENCE: Duration = Duration::from_secs(2);

pub struct Accounts {
    /// Only those that a budget has needed. The store has the rest.
    open: Mutex<LruCache<String, Account>>,
    /// A running mean of each model's replies, in tokens.
    typical_output: Mutex<LruCache<String, u64>>,
    released: Notify,
}

/// A request that is about to be sent.
pub struct Demand {
    pub id: u64,
    pub accounts: [String; 3],
    pub model: String,
    pub input: u64,
    pub cached: u64,
    pub max_output: Option<u64>,
    pub rates: Option<Rates>,
    pub is_analysed: bool,
}

#[derive(Serialize, ToSchema)]
pub struct BudgetStatus {
    /// The setting's name.
    key: String,
    limit: f64,
    used: f64,
    /// Set aside for requests in flight.
    reserved: f64,
    warning: bool,
}

/// The accounts that a request is charged to, in the order of [`Scope`].
pub fn names(session: Option<Digest>, upstream: &str, time: Timestamp) -> [String; 3] {
    let day = TimeZone::UTC.to_datetime(time).date();
    [
        format!("session {}", session.unwrap_or_default()),
        format!("day {day}"),
        format!("upstream {upstream} {day}"),
    ]
}

impl Default for Accounts {
    fn default() -> Self {
        let (open, typical_output) = (LruCache::sparse(MAX_ACCOUNTS), LruCache::sparse(MAX_MODELS));
        Self { open: Mutex::new(open), typical_output: Mutex::new(typical_output), released: Notify::new() }
    }
}

impl Accounts {
    /// Sets the request's need aside until it settles. Returns a budget that is nearly spent, if one is.
    pub async fn reserve(
        &self,
        demand: &Demand,
        settings: &BudgetSettings,
        store: &Store,
    ) -> Result<Option<(Budget, f64)>, Shortfall> {
        let deadline = Instant::now() + Duration::from_secs_f64(settings.wait);
        loop {
            self.load(&demand.accounts, store).await;
            let released = self.released.notified();
            match self.try_reserve(demand, settings) {
                Admission::Granted(warning) => return Ok(warning),
                Admission::Refused(shortfall) => return Err(shortfall),
                Admission::Wait(shortfall) => timeout_at(deadline, released).await.map_err(|_| shortfall)?,
            }
        }
    }

    /// Gives back the request's reservation, if it had one, and charges what it used.
    pub fn settle(&self, accounts: &[String; 3], record: &Record, charge: Amount) {
        if let Some((model, output)) = record.model.as_ref().zip(record.output_tokens) {
            let mut typical_output = self.typical_output.lock();
            let typical = typical_output.get_or_insert_mut_ref(model, || output);
            *typical = (3 * *typical + output) / 4;
        }
        let mut open = self.open.lock();
        for name in accounts {
            if let Some(account) = open.peek_mut(name) {
                account.needs.retain(|&(id, _)| id != record.id);
                account.spent.add(charge);
            }
        }
        drop(open);
        self.released.notify_waiters();
    }

    /// The budgets that are on. Without a session, those for sessions are left out.
    pub async fn status(
        &self,
        session: Option<Digest>,
        upstream: &str,
        now: Timestamp,
        settings: &BudgetSettings,
        store: &Store,
    ) -> Vec<BudgetStatus> {
        let budgets: Vec<_> =
            settings.budgets().filter(|budget| budget.scope != Scope::Session || session.is_some()).collect();
        let names = names(session, upstream, now);
        if !budgets.is_empty() {
            self.load(&names, store).await;
        }
        let open = self.open.lock();
        let status = |budget: Budget| {
            let account = open.peek(&names[budget.scope as usize])?;
            let (key, limit, used) = (budget.key(), budget.limit, budget.of(account.spent));
            Some(BudgetStatus {
                key,
                limit,
                used,
                reserved: budget.reserved(account),
                warning: used >= settings.warn_at * limit,
            })
        };
        budgets.into_iter().filter_map(status).collect()
    }

    async fn load(&self, names: &[String; 3], store: &Store) {
        for name in names {
            if self.open.lock().get(name).is_some() {
                continue;
            }
            let spent = timeout(LOAD_PATIENCE, store.spent(name.clone())).await.ok().and_then(Result::ok);
            if spent.is_none() {
                tracing::warn!("earlier spend could not be read, so a budget counts from now");
            }
            self.open
                .lock()
                .get_or_insert_ref(name, || Account { spent: spent.unwrap_or_default(), needs: Vec::new() });
        }
    }

    fn try_reserve(&self, demand: &Demand, settings: &BudgetSettings) -> Admission {
        let typical = self.typical_output.lock().get(&demand.model).copied().unwrap_or(0);
        let amount = |cached: u64, output: u64| {
            let output = output.min(demand.max_output.unwrap_or(u64::MAX));
            let cost =
                demand.rates.map_or(0.0, |rates| rates.cost(demand.input, cached.min(demand.input), output));
            Amount { tokens: demand.input + output, cost }
        };
        let need = Need {
            likely: amount(demand.cached, typical),
            reserved: amount(0, typical.max(settings.output_allowance)),
        };

        let (mut open, unused) = (self.open.lock(), Account::default());
        let account = |scope: Scope| open.peek(&demand.accounts[scope as usize]).unwrap_or(&unused);
        let admission = settings.admit(account, need, demand.rates.is_some() || !demand.is_analysed);
        if matches!(admission, Admission::Granted(_)) {
            for name in &demand.accounts {
                open.get_or_insert_mut_ref(name, Account::default).needs.push((demand.id, need));
            }
        }
        admission
    }
}
